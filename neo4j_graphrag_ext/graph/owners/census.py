"""Counting how properties and labels are spread over the entities. No text leaves the server."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from sys import maxsize
from typing import Any

from neo4j_graphrag_ext.graph import statements
from neo4j_graphrag_ext.graph.database import Database, Row, quote
from neo4j_graphrag_ext.graph.mapping import Mapping, RelationshipMapping
from neo4j_graphrag_ext.graph.split import Split
from neo4j_graphrag_ext.graph.statements import property_of

type Labels = frozenset[str]
type Pairs = Counter[tuple[Labels, Labels]]
"""How many relationships join each two sets of labels."""

_SAMPLE = 1000
_FIRST_LINKS = 50_000


@dataclass(frozen=True)
class Spread:
    """How one property, or one set of labels, lies over the entities."""

    entities: int = 0
    holders: int = 0
    values: int = 0
    inside: int = 0
    """Relationships whose ends have the same value."""
    across: int = 0
    """Those whose ends have different values."""
    loose: int = 0
    """Those with a value at one end only."""
    linked_values: int = 0
    """Values that have a relationship inside."""
    lists: int = 0
    """Holders whose value is a list."""


@dataclass(frozen=True)
class Sample:
    """What the first relationships show, which rules out most properties and labels."""

    shared: Counter[str]
    """By property, how many have one and the same text or whole number at both ends."""
    labels: Pairs


class Census:
    def __init__(self, database: Database, mapping: Mapping) -> None:
        self._database = database
        self._mapping = mapping
        self._entities = f"MATCH (n) WHERE {statements.is_selected(mapping)}"
        if not (parts := [part for part in mapping.relationships if not part.query]):
            parts = [RelationshipMapping()]
        self._links = [statements.between_entities(mapping, part) for part in parts]

    def sample(self, names: list[str]) -> Sample:
        rows = [
            row
            for match in self._links
            for row in self._database.read(
                f"{match} WITH a, b LIMIT {_SAMPLE} RETURN labels(a) AS a, labels(b) AS b, "
                "[name IN keys(a) WHERE name IN $names AND (a[name] IS :: ANY<STRING | INTEGER>) "
                "AND a[name] = b[name]] AS shared, count(*) AS count",
                names=names,
            )
        ]
        shared: Counter[str] = Counter()
        for row in rows:
            shared.update(dict.fromkeys(row["shared"], row["count"]))
        return Sample(shared, _pairs(rows))

    def spreads(
        self, names: list[str], is_ruled_out: Callable[[str, Spread], bool]
    ) -> dict[str, Spread]:
        """On a large graph, only of those that its first relationships do not rule out."""
        joins, is_whole = self._joins(names, _FIRST_LINKS)
        if not is_whole:
            names = [name for name in names if not is_ruled_out(name, Spread(**joins[name]))]
        if not names:
            return {}
        counts = ", ".join(
            f"{{entities: count(*), holders: count({v}), values: count(DISTINCT {v}), "
            f"lists: count({v}) - count(toStringOrNull({v}))}}"
            for v in (property_of("n", name) for name in names)
        )
        [row] = self._database.read(f"{self._entities} RETURN [{counts}] AS counts")
        held = dict(zip(names, row["counts"], strict=True))
        if not is_whole:
            varying = [
                name
                for name, one in held.items()
                if one["values"] > 1 or 0 < one["holders"] < one["entities"]
            ]
            joins |= self._joins(varying, maxsize)[0]
        return {name: Spread(**held[name], **joins[name]) for name in names}

    def _joins(self, names: list[str], most: int) -> tuple[dict[str, Counter[str]], bool]:
        """Over at most so many relationships of each entry, and whether that was all of them."""
        counts = ", ".join(
            f"{{inside: count(CASE WHEN {a} = {b} THEN 1 END), "
            f"across: count(CASE WHEN {a} <> {b} THEN 1 END), "
            f"loose: count(CASE WHEN ({a} IS NULL) <> ({b} IS NULL) THEN 1 END), "
            f"linked_values: count(DISTINCT CASE WHEN {a} = {b} THEN {a} END)}}"
            for a, b in ((property_of("a", name), property_of("b", name)) for name in names)
        )
        joins: dict[str, Counter[str]] = {name: Counter() for name in names}
        is_whole = True
        for match in self._links if names else []:
            statement = (
                f"{match} WITH a, b LIMIT $most RETURN count(*) AS seen, [{counts}] AS joins"
            )
            [row] = self._database.read(statement, most=most)
            is_whole &= row["seen"] < most
            for name, more in zip(names, row["joins"], strict=True):
                joins[name].update(more)
        return joins, is_whole

    def varies_around(self, names: list[str]) -> tuple[str, str] | None:
        """A property with several values on the relationships or chunks, and which of the two."""
        places = [(match, "r", "relationships") for match in self._links]
        if sources := self._mapping.sources:
            mentions = statements.any_of(sources.links)
            chunks = f"{self._entities} MATCH (n)-[:{mentions}]-(c:{quote(sources.label)})"
            places.append((chunks, "c", "chunks"))
            if sources.document_links:
                links = statements.any_of(sources.document_links)
                places.append((f"{chunks}-[:{links}]-(d)", "d", "documents"))
        for match, variable, what in places if names else []:
            counts = ", ".join(f"count(DISTINCT {property_of(variable, name)})" for name in names)
            [row] = self._database.read(f"{match} RETURN [{counts}] AS counts")
            for name, count in zip(names, row["counts"], strict=True):
                if count > 1:
                    return name, what
        return None

    def label_sets(self) -> tuple[Counter[Labels], set[str]]:
        """How many entities have each set of labels, and the labels that repeat a node's type."""
        typed = statements.first_of("n", filter(None, (e.type for e in self._mapping.entities)))
        rows = self._database.read(
            f"{self._entities} WITH labels(n) AS labels, "
            f"""toLower(btrim(toStringOrNull({typed}), '"')) AS type """
            "RETURN labels, [label IN labels WHERE toLower(label) = type] AS types, "
            "count(*) AS count"
        )
        sets: Counter[Labels] = Counter()
        as_type: Counter[str] = Counter()
        for row in rows:
            sets[frozenset(row["labels"])] += row["count"]
            for label in row["labels"]:
                as_type[label] += row["count"] if label in row["types"] else -row["count"]
        return sets, set(+as_type)

    def label_pairs(self) -> Pairs:
        counting = "RETURN labels(a) AS a, labels(b) AS b, count(*) AS count"
        return _pairs(
            r for match in self._links for r in self._database.read(f"{match} {counting}")
        )

    def marks(self, split: Split) -> list[list[Any]]:
        """Each combination of labels and values that some entity has."""
        marks = statements.owner_marks("n", split)
        rows = self._database.read(f"{self._entities} RETURN DISTINCT {marks} AS marks")
        return [row["marks"] for row in rows]


def _pairs(rows: Iterable[Row]) -> Pairs:
    pairs: Pairs = Counter()
    for row in rows:
        pairs[frozenset(row["a"]), frozenset(row["b"])] += row["count"]
    return pairs
