"""Writing the outstanding reports. Each starts as soon as its own children are done."""

import heapq
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.composer import Brief, Composer
from neo4j_graphrag_ext.build.reporting.extracts import extract
from neo4j_graphrag_ext.build.reporting.shelf import Shelf
from neo4j_graphrag_ext.errors import ModelOutageError, UnusableReplyError
from neo4j_graphrag_ext.llm.client import Model
from neo4j_graphrag_ext.llm.replies import parse_report
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop, Workers
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.reports import Report, ReportKind

logger = logging.getLogger(__name__)

_STAGE = "Writing reports"


class Tolerance:
    """How many communities a refresh may fail on before that counts as an outage.

    It goes by all communities, not those due: a resumed run meets the same failures among fewer.
    """

    def __init__(self, communities: int) -> None:
        self._most = min(max(3, communities // 50), 50)
        self._failed = 0
        self._lock = threading.Lock()
        self.has_seen_a_report = False

    def note(self, error: UnusableReplyError) -> None:
        with self._lock:
            self._failed += 1
            if self._failed > self._most:
                raise self.outage(f"more than {self._most} communities", error)

    @staticmethod
    def outage(what: str, error: UnusableReplyError) -> ModelOutageError:
        return ModelOutageError(
            f"The model failed on {what}, so nothing was published. Finished reports are saved. "
            "Run again, or use another model.",
            str(error),
        )


@dataclass
class Writer:
    composer: Composer
    shelf: Shelf
    model: Model | None
    """None writes extracts."""
    model_name: str
    meter: Meter
    tolerance: Tolerance
    save_draft: Callable[[Report], None]
    when_idle: Callable[[], None]
    """Runs between starting calls and waiting for them, so that it holds none up."""
    written: int = 0
    last_failure: UnusableReplyError | None = None
    _newly_failed: Brief | None = None

    def write(
        self, outstanding: list[Community], threads: int, stop: Stop, progress: Progress
    ) -> None:
        shelf = self.shelf
        progress.expect(_STAGE, len(outstanding))
        order = {community: at for at, community in enumerate(outstanding)}
        ready: list[tuple[int, int]] = []

        def offer(community: Community | None) -> None:
            if community and all(child in shelf.heads for child in community.children):
                # The deepest first: they have the longest chain of calls waiting on them.
                heapq.heappush(ready, (-community.level, order[community]))

        for community in outstanding:
            offer(community)
        with Workers[tuple[Community, Report]](threads, stop) as workers:
            while ready or workers:
                if ready and not workers.is_full:
                    stop.check()
                    community = outstanding[heapq.heappop(ready)[1]]
                    if shelf.settle_if_found(community):
                        progress.advance(_STAGE)
                        offer(community.parent)
                    else:
                        workers.start(self._job(community))
                    continue
                self.when_idle()
                for community, report in workers.finished():
                    shelf.settle(community, report)
                    self.written += 1
                    progress.advance(_STAGE)
                    offer(community.parent)
        if self.model and self._newly_failed and not self.tolerance.has_seen_a_report:
            self._require_working(self.model, self._newly_failed)

    def _require_working(self, model: Model, brief: Brief) -> None:
        """A small refresh has too few calls to tell a broken model from text that it balks at."""
        try:
            model.try_harmless(self.model_name, brief.prompt, parse_report, self.meter)
        except UnusableReplyError as error:
            raise self.tolerance.outage("every prompt", error) from None
        self.tolerance.has_seen_a_report = True

    def _job(self, community: Community) -> Callable[[], tuple[Community, Report]]:
        below = self.shelf.reports(community.children)
        brief = self.composer.brief(community, below)
        write = partial(self._write, brief, self.shelf.fingerprint(community), below)
        return lambda: (community, write())

    def _write(self, brief: Brief, fingerprint: str, below: dict[Community, Report]) -> Report:
        if self.model is None:
            return self._extract(brief, fingerprint, "extract")
        sound = {child: report for child, report in below.items() if report.kind != "stand-in"}
        try:
            return self._ask(self.model, brief, fingerprint)
        except UnusableReplyError as error:
            failure = error
        if sound and len(sound) < len(below):
            # The text that the model balked at below would otherwise cost every report above.
            without = self.composer.brief(brief.community, sound)
            without.context.findings_left_out += sum(
                len(below[child].findings) for child in below.keys() - sound.keys()
            )
            try:
                return self._ask(self.model, without, fingerprint)
            except UnusableReplyError as error:
                failure = error
        self.last_failure = failure
        before = self.shelf.published.get(brief.community.id)
        is_news = not (before and before.kind == "stand-in")
        if is_news:
            self._newly_failed = brief
            if sound or not below:
                self.tolerance.note(failure)
        logger.warning("%s gets a stand-in extract. %s", brief.community.id, failure)
        if before and not is_news and before.fingerprint == fingerprint:
            # Kept to the letter, so that the reports above it stay valid.
            return self.shelf.load([brief.community.id])[0]
        return self._extract(brief, fingerprint, "stand-in")

    def _ask(self, model: Model, brief: Brief, fingerprint: str) -> Report:
        reply = model.complete(self.model_name, brief.prompt, parse_report, self.meter)
        usage = reply.prompt_tokens, reply.output_tokens
        report = self.composer.report(
            brief, fingerprint, reply.value, "model", self.model_name, usage
        )
        self.save_draft(report)
        self.tolerance.has_seen_a_report = True
        return report

    def _extract(self, brief: Brief, fingerprint: str, kind: ReportKind) -> Report:
        entities = [record for record in brief.community.all_records() if record.kind == "entity"]
        return self.composer.report(brief, fingerprint, extract(brief.prompt, entities), kind)
