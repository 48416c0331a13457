"""Refreshes, and the state that they leave an index in."""

from datetime import date, datetime
from typing import Literal

from neo4j_graphrag_ext.errors import ExitStatus
from neo4j_graphrag_ext.results.base import Result, duration
from neo4j_graphrag_ext.results.usage import Usage
from neo4j_graphrag_ext.text import counted, listed

Outcome = Literal[
    "published", "unchanged", "dry run", "withheld", "dropped",
    "running", "failed", "stopped", "killed",
]  # fmt: skip


class Counts(Result):
    entities: int = 0
    relationships: int = 0
    claims: int = 0

    def __str__(self) -> str:
        parts = [
            (self.entities, "entity", "entities"),
            (self.relationships, "relationship", ""),
            (self.claims, "claim", ""),
        ]
        return ", ".join(counted(*part) for part in parts if part[0])


class Changes(Result):
    added: Counts = Counts()
    edited: Counts = Counts()
    removed: Counts = Counts()

    @property
    def total(self) -> int:
        return sum(number for _, counts in self for _, number in counts)

    def __str__(self) -> str:
        return "; ".join(f"{verb} {counts}" for verb, counts in self if str(counts))


class Run(Result):
    """One refresh of one index."""

    index: str
    outcome: Outcome
    started_at: datetime
    seconds: float = 0
    version: int = 0
    changes: Changes = Changes()
    reports_written: int = 0
    reports_amended: int = 0
    """Those among the written that were only amended."""
    reports_reused: int = 0
    reports_waiting: int = 0
    stand_ins: int = 0
    failures: int = 0
    """Reports and passages that the model failed on, stand-ins included."""
    nodes_added: int = 0
    """Only in a dry run."""
    usage: Usage = Usage()
    error: str = ""

    def __str__(self) -> str:
        reports = counted(self.reports_written, "report")
        written = "to write" if self.outcome == "dry run" else "written"
        amended = f" ({self.reports_amended:,} by amendment)" if self.reports_amended else ""
        other_failures = self.failures - self.stand_ins
        parts = [
            str(self.changes),
            (self.reports_written or self.reports_reused)
            and f"{reports} {written}{amended}, {self.reports_reused:,} reused",
            self.reports_waiting and f"{self.reports_waiting:,} waiting",
            self.stand_ins and f"{counted(self.stand_ins, 'stand-in')} for what the model failed",
            other_failures > 0 and f"{counted(other_failures, 'update')} that the model failed",
            self.nodes_added and f"about {counted(self.nodes_added, 'node')} to add",
            str(self.usage),
            self.error,
        ]
        return f"{self.outcome}: " + "; ".join(str(part) for part in parts if part)


class RefreshResult(Result):
    shape: str
    dry_run: bool
    runs: list[Run]
    """One for each tenant, or just one."""
    usage: Usage
    over_cap: bool = False
    """Whether a dry run's estimate is above what the spending caps leave."""
    exit_status: ExitStatus = ExitStatus.OK

    def __str__(self) -> str:
        lines = [
            f"{run.index} {'would be ' if self.dry_run and run.outcome != 'dry run' else ''}{run}"
            for run in self.runs
        ]
        lines += [f"In all: {self.usage}"] if len(self.runs) > 1 else []
        lines += ["That is more than the spending cap leaves today."] if self.over_cap else []
        return "\n".join(lines)


class Dropped(Result):
    indexes: list[str]

    def __str__(self) -> str:
        return f"Dropped {listed(self.indexes)}." if self.indexes else "Nothing was dropped."


class Spending(Result):
    day: date
    """In UTC."""
    usage: Usage


class IndexStatus(Result):
    index: str
    state: Literal["ready", "unfinished", "unpublished", "withheld"]
    """An unfinished index answers, but a refresh is at work on it or had to leave work undone."""
    shape: str
    tenant: str | None
    format: int
    version: int
    published_at: datetime | None
    refreshed_at: datetime | None
    """When a refresh last found it to match the graph."""
    age_seconds: int | None
    counts: Counts
    reports: int
    levels: int
    extracts: int
    stand_ins: int
    behind: int = 0
    void: int = 0
    backlog: Usage = Usage()
    """What it would take to bring every report up to date."""
    passages_without_vectors: int = 0
    spending: list[Spending] = []
    """By day, for the last 30 days, the latest first."""
    withheld_at: datetime | None = None
    records_left_out: int
    inside_share: float
    """The share of relationships with both ends in one leaf."""
    drift: float
    """How much worse than a fresh clustering: more reports, or less that belongs together."""
    rebuild_advised: bool
    rebuild_price: Usage = Usage()
    """What its reports would take. Only worked out where a rebuild is advised."""
    language: str
    member_links: bool
    embedding_model: str
    lease_holder: str | None
    runs: list[Run]
    stale: bool | None = None
    """Whether it differs from the graph. Only known after a check."""

    def __str__(self) -> str:
        lines = [f"{self.index}: {self.state}, shape {self.shape}"]
        if self.age_seconds is not None:
            lines += [
                f"Version {self.version}, refreshed {duration(self.age_seconds)} ago",
                f"{self.counts}",
                f"{counted(self.reports, 'report')} on {counted(self.levels, 'level')}, "
                f"{counted(self.records_left_out, 'record')} left out or shortened",
                f"{self.inside_share:.0%} of relationships inside one leaf, drift {self.drift:.0%}",
                f"Search: text{self.embedding_model and f' and vectors ({self.embedding_model})'}",
            ]
        notes = [
            self.format < 2 and "Stored by an earlier release: `refresh` upgrades it at no cost",
            (self.behind or self.void)
            and f"Backlog: {counted(self.behind, 'report')} behind and {self.void:,} void"
            + (f", which would take {self.backlog}" if self.backlog.calls else ""),
            self.rebuild_advised
            and "A new tree would fit the graph much better: `refresh --rebuild` is worth it"
            + (f". Its reports take {self.rebuild_price}" if self.rebuild_price.calls else ""),
            self.passages_without_vectors
            and f"{counted(self.passages_without_vectors, 'passage')} with no vector yet",
            self.extracts and f"{counted(self.extracts, 'extract')} made with no model",
            self.stand_ins
            and f"{counted(self.stand_ins, 'stand-in extract')} where the model failed; "
            "`refresh --retry-failed` tries again now",
            self.state == "withheld"
            and "Much of its graph has gone: restore the data, or `refresh --accept-deletions`",
            self.lease_holder and f"Being refreshed by {self.lease_holder}",
            self.stale is not None and ("STALE: run `refresh`" if self.stale else "Up to date"),
        ]
        lines += [str(note) for note in notes if note]
        lines += [f"Spent on {spent.day}: {spent.usage}" for spent in self.spending[:7]]
        lines += [f"{run.started_at:%Y-%m-%d %H:%M:%S %Z} {run}" for run in self.runs]
        return "\n  ".join(lines)


class Status(Result):
    indexes: list[IndexStatus]

    @property
    def exit_status(self) -> ExitStatus:
        """Non-zero only after a check."""
        checked = [index for index in self.indexes if index.stale is not None]
        if any(index.state == "withheld" for index in checked):
            return ExitStatus.WITHHELD
        return ExitStatus.STALE if any(index.stale for index in checked) else ExitStatus.OK

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.indexes))
