"""The first two steps of a question: plan it, and gather what the plan asks for."""

import logging
import sys
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import batched
from pathlib import PureWindowsPath
from typing import Any

from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.ask.exact.queries import ExactQueries
from neo4j_graphrag_ext.ask.figures import exact_queries, figure_lines
from neo4j_graphrag_ext.ask.gathering import Gatherer
from neo4j_graphrag_ext.ask.material import Item, Material
from neo4j_graphrag_ext.ask.planning import PlanReply, own_plan, parse_plan, plan_prompt
from neo4j_graphrag_ext.ask.prompts import Prompts, Voice, limits_of
from neo4j_graphrag_ext.ask.request import QuestionRequest
from neo4j_graphrag_ext.errors import ModelError, SettingsError
from neo4j_graphrag_ext.index.bounds import Bounds, bounds_of, documents_in
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.index.passages import StoredRecords
from neo4j_graphrag_ext.index.reader import IndexReader, read_index
from neo4j_graphrag_ext.index.terms import folded
from neo4j_graphrag_ext.llm.client import Model
from neo4j_graphrag_ext.llm.prompt import Prompt, inert
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.results.questions import Plan, Scope
from neo4j_graphrag_ext.results.receipts import Planning
from neo4j_graphrag_ext.results.tables import NoFigure, Table
from neo4j_graphrag_ext.services import Services
from neo4j_graphrag_ext.text import did_you_mean, listed, shorten

logger = logging.getLogger(__name__)

_PLAN_TOKENS = 3600
_NOTE_TOKENS = 80
_FACT_TOKENS = 7800  # the plan and the answer together, tables aside
_LEAST_FACT_TOKENS = 4000  # for the answer


@dataclass(frozen=True)
class Planned:
    plan: Plan
    planning: Planning
    scope: Scope
    tokens: int = 0
    """What the plan's prompts take from the budget."""
    figures: list[Table | NoFigure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """For the answer, on what the plan asked for in vain."""

    @property
    def tables(self) -> list[Table]:
        return [figure for figure in self.figures if isinstance(figure, Table)]

    @property
    def no_figures(self) -> list[NoFigure]:
        return [figure for figure in self.figures if isinstance(figure, NoFigure)]


@dataclass(frozen=True)
class Gathered:
    """All from one version of the index."""

    state: IndexState
    planned: Planned
    prompts: Prompts
    material: Material
    tables: list[Item]
    reasons: list[str]
    """Why a figure is missing, cut to fit."""
    batches: list[Prompt[Item]] | None
    """None where one call is to read the material."""
    tokens: int | None
    """What is left for the map and the answer. A level has no limit."""
    can_grow: bool
    records: StoredRecords
    """Those under the findings."""


class Research:
    def __init__(
        self,
        services: Services,
        request: QuestionRequest,
        index: IndexName,
        control: Control,
        model: Model,
        meter: Meter,
    ) -> None:
        self._services, self._settings = services, services.settings
        self._request, self._index, self._control = request, index, control
        self._model, self._meter = model, meter
        self._limits = limits_of(services.settings, request.budget)
        self._bounds: dict[tuple[int, str], Bounds] = {}
        self._spent = 0  # by plan calls
        self._embed = cache(self._vectors)

    def plan(self, calls_model: bool) -> Planned:
        """With no call, the plan is the question's own, and the call's tokens are kept back."""
        request = self._request
        prompt = read_index(
            self._services.database, self._index, partial(self._prompt, calls_model)
        )
        if request.budget is None or self._settings.extractive:
            return Planned(own_plan(request), "not asked", request.scope)
        if prompt is None:
            return Planned(own_plan(request), "no room", request.scope)
        if not calls_model:
            return Planned(own_plan(request), "not asked", request.scope, prompt.tokens)
        if not (reply := self._ask(prompt)):
            return Planned(own_plan(request), "failed", request.scope, self._spent)
        if self._control.on_plan:
            self._control.on_plan(reply.plan)
        return self._computed(reply, prompt)

    def gather(self, planned: Planned, maps: bool, with_vectors: bool = True) -> Gathered:
        """With `maps`, the material is packed for the map step whatever the plan's kind."""
        self._control.stop.check()
        load = partial(self._load, planned, maps, with_vectors and not self._settings.extractive)
        gathered = read_index(self._services.database, self._index, partial(load, _enough(planned)))
        if not gathered.can_grow and _lacks_relationships(gathered.material):
            return read_index(self._services.database, self._index, partial(load, sys.maxsize))
        return gathered

    def _prompt(self, calls_model: bool, reader: IndexReader) -> Prompt[None] | None:
        """Whatever can be refused is refused here, before a token is spent."""
        request, endpoint = self._request, self._services.endpoint
        if calls_model:
            endpoint.require(endpoint.question_model)
            endpoint.require_chosen(reader.state.model_host)
            self._services.connection.dialects.load(reader.state.dialect)
        voice, bounds = self._voice(reader), self._within(reader, request.scope)
        least = Prompts(request, voice, self._limits).least_budget
        if request.budget is not None and request.budget < least:
            enough = Prompts(
                replace(request, budget=10**6), voice, limits_of(self._settings, 10**6)
            )
            raise SettingsError(
                f"A budget of {request.budget:,} tokens leaves no room to read anything. Pass "
                f"--budget {enough.least_budget} or more."
            )
        if request.budget is None or self._settings.extractive:
            return None
        most = min(
            _PLAN_TOKENS, self._limits.answer, request.budget // 2, request.budget - 2 * least
        )
        describe = partial(exact_queries(reader, bounds, self._settings).describe, voice.counter)
        return plan_prompt(reader, bounds, request, voice, describe, most)

    def _ask(self, prompt: Prompt[None]) -> PlanReply | None:
        name, parse = (
            self._services.endpoint.question_model,
            partial(parse_plan, request=self._request),
        )
        before = self._meter.usage.prompt_tokens
        try:
            return self._model.complete(name, prompt, parse, self._meter).value
        except ModelError as error:
            logger.warning("The plan call failed, so the question goes on without it. %s", error)
            return None
        finally:  # a call may have been tried several times
            self._spent += max(prompt.tokens, self._meter.usage.prompt_tokens - before)

    def _computed(self, reply: PlanReply, prompt: Prompt[None]) -> Planned:
        """The plan with its scope settled, and its queries run."""
        scope, counter = self._request.scope, self._services.counter

        def narrowed(reader: IndexReader) -> tuple[Scope, str, ExactQueries]:
            within, unknown = scope, ""
            if asked := reply.plan.documents:
                bounds = self._within(reader, scope)
                names = set(bounds.scope.documents) or documents_in(reader, bounds)
                within, unknown = _narrowed(scope, asked, names)
            return (
                within,
                unknown,
                exact_queries(reader, self._within(reader, within), self._settings),
            )

        def ask_again(lines: list[str]) -> list[Any]:
            again = prompt.with_data("\n".join([prompt.user, *map(inert, lines)]), counter)
            if again.tokens > min(
                self._limits.answer, (self._request.budget or 0) // 2 - self._spent
            ):
                return []
            return second.queries if (second := self._ask(again)) else []

        figures: list[Table | NoFigure] = []
        notes: list[str] = []
        if reply.queries or reply.plan.documents:
            scope, unknown, exact = read_index(self._services.database, self._index, narrowed)
            figures = exact.answer(reply.queries, ask_again, unknown)
            if unknown:
                note = f"What was read is not limited to the documents named. {unknown}"
                logger.warning("%s", note)
                notes.append(counter.clip(note, _NOTE_TOKENS))
        if reply.no_figure:
            figures.append(
                NoFigure(title=shorten(reply.plan.question, 200), reason=reply.no_figure)
            )
        return Planned(reply.plan, "planned", scope, self._spent, figures, notes)

    def _load(
        self, planned: Planned, maps: bool, with_vectors: bool, enough: int, reader: IndexReader
    ) -> Gathered:
        request, plan, counter = self._request, planned.plan, self._services.counter
        prompts = Prompts(request, self._voice(reader), self._limits, plan.question)
        gatherer = Gatherer(reader, self._within(reader, planned.scope), prompts)
        batches: list[Prompt[Item]] | None = None
        tables: list[Item] = []
        reasons: list[str] = []
        tokens, can_grow = None, False
        if request.budget is None:
            batches, material = prompts.for_mapping(gatherer.level(request.level or 0), None)
        else:
            # Retries may have taken all, and what they cost is lost unless there is an answer.
            left = max(request.budget - planned.tokens, prompts.least_budget)
            tables, reasons = figure_lines(
                planned.tables, planned.no_figures, prompts.room_to_answer(left), counter
            )
            fixed = sum(map(counter.line, [*reasons, *planned.notes]))
            fixed += sum(counter.line(table.text) for table in tables)
            tokens = min(left, enough + fixed)
            can_grow, spare = tokens == left, tokens - fixed
            to_map, at_once = prompts.room_to_map(spare), prompts.room_to_answer(tokens) - fixed
            maps = maps or plan.kind == "overview"
            # A table is to be answered in one call, so it is not mapped for the sake of records.
            room = to_map if maps else at_once if tables else max(to_map, at_once)
            embed = self._embed if with_vectors else None
            material = gatherer.planned(request, plan, max(room, 1), embed, not planned.figures)
            size = sum(prompts.size(match.item) for match in material.depth)
            if maps or material.reports or size > at_once:
                batches, material = prompts.for_mapping(material, spare)
        items = [m.item for m in material.depth] + [
            line.source for excerpt in material.reports for line in excerpt.lines if line.source
        ]
        ids = (id for item in items if item.finding for id in item.finding.record_ids)
        records = StoredRecords(reader.database, reader.state.name, ids)
        return Gathered(
            reader.state,
            planned,
            prompts,
            material,
            tables,
            reasons,
            batches,
            tokens,
            can_grow,
            records,
        )

    def _within(self, reader: IndexReader, scope: Scope) -> Bounds:
        if (key := (reader.state.version, scope.model_dump_json())) not in self._bounds:
            self._bounds[key] = bounds_of(reader, scope)
        return self._bounds[key]

    def _voice(self, reader: IndexReader) -> Voice:
        settings, recipe = self._settings, reader.state.recipe
        return Voice(
            self._services.counter,
            recipe.language if settings.language is None else settings.language,
            recipe.instructions if settings.instructions is None else settings.instructions,
        )

    def _vectors(self, model: str, texts: tuple[str, ...]) -> list[list[float]]:
        self._services.endpoint.require(model)
        tokens = sum(map(self._services.counter.count, texts))
        size = self._settings.embedding_batch
        return [
            vector
            for batch in batched(texts, size, strict=False)
            for vector in self._model.embed(
                model, list(batch), tokens * len(batch) // len(texts), self._meter
            )
        ]


def _enough(planned: Planned) -> int:
    """A single fact needs only so much, however large the budget."""
    if planned.plan.kind != "fact":
        return sys.maxsize
    return max(_FACT_TOKENS - planned.tokens, _LEAST_FACT_TOKENS)


def _lacks_relationships(material: Material) -> bool:
    """Whether an entity of which everything is wanted has more than was taken."""
    taken = {match.item for match in material.depth}
    return any(
        s.is_wanted_whole and len(taken.intersection(s.about)) < s.total for s in material.subjects
    )


def _narrowed(scope: Scope, asked: list[str], names: set[str]) -> tuple[Scope, str]:
    """A plan narrows a scope to its documents if each is among `names`. If not, this says so."""
    found: dict[str, list[str]] = {folded(name): [] for name in asked}
    for name in names:
        path = PureWindowsPath(name)  # which takes both kinds of slash
        for spelling in found.keys() & map(folded, (name, path.name, path.stem)):
            found[spelling].append(name)
    if unknown := [name for name in asked if not found[folded(name)]]:
        called = listed(map(repr, unknown), 3)
        where = " in this scope" * bool(scope)
        return scope, f"No document{where} is called {called}. {did_you_mean(unknown[0], names)}"
    documents = sorted({name for own in found.values() for name in own})
    return scope.model_copy(update={"documents": documents}), ""
