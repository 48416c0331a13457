"""Planning the tree. A first build is the case in which every unit is new.

Leaves whose reports still stand are left alone, unless they overflow. The others that changed will
be written afresh anyway, so units move freely among them, which keeps the tree from rotting at no
cost.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from neo4j_graphrag_ext.build.clustering.edges import Edges, Neighbours, components
from neo4j_graphrag_ext.build.clustering.grouping import Leiden, consolidate, members_of
from neo4j_graphrag_ext.build.planning.affinity import Affinity
from neo4j_graphrag_ext.build.planning.branches import Branches
from neo4j_graphrag_ext.build.planning.difference import Difference
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.build.planning.units import Units
from neo4j_graphrag_ext.graph.records import Graph, Record
from neo4j_graphrag_ext.index.ids import digest
from neo4j_graphrag_ext.index.plan import StoredPlan


@dataclass(frozen=True)
class Rules:
    index: str
    limits: Limits
    measure: Callable[[Record], int]
    leiden: Leiden
    is_written: Callable[[Community], bool] = lambda leaf: True
    """Whether a leaf that did not change has its report."""
    is_amendable: Callable[[Community], bool] = lambda leaf: False
    """Whether a leaf that did change has a report that still stands."""


def plan_tree(
    graph: Graph, edges: Edges, plan: StoredPlan, difference: Difference, rules: Rules
) -> Tree:
    """`difference` compares the graph with `plan`. The entities must have their degrees."""
    return _Planner(graph, edges, plan, difference, rules).plan()


class _Planner:
    def __init__(
        self,
        graph: Graph,
        edges: Edges,
        plan: StoredPlan,
        difference: Difference,
        rules: Rules,
    ) -> None:
        self._rules = rules
        self._limits = rules.limits
        self._planned_in = difference.planned_in
        self._units = Units(graph, difference.planned_in, rules.measure, rules.limits)
        self._affinity = Affinity(graph, edges, self._units, rules.limits, rules.leiden)
        self._edges = self._affinity.firm
        self._by_id = _restored(plan)
        self._root = next((c for c in self._by_id.values() if c.parent is None), None)
        self._changed = {self._by_id[id] for id in difference.changed_leaves}
        self._leaf_of: list[Community | None] = [None] * len(self._units)
        self._members: dict[Community, list[int]] = defaultdict(list)
        self._regions: list[list[Community]] = []
        self._planned_entities = difference.planned_entities

    def plan(self) -> Tree:
        new = self._keep_places()
        self._reopen_overfull_drafts()
        if self._root is None:
            self._cluster(new)
        else:
            self._place(new)
            self._rebalance()
            self._absorb_remnants()
        return self._finish()

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self._edges, len(self._units))

    def _keep_places(self) -> list[int]:
        """Put known units where they were. Returns the new ones."""
        new = []
        for unit, records in enumerate(self._units.records):
            home = self._planned_in.get(records[0])
            if home is None:
                new.append(unit)
            else:
                self._leaf_of[unit] = leaf = self._by_id[home]
                self._members[leaf].append(unit)
            for record in records:
                if (was := self._planned_in.get(record)) != home:
                    self._changed.update(self._by_id[id] for id in (was, home) if id)
        return new

    def _reopen_overfull_drafts(self) -> None:
        """A leaf that is still to be written must fit today's limit, by today's counter."""
        for leaf, units in self._members.items():
            if leaf not in self._changed and not self._rules.is_written(leaf):
                leaf.tokens = int(self._units.sizes(units).sum())
                if leaf.tokens > self._limits.leaf_most:
                    self._changed.add(leaf)

    def _place(self, new: list[int]) -> None:
        self._cluster(self._large_regions(new))
        waiting = [unit for unit in new if self._leaf_of[unit] is None]
        wave = waiting
        while wave:
            # In waves, so that a chain of new entities follows its first link.
            placed = [(unit, leaf) for unit in wave if (leaf := self._best_connected([unit]))]
            for unit, leaf in placed:
                self._put([unit], leaf)
            reached = {other for unit, _ in placed for other, _ in self._neighbours.of(unit)}
            wave = sorted(unit for unit in reached if self._leaf_of[unit] is None)
        loose = [unit for unit in waiting if self._leaf_of[unit] is None]
        for units, leaf in self._affinity.places(loose, self._leaf_of):
            self._put(units, leaf)
        self._cluster([unit for unit in loose if self._leaf_of[unit] is None])

    def _large_regions(self, new: list[int]) -> list[int]:
        """New units that overflow a leaf together, and are tied more to each other than outside."""
        inner = self._edges.among(new, len(self._units))
        labels = np.array(components(inner, len(new)), np.int64)
        ties = np.array([sum(w for _, w in self._neighbours.of(unit)) for unit in new])
        inside = 2 * np.bincount(labels[inner.sources], inner.weights, len(new))
        is_region = (np.bincount(labels, self._units.sizes(new), len(new)) > self._limits.leaf) & (
            inside > 0.8 * np.bincount(labels, ties, len(new))
        )
        return [unit for unit, label in zip(new, labels, strict=True) if is_region[label]]

    def _cluster(self, units: list[int]) -> None:
        if not units:
            return
        groups = self._affinity.groups(units)
        self._regions.append(
            [self._new_leaf([units[at] for at in found]) for found in members_of(groups)]
        )

    def _rebalance(self) -> None:
        """Improve, merge and split the leaves that changed, among themselves."""
        leaves = sorted(filter(self._is_open, self._changed), key=attrgetter("id"))
        units = [unit for leaf in leaves for unit in self._members[leaf]]
        if not units:
            return
        sizes, edges = self._units.sizes(units), self._edges.among(units, len(self._units))
        groups = np.repeat(np.arange(len(leaves)), [len(self._members[leaf]) for leaf in leaves])
        overfull = np.flatnonzero((np.bincount(groups, sizes) > self._limits.leaf_most)[groups])
        if len(overfull):
            parts = self._affinity.groups([units[at] for at in overfull], groups[overfull])
            groups[overfull] = len(leaves) + parts
        groups = consolidate(groups, sizes, edges, self._limits.leaf)
        self._reassign(leaves, [[units[at] for at in found] for found in members_of(groups)])

    def _is_open(self, leaf: Community) -> bool:
        units = self._members[leaf]
        if self._rules.is_amendable(leaf):
            return bool(self._units.sizes(units).sum() > self._limits.leaf_most)
        return bool(units)

    def _reassign(self, leaves: list[Community], groups: list[list[int]]) -> None:
        """Each group takes over the leaf that most of it came from, or becomes its sibling."""
        for leaf in leaves:
            self._members[leaf] = []
        for units in sorted(groups, key=lambda units: -self._units.sizes(units).sum()):
            [(origin, _)] = Counter(self._leaf_of[unit] for unit in units).most_common(1)
            assert origin is not None
            if not self._members[origin]:
                self._put(units, origin)
            elif origin.parent:
                origin.parent.adopt([self._new_leaf(units)])
            elif self._regions:
                self._regions[-1].append(self._new_leaf(units))
            else:
                self._regions.append([self._new_leaf(units)])

    def _absorb_remnants(self) -> None:
        """Merge away leaves that are new, or have just shrunk, to under a third of full."""
        for leaf in self._changed:
            leaf.tokens = int(self._units.sizes(self._members[leaf]).sum())
        for leaf in sorted(self._changed, key=attrgetter("tokens", "id")):
            units = self._members[leaf]
            if not units or leaf.tokens >= self._limits.leaf // 3 or not self._has_dwindled(leaf):
                continue
            if host := self._host_for(leaf):
                self._members[leaf] = []
                self._put(units, host)
                host.tokens += leaf.tokens

    def _host_for(self, remnant: Community) -> Community | None:
        room = self._limits.leaf_filled - remnant.tokens

        def has_room(leaf: Community) -> bool:
            return leaf.tokens <= room and leaf is not remnant and bool(self._members[leaf])

        return self._best_connected(self._members[remnant], has_room) or min(
            filter(has_room, self._members),
            key=lambda leaf: (leaf not in self._changed, leaf.tokens, leaf.id),
            default=None,
        )

    def _has_dwindled(self, leaf: Community) -> bool:
        """Whether it is new or lost an entity. An edit alone must not spread to another leaf."""
        before = self._planned_entities.get(leaf.id)
        heads = (self._units.records[unit][0] for unit in self._members[leaf])
        return before is None or sum(head.kind == "entity" for head in heads) < before

    def _best_connected(
        self, units: list[int], accepts: Callable[[Community], bool] = lambda leaf: True
    ) -> Community | None:
        ties: dict[Community, float] = defaultdict(float)
        for unit in units:
            for other, weight in self._neighbours.of(unit):
                if (leaf := self._leaf_of[other]) and accepts(leaf):
                    ties[leaf] += weight
        return max(ties, key=lambda leaf: (ties[leaf], leaf.id), default=None)

    def _put(self, units: list[int], leaf: Community) -> None:
        for unit in units:
            self._leaf_of[unit] = leaf
        self._members[leaf] += units
        self._changed.add(leaf)

    def _new_leaf(self, units: list[int]) -> Community:
        leaf = self._create(str(self._units.records[unit][0].id) for unit in units)
        self._put(units, leaf)
        return leaf

    def _create(self, parts: Iterable[str]) -> Community:
        id = "grc-" + digest(self._rules.index, *sorted(parts), length=12)
        while id in self._by_id:
            id = "grc-" + digest(id, length=12)
        community = self._by_id[id] = Community(id)
        return community

    def _finish(self) -> Tree:
        leaves = sorted(
            (leaf for leaf, units in self._members.items() if units),
            key=lambda leaf: min(self._members[leaf]),
        )
        labels = np.zeros(len(self._units), np.int64)
        for number, leaf in enumerate(leaves):
            units = sorted(self._members[leaf])
            labels[units] = number
            leaf.records = [record for unit in units for record in self._units.records[unit]]
            if leaf in self._changed:
                leaf.tokens = sum(map(self._rules.measure, leaf.records))
        pulls = self._affinity.with_ties()
        links = pulls.between(labels)
        branches = Branches(leaves, links, self._limits, self._rules.leiden, self._create)
        root = self._root and branches.prune(self._root)
        for region in self._regions:
            if kept := [leaf for leaf in region if leaf.records]:
                root = branches.attach(root, branches.stack(kept))
        assert root is not None
        branches.regroup(root, {leaf for leaf in leaves if leaf in self._changed})
        for community in root.bottom_up():
            community.children.sort(key=attrgetter("id"))
        return Tree(root, {record: leaf for leaf in leaves for record in leaf.records}, pulls)


def _restored(plan: StoredPlan) -> dict[str, Community]:
    by_id = {id: Community(id, tokens=plan[id].tokens) for id in sorted(plan)}
    for id, community in by_id.items():
        if parent_id := plan[id].parent_id:
            by_id[parent_id].adopt([community])
    return by_id
