"""The text of the chunks that a record came from, read from the user's graph to be shown."""

from dataclasses import dataclass

from neo4j_graphrag_ext.graph import statements
from neo4j_graphrag_ext.graph.database import Database, quote
from neo4j_graphrag_ext.graph.mapping import Mapping, SourceMapping
from neo4j_graphrag_ext.graph.values import as_key, as_text
from neo4j_graphrag_ext.text import printable

_LONGEST = 20_000
_SECONDS = 5  # the user's key may have no database index


@dataclass(frozen=True)
class Chunk:
    key: str
    document: str
    text: str
    is_cut: bool


def read_chunks(
    database: Database, mapping: Mapping, tenant: str | None, keys: list[str]
) -> list[Chunk]:
    """Leaves out a chunk that also tells of what is deleted, filtered out or another tenant's."""
    sources = mapping.sources
    if not (sources and sources.text and keys):
        return []
    # A chunk whose key is a number is named DOCUMENT#NUMBER.
    ends = (key.rpartition("#")[2] for key in keys)
    numbers = [int(end) for end in ends if end.isdecimal() and len(end) < 19]
    rows = database.read(
        _statement(mapping, sources, tenant),
        _SECONDS,
        keys=keys,
        values=[*keys, *numbers],
        tenant=tenant,
    )
    texts = ((row, printable(as_key(row["text"])).strip()) for row in rows)
    return [
        Chunk(row["name"], as_text(row["document"]), text[:_LONGEST], len(text) > _LONGEST)
        for row, text in texts
        if text
    ]


def _statement(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    key, text = (statements.property_of("c", name) for name in (sources.key, sources.text))
    linked = f"[(c)-[:{statements.any_of(sources.links)}]-(e) | e]"
    conditions = [
        statements.is_own_chunk(mapping, sources, tenant),
        f"NOT {statements.is_shared(mapping, sources, tenant)}",
        *(
            f"none(n IN {linked} WHERE {statements.is_labelled('n', part)} "
            f"AND NOT coalesce({statements.condition(part.description_where)}, false))"
            for part in mapping.entities
            if part.description_where
        ),
    ]
    if tenant is not None:
        # A key alone does not say whose chunk it is.
        conditions.append(
            f"any(n IN [c] + {linked} WHERE {statements.in_tenant('n', mapping, tenant)})"
        )
    return (
        f"MATCH (c:{quote(sources.label)}) WHERE {key} IN $values "
        f"WITH c, toStringOrNull({statements.document_of(sources)}) AS document "
        f"WITH c, document, CASE WHEN {key} IS :: INTEGER AND document <> '' "
        f"THEN document + '#' ELSE '' END + toString({key}) AS name "
        f"WHERE name IN $keys AND {' AND '.join(conditions)} "
        # A key that several chunks have does not say which of them is meant.
        f"WITH name, collect(DISTINCT [document, {text}]) AS found WHERE size(found) = 1 "
        "RETURN name, found[0][0] AS document, found[0][1] AS text ORDER BY name"
    )
