"""Passages: the records as stored. One counts as published once its leaf lists it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import batched
from typing import Any

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.namesakes import explained_line
from neo4j_graphrag_ext.graph.records import Record, key_of
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import digest, record_id, stable_id
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.lookup import lookup_tokens
from neo4j_graphrag_ext.index.plan import Stamps
from neo4j_graphrag_ext.index.terms import search_words
from neo4j_graphrag_ext.results.reports import StoredRecord

BATCH = 1000
CONTINUED = " (continued): "
"""Stands after the subject in each further line of a very long record."""

_CYPHER = statements.load("passages")


@dataclass(frozen=True, slots=True)
class Passage:
    id: str
    community_id: str
    records: tuple[Record, ...]
    lines: tuple[str, ...]
    """One for each record. A very long record is spread over several passages."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


@dataclass(frozen=True, slots=True)
class StoredPassage:
    details_digest: str | None
    has_vector: bool


def details_digest(passage: Passage, stamps: Stamps) -> str:
    """Covers what can change while a passage's id does not."""
    details = [
        (r.id, r.key, r.chunks, r.documents, r.values, stamps.get(r.id), *_ends_of_claim(r))
        for r in passage.records
    ]
    return digest(repr(details), *filter(None, _explained(passage)))


def stored_passages(
    database: Database, index: str, vector_property: str
) -> dict[str, StoredPassage]:
    pages = database.read(_CYPHER["stored"], index=index, property=vector_property)
    return {id: StoredPassage(*rest) for page in pages for id, *rest in page["page"]}


def save_passages(
    lease: Lease, passages: Sequence[Passage], stamps: Stamps, details: Mapping[str, str]
) -> None:
    """`details` holds each one's `details_digest`, by id."""
    rows = [_row(passage, stamps, details[passage.id]) for passage in passages]
    lease.write(_CYPHER["save"], rows=rows, scope=lease.tag)


def delete_passages(lease: Lease, ids: list[str]) -> None:
    for batch in batched(ids, BATCH, strict=False):
        lease.write(_CYPHER["delete"], ids=batch)


class StoredRecords:
    """Records by id. They are fetched at once, and built only when asked for."""

    def __init__(self, database: Database, index: str, ids: Iterable[str]) -> None:
        passage_ids = list(dict.fromkeys(id.rpartition("-")[0] for id in ids))
        self._passages = {p["id"]: p for p in load_passages(database, index, passage_ids)}

    def __getitem__(self, id: str) -> StoredRecord:
        passage_id, _, line = id.rpartition("-")
        return _record(self._passages[passage_id], int(line))


def load_passages(database: Database, index: str, ids: Iterable[str]) -> Iterator[dict[str, Any]]:
    """The columns of each."""
    for batch in batched(ids, BATCH, strict=False):
        yield from database.read(_CYPHER["by_id"], ids=batch, index=index)[0]["passages"]


def records_of(columns: dict[str, Any]) -> list[StoredRecord]:
    """`columns` is a passage as `$$COLUMNS` returns it."""
    return [_record(columns, line) for line in range(len(columns["kinds"]))]


def time_of(stamp: int) -> datetime:
    return datetime.fromtimestamp(stamp / 1000, UTC)


def _explained(passage: Passage) -> list[str]:
    """Each line that names a namesake, with what tells it apart. The others are empty."""
    lines = map(explained_line, passage.records, passage.lines, strict=True)
    return [new if new != old else "" for new, old in zip(lines, passage.lines, strict=True)]


def _ends_of_claim(record: Record) -> list[str | None]:
    ends = (record.source, record.target) if record.kind == "claim" else ()
    return [end.key if end else None for end in ends]


def _row(passage: Passage, stamps: Stamps, details: str) -> dict[str, Any]:
    records = passage.records
    columns: dict[str, list[str]] = {
        "kinds": [record.kind for record in records],
        "stable_ids": [stable_id(record.id) for record in records],
        "keys": [key_of(record) for record in records],
        "names": [record.name for record in records],
        "types": [record.type for record in records],
        "sources": [record.source.key if record.source else "" for record in records],
        "targets": [record.target.key if record.target else "" for record in records],
        "chunks": ["\n".join(record.chunks) for record in records],
        "documents": ["\n".join(record.documents) for record in records],
        "values": [record.values for record in records],
        "explained": _explained(passage),
    }
    text, values = passage.text, " ".join(filter(None, columns["values"]))
    words = search_words(f"{text} {values}", filter(None, columns["names"]))
    times = [stamps.get(record.id, (0, 0)) for record in records]
    latest = max(edited for _, edited in times)
    return {
        "id": passage.id,
        "community_id": passage.community_id,
        "text": text,
        "search_words": f"{words} {values}".strip() or None,
        "lookup": lookup_tokens(records),
        "sources_digest": details,
        "changed_at": time_of(latest) if latest else None,
        "added_at": [time_of(added) for added, _ in times] if latest else None,
        "edited_at": [time_of(edited) for _, edited in times] if latest else None,
        **{name: cells if any(cells) else None for name, cells in columns.items()},
    }


def _record(stored: dict[str, Any], line: int) -> StoredRecord:
    def cell(column: str) -> str:
        return str(stored[column][line]) if stored.get(column) else ""

    return StoredRecord(
        id=record_id(stored["id"], line),
        stable_id=cell("stable_ids"),
        kind=stored["kinds"][line],
        text=cell("explained") or stored["text"].split("\n")[line],
        community_id=stored["community_id"],
        key=cell("keys"),
        name=cell("names"),
        type=cell("types"),
        source=cell("sources"),
        target=cell("targets"),
        chunks=cell("chunks").splitlines(),
        documents=cell("documents").splitlines(),
        values=cell("values"),
    )
