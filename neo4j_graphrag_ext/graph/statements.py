"""The Cypher that reads a mapping. The only place where the user's names enter a statement."""

from collections.abc import Iterable

from neo4j_graphrag_ext.graph.database import quote
from neo4j_graphrag_ext.graph.mapping import (
    ANY_LABEL,
    ClaimMapping,
    EntityMapping,
    Mapping,
    RelationshipMapping,
    SourceMapping,
)
from neo4j_graphrag_ext.index.ids import LABELS

PAGE = 5000
_OURS = "|".join(LABELS)


def entity_ids(mapping: Mapping, part: EntityMapping) -> str:
    """Up to `$most` rows of element id, and of what decides the tenant."""
    if mapping.tenant_property:
        row = f"[elementId(n), toStringOrNull({_property('n', mapping.tenant_property)})]"
    elif mapping.tenant_labels:
        row = f"[elementId(n), [labels(n), {_property('n', part.type)}]]"
    else:
        row = "elementId(n)"
    return _paged(f"MATCH (n) WHERE {_is_entity(part)} WITH n LIMIT $most", "n", row)


def entities(mapping: Mapping, part: EntityMapping, tenant: str | None, excerpts: bool) -> str:
    description, sources = _first("n", part.description), mapping.sources
    texts = _chunk_texts(mapping, sources, part, tenant) if excerpts and sources else "null"
    if part.description_where:
        # The chunks would say what the description was held back for.
        description, texts = (
            f"CASE WHEN {_condition(part.description_where)} THEN {value} END"
            for value in (description, texts)
        )
    columns = [
        "wanted",
        "labels(n)",
        _property("n", part.key),
        _all("n", part.name) if len(part.name) > 1 else _first("n", part.name),
        *_described("n", part, description),
        _chunks(mapping, sources, tenant) if sources else "null",
        texts,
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
        f"NOT {_of_another_tenant('r', mapping, tenant)}" if mapping.tenant_property else "true",
    ]
    columns = [
        "wanted",
        "elementId(b)",
        "type(r)",
        _property("r", part.weight),
        *_described("r", part, _first("r", part.description)),
    ]
    match = (
        f"UNWIND $ids AS wanted {_links(mapping, part, conditions)} "
        f"WITH [{', '.join(columns)}] AS row"
    )
    return _paged(match, "row", "row")


def relationship_count(mapping: Mapping, part: RelationshipMapping) -> str:
    """Counts no further than `$most`."""
    ends = [f"any(n IN [{end}] WHERE {_is_selected(mapping)})" for end in "ab"]
    conditions = [_has_entity_label("a", mapping), *ends]
    return f"{_links(mapping, part, conditions)} WITH r LIMIT $most RETURN count(r) AS count"


def _links(mapping: Mapping, part: RelationshipMapping, conditions: list[str]) -> str:
    named = [name for other in mapping.relationships for name in other.types]
    unnamed = f"NOT r:{_any_of(named)}" if named and not part.types else "true"
    return (
        f"MATCH (a)-[r{':' if part.types else ''}{_any_of(part.types)}]->(b) "
        f"WHERE {' AND '.join([*conditions, _condition(part.where), unnamed])}"
    )


def claims(mapping: Mapping, part: ClaimMapping, tenant: str | None) -> str:
    columns = [
        _property("n", part.key),
        _property("n", part.subject),
        _property("n", part.object),
        f"[(n)-[link]-(e) WHERE {_has_entity_label('e', mapping)} | [type(link), elementId(e)]]",
        _in_tenant("n", mapping, tenant),
        *_described("n", part, _first("n", part.description)),
    ]
    match = (
        f"MATCH (n:{quote(part.label)}) WHERE NOT n:{_OURS} AND {_condition(part.where)} "
        f"AND NOT {_of_another_tenant('n', mapping, tenant)}"
    )
    return _paged(match, "n", f"[{', '.join(columns)}]")


def own_cypher(mapping: Mapping) -> list[str]:
    """Each `where` and `query` of a mapping, as a statement of its own."""
    on_nodes = [c for part in mapping.entities for c in (part.where, part.description_where)]
    on_nodes += [mapping.claims.where] if mapping.claims else []
    on_links = [part.where for part in mapping.relationships]
    return [
        *(f"MATCH (n) WHERE {_condition(c)} RETURN 1" for c in on_nodes if c),
        *(f"MATCH (a)-[r]->(b) WHERE {_condition(c)} RETURN 1" for c in on_links if c),
        *mapping.queries,
    ]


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
    return [
        _property(variable, part.type),
        description,
        _all(variable, part.properties) if part.properties else "null",
        _property(variable, part.chunks),
        _property(variable, part.documents),
    ]


def _chunks(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    document = _first("c", sources.document)
    if sources.document_links:
        name = _property("d", sources.document_name)
        linked = f"head([(c)-[:{_any_of(sources.document_links)}]->(d) | {name}])"
        document = f"coalesce({linked}, {document})"
    key = _property("c", sources.key)
    return f"[{_chunk_pattern(mapping, sources, tenant)} | [{key}, {document}]]"


def _chunk_texts(
    mapping: Mapping, sources: SourceMapping, part: EntityMapping, tenant: str | None
) -> str:
    text = f"toStringOrNull({_property('c', sources.text)})"
    name = f"toStringOrNull({_first('n', filter(None, (*part.name, part.key)))})"
    return (
        f"CASE WHEN {_first('n', part.description)} IS NULL THEN [c IN COLLECT {{ "
        f"MATCH {_chunk_pattern(mapping, sources, tenant)} "
        f"AND toLower({text}) CONTAINS toLower({name}) RETURN c ORDER BY {text} LIMIT 20 }} "
        f"WHERE NOT {_is_shared(mapping, sources, tenant)} | {text}][..2] END"
    )


def _chunk_pattern(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    return (
        f"(n)-[:{_any_of(sources.links)}]-(c:{quote(sources.label)}) "
        f"WHERE NOT {_of_another_tenant('c', mapping, tenant)}"
    )


def _is_shared(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    """Whether the chunk `c` is also about an entity that a filter or a tenant keeps out."""
    if tenant is None and not any(part.where for part in mapping.entities):
        return "false"
    return (
        f"any(n IN [(c)-[:{_any_of(sources.links)}]-(e) "
        f"WHERE {_has_entity_label('e', mapping)} | e] "
        f"WHERE NOT coalesce({_is_selected(mapping)} "
        f"AND {_in_tenant('n', mapping, tenant)}, false))"
    )


def _is_selected(mapping: Mapping) -> str:
    """About `n`, which a subquery cannot bind again but a list comprehension can."""
    return f"({' OR '.join(_is_entity(part) for part in mapping.entities if part.label)})"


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


def _of_another_tenant(variable: str, mapping: Mapping, tenant: str | None) -> str:
    """What is marked with no tenant at all goes with the entities that it is linked to."""
    if tenant is None or ANY_LABEL in mapping.tenant_labels:
        return "false"
    if mapping.tenant_property:
        marked = f"{_property(variable, mapping.tenant_property)} IS NOT NULL"
    else:
        marked = f"{variable}:{_any_of(mapping.tenant_labels)}"
    return f"({marked} AND NOT coalesce({_in_tenant(variable, mapping, tenant)}, false))"


def _property(variable: str, name: str) -> str:
    return f"{variable}.{quote(name)}" if name else "null"


def _all(variable: str, names: Iterable[str]) -> str:
    return f"[{', '.join(_property(variable, name) for name in names)}]"


def _first(variable: str, names: Iterable[str]) -> str:
    values = [f"nullIf({_property(variable, name)}, '')" for name in names]
    return f"coalesce({', '.join(values)})" if values else "null"


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(quote, names))


def _condition(cypher: str) -> str:
    return f"({cypher}\n)" if cypher else "true"  # the line break ends a trailing comment
