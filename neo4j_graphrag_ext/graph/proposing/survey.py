"""What a database holds: its labels and types, and the properties of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from neo4j_graphrag_ext.graph.cleanup import NULLS
from neo4j_graphrag_ext.graph.database import Database, quote
from neo4j_graphrag_ext.graph.proposing.secrecy import SECRET_VALUE
from neo4j_graphrag_ext.index.ids import LABELS, SCHEMA_NAMES
from neo4j_graphrag_ext.progress import Progress

_STAGE = "Looking at the graph"
_SAMPLE = 100
_LABEL_SETS = f"""
MATCH (n) WHERE NOT n:{"|".join(LABELS)} RETURN labels(n) AS labels, count(*) AS count"""
_LINKS = """
MATCH (a)-[r]->(b) WHERE NOT type(r) IN $ours
RETURN labels(a) AS start, type(r) AS type, labels(b) AS end, count(*) AS count,
       max(size(keys(r))) > 0 AS has_properties"""
_CONSTRAINED = """
SHOW CONSTRAINTS YIELD type, labelsOrTypes, properties
WHERE (type CONTAINS 'UNIQUE' OR type ENDS WITH 'KEY') AND size(properties) = 1
RETURN labelsOrTypes[0] AS owner, properties[0] AS name"""
# A secret may be in one value of a million, so all text is searched. It never leaves the server.
_PROPERTIES = """
MATCH {pattern} UNWIND keys(x) AS name WITH name, count(*) AS count
CALL (name) {{
  MATCH {pattern} WHERE x[name] IS NOT NULL WITH x LIMIT $sample RETURN collect(x[name]) AS values
}}
WITH name, count, values, any(v IN values WHERE v IS :: STRING | INTEGER | LIST<STRING>) AS is_plain
CALL (name, is_plain) {{
  WITH name WHERE is_plain MATCH {pattern} WITH DISTINCT x[name] AS value
  WITH value, any(v IN [] + value WHERE toStringOrNull(v) =~ $secret) AS is_secret
  RETURN count(value) AS different, count(CASE WHEN is_secret THEN 1 END) AS secrets
}}
RETURN name, count, values, different, secrets > 0 AS holds_secret ORDER BY name"""


@dataclass(frozen=True)
class Property:
    name: str
    count: int
    values: list[Any]
    """A sample."""
    different: int
    """How many values differ. Counted only for text and whole numbers."""
    holds_secret: bool
    is_constrained: bool = False

    @cached_property
    def items(self) -> list[Any]:
        """The sample with its lists opened, and without what stands for no value."""
        items = (item for v in self.values for item in (v if isinstance(v, list) else [v]))
        return [one for one in items if not (isinstance(one, str) and one in {*NULLS, ""})]

    @cached_property
    def texts(self) -> list[str]:
        return [item for item in self.items if isinstance(item, str)]


@dataclass(frozen=True)
class Kind:
    """A label or a relationship type."""

    name: str
    count: int
    properties: dict[str, Property]


@dataclass(frozen=True)
class Link:
    start: frozenset[str]
    type: str
    end: frozenset[str]


@dataclass(frozen=True)
class Survey:
    labels: dict[str, Kind]
    types: dict[str, Kind]
    label_sets: list[frozenset[str]]
    """Each combination of labels that some node has."""
    links: list[Link]


def survey_graph(database: Database, progress: Progress) -> Survey:
    label_sets, links = database.read(_LABEL_SETS), database.read(_LINKS, ours=SCHEMA_NAMES)
    nodes: dict[str, int] = {}
    for row in label_sets:
        nodes |= {label: nodes.get(label, 0) + row["count"] for label in row["labels"]}
    relationships: dict[str, int] = {}
    for row in links:
        relationships[row["type"]] = relationships.get(row["type"], 0) + row["count"]
    constrained = {(row["owner"], row["name"]) for row in database.read(_CONSTRAINED)}
    progress.expect(_STAGE, len(nodes) + len(relationships))

    def kind(name: str, count: int, pattern: str) -> Kind:
        # Extracted graphs have hundreds of types with no property, and each statement is planned.
        rows = (
            database.read(
                _PROPERTIES.format(pattern=pattern.format(quote(name))),
                sample=_SAMPLE,
                secret=f"(?s).*?(?:{SECRET_VALUE}).*",
            )
            if name in furnished
            else []
        )
        progress.advance(_STAGE)
        found = [Property(**row, is_constrained=(name, row["name"]) in constrained) for row in rows]
        return Kind(name, count, {one.name: one for one in found})

    furnished = {*nodes, *(row["type"] for row in links if row["has_properties"])}
    return Survey(
        {name: kind(name, count, "(x:{})") for name, count in sorted(nodes.items())},
        {name: kind(name, n, "()-[x:{}]->()") for name, n in sorted(relationships.items())},
        [frozenset(row["labels"]) for row in label_sets],
        [Link(frozenset(row["start"]), row["type"], frozenset(row["end"])) for row in links],
    )
