"""What draws units together: their relationships and, where those say little, weak ties."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count

import numpy as np
from numpy.typing import NDArray

from neo4j_graphrag_ext.build.clustering.belonging import pulls, realms
from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers, Neighbours, components
from neo4j_graphrag_ext.build.clustering.filling import fill
from neo4j_graphrag_ext.build.clustering.grouping import Leiden, group, members_of, renumbered
from neo4j_graphrag_ext.build.clustering.ties import ties
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.units import Units
from neo4j_graphrag_ext.graph.records import Graph, Record
from neo4j_graphrag_ext.index.terms import stems_of

_LONGEST_TEXT = 1000  # characters; the start of a description names its topic
_SPARSE = 0.15  # with this share of loose units, relationships are missing among the others too
_PULL_OF_CONNECTED = 0.7  # all of a unit's ties, in relationships. A loose unit's come to one.
_LIKE_EACH_OTHER = 2 / 3


class Affinity:
    """A unit is loose if all that its firm links reach would fit in one leaf."""

    def __init__(
        self, graph: Graph, links: Edges, units: Units, limits: Limits, leiden: Leiden
    ) -> None:
        self._graph = graph
        self._links = links
        self._units = units
        self._limits = limits
        self._leiden = leiden
        self._ties: list[Edges] = []

    @cached_property
    def edges(self) -> Edges:
        """The relationships, each weighted by how much it says about where a unit belongs."""
        return Edges.joined([self._links.scaled(self._pulls), self._units.joints])

    @cached_property
    def firm(self) -> Edges:
        """Those that are not damped."""
        firm = self._links.scaled(self._pulls).where(self._pulls >= 1)
        return Edges.joined([firm, self._units.joints])

    def with_ties(self) -> Edges:
        """The edges, and the ties that have been needed so far."""
        return Edges.joined([self.edges, *self._ties])

    def groups(self, units: list[int], within: Integers | None = None) -> Integers:
        """Divide some units into leaves. None spans two labels of `within`."""
        limits, sizes = self._limits, self._units.sizes(units)
        origins = np.zeros(len(units), np.int64) if within is None else within
        firm = self.firm.among(units, len(self._units)).inside(origins)
        reach = np.array(components(firm, len(units)), np.int64)
        loose = np.bincount(reach, sizes)[reach] <= limits.leaf
        edges = self.edges.among(units, len(self._units))
        is_damped = edges.strengths(len(units)) > firm.strengths(len(units))
        if loose.any() and sizes.sum() > limits.leaf:
            edges = Edges.joined([edges, self._ties_among(units, loose)])
        if within is None and is_damped.any():
            labels = _numbered(self._units.records[unit][0].type for unit in units)
            origins = realms(labels, firm, sizes, limits.leaf // 2)
        # Loose units that are linked move as one block, so that no tie parts them.
        blocks = renumbered(np.where(loose, reach, np.arange(len(units))))
        firsts = np.unique(blocks, return_index=True)[1]
        sizes, edges = np.bincount(blocks, sizes).astype(np.int64), edges.between(blocks)
        groups = group(sizes, edges, limits.leaf, self._leiden, origins[firsts])
        if within is None:
            # A block with damped links is a family, which is not moved just to fill a leaf.
            free = loose[firsts] & (np.bincount(blocks, is_damped) == 0)
            groups = fill(groups, sizes, edges, free, limits.leaf, limits.leaf_filled)
        return groups[blocks]

    def places[Leaf](
        self, new: list[int], leaf_of: Sequence[Leaf | None]
    ) -> list[tuple[list[int], Leaf]]:
        """Leaves for new units that no firm link leads to one. Some may be left to be clustered."""
        reach = components(self.firm.among(new, len(self._units)), len(new))
        blocks = [[new[at] for at in found] for found in members_of(np.array(reach, np.int64))]
        blocks = [b for b in blocks if self._units.sizes(b).sum() <= self._limits.leaf]
        if not blocks:
            return []
        seekers = np.zeros(len(self._units), np.bool_)
        seekers[[unit for block in blocks for unit in block]] = True
        found = ties(self._terms(range(len(self._units))), seekers).scaled(self._typical_weight)
        self._ties.append(found)
        neighbours = Neighbours(Edges.joined([self.edges, found]), len(self._units))
        familiar: list[tuple[list[int], Leaf]] = []
        novel: list[tuple[list[int], Leaf]] = []
        for block in blocks:
            pull: dict[Leaf | None, float] = defaultdict(float)
            inside = set(block)
            for other, weight in (pair for unit in block for pair in neighbours.of(unit)):
                if other not in inside:
                    pull[leaf_of[other]] += weight
            to_new, total = pull.pop(None, 0.0), sum(pull.values())
            if pull and (best := max(pull, key=pull.__getitem__)):
                is_novel = to_new > _LIKE_EACH_OTHER * (to_new + total)
                (novel if is_novel else familiar).append((block, best))
        # Enough newcomers that resemble one another more than anything known are a new topic.
        placed = {unit for block, _ in familiar for unit in block}
        others = self._units.sizes(unit for unit in new if unit not in placed).sum()
        return familiar if 2 * others > self._limits.leaf else familiar + novel

    def _ties_among(self, units: list[int], loose: NDArray[np.bool_]) -> Edges:
        seekers = loose | (loose.mean() >= _SPARSE)
        found = ties(self._terms(units), seekers)
        pull = np.where(loose, 1, _PULL_OF_CONNECTED) * self._typical_weight
        found = found.scaled(pull[found.sources])
        numbers = np.array(units, np.int64)
        self._ties.append(Edges(numbers[found.sources], numbers[found.targets], found.weights))
        return found

    def _terms(self, units: Iterable[int]) -> Iterator[list[Hashable]]:
        return (_terms_of(self._units.records[unit][0]) for unit in units)

    @cached_property
    def _typical_weight(self) -> float:
        return float(np.median(self._links.weights)) if len(self._links) else 1.0

    @cached_property
    def _pulls(self) -> NDArray[np.float64]:
        graph = self._graph
        types = _numbered(r.type for r in graph.relationships if r.source is not r.target)
        return pulls(self._links, types, _numbered(entity.type for entity in graph.entities))


def _terms_of(record: Record) -> list[Hashable]:
    """Its words but for numbers, and its sources, which count twice."""
    terms: list[Hashable] = [s for s in stems_of(record.text[:_LONGEST_TEXT]) if not s.isdigit()]
    if record.chunks or record.documents:
        terms += 2 * [("chunk", chunk) for chunk in record.chunks]
        terms += 2 * [("document", document) for document in record.documents]
    return terms


def _numbered(names: Iterable[str]) -> Integers:
    number: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(number.__getitem__, names), np.int64)
