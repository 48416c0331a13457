"""What a new tree takes over from the published one, and which reports still stand.

A report is void when a record that it may have been shown has gone or been reworded. That is
worked out from where its records lie and when they came, never from what the report says.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from neo4j_graphrag_ext.build.editions.edition import Edition
from neo4j_graphrag_ext.build.planning.appends import keeps_all
from neo4j_graphrag_ext.build.planning.difference import Difference
from neo4j_graphrag_ext.build.planning.passages import passages_of
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.graph.records import Record, kind_of
from neo4j_graphrag_ext.index.passages import Passage
from neo4j_graphrag_ext.index.plan import Lineage, PlannedCommunity, Stamps, StoredPlan, stamps_in

type Cut = Callable[[Community, PlannedCommunity | None], list[Passage]]

_MOST_MOVED_AWAY = 1 / 10  # of a leaf's records, for its report to go on describing it


@dataclass
class Succession:
    plan: StoredPlan
    difference: Difference
    old_texts: Mapping[int, str]
    """Of the records that were edited."""
    wants_model: bool

    def stamps(self, stamp: int) -> Stamps:
        stamps = dict(self._old_stamps)
        for id in self.difference.outdated:
            stamps.pop(id, None)
        for id, old in self.difference.outdated.items():
            if old.successor:
                stamps[old.successor.id] = self._added(id), stamp
        if self.plan:  # the records of a first build are no news
            stamps |= {record.id: (stamp, stamp) for record in self.difference.new}
        return stamps

    def stands(self, community_id: str, leaves: set[str]) -> bool:
        """Whether a community has a report by the model. `leaves` were under it."""
        planned = self.plan.get(community_id)
        if not planned or planned.lineage.kind != "model":
            return False
        sources = leaves.union(planned.lineage.elsewhere) & self._lost_since.keys()
        return all(self._lost_since[leaf] > planned.lineage.read_at for leaf in sources)

    def carry_into(self, edition: Edition, cut: Cut = passages_of) -> None:
        """Give each community its passages, its lineage, and a report or an extract."""
        moved_to: dict[str, Counter[str]] = defaultdict(Counter)
        arrivals: dict[Community, list[Record]] = {}
        edited = {old.successor for old in self.difference.outdated.values()}
        planned_in = self.difference.planned_in
        for leaf in edition.tree.root.leaves():
            leaf.passages = cut(leaf, self.plan.get(leaf.id))
            arrivals[leaf] = [
                r for r in leaf.records if planned_in.get(r) != leaf.id or r in edited
            ]
            for record in arrivals[leaf]:
                if (origin := planned_in.get(record, leaf.id)) != leaf.id:
                    moved_to[origin][leaf.id] += 1
        changed = {*self.difference.changed_leaves, *moved_to}
        changed.update(leaf.id for leaf in arrivals if arrivals[leaf])
        self._redirect_citations(edition, changed)

        gained: dict[Community, int] = {}
        for community in edition.communities.values():
            own = arrivals.get(community, [])
            gained[community] = sum(r in edited or r not in planned_in for r in own)
            gained[community] += sum(gained[child] for child in community.children)
            before, now = self._leaves[community.id], {leaf.id for leaf in community.leaves()}
            moved = moved_to.get(community.id, Counter()).total()
            has_split = moved > _MOST_MOVED_AWAY * (moved + len(community.records))
            lineage = self._lineage(community, own, gained[community], has_split)
            sources = before.union(lineage.elsewhere)
            if lineage.kind == "model":
                reached = sources.union(*(moved_to.get(leaf, ()) for leaf in sources))
                elsewhere = sorted((reached - now) & edition.communities.keys())
                lineage = lineage.model_copy(update={"elsewhere": tuple(elsewhere)})
            community.lineage = lineage
            if before != now or not changed.isdisjoint(sources) or self._has_new_child(community):
                edition.touched.add(community)
        gone = self.plan.keys() - edition.communities.keys()
        edition.reports.fetch(gone)
        for id in gone:
            edition.reports.put(id, None)
        for old in self.difference.outdated.values():
            if not old.successor:
                edition.reports.removed[old.leaf_id][kind_of(old.id)] += 1
        edition.renew_extracts()

    def _lineage(
        self, community: Community, arrivals: list[Record], gained: int, has_split: bool
    ) -> Lineage:
        planned, leaves = self.plan.get(community.id), self._leaves[community.id]
        if not planned:
            return Lineage(is_void=self.wants_model, is_first=not self.plan)
        old = planned.lineage
        if old.kind != "model":
            # What the model balked at may be what has gone.
            is_failed = old.is_failed and leaves.isdisjoint(self._lost_since)
            return old.model_copy(update={"is_failed": is_failed, "gained": old.gained + gained})
        if not self.stands(community.id, leaves):
            return Lineage(is_void=True, paid_at=old.paid_at, gained=old.gained + gained)
        if community.children:
            return old.model_copy(update={"gained": old.gained + gained})
        if not (arrivals or old.unseen or has_split):
            return old
        new = {*old.unseen, *(record.id for record in arrivals)}
        unseen = tuple(record.id for record in community.records if record.id in new)
        return old.model_copy(
            update={"unseen": unseen, "gained": len(unseen), "is_split": old.is_split or has_split}
        )

    def _redirect_citations(self, edition: Edition, leaves: set[str]) -> None:
        """Lead each line of a changed leaf's old passages to where its record is now."""
        outdated, cite = self.difference.outdated, edition.composer.cite
        by_id = {r.id: r for r, leaf in self.difference.planned_in.items() if leaf in leaves}
        for planned in (self.plan[id] for id in leaves if id in self.plan):
            for (id, _), cited in zip(planned.entries(), planned.cited_as(), strict=True):
                record = outdated[id].successor if id in outdated else by_id[id]
                edition.reports.redirect(cited, [cite(record)] if record else [])

    def _has_new_child(self, community: Community) -> bool:
        children = (self.plan.get(child.id) for child in community.children)
        return any(not child or child.parent_id != community.id for child in children)

    def _added(self, record_id: int) -> int:
        return self._old_stamps.get(record_id, (0, 0))[0]

    @cached_property
    def _old_stamps(self) -> Stamps:
        return stamps_in(self.plan)

    @cached_property
    def _lost_since(self) -> dict[str, int]:
        """By leaf, when the oldest of the text that it has lost was added."""
        since: dict[str, int] = {}
        for id, old in self.difference.outdated.items():
            if not (old.successor and keeps_all(self.old_texts.get(id, ""), old.successor)):
                since[old.leaf_id] = min(self._added(id), since.get(old.leaf_id, 2**63))
        return since

    @cached_property
    def _leaves(self) -> dict[str, set[str]]:
        """Those that were under each community."""
        leaves: dict[str, set[str]] = defaultdict(set)
        for leaf in (planned for planned in self.plan.values() if planned.manifest):
            above: str | None = leaf.community_id
            while above:
                leaves[above].add(leaf.community_id)
                above = self.plan[above].parent_id
        return leaves
