"""A question's context, points and answer."""

from typing import Literal

from neo4j_graphrag_ext.errors import ExitStatus
from neo4j_graphrag_ext.results.base import Result, duration
from neo4j_graphrag_ext.results.reports import StoredRecord
from neo4j_graphrag_ext.results.usage import Usage
from neo4j_graphrag_ext.text import counted, listed, shorten

SourceKind = Literal["finding", "entity", "relationship", "claim"]
SearchKind = Literal["none", "text", "text and vectors", "text (vectors failed)"]


class Source(Result):
    """A finding or a record that was read."""

    marker: str = ""
    """What stands for it in the answer's text, such as `f1` in `[f1]`."""
    id: str
    kind: SourceKind
    text: str
    community_id: str
    from_extract: bool = False
    records: list[StoredRecord]
    all_records: bool = True
    """False when a high finding rests on more. `show` on its id gives them all."""
    chunks: list[str]
    documents: list[str]

    def __str__(self) -> str:
        notes = [f"{self.kind} {self.id}"]
        notes += ["from an extract"] if self.from_extract else []
        notes += [] if self.records else ["no evidence"]
        notes += [f"in {listed(self.documents, 3)}"] if self.documents else []
        return f"[{self.marker}] {shorten(self.text, 160)}\n     {'; '.join(notes)}"


class Receipt(Result):
    """What a question read, and what it did not."""

    index: str
    version: int
    age_seconds: int
    budget: int | None
    level: int | None
    entities: int
    entities_covered: int
    entities_by_level: dict[int, int]
    """How many entities were under the reports read at each level."""
    reports_read: int
    extracts_read: int
    findings_read: int
    """Matching findings, beyond those of the reports read."""
    records_read: int
    matches_unread: int
    """Of the best matches that search fetched, those that did not fit."""
    search: SearchKind
    batches: int
    failed_batches: int = 0
    tokens_unread: int = 0
    """The size of the failed batches."""
    points: int = 0
    points_dropped: int = 0
    """Useful points for which the reduce had no room."""
    points_without_evidence: int = 0
    invalid_citations: int = 0
    cut_off: bool = False
    uncited: bool = False
    larger_budget_would_help: bool
    usage: Usage = Usage()

    def __str__(self) -> str:
        levels = sorted(self.entities_by_level) or [0]
        depth = f"level {levels[0]}" if len(levels) == 1 else f"levels {levels[0]}-{levels[-1]}"
        # Rounded down, so that 100% means all.
        share = 100 * self.entities_covered // self.entities if self.entities else 100
        parts = [
            f"Read {share}% of entities in {counted(self.reports_read, 'report')} at {depth}"
            + (f" ({counted(self.extracts_read, 'extract')})" if self.extracts_read else ""),
            counted(self.records_read, "raw record"),
            self.matches_unread
            and f"{counted(self.matches_unread, 'match', 'matches')} did not fit",
            self.points_dropped and f"{counted(self.points_dropped, 'point')} dropped",
            self.points_without_evidence
            and f"{counted(self.points_without_evidence, 'point')} without evidence dropped",
            self.invalid_citations
            and f"{counted(self.invalid_citations, 'false citation')} removed",
            self.failed_batches
            and f"{self.failed_batches} of {self.batches} batches FAILED, "
            f"so {self.tokens_unread:,} tokens went unread",
            self.uncited and "the answer cites NOTHING",
            self.cut_off and "the answer was CUT OFF",
            self.search == "text (vectors failed)" and "vector search FAILED",
            str(self.usage),
            f"index {duration(self.age_seconds)} old",
        ]
        advice = " A larger --budget would help." if self.larger_budget_would_help else ""
        return "; ".join(str(part) for part in parts if part) + "." + advice

    def explain(self) -> str:
        fields = self.model_dump(exclude={"usage"})
        lines = [f"{name.replace('_', ' ')}: {value}" for name, value in fields.items()]
        lines += [
            f"{stage}: {counted(used.calls, 'call')}, {used.prompt_tokens:,} prompt tokens, "
            f"{used.output_tokens:,} output tokens"
            for stage, used in self.usage.stages.items()
        ]
        return "\n".join(lines)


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
    receipt: Receipt

    def __str__(self) -> str:
        return "\n".join([*(f"{p.score:3.0f} {p}" for p in self.points), str(self.receipt)])


class Answer(Result):
    question: str
    outcome: Literal["answered", "nothing relevant"]
    answer: str
    extractive: bool
    sources: list[Source]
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
    """A question's cost, retries aside."""

    index: str
    usage: Usage

    def __str__(self) -> str:
        return f"This question would take about {self.usage}."
