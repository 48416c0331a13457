"""The account of what a question read, and what it did not."""

from typing import Literal

from neo4j_graphrag_ext.results.base import Result, duration
from neo4j_graphrag_ext.results.questions import QuestionKind, Scope
from neo4j_graphrag_ext.results.tables import NoFigure
from neo4j_graphrag_ext.results.usage import Usage
from neo4j_graphrag_ext.text import counted

SearchKind = Literal["none", "text", "text and vectors", "text (vectors failed)"]
Planning = Literal["planned", "not asked", "no room", "failed"]

BUDGET_ADVICE = " A larger --budget would read more."


class Receipt(Result):
    index: str
    version: int
    age_seconds: int
    budget: int | None
    level: int | None
    scope: Scope = Scope()
    planning: Planning = "not asked"
    """Unless it is `planned`, only the question's own words were searched for."""
    kind: QuestionKind = "overview"
    entities: int
    """In the index, or in the scope. So is `records`."""
    records: int = 0
    records_read: int
    entities_read: int = 0
    """Entities whose own record was read."""
    entities_summarised: int = 0
    """Entities of which only a report on their community was read."""
    entities_covered: int
    """Entities under the reports read, whether or not their own record was read too."""
    entities_by_level: dict[int, int]
    reports_read: int
    extracts_read: int
    reports_behind: int = 0
    """Of those read, or whose findings were: they have not seen their newest records."""
    reports_void: int = 0
    """Likewise: an extract stands in for them until they are written."""
    findings_read: int
    """Matching findings, beyond those of the reports read."""
    findings_unread: int = 0
    """Of reports that were too long to read whole."""
    lines_shortened: int = 0
    matches_unread: int
    more_matches: bool = False
    """Whether search stopped before the last match, so that `matches_unread` is a lower bound."""
    relationships_unread: dict[str, int] = {}
    """With claims, for each entity that the question names and that has some."""
    tables: int = 0
    no_figures: list[NoFigure] = []
    search: SearchKind
    batches: int
    """Of the map step. There is none when one call reads all the material."""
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
    """Whether the same plan would have read more with one."""
    usage: Usage = Usage()

    def __str__(self) -> str:
        parts = [*self._reading(), *self._flaws(), self.usage]
        parts.append(f"index {duration(self.age_seconds)} old")
        text = "; ".join(str(part) for part in parts if part) + "."
        advice = BUDGET_ADVICE if self.larger_budget_would_help else ""
        return " ".join([text + advice, *map(str, self.no_figures)])

    def explain(self) -> str:
        fields = self.model_dump(exclude={"usage"})
        lines = [f"{name.replace('_', ' ')}: {value}" for name, value in fields.items()]
        lines += [
            f"{stage}: {counted(used.calls, 'call')}, {used.prompt_tokens:,} prompt tokens, "
            f"{used.output_tokens:,} output tokens"
            for stage, used in self.usage.stages.items()
        ]
        return "\n".join(lines)

    def _reading(self) -> list[object]:
        levels = sorted(self.entities_by_level) or [0]
        depth = f"level {levels[0]}" if len(levels) == 1 else f"levels {levels[0]}-{levels[-1]}"
        extracts = f" ({counted(self.extracts_read, 'extract')})" if self.extracts_read else ""
        summarised = counted(self.entities_summarised, "entity", "entities")
        unread = counted(self.matches_unread, "match", "matches")
        return [
            f"Read {self.records_read:,} of {counted(self.records, 'record')} {self.scope}".strip(),
            self.findings_read and counted(self.findings_read, "matching finding"),
            self.tables and counted(self.tables, "exact table"),
            self.reports_read
            and f"{summarised} only summarised, in {counted(self.reports_read, 'report')} at "
            f"{depth}{extracts}",
            self.reports_behind and f"{counted(self.reports_behind, 'report')} behind the graph",
            self.reports_void and f"{counted(self.reports_void, 'void report')} read as extracts",
            self.matches_unread and f"{'at least ' * self.more_matches}{unread} left unread",
            self.more_matches and not self.matches_unread and "further matches left unread",
            *(
                f"{counted(number, 'relationship')} of {name} left unread"
                for name, number in self.relationships_unread.items()
            ),
            self.findings_unread
            and f"{counted(self.findings_unread, 'finding')} of long reports left unread",
            self.lines_shortened and f"{counted(self.lines_shortened, 'long line')} shortened",
        ]

    def _flaws(self) -> list[object]:
        own_words = "so only the question's own words were searched for"
        return [
            self.planning == "failed" and f"the plan FAILED, {own_words}",
            self.planning == "no room" and f"there was no room for a plan, {own_words}",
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
        ]
