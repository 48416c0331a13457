"""The reports that need not be paid for again: published ones, and drafts of an unfinished run."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.fingerprints import Fingerprinter, Head
from neo4j_graphrag_ext.results.reports import Report, ReportKind


@dataclass
class Shelf:
    fingerprinter: Fingerprinter
    published: Mapping[str, Head]
    """By community id."""
    drafts: Mapping[str, Report]
    """By fingerprint."""
    acceptable: Collection[ReportKind]
    load: Callable[[list[str]], list[Report]]
    """Fetches published reports by community id."""
    heads: dict[Community, Head] = field(default_factory=dict)
    """The communities whose report is settled."""
    unpublished: dict[Community, Report] = field(default_factory=dict)

    def fingerprint(self, community: Community) -> str:
        return self.fingerprinter(community, (self.heads[child] for child in community.children))

    def find(self, community: Community) -> Head | Report | None:
        fingerprint = self.fingerprint(community)
        head = self.published.get(community.id)
        if head and head.fingerprint == fingerprint and head.kind in self.acceptable:
            return self.drafts.get(fingerprint, head) if head.kind != "model" else head
        return self.drafts.get(fingerprint)

    def settle_if_found(self, community: Community) -> bool:
        """The children must be settled."""
        found = self.find(community)
        if isinstance(found, Report):
            self.settle(community, found)
        elif found:
            self.heads[community] = found
        return found is not None

    def settle(self, community: Community, report: Report) -> None:
        self.heads[community] = head = Head.of(report)
        if head != self.published.get(community.id):
            self.unpublished[community] = report

    def reports(self, communities: list[Community]) -> dict[Community, Report]:
        stored = [community.id for community in communities if community not in self.unpublished]
        loaded = {report.community_id: report for report in (self.load(stored) if stored else ())}
        return {c: self.unpublished.get(c) or loaded[c.id] for c in communities}

    def outstanding(self, root: Community) -> list[Community]:
        """Settle what can be, and list the rest from the bottom up."""
        return [
            community
            for community in root.bottom_up()
            if community not in self.heads
            and not (
                all(child in self.heads for child in community.children)
                and self.settle_if_found(community)
            )
        ]
