"""The Cypher that reads a mapping. The only place where the user's names enter a statement."""

from collections.abc import Iterable

from neo4j_graphrag_ext.database import quote
from neo4j_graphrag_ext.names import LABELS
from neo4j_graphrag_ext.reading.mapping import (
    ANY_LABEL,
    ClaimMapping,
    EntityMapping,
    Mapping,
    RelationshipMapping,
    SourceMapping,
)

PAGE = 5000
_OURS = "|".join(LABELS)


def entity_ids(mapping: Mapping, part: EntityMapping) -> str:
    """Rows of element id, and of what decides the tenant."""
    if mapping.tenant_property:
        row = f"[elementId(n), toStringOrNull({_property('n', mapping.tenant_property)})]"
    elif mapping.tenant_labels:
        row = f"[elementId(n), [labels(n), {_property('n', part.type)}]]"
    else:
        row = "elementId(n)"
    return _paged(f"MATCH (n) WHERE {_is_entity(part)}", "n", row)


def entities(mapping: Mapping, part: EntityMapping, tenant: str | None, excerpts: bool) -> str:
    description = _first("n", part.description)
    if part.description_where:
        description = f"CASE WHEN {_condition(part.description_where)} THEN {description} END"
    sources = mapping.sources
    columns = [
        "wanted",
        "labels(n)",
        _property("n", part.key),
        _property("n", part.name),
        *_described("n", part, description),
        _chunks(sources) if sources else "null",
        _chunk_texts(sources, part, description) if excerpts and sources else "null",
    ]
    return (
        "UNWIND $ids AS wanted MATCH (n) WHERE elementId(n) = wanted "
        f"AND {_is_entity(part)} AND {_in_tenant('n', mapping, tenant)} "
        f"WITH [{', '.join(columns)}] AS row RETURN collect(row) AS page"
    )


def relationships(mapping: Mapping, part: RelationshipMapping, tenant: str | None) -> str:
    conditions = [
        "elementId(a) = wanted",
        _has_entity_label("b", mapping),
        _in_tenant("a", mapping, tenant),
        _in_tenant("b", mapping, tenant),
        _condition(part.where),
    ]
    if not part.types:
        named = [name for other in mapping.relationships for name in other.types]
        conditions += [f"NOT r:{_any_of(named)}"] if named else []
    if mapping.tenant_property:
        conditions.append(f"coalesce({_in_tenant('r', mapping, tenant)}, true)")
    columns = [
        "wanted",
        "elementId(b)",
        "type(r)",
        _property("r", part.weight),
        *_described("r", part, _first("r", part.description)),
    ]
    match = (
        f"UNWIND $ids AS wanted MATCH (a)-[r{':' if part.types else ''}{_any_of(part.types)}]->(b) "
        f"WHERE {' AND '.join(conditions)} WITH [{', '.join(columns)}] AS row"
    )
    return _paged(match, "row", "row")


def claims(mapping: Mapping, part: ClaimMapping, tenant: str | None) -> str:
    columns = [
        _property("n", part.key),
        _property("n", part.subject),
        _property("n", part.object),
        f"[(n)-[link]-(e) WHERE {_has_entity_label('e', mapping)} | [type(link), elementId(e)]]",
        _in_tenant("n", mapping, tenant),
        *_described("n", part, _first("n", part.description)),
    ]
    match = f"MATCH (n:{quote(part.label)}) WHERE NOT n:{_OURS} AND {_condition(part.where)}"
    return _paged(match, "n", f"[{', '.join(columns)}]")


def _paged(match: str, variable: str, row: str) -> str:
    # One list per page costs a fraction of one record per row.
    return (
        f"{match} WITH collect({variable}) AS matched "
        f"UNWIND range(0, size(matched) - 1, {PAGE}) AS at "
        f"RETURN [{variable} IN matched[at..at + {PAGE}] | {row}] AS page"
    )


def _described(
    variable: str, part: EntityMapping | RelationshipMapping | ClaimMapping, description: str
) -> list[str]:
    others = ", ".join(_property(variable, name) for name in part.properties)
    return [
        _property(variable, part.type),
        description,
        f"[{others}]" if others else "null",
        _property(variable, part.chunks),
        _property(variable, part.documents),
    ]


def _chunks(sources: SourceMapping) -> str:
    document = _first("c", sources.document)
    if sources.document_links:
        name = _property("d", sources.document_name)
        linked = f"head([(c)-[:{_any_of(sources.document_links)}]->(d) | {name}])"
        document = f"coalesce({linked}, {document})"
    return f"[{_chunk_pattern(sources)} | [{_property('c', sources.key)}, {document}]]"


def _chunk_texts(sources: SourceMapping, part: EntityMapping, description: str) -> str:
    text = f"toStringOrNull({_property('c', sources.text)})"
    name = f"toStringOrNull({_first('n', filter(None, (part.name, part.key)))})"
    return (
        f"CASE WHEN {description} IS NULL THEN COLLECT {{ MATCH {_chunk_pattern(sources)} "
        f"WITH {text} AS text WHERE toLower(text) CONTAINS toLower({name}) "
        "RETURN text ORDER BY text LIMIT 2 } END"
    )


def _chunk_pattern(sources: SourceMapping) -> str:
    return f"(n)-[:{_any_of(sources.links)}]-(c:{quote(sources.label)})"


def _is_entity(part: EntityMapping) -> str:
    return f"{_is_labelled('n', part)} AND NOT n:{_OURS} AND {_condition(part.where)}"


def _is_labelled(variable: str, part: EntityMapping) -> str:
    if part.label == ANY_LABEL:
        return f"{_property(variable, part.key)} IS NOT NULL"
    return f"{variable}:{quote(part.label)}"


def _has_entity_label(variable: str, mapping: Mapping) -> str:
    parts = [_is_labelled(variable, part) for part in mapping.entities if part.label]
    return f"({' OR '.join(parts) or 'false'})"


def _in_tenant(variable: str, mapping: Mapping, tenant: str | None) -> str:
    if tenant is None:
        return "true"
    if mapping.tenant_property:
        return f"toStringOrNull({_property(variable, mapping.tenant_property)}) = $tenant"
    return f"$tenant IN labels({variable})"


def _property(variable: str, name: str) -> str:
    return f"{variable}.{quote(name)}" if name else "null"


def _first(variable: str, names: Iterable[str]) -> str:
    values = [f"nullIf({_property(variable, name)}, '')" for name in names]
    return f"coalesce({', '.join(values)})" if values else "null"


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(quote, names))


def _condition(cypher: str) -> str:
    return f"({cypher}\n)" if cypher else "true"  # the line break ends a trailing comment
