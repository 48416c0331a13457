"""One question, taken as far as the caller wants: estimate, context, points or answer."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from neo4j_graphrag_ext.ask.citations import CheckedStream, CitedText, Markers
from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.ask.extracts import extract_answer, extract_points
from neo4j_graphrag_ext.ask.gathering import gather_budgeted, gather_level
from neo4j_graphrag_ext.ask.mapper import Mapped, Mapper
from neo4j_graphrag_ext.ask.material import Item, Material
from neo4j_graphrag_ext.ask.prompts import Prompts, Scored
from neo4j_graphrag_ext.ask.receipts import reading_of, receipt_of
from neo4j_graphrag_ext.errors import SettingsError, SpendingError
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.index.passages import StoredRecords
from neo4j_graphrag_ext.index.reader import IndexReader, read_index
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.usage import TYPICAL_REPLY_TOKENS, Meter
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.answers import (
    Answer,
    Context,
    Point,
    Points,
    QuestionEstimate,
    Receipt,
    Source,
)
from neo4j_graphrag_ext.services import Services
from neo4j_graphrag_ext.text import one_line

logger = logging.getLogger(__name__)

Confirm = Callable[[QuestionEstimate], bool]

NOTHING_RELEVANT = "Nothing that was read from the graph answers this question."
_MOST_QUESTION_TOKENS = 1000
_TOKENS_THAT_NEED_A_YES = 1_000_000
_TRIES = 3


@dataclass(frozen=True)
class _Loaded:
    """All from one version of the index."""

    state: IndexState
    material: Material
    prompts: Prompts
    batches: list[Prompt[Item]]
    items: list[Item]
    records: StoredRecords

    def sources(self, markers: Markers) -> list[Source]:
        return [item.source(marker, self.records) for item, marker in markers.of.items()]


class Question:
    def __init__(
        self,
        services: Services,
        text: str,
        index: IndexName,
        budget: int | None,
        level: int | None,
        control: Control,
    ) -> None:
        if level is not None and budget is not None:
            raise SettingsError("--level reads all reports of a level. Pass it or --budget.")
        if (level or 0) < 0:
            raise SettingsError("--level cannot be negative. Level 0 is the top report.")
        self._services = services
        self._settings = settings = services.settings
        self._text = _checked(text, services)
        self._index = index
        self._level = level
        self._budget = settings.budget if budget is None and level is None else budget
        self._stop = control.stop
        self._model = services.model(self._stop, _TRIES)
        self._meter = control.meter or Meter(settings)

    def estimate(self) -> QuestionEstimate:
        return self._estimate(self._load(with_vectors=False))

    def context(self) -> Context:
        loaded, markers = self._load(), Markers()
        markers.bracketed(loaded.items)
        return Context(
            question=self._text,
            batches=[prompt.user for prompt in loaded.batches],
            sources=loaded.sources(markers),
            read=reading_of(loaded.material, Mapped()),
            receipt=self._receipt(loaded, Mapped()),
        )

    def points(self, confirm: Confirm | None, progress: Progress) -> Points:
        loaded, mapped, _ = self._mapped(confirm, progress)
        markers = Markers()
        points = [
            Point(
                text=point.text,
                score=point.score,
                sources=[item.source(markers.mark(item), loaded.records) for item in point.items],
            )
            for point in mapped.points
        ]
        return Points(question=self._text, points=points, receipt=self._receipt(loaded, mapped))

    def answer(
        self, confirm: Confirm | None, progress: Progress, on_text: Callable[[str], object] | None
    ) -> Answer:
        loaded, mapped, prompt = self._mapped(confirm, progress)
        is_whole = True
        if mapped.points and not self._settings.extractive:
            stream = CheckedStream(prompt, on_text)
            model = self._services.endpoint.question_model
            is_whole = self._model.stream(model, prompt, stream.update, self._meter)
            cited = stream.finish()
        else:
            nothing = CitedText(NOTHING_RELEVANT, Markers())
            cited = extract_answer(mapped.points) if mapped.points else nothing
            if on_text:
                on_text(cited.text)
        mapped.invalid_citations += cited.invalid
        flaws = {"cut_off": not is_whole, "uncited": bool(mapped.points and not cited.markers.of)}
        return Answer(
            question=self._text,
            outcome="answered" if mapped.points else "nothing relevant",
            answer=cited.text,
            extractive=self._settings.extractive,
            sources=loaded.sources(cited.markers),
            read=reading_of(loaded.material, mapped),
            receipt=self._receipt(loaded, mapped).model_copy(update=flaws),
        )

    def _load(self, with_vectors: bool = True, for_the_model: bool = False) -> _Loaded:
        services, settings = self._services, self._settings
        embed = cache(self._embed) if with_vectors and not settings.extractive else None

        def load(reader: IndexReader) -> _Loaded:
            state = reader.state
            if for_the_model:
                services.endpoint.require(services.endpoint.question_model)
                services.endpoint.require_chosen(state.model_host)
            recipe = state.recipe
            prompts = Prompts(
                self._text,
                services.counter,
                settings.prompt_tokens,
                recipe.language if settings.language is None else settings.language,
                recipe.instructions if settings.instructions is None else settings.instructions,
            )
            if self._budget is None:
                material = gather_level(reader, self._level or 0)
            else:
                material = gather_budgeted(reader, self._text, self._budget, prompts, embed)
            batches, material = prompts.for_material(material, self._budget)
            items = [item for prompt in batches for item in prompt.sources(prompt.lines)[0]]
            ids = (id for item in items for id in item.record_ids)
            records = StoredRecords(services.database, state.name, ids)
            return _Loaded(state, material, prompts, batches, items, records)

        return read_index(services.database, self._index, load)

    def _embed(self, model: str) -> list[float]:
        self._services.endpoint.require(model)
        tokens = self._services.counter.count(self._text)
        return self._model.embed(model, [self._text], tokens, self._meter)[0]

    def _mapped(
        self, confirm: Confirm | None, progress: Progress
    ) -> tuple[_Loaded, Mapped, Prompt[Scored]]:
        """The points that fit the reduce, and its prompt."""
        loaded = self._load(for_the_model=not self._settings.extractive)
        if self._settings.extractive:
            mapped = extract_points(self._text, loaded.items)
        else:
            name, threads = self._services.endpoint.question_model, self._settings.concurrency
            mapper = Mapper(self._model, name, self._meter, threads, self._stop, progress)
            if self._budget is None:
                _approve(self._estimate(loaded), confirm)
            mapped = mapper.map(loaded.batches)
            if self._budget is None:
                mapper.condense(mapped, loaded.prompts)
        prompt = loaded.prompts.for_reduce(mapped.points, self._left_for_reduce(loaded))
        mapped.dropped += len(mapped.points) - len(prompt.lines)
        del mapped.points[len(prompt.lines) :]
        return loaded, mapped, prompt

    def _left_for_reduce(self, loaded: _Loaded) -> int | None:
        return self._budget and self._budget - sum(prompt.tokens for prompt in loaded.batches)

    def _estimate(self, loaded: _Loaded) -> QuestionEstimate:
        meter, batches = Meter(self._settings), len(loaded.batches)
        if not self._settings.extractive:
            if self._budget and loaded.state.vector_model:
                meter.add("embedding", self._services.counter.count(self._text))
            tokens = sum(prompt.tokens for prompt in loaded.batches)
            meter.add("map", tokens, batches * TYPICAL_REPLY_TOKENS, batches)
            calls, tokens = loaded.prompts.reduce_tokens(batches, self._left_for_reduce(loaded))
            meter.add("reduce", tokens, calls * TYPICAL_REPLY_TOKENS, calls)
        return QuestionEstimate(index=loaded.state.name, usage=meter.usage)

    def _receipt(self, loaded: _Loaded, mapped: Mapped) -> Receipt:
        return receipt_of(
            loaded.state,
            loaded.material,
            mapped,
            batches=len(loaded.batches),
            budget=self._budget,
            level=self._level,
            usage=self._meter.usage,
        )


def _checked(question: str, services: Services) -> str:
    is_huge = len(question) > 20 * _MOST_QUESTION_TOKENS  # not worth counting
    text = "" if is_huge else one_line(question)
    if is_huge or services.counter.count(text) > _MOST_QUESTION_TOKENS:
        raise SettingsError(
            f"The question is longer than {_MOST_QUESTION_TOKENS:,} tokens. Shorten it."
        )
    if not any(character.isalnum() for character in text):
        raise SettingsError('The question is empty. Ask one, like "What are the main themes?"')
    return text


def _approve(estimate: QuestionEstimate, confirm: Confirm | None) -> None:
    if estimate.usage.prompt_tokens <= _TOKENS_THAT_NEED_A_YES:
        logger.info("%s", estimate)
    elif not (confirm and confirm(estimate)):
        raise SpendingError(
            f"{estimate} Nothing was spent. Pass --yes, use a lower --level, or leave --level out "
            "for a fixed cost."
        )
