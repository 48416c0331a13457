"""One question, taken as far as the caller wants: estimate, context, points or answer."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from neo4j_graphrag_ext.ask.citations import CheckedStream, CitedText, Markers
from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.ask.extracts import extract_answer, extract_points
from neo4j_graphrag_ext.ask.gathering import own_words
from neo4j_graphrag_ext.ask.mapper import Mapped, Mapper
from neo4j_graphrag_ext.ask.material import Item, Scored
from neo4j_graphrag_ext.ask.notes import notes_on
from neo4j_graphrag_ext.ask.planning import LONGEST_SEARCH, MOST_SEARCHES
from neo4j_graphrag_ext.ask.receipts import reading_of, receipt_of
from neo4j_graphrag_ext.ask.request import QuestionRequest
from neo4j_graphrag_ext.ask.research import Gathered, Planned, Research
from neo4j_graphrag_ext.errors import SpendingError
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.usage import TYPICAL_REPLY_TOKENS, Meter
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.answers import (
    Answer,
    Context,
    Point,
    Points,
    QuestionEstimate,
    Source,
)
from neo4j_graphrag_ext.results.questions import Plan
from neo4j_graphrag_ext.results.receipts import Receipt
from neo4j_graphrag_ext.services import Services
from neo4j_graphrag_ext.text import one_line, shorten

logger = logging.getLogger(__name__)

Confirm = Callable[[QuestionEstimate], bool]
OnText = Callable[[str], object]

NOTHING_RELEVANT = "Nothing that was read from the graph answers this question."
_TOKENS_THAT_NEED_A_YES = 1_000_000
_TRIES = 3


class Question:
    def __init__(
        self, services: Services, request: QuestionRequest, index: IndexName, control: Control
    ) -> None:
        self._services, self._settings = services, services.settings
        self._request, self._control = request, control
        self._model = services.model(control.stop, _TRIES)
        self._meter = control.meter or Meter(services.settings)
        self._research = Research(services, request, index, control, self._model, self._meter)

    def estimate(self) -> QuestionEstimate:
        planned = self._research.plan(calls_model=False)
        return self._estimate(self._research.gather(planned, maps=True, with_vectors=False))

    def context(self) -> Context:
        gathered = self._research.gather(self._research.plan(calls_model=False), maps=True)
        markers = Markers()
        markers.bracketed(_items(gathered))
        return Context(
            question=self._request.text,
            batches=[prompt.user for prompt in gathered.batches or ()],
            sources=_sources(gathered, markers),
            read=reading_of(gathered.material, Mapped()),
            receipt=self._receipt(gathered, Mapped()),
        )

    def points(self, confirm: Confirm | None) -> Points:
        gathered = self._research.gather(self._plan(), maps=True)
        mapped, markers = self._mapped(gathered, confirm), Markers()
        self._reduce_prompt(gathered, mapped)
        points = [
            Point(
                text=point.text,
                score=point.score,
                sources=[item.source(markers.mark(item), gathered.records) for item in point.items],
            )
            for point in mapped.points
        ]
        return Points(
            question=self._request.text,
            points=points,
            tables=gathered.planned.tables,
            plan=_shown(gathered.planned),
            receipt=self._receipt(gathered, mapped),
        )

    def answer(self, confirm: Confirm | None, on_text: OnText | None) -> Answer:
        gathered = self._research.gather(self._plan(), maps=self._settings.extractive)
        return self._answer(gathered, confirm, on_text, may_search=self._may_search(gathered))

    def _answer(
        self, gathered: Gathered, confirm: Confirm | None, on_text: OnText | None, may_search: bool
    ) -> Answer:
        if gathered.batches is None:
            mapped = Mapped()
            gathered, prompt = self._answer_prompt(gathered, may_search)
        else:
            mapped = self._mapped(gathered, confirm)
            prompt = self._reduce_prompt(gathered, mapped)
        cited, is_whole = None, True
        if prompt.lines and not self._settings.extractive:
            self._control.stop.check()
            stream = CheckedStream(prompt, on_text, may_search)
            model = self._services.endpoint.question_model
            is_whole = self._model.stream(model, prompt, stream.update, self._meter)
            if stream.search is not None:
                again = _with_search(gathered.planned, stream.search, prompt.tokens)
                return self._answer(self._research.gather(again, maps=False), None, on_text, False)
            cited = None if stream.found_nothing else stream.finish()
        is_streamed = cited is not None
        if mapped.points and self._settings.extractive:
            cited = extract_answer(mapped.points)
        said = cited or CitedText(_without_material(gathered), Markers())
        if on_text and not is_streamed:
            on_text(said.text)
        mapped.invalid_citations += said.invalid
        flaws = {"cut_off": not is_whole, "uncited": bool(cited and not cited.markers.of)}
        return Answer(
            question=self._request.text,
            outcome="answered"
            if cited or gathered.planned.plan.changes_within
            else "nothing relevant",
            answer=said.text,
            extractive=self._settings.extractive,
            sources=_sources(gathered, said.markers),
            tables=gathered.planned.tables,
            plan=_shown(gathered.planned),
            read=reading_of(gathered.material, mapped),
            receipt=self._receipt(gathered, mapped, prompt).model_copy(update=flaws),
        )

    def _plan(self) -> Planned:
        return self._research.plan(calls_model=not self._settings.extractive)

    def _may_search(self, gathered: Gathered) -> bool:
        """A fact leaves most of the budget unspent, which pays for a missing hop."""
        spare = (self._request.budget or 0) - gathered.planned.tokens - 2 * (gathered.tokens or 0)
        return gathered.batches is None and not gathered.planned.figures and spare >= 0

    def _mapped(self, gathered: Gathered, confirm: Confirm | None) -> Mapped:
        plan = gathered.planned.plan
        if self._settings.extractive:
            words = "" if plan.changes_within else " ".join(own_words(self._request, plan))
            return extract_points(words, _items(gathered))
        name, threads = self._services.endpoint.question_model, self._settings.concurrency
        progress = self._control.progress or Progress()
        mapper = Mapper(self._model, name, self._meter, threads, self._control.stop, progress)
        if gathered.tokens is None:
            _approve(self._estimate(gathered), confirm)
        mapped = mapper.map(gathered.batches or [])
        if gathered.tokens is None:
            mapper.condense(mapped, gathered.prompts)
        return mapped

    def _reduce_prompt(self, gathered: Gathered, mapped: Mapped) -> Prompt[Scored]:
        """Drops the points that do not fit."""
        left, notes = None, []
        if gathered.tokens is not None:
            left = gathered.tokens - sum(prompt.tokens for prompt in gathered.batches or ())
            notes = self._notes(gathered, mapped)
        prompt, kept = gathered.prompts.for_reduce(mapped.points, left, notes, gathered.tables)
        mapped.dropped += len(mapped.points) - kept
        del mapped.points[kept:]
        return prompt

    def _answer_prompt(
        self, gathered: Gathered, may_search: bool
    ) -> tuple[Gathered, Prompt[Scored]]:
        """The notes count what is read and take room from it, so it is trimmed until both fit."""
        prompts = gathered.prompts
        while True:
            depth, notes = gathered.material.depth, self._notes(gathered, Mapped())
            prompt = prompts.for_answer(notes, gathered.tables, depth, may_search)
            excess = prompt.tokens - prompts.longest_answer(gathered.tokens)
            if excess <= 0 or not depth:
                return gathered, prompt
            gathered = replace(gathered, material=prompts.trimmed(gathered.material, excess))

    def _notes(self, gathered: Gathered, mapped: Mapped) -> list[str]:
        notes = notes_on(self._receipt(gathered, mapped), gathered.material)
        return [*notes, *gathered.planned.notes, *gathered.reasons]

    def _estimate(self, gathered: Gathered) -> QuestionEstimate:
        meter, prompts, batches = Meter(self._settings), gathered.prompts, gathered.batches or []
        if self._settings.extractive:
            return QuestionEstimate(index=gathered.state.name, usage=meter.usage)
        if gathered.tokens is None:
            mapping = len(batches), sum(prompt.tokens for prompt in batches)
            reducing = prompts.reduce_tokens(len(batches))
        else:
            # What a plan will search for is unknown, so the whole budget may be spent.
            tokens = prompts.map_budget(gathered.tokens)
            mapping = max(len(batches), prompts.most_batches(tokens)), tokens
            reducing = 1, gathered.tokens - tokens
            if planning := gathered.planned.tokens:
                meter.add("plan", planning, TYPICAL_REPLY_TOKENS)
            if gathered.state.vector_model:
                searches = MOST_SEARCHES * math.ceil(LONGEST_SEARCH / 4)
                meter.add("embedding", self._services.counter.count(self._request.text) + searches)
        meter.add("map", mapping[1], mapping[0] * TYPICAL_REPLY_TOKENS, mapping[0])
        meter.add("reduce", reducing[1], reducing[0] * TYPICAL_REPLY_TOKENS, reducing[0])
        return QuestionEstimate(index=gathered.state.name, usage=meter.usage)

    def _receipt(
        self, gathered: Gathered, mapped: Mapped, last: Prompt[Scored] | None = None
    ) -> Receipt:
        planned, batches = gathered.planned, gathered.batches or []
        prompts: list[Prompt[Any]] = [*batches, last] if last else batches
        lines = [line for prompt in prompts for line in prompt.lines.values()]
        return receipt_of(
            gathered.state,
            gathered.material,
            mapped,
            gathered.can_grow,
            budget=self._request.budget,
            level=self._request.level,
            planning=planned.planning,
            kind=planned.plan.kind,
            tables=len(planned.tables),
            no_figures=planned.no_figures,
            batches=len(batches),
            lines_shortened=sum(bool(ln.source and ln.text != ln.source.text) for ln in lines),
            usage=self._meter.usage,
        )


def _items(gathered: Gathered) -> list[Item]:
    return [item for prompt in gathered.batches or () for item in prompt.sources(prompt.lines)[0]]


def _sources(gathered: Gathered, markers: Markers) -> list[Source]:
    return [item.source(marker, gathered.records) for item, marker in markers.of.items()]


def _shown(planned: Planned) -> Plan | None:
    return planned.plan if planned.planning == "planned" else None


def _with_search(planned: Planned, asked: str, spent: int) -> Planned:
    plan, search = planned.plan, shorten(one_line(asked), LONGEST_SEARCH)
    more = {"searches": [search, *plan.searches], "entities": [search, *plan.entities]}
    return replace(planned, plan=plan.model_copy(update=more), tokens=planned.tokens + spent)


def _without_material(gathered: Gathered) -> str:
    """The answer when nothing that was read bears on the question."""
    if gathered.planned.plan.changes_within:
        return " ".join(gathered.material.notes)
    return " ".join([NOTHING_RELEVANT, *map(str, gathered.planned.no_figures)])


def _approve(estimate: QuestionEstimate, confirm: Confirm | None) -> None:
    if estimate.usage.prompt_tokens <= _TOKENS_THAT_NEED_A_YES:
        logger.info("%s", estimate)
    elif not (confirm and confirm(estimate)):
        raise SpendingError(
            f"{estimate} Nothing was spent. Pass --yes, use a lower --level, or leave --level out "
            "for a fixed cost."
        )
