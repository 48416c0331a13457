"""Catching a mapping's misspelt names before they silently read nothing."""

import logging
from collections.abc import Iterable, Iterator

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database, quote
from neo4j_graphrag_ext.graph.mapping import (
    ANY_LABEL,
    ClaimMapping,
    EntityMapping,
    Mapping,
    RelationshipMapping,
)
from neo4j_graphrag_ext.graph.shapes import detect_shape, mapping_of
from neo4j_graphrag_ext.graph.split import ANY_WORKSPACE, Split
from neo4j_graphrag_ext.graph.statements import own_cypher, property_of
from neo4j_graphrag_ext.index.ids import SCHEMA_NAMES
from neo4j_graphrag_ext.text import did_you_mean, nearest

logger = logging.getLogger(__name__)


def labels_in(database: Database) -> list[str]:
    rows = database.read("CALL db.labels() YIELD label RETURN label")
    return sorted(row["label"] for row in rows if row["label"] not in SCHEMA_NAMES)


def types_in(database: Database) -> list[str]:
    rows = database.read("CALL db.relationshipTypes() YIELD relationshipType AS type RETURN type")
    return sorted(row["type"] for row in rows if row["type"] not in SCHEMA_NAMES)


def validate(database: Database, mapping: Mapping) -> None:
    problems = list(_problems(database, mapping))
    if problems and (shape := detect_shape(database)):
        # A mapping may be a copy of the shape's, which also names what its writer only may write.
        expected = set(_problems(database, mapping_of(shape)))
        problems = [problem for problem in problems if problem not in expected]
    if problems:
        raise SettingsError("\n".join(dict.fromkeys(problems)))


def validate_tenants(database: Database, mapping: Mapping) -> None:
    if problems := list(_tenant_problems(database, mapping)):
        raise SettingsError("\n".join(problems))


def _problems(database: Database, mapping: Mapping) -> Iterator[str]:
    labels, types = labels_in(database), types_in(database)
    nodes: list[tuple[str, list[str]]] = [
        (part.label, [part.key, *part.name, *_read_by(part)])
        for part in mapping.entities
        if part.label
    ]
    links = [(part.types, [part.weight, *_read_by(part)]) for part in mapping.relationships]
    if claims := mapping.claims:
        nodes.append((claims.label, [claims.key, claims.subject, claims.object, *_read_by(claims)]))
    if sources := mapping.sources:
        nodes.append((sources.label, [sources.key, sources.text, *sources.document]))
        links += [(sources.links, []), (sources.document_links, [])]
    for label, properties in nodes:
        if label == ANY_LABEL:
            yield from _missing(database, "(x)", "node", properties)
        elif label in labels:
            yield from _missing(database, f"(x:{quote(label)})", f"{label!r} node", properties)
        else:
            yield f"The mapping names the label {label!r}, which none of your nodes has. " + (
                did_you_mean(label, labels)
            )
    for names, properties in links:
        unknown = [name for name in names if name not in types]
        for name in unknown:
            yield f"The mapping names the type {name!r}, which no relationship has. " + (
                did_you_mean(name, types)
            )
        if types and not unknown:
            pattern = f"()-[x{':' if names else ''}{'|'.join(map(quote, names))}]->()"
            yield from _missing(database, pattern, "mapped relationship", properties)
    if sources and sources.document_links and set(sources.document_links) <= set(types):
        pattern = f"()-[:{'|'.join(map(quote, sources.document_links))}]-(x)"
        yield from _missing(database, pattern, "document", [sources.document_name])
    for statement in own_cypher(mapping):
        yield from _misspelt_in(database, statement)


def _misspelt_in(database: Database, statement: str) -> Iterator[str]:
    """A filter may rightly name what nothing has yet, so only a near miss is a mistake."""
    for kind, name in dict.fromkeys(database.unknown_names(statement)):
        known = {"label": labels_in, "relationship type": types_in, "property": properties_in}
        problem = f"The mapping's Cypher names the {kind} {name!r}, which this database lacks."
        if meant := nearest(name, known[kind](database), cutoff=0.8):
            yield f"{problem} Did you mean {meant!r}?"
        else:
            logger.warning(problem)


def properties_in(database: Database) -> list[str]:
    return [
        row["name"] for row in database.read("CALL db.propertyKeys() YIELD propertyKey AS name")
    ]


def _tenant_problems(database: Database, mapping: Mapping) -> Iterator[str]:
    labels = labels_in(database)
    for label in sorted(set(mapping.tenant_labels) - {ANY_WORKSPACE}):
        if not any(map(Split(labels=(label,)).names, labels)):
            yield f"No node has the tenant label {label!r}. {did_you_mean(label, labels)}"
    mapped = [quote(part.label) for part in mapping.entities if part.label in labels]
    if mapped or any(part.label == ANY_LABEL for part in mapping.entities):
        pattern = f"(x:{'|'.join(mapped)})" if mapped else "(x)"
        yield from _missing(database, pattern, "entity", mapping.split.properties)


def _read_by(part: EntityMapping | RelationshipMapping | ClaimMapping) -> list[str]:
    return [
        part.type,
        *part.description,
        *part.properties,
        *part.values,
        part.chunks,
        part.documents,
    ]


def _missing(database: Database, pattern: str, what: str, names: Iterable[str]) -> Iterator[str]:
    for name in filter(None, dict.fromkeys(names)):
        found = f"MATCH {pattern} WHERE {property_of('x', name)} IS NOT NULL RETURN 1 LIMIT 1"
        if not database.read(found):
            rows = database.read(
                f"MATCH {pattern} WITH x LIMIT 5000 UNWIND keys(x) AS name RETURN DISTINCT name"
            )
            yield f"The mapping names the property {name!r}, which no {what} has. " + (
                did_you_mean(name, [row["name"] for row in rows])
            )
