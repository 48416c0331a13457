"""The Cypher that reads a mapping. The only place where the user's names enter a statement."""

import re
from collections.abc import Iterable

from neo4j_graphrag_ext.graph.database import quote
from neo4j_graphrag_ext.graph.mapping import (
    ANY_LABEL,
    OWN_LABEL,
    ClaimMapping,
    EntityMapping,
    Entry,
    Mapping,
    RelationshipMapping,
    SourceMapping,
)
from neo4j_graphrag_ext.graph.split import ANY_WORKSPACE, ESCAPES, Split, affixes
from neo4j_graphrag_ext.index.ids import LABELS

PAGE = 5000
_OURS = "|".join(LABELS)
_LINKED_PROPERTY = re.compile(r"\((?P<type>\w+)\)\.(?P<name>\w+)")
DELETION_MARKS = ("deleted", "is_deleted", "isDeleted", "deleted_at", "deletedAt", "invalidated_at")
# Yes, a date or an epoch time, but none of those that tables use for "never".
_IS_SET = (
    "(?i)true|1|(?!1900-|1970-|2999-)[12][0-9]{3}-[0-9]{2}-.*|[12][0-9]{9,}|[12][.][0-9]+E(9|12)"
)


def entity_ids(mapping: Mapping, part: EntityMapping) -> str:
    """Up to `$most` rows of element id, and of what decides the tenant."""
    row = "elementId(n)"
    if split := mapping.split:
        row = f"[{row}, {owner_marks('n', split)}]"
    return _paged(f"MATCH (n) WHERE {is_entity('n', part)} WITH n LIMIT $most", "n", row)


def owner_marks(variable: str, split: Split) -> str:
    """A node's labels where they matter, and then its value of each property."""
    values = (f"toStringOrNull({property_of(variable, name)})" for name in split.properties)
    return f"[{', '.join([f'labels({variable})' if split.labels else '[]', *values])}]"


def entities(mapping: Mapping, part: EntityMapping, tenant: str | None, excerpts: bool) -> str:
    description, sources = first_of("n", part.description), mapping.sources
    texts = _chunk_texts(mapping, sources, part, tenant) if excerpts and sources else "null"
    if part.description_where:
        # The chunks would say what the description was held back for.
        description, texts = (
            f"CASE WHEN {condition(part.description_where)} THEN {value} END"
            for value in (description, texts)
        )
    columns = [
        "wanted",
        "labels(n)",
        property_of("n", part.key),
        _all("n", part.name) if len(part.name) > 1 else first_of("n", part.name),
        *_described("n", part, description),
        chunks(mapping, sources, tenant) if sources else "null",
        texts,
    ]
    return (
        "UNWIND $ids AS wanted MATCH (n) WHERE elementId(n) = wanted "
        f"AND {is_entity('n', part)} AND {in_tenant('n', mapping, tenant)} "
        f"WITH [{', '.join(columns)}] AS row RETURN collect(row) AS page"
    )


def relationships(mapping: Mapping, part: RelationshipMapping, tenant: str | None) -> str:
    conditions = [
        "elementId(a) = wanted",
        has_entity_label("b", mapping),
        in_tenant("a", mapping, tenant),
        in_tenant("b", mapping, tenant),
        link_in_tenant("r", mapping, tenant),
    ]
    columns = [
        "wanted",
        "elementId(b)",
        "type(r)",
        property_of("r", part.weight),
        *_described("r", part, first_of("r", part.description)),
    ]
    match = (
        f"UNWIND $ids AS wanted {_links(mapping, part, conditions)} "
        f"WITH [{', '.join(columns)}] AS row"
    )
    return _paged(match, "row", "row")


def relationship_count(mapping: Mapping, part: RelationshipMapping) -> str:
    """Counts no further than `$most`."""
    return f"{between_entities(mapping, part)} WITH r LIMIT $most RETURN count(r) AS count"


def between_entities(mapping: Mapping, part: RelationshipMapping) -> str:
    """Matches `r` from `a` to `b`, whoever's they are."""
    ends = [bind(end, "n", is_selected(mapping)) for end in "ab"]
    return _links(mapping, part, [has_entity_label("a", mapping), *ends])


def _links(mapping: Mapping, part: RelationshipMapping, conditions: list[str]) -> str:
    return (
        f"MATCH (a)-[r{':' if part.types else ''}{any_of(part.types)}]->(b) "
        f"WHERE {' AND '.join([*conditions, is_relationship(mapping, part)])}"
    )


def is_relationship(mapping: Mapping, part: RelationshipMapping) -> str:
    """Whether `part` selects the relationship `r` from `a` to `b`, whatever its ends are."""
    named = [name for other in mapping.relationships for name in other.types]
    unnamed = f"NOT r:{any_of(named)}" if named else "true"
    has_type = f"r:{any_of(part.types)}" if part.types else unnamed
    return f"{has_type} AND {condition(part.where)} AND {is_live('r', part)}"


def is_live(variable: str, part: Entry | None = None) -> str:
    """Leaves out what its writer has marked as deleted, unless the entry reads that mark itself."""
    named = {*part.properties, *part.values, *re.findall(r"\w+", part.where)} if part else ()
    marks = {name: f"{variable}.{name}" for name in DELETION_MARKS if name not in named}
    if flag := marks.get("deleted"):  # as a number it may count something, such as lines
        marks["deleted"] = f"nullIf({flag}, 1)"
    if time := marks.get("invalidated_at"):  # mem0 leaves it on a fact that holds again
        marks["invalidated_at"] = f"CASE {variable}.valid WHEN true THEN null ELSE {time} END"
    return (
        f"none(mark IN [{', '.join(marks.values())}] "
        f"WHERE mark IS NOT NULL AND coalesce(toStringOrNull(mark), '') =~ '{_IS_SET}')"
    )


def link_in_tenant(variable: str, mapping: Mapping, tenant: str | None) -> str:
    """Whether a relationship between two of the tenant's entities is the tenant's too."""
    return f"NOT {of_another_tenant(variable, mapping, tenant, has_labels=False)}"


def claims(mapping: Mapping, part: ClaimMapping, tenant: str | None) -> str:
    columns = [
        property_of("n", part.key),
        property_of("n", part.subject),
        property_of("n", part.object),
        f"[(n)-[link]-(e) WHERE {has_entity_label('e', mapping)} | [type(link), elementId(e)]]",
        in_tenant("n", mapping, tenant),
        *_described("n", part, first_of("n", part.description)),
    ]
    match = (
        f"MATCH (n:{quote(part.label)}) WHERE NOT n:{_OURS} AND {condition(part.where)} "
        f"AND {is_live('n', part)} AND NOT {of_another_tenant('n', mapping, tenant)}"
    )
    return _paged(match, "n", f"[{', '.join(columns)}]")


def own_cypher(mapping: Mapping) -> list[str]:
    """Each `where` and `query` of a mapping, as a statement of its own."""
    on_nodes = [c for part in mapping.entities for c in (part.where, part.description_where)]
    on_nodes += [mapping.claims.where] if mapping.claims else []
    on_links = [part.where for part in mapping.relationships]
    return [
        *(f"MATCH (n) WHERE {condition(c)} RETURN 1" for c in on_nodes if c),
        *(f"MATCH (a)-[r]->(b) WHERE {condition(c)} RETURN 1" for c in on_links if c),
        *mapping.queries,
    ]


def _paged(match: str, variable: str, row: str) -> str:
    # One list per page costs a fraction of one record per row.
    return (
        f"{match} WITH collect({variable}) AS matched "
        f"UNWIND range(0, size(matched) - 1, {PAGE}) AS at "
        f"RETURN [{variable} IN matched[at..at + {PAGE}] | {row}] AS page"
    )


def _described(variable: str, part: Entry, description: str) -> list[str]:
    return [
        property_of(variable, part.type),
        description,
        _all(variable, part.properties) if part.properties else "null",
        _all(variable, part.values) if part.values else "null",
        property_of(variable, part.chunks),
        property_of(variable, part.documents),
    ]


def document_of(sources: SourceMapping) -> str:
    """The name of the chunk `c`'s document."""
    document = first_of("c", sources.document)
    if sources.document_links:
        name = property_of("d", sources.document_name)
        link = f"-[:{any_of(sources.document_links)}]-"
        document = (
            f"coalesce(head([(c){link}>(d) | {name}]), {document}, head([(c)<{link}(d) | {name}]))"
        )
    return document


def chunks(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    key, document = property_of("c", sources.key), document_of(sources)
    return f"[{chunk_pattern(mapping, sources, tenant)} | [{key}, {document}]]"


def _chunk_texts(
    mapping: Mapping, sources: SourceMapping, part: EntityMapping, tenant: str | None
) -> str:
    text = f"toStringOrNull({property_of('c', sources.text)})"
    name = f"toStringOrNull({first_of('n', filter(None, (*part.name, part.key)))})"
    return (
        f"CASE WHEN {first_of('n', part.description)} IS NULL THEN [c IN COLLECT {{ "
        f"MATCH {chunk_pattern(mapping, sources, tenant)} "
        f"AND toLower({text}) CONTAINS toLower({name}) RETURN c ORDER BY {text} LIMIT 20 }} "
        f"WHERE NOT {is_shared(mapping, sources, tenant)} | {text}][..2] END"
    )


def chunk_pattern(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    return (
        f"(n)-[mention:{any_of(sources.links)}]-(c:{quote(sources.label)}) "
        f"WHERE {is_live('mention')} AND {is_own_chunk(mapping, sources, tenant)}"
    )


def is_own_chunk(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    """Whether the chunk `c` is no other tenant's, and neither it nor its document is deleted."""
    tests = [f"NOT {of_another_tenant('c', mapping, tenant)}", is_live("c")]
    if sources.document_links:
        documents = f"[(c)-[:{any_of(sources.document_links)}]-(d) | d]"
        tests.append(f"all(document_node IN {documents} WHERE {is_live('document_node')})")
    return " AND ".join(tests)


def is_shared(mapping: Mapping, sources: SourceMapping, tenant: str | None) -> str:
    """Whether the chunk `c` is also about an entity that is deleted, filtered or another's."""
    if not any(part.label for part in mapping.entities):
        return "false"
    return (
        f"any(n IN [(c)-[:{any_of(sources.links)}]-(e) "
        f"WHERE {has_entity_label('e', mapping)} | e] "
        f"WHERE NOT coalesce({is_selected(mapping)} "
        f"AND {in_tenant('n', mapping, tenant)}, false))"
    )


def is_selected(mapping: Mapping) -> str:
    """About `n`, which a subquery cannot bind again but a list comprehension can."""
    return f"({' OR '.join(is_entity('n', part) for part in mapping.entities if part.label)})"


def is_entity(variable: str, part: EntityMapping) -> str:
    passes = bind(variable, "n", condition(part.where)) if part.where else "true"
    is_theirs = f"{is_labelled(variable, part)} AND NOT {variable}:{_OURS}"
    return f"{is_theirs} AND {passes} AND {is_live(variable, part)}"


def bind(variable: str, name: str, cypher: str) -> str:
    """A condition that was written about `name`, as one about `variable`."""
    return cypher if variable == name else f"any({name} IN [{variable}] WHERE {cypher})"


def is_labelled(variable: str, part: EntityMapping) -> str:
    if part.label == ANY_LABEL:
        return f"{property_of(variable, part.key)} IS NOT NULL"
    return f"{variable}:{quote(part.label)}"


def has_entity_label(variable: str, mapping: Mapping) -> str:
    parts = [is_labelled(variable, part) for part in mapping.entities if part.label]
    return f"({' OR '.join(parts) or 'false'})"


def in_tenant(variable: str, mapping: Mapping, tenant: str | None) -> str:
    if tenant is None:
        return "true"
    return f"({' AND '.join(test for _, test in _tenant_tests(variable, mapping.split))})"


def of_another_tenant(
    variable: str, mapping: Mapping, tenant: str | None, has_labels: bool = True
) -> str:
    """What is marked with no tenant at all goes with the entities that it is linked to."""
    tests = [
        f"({_is_marked(variable, part)} AND NOT coalesce({test}, false))"
        for part, test in _tenant_tests(variable, mapping.split)
        if part.properties or (has_labels and ANY_WORKSPACE not in part.labels)
    ]
    return f"({' OR '.join(tests)})" if tests and tenant is not None else "false"


def _tenant_tests(variable: str, split: Split) -> list[tuple[Split, str]]:
    """For each part of the split, whether `$tenant` has the variable's value there."""
    parts = split.parts

    def agrees(value: str, position: int) -> str:
        if len(parts) == 1:
            return f"{value} = $tenant"
        for plain, escaped in ESCAPES:
            value = f"replace({value}, '{plain}', '{escaped}')"
        return f"{value} = split($tenant, '/')[{position}]"

    def test(part: Split, position: int) -> str:
        if part.labels:
            return f"any(own_label IN labels({variable}) WHERE {agrees('own_label', position)})"
        return agrees(f"toStringOrNull({property_of(variable, part.properties[0])})", position)

    return [(part, test(part, position)) for position, part in enumerate(parts)]


def _is_marked(variable: str, part: Split) -> str:
    if part.properties:
        return f"{property_of(variable, part.properties[0])} IS NOT NULL"
    fits = [
        f"any(own_label IN labels({variable}) "
        f"WHERE own_label STARTS WITH '{start}' AND own_label ENDS WITH '{end}')"
        for start, end in filter(None, map(affixes, part.labels))
    ]
    return f"({' OR '.join([f'{variable}:{any_of(part.labels)}', *fits])})"


def property_of(variable: str, name: str) -> str:
    if name == OWN_LABEL:
        return (
            f"head([own_label IN labels({variable}) "
            "WHERE own_label <> 'Entity' AND NOT own_label STARTS WITH '__'])"
        )
    if linked := _LINKED_PROPERTY.fullmatch(name):
        value = f"linked.{quote(linked['name'])}"
        return (
            f"head(COLLECT {{ MATCH ({variable})-[:{quote(linked['type'])}]->(linked) "
            f"RETURN {value} ORDER BY {value} }})"
        )
    return f"{variable}.{quote(name)}" if name else "null"


def _all(variable: str, names: Iterable[str]) -> str:
    return f"[{', '.join(property_of(variable, name) for name in names)}]"


def first_of(variable: str, names: Iterable[str]) -> str:
    values = [f"nullIf({property_of(variable, name)}, '')" for name in names]
    return f"coalesce({', '.join(values)})" if values else "null"


def any_of(names: Iterable[str]) -> str:
    return "|".join(map(quote, names))


def condition(cypher: str) -> str:
    return f"({cypher}\n)" if cypher else "true"  # the line break ends a trailing comment
