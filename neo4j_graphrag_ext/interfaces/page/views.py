"""What each view of the page loads. Each gives a bounded part of the index, whatever its size."""

from neo4j_graphrag_ext.ask.lookup import search as search_index
from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.bounds import bounds_of, documents_in, labels_in
from neo4j_graphrag_ext.index.changes import changes_since, start_of
from neo4j_graphrag_ext.index.ids import community_id_in, is_record_id
from neo4j_graphrag_ext.index.passages import CONTINUED
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.search import Search
from neo4j_graphrag_ext.index.terms import folded, words_of
from neo4j_graphrag_ext.interfaces.page.parts import (
    Data,
    chunks_data,
    finding_data,
    named_records,
    record_data,
    report_data,
    surviving_records,
    with_ancestors,
)
from neo4j_graphrag_ext.results.questions import Scope
from neo4j_graphrag_ext.results.reports import StoredRecord

_MOST_HITS = 40
_LEAST_COMPLETED = 3  # letters
_MOST_ABOUT = 300  # relationships and claims of one entity
_MOST_LOSSY = 200
_MOST_SUGGESTED = 2000
_CYPHER = statements.load("overview")


def area(reader: IndexReader, id: str) -> Data:
    """Two levels under a community, or under a leaf's parent, or else under the root."""
    root = reader.state.root_id or ""
    path = with_ancestors(reader, [id or root]) or with_ancestors(reader, [root])
    zoomed = max(path, key=lambda community: (community.child_count > 0, community.level))
    children = reader.children([zoomed.id])
    below = children + reader.children([child.id for child in children if child.child_count])
    return {"zoomed": zoomed.id, "below": below, "communities": path + below}


def report(reader: IndexReader, id: str) -> Data:
    found = _required(next(iter(reader.reports([id])), None))
    children = reader.children([id])
    entities = (r for r in reader.leaf_records(id) if r.kind == "entity")
    return {
        "report": report_data(found),
        "members": list({entity.key: entity.name for entity in entities}.items()),
        "children": [child.id for child in children],
        "communities": with_ancestors(reader, [id]) + children,
    }


def evidence(reader: IndexReader, ids: list[str]) -> Data:
    findings = reader.findings([id for id in ids if not is_record_id(id)])
    records = surviving_records(reader, list(filter(is_record_id, ids)))
    return {
        "findings": list(map(finding_data, findings)),
        "records": named_records(reader, records),
        "communities": with_ancestors(reader, (community_id_in(f.id) for f in findings)),
    }


def record(reader: IndexReader, id: str) -> Data:
    found = _required(reader.record(id))
    return {"record": named_records(reader, [found])[0], **_citing(reader, [found])}


def chunks(reader: IndexReader, id: str) -> Data:
    return chunks_data(reader, _required(reader.record(id)))


def entity(reader: IndexReader, key: str) -> Data:
    """By its key, or failing that by its name."""
    namesakes = reader.entities([key])[key]
    found = _required(min(namesakes, key=lambda one: one.key != key, default=None))
    lines = [r for r in reader.leaf_records(found.community_id) if r.stable_id == found.stable_id]
    text = " ".join([found.text, *(line.text.partition(CONTINUED)[2] for line in lines[1:])])
    about, total = reader.records_about([found.key], _MOST_ABOUT)[found.key]
    return {
        "entity": record_data(found) | {"text": text},
        "about": named_records(reader, about),
        "total": total,
        **_citing(reader, [*lines, *about]),
    }


def _citing(reader: IndexReader, records: list[StoredRecord]) -> Data:
    """The findings that cite these records, or cite a finding that does, the lowest first."""
    above = with_ancestors(reader, (record.community_id for record in records))
    above.sort(key=lambda community: -community.level)
    cited, findings = {record.id for record in records}, []
    for one in reader.reports([community.id for community in above]):
        citing = [finding for finding in one.findings if not cited.isdisjoint(finding.evidence)]
        cited.update(finding.id for finding in citing)
        findings += citing
    return {"findings": list(map(finding_data, findings)), "communities": above}


def search(reader: IndexReader, text: str, terms: list[str]) -> Data:
    """`terms` are the words and quoted phrases of `text`. A report's title must hold them all."""
    if not any(map(str.isalnum, text)):
        return {"reports": [], "findings": [], "records": [], "more": False}
    matches = search_index(reader, text, _MOST_HITS)
    rows = reader.read(_CYPHER["titled"], terms=[t.lower() for t in terms], most=_MOST_HITS + 1)
    reports = [row["id"] for row in rows[:_MOST_HITS]]
    homes = [community_id_in(finding.id) for finding in matches.findings]
    records = {
        one.id: one for one in [*_completions(reader, text, matches.records), *matches.records]
    }
    homes += [one.community_id for one in records.values()]
    return {
        "reports": reports,
        "findings": list(map(finding_data, matches.findings)),
        "records": named_records(reader, records.values()),
        "more": matches.more or len(rows) > _MOST_HITS,
        "communities": with_ancestors(reader, reports + homes),
    }


def _completions(reader: IndexReader, text: str, found: list[StoredRecord]) -> list[StoredRecord]:
    """Entities whose name is only half typed."""
    words, lookup = words_of(text), Search(reader)

    def named(records: list[StoredRecord]) -> list[StoredRecord]:
        return [one for one in records if all(word in folded(one.name) for word in words)]

    if not words or len(words[-1]) < _LEAST_COMPLETED or named(found):
        return []
    records = named(lookup.records(lookup.passages_completing(words, _MOST_HITS)))
    return sorted(records, key=lambda one: len(one.name))[:_MOST_HITS]


def scopes(reader: IndexReader) -> Data:
    """Names to suggest. Any other can be typed."""
    everything = bounds_of(reader, Scope())
    return {
        "documents": sorted(documents_in(reader, everything))[:_MOST_SUGGESTED],
        "labels": sorted(labels_in(reader, everything))[:_MOST_SUGGESTED],
    }


def changes(reader: IndexReader, since: str) -> Data:
    found = changes_since(reader, start_of(since))
    return found.model_dump(exclude={"communities"}) | {
        "changed": [
            one.model_dump(include={"community_id", "title", "removed", "findings_removed"})
            | {
                "records": [
                    record_data(each.record) | {"change": each.change, "at": each.changed_at}
                    for each in (*one.entities, *one.relationships, *one.claims)
                ],
                "findings": list(map(finding_data, one.findings)),
            }
            for one in found.communities
        ],
        "communities": with_ancestors(reader, (one.community_id for one in found.communities)),
    }


def left_out(reader: IndexReader) -> Data:
    [row] = reader.read(_CYPHER["lossy"], most=_MOST_LOSSY)
    ids = (one["community_id"] for one in row["lossy"])
    return row | {"communities": with_ancestors(reader, ids)}


def _required[Found](found: Found | None) -> Found:
    if found is None:
        raise NotFoundError(
            "The index has nothing at this address. A refresh may have replaced it."
        )
    return found
