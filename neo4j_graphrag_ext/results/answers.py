"""A question's context, points and answer."""

from textwrap import indent
from typing import Literal

from neo4j_graphrag_ext.errors import ExitStatus
from neo4j_graphrag_ext.results.base import Result
from neo4j_graphrag_ext.results.questions import Plan
from neo4j_graphrag_ext.results.receipts import Receipt
from neo4j_graphrag_ext.results.reports import Finding, Freshness, StoredRecord
from neo4j_graphrag_ext.results.tables import Table
from neo4j_graphrag_ext.results.usage import Usage
from neo4j_graphrag_ext.text import counted, listed, shorten

SourceKind = Literal["finding", "entity", "relationship", "claim", "table"]


class Source(Result):
    """A finding, a record or a table that was read."""

    marker: str = ""
    """What stands for it in the answer's text, such as `f1` in `[f1]`."""
    id: str
    kind: SourceKind
    text: str
    community_id: str
    from_extract: bool = False
    freshness: Freshness = "current"
    """Of a finding's report. A record is always current."""
    records: list[StoredRecord]
    all_records: bool = True
    """False when a high finding rests on more. `show` on its id gives them all."""
    chunks: list[str]
    documents: list[str]
    table: Table | None = None

    def __str__(self) -> str:
        if self.table:
            return f"[{self.marker}] " + indent(str(self.table), "     ").lstrip()
        notes = [f"{self.kind} {self.id}"]
        notes += ["from an extract"] if self.from_extract else []
        notes += [f"its report is {self.freshness}"] if self.freshness != "current" else []
        notes += [] if self.records else ["no evidence"]
        notes += [f"in {listed(self.documents, 3)}"] if self.documents else []
        return f"[{self.marker}] {shorten(self.text, 160)}\n     {'; '.join(notes)}"


class Reading(Result):
    """The ids of what a question read."""

    reports: list[str]
    findings: list[str]
    records: list[str]


class Context(Result):
    """What was selected for a question, before any chat call."""

    question: str
    batches: list[str]
    """The material as the model would get it."""
    sources: list[Source]
    read: Reading
    receipt: Receipt

    def __str__(self) -> str:
        return "\n\n".join([*self.batches, str(self.receipt)])


class Point(Result):
    text: str
    score: float
    sources: list[Source]

    def __str__(self) -> str:
        return f"{self.text} " + "".join(f"[{source.marker}]" for source in self.sources)


class Points(Result):
    """What the map step found: the useful points that fit the budget, the best first."""

    question: str
    points: list[Point]
    tables: list[Table] = []
    plan: Plan | None = None
    receipt: Receipt

    def __str__(self) -> str:
        points = (f"{point.score:3.0f} {point}" for point in self.points)
        return "\n".join([*map(str, self.tables), *points, str(self.receipt)])


class Answer(Result):
    question: str
    outcome: Literal["answered", "nothing relevant"]
    answer: str
    extractive: bool
    sources: list[Source]
    tables: list[Table] = []
    """All that were computed. Those that the answer cites are also among its sources."""
    plan: Plan | None = None
    """None if no model planned the question."""
    read: Reading
    receipt: Receipt

    @property
    def exit_status(self) -> ExitStatus:
        partial = self.receipt.failed_batches or self.receipt.cut_off
        return ExitStatus.PARTIAL if partial else ExitStatus.OK

    def source_list(self) -> str:
        return "\n".join(["Sources:", *map(str, self.sources)]) if self.sources else ""

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.answer, self.source_list(), str(self.receipt)]))


class QuestionEstimate(Result):
    """A question's cost at most, retries aside."""

    index: str
    usage: Usage

    def __str__(self) -> str:
        return f"This question would take up to about {self.usage}."


class Matches(Result):
    """What a search found, the best first."""

    records: list[StoredRecord]
    findings: list[Finding]
    more: bool
    """Whether further records match."""

    def __str__(self) -> str:
        parts = [
            self.records and "\n".join(["Records:", *(f"- {r}" for r in self.records)]),
            self.findings and "\n".join(["Findings:", *(f"- {f}" for f in self.findings)]),
            self.more and "More records match than these.",
        ]
        return "\n\n".join(str(part) for part in parts if part) or "Nothing matches."


class Neighbourhood(Result):
    """An entity with its relationships, from both ends, and the claims about it."""

    entity: StoredRecord
    records: list[StoredRecord]
    total: int
    """How many there are, with those that are not listed."""

    def __str__(self) -> str:
        kinds = "relationship or claim", "relationships and claims"
        left = self.total - len(self.records)
        lines = [
            f"- {f'{record.text} {record.values}'.strip()} ({record.id})" for record in self.records
        ]
        lines += [f"{left:,} more are not listed."] if left else []
        return "\n".join([str(self.entity), f"It has {counted(self.total, *kinds)}.", *lines])
