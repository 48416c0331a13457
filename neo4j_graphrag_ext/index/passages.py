"""Passages: the records as stored. One counts as published once its leaf lists it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from neo4j_graphrag_ext.build.planning.passages import Passage
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.records import key_of
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import digest, record_id
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.schema import drop_vector_index
from neo4j_graphrag_ext.index.terms import search_words
from neo4j_graphrag_ext.results.reports import StoredRecord

BATCH = 2000

_CYPHER = statements.load("passages")


@dataclass(frozen=True, slots=True)
class StoredPassage:
    sources_digest: str | None
    has_vector: bool


def vector_property_of(index: str, model: str) -> str:
    """Its own for each index and model: Neo4j cannot filter a vector search before it ranks."""
    return f"vector_{digest(index, model, length=12)}" if model else ""


def sources_digest(passage: Passage) -> str | None:
    """Covers what can change while a passage's id does not."""
    sources = [
        (r.chunks, r.documents, r.kind == "claim" and [e and e.key for e in (r.source, r.target)])
        for r in passage.records
    ]
    return digest(repr(sources)) if any(map(any, sources)) else None


def stored_passages(
    database: Database, index: str, vector_property: str
) -> dict[str, StoredPassage]:
    pages = database.read(_about_vectors("stored", vector_property), index=index)
    return {id: StoredPassage(*rest) for page in pages for id, *rest in page["page"]}


def save_passages(lease: Lease, passages: Sequence[Passage]) -> None:
    lease.write(_CYPHER["save"], rows=[_row(passage) for passage in passages], scope=lease.tag)


def save_vectors(lease: Lease, vector_property: str, vectors: dict[str, list[float]]) -> None:
    lease.write(_CYPHER["save_vectors"], rows=list(vectors.items()), property=vector_property)


def vector_dimensions(database: Database, index: str, vector_property: str) -> int | None:
    rows = database.read(_about_vectors("dimensions", vector_property), index=index)
    return rows[0]["dimensions"] if rows else None


def remove_vectors(lease: Lease, vector_property: str) -> None:
    drop_vector_index(lease.database, vector_property)
    statement = _about_vectors("remove_vectors", vector_property)
    while lease.write(statement, most=BATCH)[0]["removed"]:
        pass


def delete_passages(lease: Lease, ids: list[str]) -> None:
    for at in range(0, len(ids), BATCH):
        lease.write(_CYPHER["delete"], ids=ids[at : at + BATCH])


class StoredRecords:
    """Records by id. They are fetched at once, and built only when asked for."""

    def __init__(self, database: Database, index: str, ids: Iterable[str]) -> None:
        passage_ids = list(dict.fromkeys(id.rpartition("-")[0] for id in ids))
        self._passages = {stored["id"]: stored for stored in _load(database, index, passage_ids)}

    def __getitem__(self, id: str) -> StoredRecord:
        passage_id, _, line = id.rpartition("-")
        return _record(self._passages[passage_id], int(line))


def records_in(database: Database, index: str, passage_ids: list[str]) -> list[StoredRecord]:
    passages = _load(database, index, passage_ids)
    return [_record(stored, line) for stored in passages for line in range(len(stored["kinds"]))]


def _load(database: Database, index: str, ids: list[str]) -> Iterator[dict[str, Any]]:
    for at in range(0, len(ids), BATCH):
        [row] = database.read(_CYPHER["by_id"], ids=ids[at : at + BATCH], index=index)
        yield from row["passages"]


def _about_vectors(name: str, vector_property: str) -> str:
    return _CYPHER[name].replace("$$VECTOR", f"p.{vector_property}" if vector_property else "null")


def _row(passage: Passage) -> dict[str, Any]:
    records = passage.records
    columns: dict[str, list[str]] = {
        "kinds": [record.kind for record in records],
        "keys": [key_of(record) for record in records],
        "names": [record.name for record in records],
        "types": [record.type for record in records],
        "sources": [record.source.key if record.source else "" for record in records],
        "targets": [record.target.key if record.target else "" for record in records],
        "chunks": ["\n".join(record.chunks) for record in records],
        "documents": ["\n".join(record.documents) for record in records],
    }
    return {
        "id": passage.id,
        "community_id": passage.community_id,
        "text": (text := "\n".join(passage.lines)),
        "search_words": search_words(text, filter(None, columns["names"])) or None,
        "sources_digest": sources_digest(passage),
        **{name: values if any(values) else None for name, values in columns.items()},
    }


def _record(stored: dict[str, Any], line: int) -> StoredRecord:
    def cell(column: str) -> str:
        return str(stored[column][line]) if stored[column] else ""

    return StoredRecord(
        id=record_id(stored["id"], line),
        kind=stored["kinds"][line],
        text=stored["text"].split("\n")[line],
        community_id=stored["community_id"],
        key=cell("keys"),
        name=cell("names"),
        type=cell("types"),
        source=cell("sources"),
        target=cell("targets"),
        chunks=cell("chunks").splitlines(),
        documents=cell("documents").splitlines(),
    )
