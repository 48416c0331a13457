"""What a refresh would read: counts, and a few records as they stand in a prompt."""

from collections.abc import Iterable
from itertools import chain

from neo4j_graphrag_ext.build.family import Family
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import ANY_LABEL, Mapping
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.graph.records import Graph, Record, entity
from neo4j_graphrag_ext.index.ids import LABELS
from neo4j_graphrag_ext.llm.prompt import Line, Template
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.onboarding import Preview
from neo4j_graphrag_ext.results.runs import Counts

_RECORDS_OF_A_KIND = 4
_OTHER_LABELS = """
MATCH (n) WHERE none(label IN labels(n) WHERE label IN $known)
UNWIND labels(n) AS name RETURN DISTINCT name"""
_OTHER_TYPES = """
MATCH (a)-[r]->(b) WHERE NOT type(r) IN $known
  AND all(n IN [a, b] WHERE any(label IN labels(n) WHERE label IN $entities))
RETURN DISTINCT type(r) AS name"""


def previews(database: Database, family: Family, progress: Progress) -> list[Preview]:
    recipe = family.recipe
    return [
        _preview(
            target.state.name,
            read_graph(database, recipe.mapping, target.scope, recipe.excerpts, progress),
        )
        for target in family.targets(database)
    ]


def passed_over(database: Database, mapping: Mapping) -> list[str]:
    """Labels and types that a mapping does not read. They may be newer than it is."""
    entities = [part.label for part in mapping.entities]
    if mapping.queries or ANY_LABEL in entities:
        return []
    others = [part.label for part in (mapping.claims, mapping.sources) if part]
    labels = database.read(_OTHER_LABELS, known=[*entities, *others, *LABELS])
    types = []
    if all(part.types for part in mapping.relationships):
        known = [name for part in mapping.relationships for name in part.types]
        types = database.read(_OTHER_TYPES, entities=entities, known=known)
    return [row["name"] for row in labels + types]


def _preview(index: str, graph: Graph) -> Preview:
    samples = chain(*map(_samples, (graph.entities, graph.relationships, graph.claims)))
    lines = [Line(record.text, record.kind[0], record) for record in samples]
    return Preview(
        index=index,
        counts=Counts(
            entities=len(graph.entities),
            relationships=len(graph.relationships),
            claims=len(graph.claims),
        ),
        described_entities=sum(map(_is_described, graph.entities)),
        records=Template("report", TokenCounter()).render(lines).user.splitlines(),
    )


def _is_described(record: Record) -> bool:
    return record.text != entity(record.key, record.name, record.type, "").text


def _samples(records: Iterable[Record]) -> list[Record]:
    """One of each of the commonest types."""
    by_type: dict[str, list[Record]] = {}
    for record in records:
        by_type.setdefault(record.type, []).append(record)
    groups = sorted(by_type.values(), key=len, reverse=True)
    turns = (group[turn] for turn in range(2) for group in groups if turn < len(group))
    return list(turns)[:_RECORDS_OF_A_KIND]
