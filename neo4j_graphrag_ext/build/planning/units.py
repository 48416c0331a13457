"""Units: what is placed in a leaf as a whole. One is an entity with the records that it owns.

An entity that owns more than a leaf holds is cut into several units, so that all reach a report.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.graph.records import Graph, Record

_MOST_TOKENS_PER_CHARACTER = 2


def edges_of(graph: Graph) -> Edges:
    """The relationships, between entities that are numbered by their place in the graph."""
    number = {entity: at for at, entity in enumerate(graph.entities)}
    links = graph.relationships
    return Edges.of(
        [number[link.ends[0]] for link in links],
        [number[link.ends[1]] for link in links],
        # Damped, or the few heaviest would each fill a leaf at the cost of many light ones.
        [math.sqrt(link.weight) for link in links],
    )


class Units:
    def __init__(
        self,
        graph: Graph,
        planned_in: Mapping[Record, str],
        measure: Callable[[Record], int],
        limits: Limits,
    ) -> None:
        self._measure = measure
        self._planned_in = planned_in
        self._limits = limits
        # A claim about no entity is a unit of its own, after the entities.
        heads = graph.entities + [c for c in graph.claims if not (c.source or c.target)]
        owned = {head: [head] for head in heads}
        for link in graph.relationships:
            owned[_owner(link, planned_in)].append(link)
        for claim in graph.claims:
            if about := claim.source or claim.target:
                owned[about].append(claim)
        self.records: list[list[Record]] = list(owned.values())
        owners: list[int] = []
        for unit, records in enumerate(owned.values()):
            if len(records) > 1 and self._is_bulky(records):
                self.records[unit], *pieces = self._pieces(records)
                self.records += pieces
                owners += [unit] * len(pieces)
        self.joints = Edges.of(owners, range(len(heads), len(self)), [1] * len(owners))
        """From each entity that was cut to its other pieces, which come last."""

    def __len__(self) -> int:
        return len(self.records)

    def sizes(self, units: Iterable[int]) -> Integers:
        return np.array([self._size(self.records[unit]) for unit in units], np.int64)

    def _is_bulky(self, records: list[Record]) -> bool:
        """Whether they fill half a leaf. Most are too short to be worth counting tokens."""
        half = self._limits.leaf // 2
        characters = sum([len(record.text) + 3 for record in records])
        return characters * _MOST_TOKENS_PER_CHARACTER > half and self._size(records) > half

    def _pieces(self, records: list[Record]) -> list[list[Record]]:
        """Records stay in the leaves that they have. New ones join the smallest piece."""
        by_leaf: dict[str | None, list[Record]] = defaultdict(list)
        for record in records:
            by_leaf[self._planned_in.get(record)].append(record)
        new = by_leaf.pop(None, []) if records[0] in self._planned_in else []
        parts = list(by_leaf.values())
        smallest = min(parts, key=self._size)
        if self._size(smallest + new) <= self._limits.leaf_most:
            smallest += new
        elif new:
            parts.append(new)
        return [piece for part in parts for piece in self._cut(part)]

    def _cut(self, records: list[Record]) -> list[list[Record]]:
        """Into about equal pieces, if they would not fit one prompt."""
        left = self._size(records)
        if left <= self._limits.leaf_most:
            return [records]
        share = left / math.ceil(left / self._limits.leaf)
        pieces: list[list[Record]] = []
        used = 0
        for record in records:
            size = self._measure(record)
            if not pieces or used >= share or used + size > self._limits.leaf_filled:
                pieces.append([])
                used = 0
            pieces[-1].append(record)
            used += size
        return pieces

    def _size(self, records: list[Record]) -> int:
        return sum(map(self._measure, records))


def _owner(link: Record, planned_in: Mapping[Record, str]) -> Record:
    """The end of lower degree, unless the relationship has its place with the other already."""
    source, target = link.ends
    if leaf := planned_in.get(link):
        with_source, with_target = planned_in.get(source) == leaf, planned_in.get(target) == leaf
        if with_source != with_target:
            return source if with_source else target
    if source.degree == target.degree:  # as in a clique: share them out evenly
        return source if (source.id ^ target.id) & 4 else target
    return source if source.degree < target.degree else target
