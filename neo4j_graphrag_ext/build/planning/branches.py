"""The tree above the leaves: building it, and keeping it in shape as leaves come and go."""

from collections.abc import Callable, Iterable

import numpy as np

from neo4j_graphrag_ext.build.clustering.edges import Edges
from neo4j_graphrag_ext.build.clustering.grouping import Leiden, group, members_of
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.tree import Community


class Branches:
    def __init__(
        self,
        leaves: list[Community],
        links: Edges,
        limits: Limits,
        leiden: Leiden,
        create: Callable[[Iterable[str]], Community],
    ) -> None:
        """`links` join the leaves, numbered by their place in the list."""
        self._number = {leaf: at for at, leaf in enumerate(leaves)}
        self._links = links
        self._limits = limits
        self._leiden = leiden
        self._create = create

    def stack(self, communities: list[Community]) -> Community:
        """Group communities, level by level, until one holds them all."""
        while len(communities) > 1:
            communities = self._grouped(communities, self._limits.children)
        return communities[0]

    def attach(self, root: Community | None, subtree: Community) -> Community:
        """Hang a subtree among others of its height. Returns the root."""
        if root is None:
            return subtree
        height = subtree.height
        if root.height <= height:
            return self._parent_of([root, subtree])
        hosts = [host for host in root.bottom_up() if host.height == height + 1]
        min(hosts, key=lambda host: (len(host.children), host.id)).adopt([subtree])
        return root

    def prune(self, community: Community) -> Community | None:
        """Remove empty communities, and parents of one child. Returns what takes their place."""
        if not community.children:
            return community if community in self._number else None
        kept = [pruned for child in community.children if (pruned := self.prune(child))]
        community.children = []
        if len(kept) < 2:
            return kept[0] if kept else None
        community.adopt(kept)
        return community

    def regroup(self, root: Community, changed: set[Community]) -> None:
        """Divide the parents above changed leaves whose children's reports would not all fit."""
        root.parent = None
        stale = {ancestor for leaf in changed for ancestor in leaf.ancestors()}
        capacity = max(3, self._limits.children * 4 // 5)
        for parent in [community for community in root.bottom_up() if community in stale]:
            while len(parent.children) > self._limits.children_most:
                groups = self._grouped(parent.children, capacity)
                parent.children = []
                if parent.parent:
                    parent.parent.children.remove(parent)
                (parent.parent or parent).adopt(groups)

    def _grouped(self, communities: list[Community], capacity: int) -> list[Community]:
        communities = sorted(
            communities, key=lambda c: min(map(self._number.__getitem__, c.leaves()))
        )
        labels = np.full(len(self._number), -1, np.int64)
        for at, community in enumerate(communities):
            labels[[self._number[leaf] for leaf in community.leaves()]] = at
        sizes = np.ones(len(communities), np.int64)
        groups = group(sizes, self._links.between(labels), capacity, self._leiden)
        return [self._parent_of([communities[at] for at in found]) for found in members_of(groups)]

    def _parent_of(self, children: list[Community]) -> Community:
        if len(children) == 1:
            return children[0]
        parent = self._create(child.id for child in children)
        parent.adopt(children)
        return parent
