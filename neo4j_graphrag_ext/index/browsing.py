"""Opening the parts of a published index: its tree, anything with an id, or an entity."""

from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.graph.namesakes import tag_in
from neo4j_graphrag_ext.index.ids import community_id_in, is_record_id
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.search import Search
from neo4j_graphrag_ext.index.terms import words_of
from neo4j_graphrag_ext.results.reports import (
    CommunitySummary,
    EntityPlace,
    EntityPlaces,
    Finding,
    Hierarchy,
    Report,
    StoredRecord,
    Trace,
)
from neo4j_graphrag_ext.text import close_to, listed, one_line, shorten

_MOST_COMMUNITIES = 60  # shown when no depth is given
_MOST_NAMESAKES = 20


def tree(reader: IndexReader, top: str | None, depth: int | None) -> Hierarchy:
    """Without a depth, as many whole levels as fit a screen or two."""
    layer = reader.communities([community_id_in(top or reader.state.root_id or "")])
    if not layer:
        raise _unknown(top or "", reader)
    communities = list(layer)
    while layer and (depth is None or layer[0].level - communities[0].level < depth):
        more = sum(community.child_count for community in layer)
        if depth is None and len(communities) + more > _MOST_COMMUNITIES:
            break
        layer = reader.children([community.id for community in layer if community.child_count])
        communities += layer
    return Hierarchy(index=reader.state.name, communities=communities)


def open_id(reader: IndexReader, id: str) -> Report | Trace | StoredRecord:
    found: Report | Trace | StoredRecord | None = None
    if id.startswith(("grp-", "gre-")):
        found = reader.record(id)
    elif id.startswith("grf-"):
        found = next((_trace(reader, finding) for finding in reader.findings([id])), None)
    elif id.startswith(("grc-", "grr-")) and len(id) == len(community_id_in(id)):
        found = next(iter(reader.reports([community_id_in(id)])), None)
    if found is None:
        raise _unknown(id, reader)
    return found


def _unknown(id: str, reader: IndexReader) -> NotFoundError:
    return NotFoundError(
        f"The index {reader.state.name!r} has nothing with the id "
        f"{shorten(one_line(id), 60)!r}. Ids "
        "start with grc-, grf-, grp- or gre-, and can change when a refresh rewrites a report. "
        "For an entity, use `show --entity NAME`."
    )


def _trace(reader: IndexReader, finding: Finding) -> Trace:
    below: dict[str, Finding] = {}
    record_ids: list[str] = []
    layer = [finding]
    while layer:
        cited = list(dict.fromkeys(id for one in layer for id in one.evidence))
        record_ids += filter(is_record_id, cited)
        layer = reader.findings([id for id in cited if not is_record_id(id) and id not in below])
        below |= {one.id: one for one in layer}
    [community] = reader.communities([community_id_in(finding.id)])
    return Trace(
        finding=finding,
        community_id=community.id,
        kind=community.kind,
        findings=list(below.values()),
        records=list(reader.records(record_ids).values()),
    )


def find_entity(reader: IndexReader, name: str) -> EntityPlaces:
    """By name, in any case, by name and tag, or by key."""
    places = []
    for entity in reader.entities([name], _MOST_NAMESAKES)[name]:
        ids = reader.paths([entity.community_id])[entity.community_id]
        path = sorted(reader.communities(ids), key=lambda community: -community.level)
        reports = reader.reports([community.id for community in path])
        places.append(_place(entity, reader.leaf_records(entity.community_id), path, reports))
    if not places:
        search = Search(reader)
        hits = search.passages([name], 20) + search.passages_with_forms(words_of(name)[:5], 10)
        known = (r.name for r in search.records([id for ids in hits for id in ids]) if r.name)
        similar = close_to(name, known, most=5, cutoff=0.4)
        hint = f" Similar names: {listed(similar)}." if similar else ""
        raise NotFoundError(
            f"The index {reader.state.name!r} has no entity {shorten(name, 80)!r}. If the graph "
            f"has it, check the mapping and refresh.{hint}"
        )
    return EntityPlaces(index=reader.state.name, entities=places)


def _place(
    entity: StoredRecord,
    records: list[StoredRecord],
    path: list[CommunitySummary],
    reports: list[Report],
) -> EntityPlace:
    """`path` and `reports` run from the leaf to the root."""
    about = [record for record in records if entity.key in (record.source, record.target)]
    if tag := tag_in(entity.text, entity.name):  # namesakes with no key of their own share one
        about = [record for record in about if f" {tag}" in record.text]
    links = {record.key: record.id for record in reversed(about) if record.kind == "relationship"}
    cited = {entity.id, *(record.id for record in about)}
    findings: list[Finding] = []
    highest = None
    for community, report in zip(path, reports, strict=True):
        if citing := [f for f in report.findings if not cited.isdisjoint(f.evidence)]:
            cited.update(finding.id for finding in citing)
            findings, highest = citing + findings, community.level
    left_out = reports[0].left_out
    shortened, unseen = (
        set(left_out.record_ids[: left_out.shortened]),
        set(left_out.record_ids[left_out.shortened :]),
    )
    return EntityPlace(
        record=entity,
        leaf=path[0],
        seen="left out"
        if entity.id in unseen
        else "shortened"
        if entity.id in shortened
        else "whole",
        relationships=len(links),
        relationships_left_out=len(unseen.intersection(links.values())),
        highest_level=highest,
        findings=findings,
    )
