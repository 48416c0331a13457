"""An edition: a tree in which every community has a report, or an extract in its place."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from neo4j_graphrag_ext.build.editions.reports import Reports
from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.build.reporting.composer import Composer
from neo4j_graphrag_ext.index.drafts import Draft
from neo4j_graphrag_ext.index.ids import community_id_in, is_record_id
from neo4j_graphrag_ext.index.passages import Passage
from neo4j_graphrag_ext.index.plan import Lineage, Stamps
from neo4j_graphrag_ext.results.reports import Finding, Freshness, Report


def mark_of(finding_id: str) -> str:
    """Enough of a finding's id to tell it from those near it."""
    return finding_id[-8:]


def describing(report: Report, lineage: Lineage) -> Lineage:
    return lineage.model_copy(
        update={
            "kind": report.kind,
            "findings": tuple(mark_of(finding.id) for finding in report.findings),
            "tokens": report.tokens,
            "left_out": len(report.left_out.record_ids),
        }
    )


def revise(community: Community, **fields: Any) -> None:
    community.lineage = community.lineage.model_copy(update=fields)


@dataclass(eq=False)
class Edition:
    tree: Tree
    reports: Reports
    composer: Composer
    style: str
    stamp: int
    stamps: Stamps
    touched: set[Community] = field(default_factory=set)
    """Those whose records or citations changed since the last publish."""

    @cached_property
    def communities(self) -> dict[str, Community]:
        """By id, from the bottom up."""
        return {community.id: community for community in self.tree.root.bottom_up()}

    @property
    def passages(self) -> list[Passage]:
        return [passage for leaf in self.communities.values() for passage in leaf.passages]

    def reports_of(self, communities: Iterable[Community]) -> dict[Community, Report]:
        communities = list(communities)
        self.reports.fetch(community.id for community in communities)
        found = {community: self.reports.get(community.id) for community in communities}
        return {community: self._sound(report) for community, report in found.items() if report}

    def adopt(self, draft: Draft) -> None:
        id = draft.report.community_id
        self.reports.put(id, draft.report, draft.successors)
        self.communities[id].lineage = draft.lineage

    def after_reading(self, community: Community) -> Lineage:
        """Of a report that is written from the community as it is now."""
        own = {leaf.id for leaf in community.leaves()}
        below = (c for child in community.children for c in child.bottom_up())
        return Lineage(
            style=self.style,
            read_at=self.stamp,
            elsewhere=tuple(sorted({id for c in below for id in c.lineage.elsewhere} - own)),
            heard=tuple(mark for child in community.children for mark in child.lineage.findings),
            gained=sum(child.lineage.gained for child in community.children),
        )

    def unheard(self, parent: Community) -> dict[Community, set[str]]:
        """The findings that the model has written below a parent since it was last given them."""
        heard = set(parent.lineage.heard)
        written = (child for child in parent.children if child.lineage.kind == "model")
        news = {child: set(child.lineage.findings) - heard for child in written}
        return {child: marks for child, marks in news.items() if marks}

    def freshness(self) -> dict[Community, Freshness]:
        found: dict[Community, Freshness] = {}
        for community in self.communities.values():
            lineage = community.lineage
            waiting = (c for c in community.children if c.lineage.kind != "stand-in")
            if lineage.kind != "model":
                found[community] = "void" if lineage.is_void else "current"
            elif (
                lineage.unseen
                or lineage.is_split
                or lineage.style != self.style
                or self.unheard(community)
                or any(found[child] != "current" for child in waiting)
            ):
                found[community] = "behind"
            else:
                found[community] = "current"
        return found

    def renew_extracts(self) -> None:
        """An extract follows each change under it, since that costs nothing."""
        changed = self.touched | {self.communities.get(id) for id in self.reports.replaced}
        stale = []
        for community in self.communities.values():
            is_changed = community in self.touched or not changed.isdisjoint(community.children)
            if is_changed and community.lineage.kind != "model":
                stale.append(community)
                changed.add(community)
        self.reports.fetch(c.id for community in stale for c in (community, *community.children))
        self.touched.update(stale)
        for community in stale:
            self.put_extract(community)

    def put_extract(self, community: Community) -> None:
        below = self.reports_of(community.children)
        report = self.composer.extract(community, below, community.lineage.kind)
        old = self.reports.get(community.id)
        if old and _wording(old) == _wording(report):
            return
        self.reports.put(community.id, report)
        community.lineage = describing(report, community.lineage)
        revise(community, version=0)

    def _sound(self, report: Report) -> Report:
        """A draft may cite an extract that was never published. It falls back on its records."""

        def exists(id: str) -> bool:
            below = self.communities.get(community_id_in(id))
            return is_record_id(id) or bool(below and mark_of(id) in below.lineage.findings)

        def sound(finding: Finding) -> Finding:
            if all(map(exists, finding.evidence)):
                return finding
            evidence = dict.fromkeys([*filter(exists, finding.evidence), *finding.record_ids])
            return finding.model_copy(update={"evidence": list(evidence)})

        return report.model_copy(update={"findings": list(map(sound, report.findings))})


def _wording(report: Report) -> tuple[object, ...]:
    return report.kind, report.title, report.summary, report.findings
