"""What has changed in an index lately."""

from datetime import datetime
from typing import Literal

from neo4j_graphrag_ext.results.base import Result
from neo4j_graphrag_ext.results.reports import Finding, StoredRecord
from neo4j_graphrag_ext.results.runs import Counts
from neo4j_graphrag_ext.text import counted

_MOST_PRINTED = 20  # of a kind in one community


class ChangedRecord(Result):
    change: Literal["new", "amended"]
    changed_at: datetime
    record: StoredRecord


class CommunityChanges(Result):
    community_id: str
    title: str
    entities: list[ChangedRecord] = []
    relationships: list[ChangedRecord] = []
    claims: list[ChangedRecord] = []
    findings: list[Finding] = []
    removed: Counts = Counts()
    findings_removed: int = 0

    def __str__(self) -> str:
        lines = [f"{self.title} ({self.community_id})"]
        for changed in (self.entities, self.relationships, self.claims):
            lines += _first([f"{c.change} {c.record.kind}: {c.record.text}" for c in changed])
        lines += _first([f"{finding.change} finding: {finding}" for finding in self.findings])
        lines += filter(None, [_gone(self.removed, self.findings_removed)])
        return "\n  ".join(lines)


class ChangeList(Result):
    index: str
    since: datetime
    communities: list[CommunityChanges]
    """The latest change first."""
    removed: Counts = Counts()
    findings_removed: int = 0
    """Both count all that went, also from communities that have gone."""
    not_listed: int = 0
    """Earlier changes for which the list had no room."""

    def __str__(self) -> str:
        since = f"{self.since:%Y-%m-%d %H:%M %Z}"
        gone = _gone(self.removed, self.findings_removed)
        if not (self.communities or gone):
            return f"No refresh of {self.index} has found a change since {since}."
        parts = [
            f"Changes in {self.index} since {since}",
            *map(str, self.communities),
            gone and f"In all, {gone}",
            self.not_listed and f"Not listed: {counted(self.not_listed, 'earlier change')}.",
        ]
        return "\n\n".join(str(part) for part in parts if part)


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_PRINTED
    return lines[:_MOST_PRINTED] + ([f"and {more:,} more, listed by --json"] if more > 0 else [])


def _gone(records: Counts, findings: int) -> str:
    parts = filter(None, [str(records), findings and counted(findings, "finding")])
    return (listed := ", ".join(map(str, parts))) and f"removed: {listed}"
