"""Writing the reports that are owed. Each starts as soon as its own children are done."""

import heapq
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from neo4j_graphrag_ext.build.editions.edition import describing, mark_of, revise
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.amending import amended, amendment_prompt, parse_amendment
from neo4j_graphrag_ext.build.reporting.backlog import Backlog, Owed, unseen
from neo4j_graphrag_ext.build.reporting.composer import ReportPrompt
from neo4j_graphrag_ext.build.reporting.context import Evidence
from neo4j_graphrag_ext.errors import ModelOutageError, UnusableReplyError
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.drafts import Draft
from neo4j_graphrag_ext.index.plan import Lineage
from neo4j_graphrag_ext.llm.client import Model, Reply
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.replies import parse_report
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop, Workers
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.reports import Finding, Report

logger = logging.getLogger(__name__)

_STAGE = "Writing reports"
_FAILURES_BEFORE_A_CONTROL = 4
_MOST_FAILURES_IN_A_ROW = 20


@dataclass
class Failure:
    community: Community
    error: UnusableReplyError


@dataclass
class Writer:
    backlog: Backlog
    model: Model
    model_name: str
    meter: Meter
    save_draft: Callable[[Draft], None]
    when_idle: Callable[[], None]
    """Runs between starting calls and waiting for them, so that it holds none up."""
    amendments: int = 0
    failures: list[Failure] = field(default_factory=list)
    _failed_in_a_row: int = 0
    _is_working: bool = False
    _arrived: list[Draft] = field(default_factory=list)

    def write(self, owed: list[Owed], threads: int, stop: Stop, progress: Progress) -> None:
        """However it ends, the edition has every report that was paid for."""
        try:
            self._write_all(owed, threads, stop, progress)
            if any(not failure.community.lineage.is_failed for failure in self.failures):
                self._require_working()
        finally:
            self._adopt_arrivals()
            # A model that fails on everything says nothing about these communities.
            for failure in self.failures if self._is_working else ():
                self._stand_in(failure)

    def _write_all(self, owed: list[Owed], threads: int, stop: Stop, progress: Progress) -> None:
        progress.expect(_STAGE, len(owed))
        waiting = {one.community: (at, one.rank[0]) for at, one in enumerate(owed)}
        ready: list[tuple[bool, int, int]] = []

        def offer(community: Community | None) -> None:
            if community in waiting and waiting.keys().isdisjoint(community.children):
                at, is_standing = waiting[community]
                # Among the void, the deepest first: they have the longest chain waiting on them.
                heapq.heappush(ready, (is_standing, -community.level, at))

        def settle(community: Community) -> None:
            del waiting[community]
            progress.advance(_STAGE)
            offer(community.parent)

        for one in owed:
            offer(one.community)
        self.backlog.edition.reports.fetch(
            c.id for one in owed for c in (one.community, *one.community.children)
        )
        with Workers[Community | Failure](threads, stop) as workers:
            while ready or workers:
                if ready and not workers.is_full:
                    stop.check()
                    community = owed[heapq.heappop(ready)[2]].community
                    if call := self._call_for(community):
                        workers.start(partial(self._attempt, community, call))
                    else:
                        settle(community)
                    continue
                self.when_idle()
                outcomes = workers.finished()
                self._adopt_arrivals()
                for outcome in outcomes:
                    self._note(outcome)
                    settle(outcome.community if isinstance(outcome, Failure) else outcome)

    def _call_for(self, community: Community) -> Callable[[], Draft] | None:
        """All that reads the edition happens here, on one thread."""
        edition = self.backlog.edition
        if not (way := self.backlog.way(community)):
            return None  # its children's findings stand
        below = edition.reports_of(community.children)
        old = edition.reports_of([community])[community]
        lineage = edition.after_reading(community)
        if way == "amend":
            unheard = edition.unheard(community)
            news: list[Record | Finding] = [*unseen(community)]
            news += [f for c in unheard for f in below[c].findings if mark_of(f.id) in unheard[c]]
            prompt = amendment_prompt(self.backlog.amending, old, news)
            if prompt.tokens <= edition.composer.limit:
                before = community.lineage
                kept = {
                    "elsewhere": tuple(sorted({*before.elsewhere, *lineage.elsewhere})),
                    "amended": before.amended + self.backlog.news(community),
                }
                return partial(self._amend, community, old, prompt, lineage.model_copy(update=kept))
        asked = edition.composer.prompt(community, below)
        return partial(self._write_afresh, asked, old, below, lineage)

    def _attempt(self, community: Community, call: Callable[[], Draft]) -> Community | Failure:
        try:
            draft = call()
        except UnusableReplyError as error:
            return Failure(community, error)
        self.save_draft(draft)
        self._arrived.append(draft)
        return community

    def _amend(
        self, community: Community, old: Report, prompt: Prompt[Evidence], lineage: Lineage
    ) -> Draft:
        reply = self.model.complete(self.model_name, prompt, parse_amendment, self.meter)
        composer = self.backlog.edition.composer
        report, successors = amended(composer, community, old, prompt, reply.value)
        self.amendments += 1
        return self._draft(report, reply, lineage, successors)

    def _write_afresh(
        self, asked: ReportPrompt, old: Report, below: dict[Community, Report], lineage: Lineage
    ) -> Draft:
        composer, community = self.backlog.edition.composer, asked.community
        try:
            reply = self.model.complete(self.model_name, asked.prompt, parse_report, self.meter)
        except UnusableReplyError:
            sound = {child: report for child, report in below.items() if report.kind == "model"}
            if len(sound) in (0, len(below)):
                raise
            # The text that the model balked at below would otherwise cost every report above.
            asked = composer.prompt(community, sound)
            asked.context.findings_left_out += sum(
                len(below[child].findings) for child in below.keys() - sound.keys()
            )
            reply = self.model.complete(self.model_name, asked.prompt, parse_report, self.meter)
        report = composer.report(asked, reply.value)
        findings = _dated(report.findings, old, community.lineage.is_first)
        return self._draft(report.model_copy(update={"findings": findings}), reply, lineage)

    def _draft(
        self,
        report: Report,
        reply: Reply[Any],
        lineage: Lineage,
        successors: dict[str, str] | None = None,
    ) -> Draft:
        now = datetime.now(UTC)
        paid = {
            "model": self.model_name,
            "prompt_tokens": report.prompt_tokens + reply.prompt_tokens,
            "output_tokens": report.output_tokens + reply.output_tokens,
            "written_at": now,
        }
        return Draft(
            report=report.model_copy(update=paid),
            lineage=describing(report, lineage).model_copy(update={"paid_at": now}),
            successors=successors or {},
        )

    def _adopt_arrivals(self) -> None:
        while self._arrived:
            self.backlog.edition.adopt(self._arrived.pop(0))
            self._is_working = True

    def _note(self, outcome: Community | Failure) -> None:
        if not isinstance(outcome, Failure):
            self._failed_in_a_row = 0
            return
        logger.warning("The model failed on %s. %s", outcome.community.id, outcome.error)
        self.failures.append(outcome)
        if outcome.community.lineage.is_failed:
            return  # no news
        self._failed_in_a_row += 1
        if self._failed_in_a_row % _FAILURES_BEFORE_A_CONTROL == 0:
            self._is_working = False
            self._require_working()
        if self._failed_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            raise self._outage(f"{_MOST_FAILURES_IN_A_ROW} communities in a row")

    def _require_working(self) -> None:
        """Tells a broken model from text that it balks at."""
        if self._is_working:
            return
        like = self.backlog.edition.composer.prompt(Community(""), {}).prompt
        try:
            self.model.try_harmless(self.model_name, like, parse_report, self.meter)
        except UnusableReplyError:
            raise self._outage("a harmless prompt too") from None
        self._is_working = True

    def _outage(self, what: str) -> ModelOutageError:
        return ModelOutageError(
            f"The model failed on {what}. Records and finished reports are published, and the "
            "other reports are waiting. Run again, or use another model.",
            str(self.failures[-1].error),
        )

    def _stand_in(self, failure: Failure) -> None:
        """A report that stands is kept, and stays behind."""
        community = failure.community
        revise(community, is_failed=True)
        if community.lineage.kind != "model":
            revise(community, kind="stand-in", is_void=True)
            self.backlog.edition.put_extract(community)


def _dated(findings: list[Finding], old: Report, is_first: bool) -> list[Finding]:
    """A finding whose text stands keeps its id and its date."""
    kept = {"id", "change", "changed_at"}
    before = {f.text: f.model_dump(include=kept) for f in old.findings if old.kind == "model"}
    new = {} if is_first else {"change": "new", "changed_at": datetime.now(UTC)}
    return [finding.model_copy(update=before.get(finding.text, new)) for finding in findings]
