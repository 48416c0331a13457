"""The first two steps of a question: plan it, and gather what the plan asks for."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import batched, chain
from pathlib import PurePath
from typing import Any

from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.ask.exact.queries import ExactQueries
from neo4j_graphrag_ext.ask.figures import exact_queries, table_items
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
from neo4j_graphrag_ext.text import shorten

logger = logging.getLogger(__name__)

_PLAN_TOKENS = 3600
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

    @property
    def tables(self) -> list[Table]:
        return [figure for figure in self.figures if isinstance(figure, Table)]


@dataclass(frozen=True)
class Gathered:
    """All from one version of the index."""

    state: IndexState
    planned: Planned
    prompts: Prompts
    material: Material
    tables: list[Item]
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
            return Planned(own_plan(request), "failed", request.scope, prompt.tokens)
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
        try:
            return self._model.complete(name, prompt, parse, self._meter).value
        except ModelError as error:
            logger.warning("The plan call failed, so the question goes on without it. %s", error)
            return None

    def _computed(self, reply: PlanReply, prompt: Prompt[None]) -> Planned:
        """The plan with its scope settled, and its queries run."""
        scope, tokens, counter = self._request.scope, prompt.tokens, self._services.counter

        def narrowed(reader: IndexReader) -> tuple[Scope, ExactQueries]:
            within = _narrowed(
                scope, reply.plan, partial(documents_in, reader, self._within(reader, scope))
            )
            return within, exact_queries(reader, self._within(reader, within), self._settings)

        def ask_again(lines: list[str]) -> list[Any]:
            nonlocal tokens
            again = prompt.with_data("\n".join([prompt.user, *map(inert, lines)]), counter)
            if again.tokens > min(self._limits.answer, (self._request.budget or 0) // 2 - tokens):
                return []
            tokens += again.tokens
            return second.queries if (second := self._ask(again)) else []

        figures: list[Table | NoFigure] = []
        if reply.queries or reply.plan.documents:
            scope, exact = read_index(self._services.database, self._index, narrowed)
            figures = exact.answer(reply.queries, ask_again)
        if reply.no_figure:
            figures.append(
                NoFigure(title=shorten(reply.plan.question, 200), reason=reply.no_figure)
            )
        return Planned(reply.plan, "planned", scope, tokens, figures)

    def _load(
        self, planned: Planned, maps: bool, with_vectors: bool, enough: int, reader: IndexReader
    ) -> Gathered:
        request, plan, counter = self._request, planned.plan, self._services.counter
        prompts = Prompts(request, self._voice(reader), self._limits, plan.question)
        gatherer = Gatherer(reader, self._within(reader, planned.scope), prompts)
        batches: list[Prompt[Item]] | None = None
        tokens, tables, can_grow = None, [], False
        if request.budget is None:
            batches, material = prompts.for_mapping(gatherer.level(request.level or 0), None)
        else:
            left = request.budget - planned.tokens
            tables = table_items(planned.tables, prompts.room_to_answer(left) // 2, counter)
            fixed = sum(counter.line(str(f)) for f in planned.figures if isinstance(f, NoFigure))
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
            reader.state, planned, prompts, material, tables, batches, tokens, can_grow, records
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


def _narrowed(scope: Scope, plan: Plan, known: Callable[[], set[str]]) -> Scope:
    """A plan may narrow a scope to documents, if the index has each one that it names."""
    if not plan.documents:
        return scope
    names = known() if not scope.documents else set()
    found = [
        [name for name in names if folded(asked) in (folded(name), folded(PurePath(name).stem))]
        for asked in plan.documents
    ]
    if not all(found):
        return scope
    return scope.model_copy(update={"documents": sorted(chain.from_iterable(found))})
