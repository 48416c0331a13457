"""An index's parts in the form that the page reads, from a server and from a file alike."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from neo4j_graphrag_ext.graph.chunks import read_chunks
from neo4j_graphrag_ext.index.ids import community_id_in
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.passages import StoredRecords
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.results.answers import Answer
from neo4j_graphrag_ext.results.reports import CommunitySummary, Finding, Report, StoredRecord
from neo4j_graphrag_ext.results.tables import Cell, Table
from neo4j_graphrag_ext.text import counted

Data = dict[str, Any]

_MOST_LEFT_OUT = 50  # ids for one report; its counts are always whole
_LARGEST_EXACT = 2**53  # JavaScript rounds a larger number
_MOST_CHUNKS = 20  # for one record


def index_data(state: IndexState) -> Data:
    return {
        "name": state.name,
        "version": state.version,
        "root_id": state.root_id,
        "date": state.refreshed_at or state.published_at,
        "entities": state.entity_count,
        "relationships": state.relationship_count,
        "reports": state.figures.report_count,
        "only_extracts": state.figures.extract_count == state.figures.report_count,
    }


def with_ancestors(reader: IndexReader, community_ids: Iterable[str]) -> list[CommunitySummary]:
    paths = reader.paths(list(set(community_ids)))
    return reader.communities(list({id for path in paths.values() for id in path}))


def finding_data(finding: Finding) -> Data:
    shown = finding.model_dump(include={"id", "text", "evidence", "change"}, exclude_none=True)
    return shown | {"community_id": community_id_in(finding.id)}


def report_data(report: Report) -> Data:
    shown = {"community_id", "title", "summary", "rating_reason", "kind", "model", "written_at"}
    data = report.model_dump(include=shown | {"left_out", "unseen_records"})
    del data["left_out"]["record_ids"][_MOST_LEFT_OUT:]
    return data | {"findings": list(map(finding_data, report.findings))}


def record_data(record: StoredRecord) -> Data:
    """Without empty fields, and without a key that no entity is found by."""
    unused = {"stable_id", "" if record.kind == "entity" else "key"}
    return {name: value for name, value in record if value and name not in unused}


def named_records(reader: IndexReader, records: Iterable[StoredRecord]) -> list[Data]:
    """Each with the names of the entities at its ends."""
    ends = [(record, {record.source, record.target} - {""}) for record in records]
    found = reader.entities(key for _, keys in ends for key in keys)
    names = {key: one.name for key, some in found.items() for one in some if one.key == key}
    return [
        record_data(record) | {"names": {key: names.get(key) for key in keys}}
        for record, keys in ends
    ]


def surviving_records(reader: IndexReader, ids: list[str]) -> list[StoredRecord]:
    """A page may ask for what a refresh has since replaced."""
    stored, found = StoredRecords(reader.database, reader.state.name, ids), []
    for id in ids:
        with suppress(LookupError, ValueError):
            found.append(stored[id])
    return found


def chunks_data(reader: IndexReader, record: StoredRecord) -> Data:
    mapping, keys = reader.state.recipe.mapping, record.chunks[:_MOST_CHUNKS]
    chunks, note = read_chunks(reader.database, mapping, reader.state.tenant, keys), ""
    if not (mapping.sources and mapping.sources.text):
        note = "The index's mapping does not say where the text of chunks is kept."
    elif missing := len(keys) - len(chunks):
        note = (
            f"No text is shown for {counted(missing, 'chunk')}. It is not in the graph, or it "
            "also tells of something that this index leaves out."
        )
    elif keys != record.chunks:
        note = f"These are the first {len(keys)} of {len(record.chunks):,} chunks."
    return {"chunks": chunks, "note": note}


def _table_data(table: Table) -> Data:
    def exactly(cell: Cell) -> Cell:
        return str(cell) if isinstance(cell, int) and abs(cell) > _LARGEST_EXACT else cell

    return table.model_dump() | {"rows": [list(map(exactly, row)) for row in table.rows]}


def answer_data(reader: IndexReader, answer: Answer) -> Data:
    """With the community of all that it read, so that the map can show it."""
    homes = {id: community_id_in(id) for id in answer.read.findings}
    homes |= {one.id: one.community_id for one in surviving_records(reader, answer.read.records)}
    cited = [record for source in answer.sources for record in source.records]
    records = {data["id"]: data for data in named_records(reader, cited)}
    places = [*homes.values(), *answer.read.reports, *(s.community_id for s in answer.sources)]
    return answer.model_dump(exclude={"sources", "tables"}) | {
        "tables": list(map(_table_data, answer.tables)),
        "sources": [
            source.model_dump(exclude={"records", "chunks", "documents"})
            | {"records": [records[record.id] for record in source.records]}
            | {"table": source.table and _table_data(source.table)}
            for source in answer.sources
        ],
        "index_date": index_data(reader.state)["date"],
        "homes": homes,
        "communities": with_ancestors(reader, places),
    }
