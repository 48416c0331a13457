"""Packing a question's material into map prompts, and into the prompt for the answer."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from neo4j_graphrag_ext.ask.material import Excerpt, Item, Match, Material, Scored, caveat
from neo4j_graphrag_ext.ask.request import QuestionRequest
from neo4j_graphrag_ext.build.reporting.context import heading_of
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.llm.prompt import Line, Prompt, Template, prompt_text
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.reports import CommunitySummary, Report
from neo4j_graphrag_ext.settings import Settings

_LEAST_ROOM = 250
_LEAST_ROOM_FOR_POINTS = 400
_POINT_TOKENS_PER_BATCH = 500
_HISTORY_TOKENS = 600


@dataclass(frozen=True)
class Voice:
    """What every prompt of a question shares."""

    counter: TokenCounter
    language: str = ""
    instructions: str = ""


@dataclass(frozen=True)
class PromptLimits:
    """On one prompt."""

    batch: int
    answer: int


def limits_of(settings: Settings, budget: int | None) -> PromptLimits:
    """By default the map keeps to short prompts, which are read side by side."""
    batch = settings.question_prompt_tokens or settings.prompt_tokens
    is_set = settings.question_prompt_tokens or "prompt_tokens" in settings.model_fields_set
    return PromptLimits(batch, batch if is_set or budget is None else budget)


def opening(
    request: QuestionRequest, counter: TokenCounter, most: int, meaning: str = ""
) -> list[Line[Any]]:
    """The question, after as much of the conversation as fits in `most` tokens."""
    earlier: list[Line[Any]] = []
    left = min(most, _HISTORY_TOKENS)
    for message in reversed(request.history):
        if left < 30:
            break
        label = "Earlier question" if message.role == "user" else "Earlier answer"
        earlier.append(Line(counter.clip(f"{label}: {message.text}", left * 2 // 3)))
        left -= counter.line(earlier[-1].text)
    lines: list[Line[Any]] = [*reversed(earlier), Line(f"Question: {request.text}")]
    if meaning and meaning != request.text:
        lines.append(Line(counter.clip(f"That is: {meaning}", max(most, 50))))
    return lines


class Prompts:
    def __init__(
        self, request: QuestionRequest, voice: Voice, limits: PromptLimits, meaning: str = ""
    ) -> None:
        self._counter = counter = voice.counter
        self._limits = limits
        self._line = cache(counter.line)
        smallest = min(limits.batch, max(0, request.budget or limits.answer) // 2)
        self._opening = opening(request, counter, smallest // 10, meaning)
        opened = sum(self._line(line.text) for line in self._opening)
        given = counter, voice.language, voice.instructions
        self._map = Template("map", *given)
        self._last = Template("answer" if request.level is None else "reduce", *given)
        self._searching = Template("answer", *given, more=prompt_text("answer_search"))
        self._map_overhead = self._map.overhead + opened
        self._last_overhead = self._last.overhead + opened
        self._batch_room = limits.batch - self._map_overhead
        least = max(self._map_overhead, self._last_overhead) + _LEAST_ROOM
        if limits.batch < least:
            raise SettingsError(
                "The question and the instructions leave no room in a prompt. Shorten them, or "
                f"raise `question_prompt_tokens` to {least:,} or more."
            )

    def size(self, item: Item) -> int:
        return min(self._line(item.text), self._batch_room)

    def map_budget(self, budget: int) -> int:
        """A sixth is kept for the reduce, which also gets what the map leaves."""
        least = self._last_overhead + _LEAST_ROOM_FOR_POINTS
        return budget - min(max(budget // 6, least), self._limits.answer)

    def room_to_map(self, budget: int) -> int:
        """For material, in all map prompts together."""
        total = self.map_budget(budget)
        return total - max(1, math.ceil(total / self._limits.batch)) * self._map_overhead

    def room_to_answer(self, budget: int) -> int:
        """For material, when one call reads it all."""
        return self.longest_answer(budget) - self._last_overhead

    def longest_answer(self, budget: int | None) -> int:
        return min(budget or self._limits.answer, self._limits.answer)

    def most_batches(self, map_tokens: int) -> int:
        """Reports stay whole, so batches are not quite full."""
        return math.ceil(1.25 * map_tokens / self._limits.batch)

    @property
    def least_budget(self) -> int:
        least = self._last_overhead + _LEAST_ROOM_FOR_POINTS + self._map_overhead + _LEAST_ROOM
        return math.ceil(least / 100) * 100

    def map_tokens(self, material_tokens: int) -> int:
        """An estimate, for material that is not loaded yet."""
        return material_tokens + math.ceil(material_tokens / self._batch_room) * self._map_overhead

    def reduce_tokens(self, batches: int) -> tuple[int, int]:
        """An estimate of the calls and tokens after the map of a level, which come in stages."""
        points, calls, tokens = batches * _POINT_TOKENS_PER_BATCH, 1, 0
        while points > self._limits.answer - self._last_overhead:
            batches = math.ceil(points / self._batch_room)
            calls, tokens = calls + batches, tokens + self.map_tokens(points)
            points = min(batches * _POINT_TOKENS_PER_BATCH, points // 2)
        return calls, tokens + self._last_overhead + points

    def excerpt(self, community: CommunitySummary, report: Report, most: int | None) -> Excerpt:
        """A report of over `most` tokens keeps its first findings, each cut to a third of that."""
        items = [Item.of_finding(finding, community) for finding in report.findings]
        lines: list[Line[Item]] = [
            Line(heading_of(report.title + caveat(community), report.summary))
        ]
        lines += [Line(item.text, item.letter, item) for item in items]
        if most is None or community.report_tokens <= most:
            return Excerpt(community, lines)
        kept, left = [], most
        for line in (self._clipped(line, most // 3) for line in lines):
            if (left := left - self._line(line.text)) < 0:
                break
            kept.append(line)
        return Excerpt(community, kept, len(lines) - len(kept))

    def for_mapping(
        self, material: Material, budget: int | None
    ) -> tuple[list[Prompt[Item]], Material]:
        """Packed by adding up lines, then held to the budget by counting whole prompts."""
        while True:
            reports = [excerpt.lines for excerpt in material.reports]
            prompts = self._packed(reports, _by_heading(material.depth))
            excess = sum(p.tokens for p in prompts) - self.map_budget(budget) if budget else 0
            if excess <= 0 or not material.depth:
                return prompts, material
            material = self.trimmed(material, excess)

    def trimmed(self, material: Material, excess: int) -> Material:
        depth, unread = list(material.depth), list(material.unread)
        while excess > 0 and depth:
            unread.append(depth.pop())
            excess -= self.size(unread[-1].item)
        return replace(material, depth=depth, unread=unread)

    def for_condensing(self, points: Iterable[Scored]) -> list[Prompt[Scored]]:
        return self._packed([[Line(point.text, "p", point)] for point in points], [])

    def for_answer(
        self, notes: Sequence[str], tables: Sequence[Item], depth: Sequence[Match], may_search: bool
    ) -> Prompt[Scored]:
        """The one call that reads the material itself."""
        lines = [line for block in _by_heading(depth) for line in block]
        clipped = [self._clipped(line, self._batch_room) for line in lines]
        template = self._searching if may_search else self._last
        return template.render([*self._head(notes, tables), *map(_citable, clipped)])

    def for_reduce(
        self,
        points: Sequence[Scored],
        most: int | None = None,
        notes: Sequence[str] = (),
        tables: Sequence[Item] = (),
    ) -> tuple[Prompt[Scored], int]:
        """With as many of the points as fit, the first ones first, and how many those are."""
        limit = self.longest_answer(most)
        head = self._head(notes, tables)
        left = room = limit - self._last.render(head).tokens
        lines: list[Line[Scored]] = []
        for point in points:
            text = self._counter.clip(point.text, max(room, 40))
            if (left := left - self._line(text)) < 0 and lines:
                break
            lines.append(Line(text, "p", point))
        while (prompt := self._last.render([*head, *lines])).tokens > limit and len(lines) > 1:
            lines.pop()
        return prompt, len(lines)

    def _head(self, notes: Sequence[str], tables: Sequence[Item]) -> list[Line[Scored]]:
        cited = (_citable(Line(table.text, table.letter, table)) for table in tables)
        return [*self._opening, *(Line(f"Note: {note}") for note in notes), *cited]

    def _packed[Cited](
        self, whole: list[list[Line[Cited]]], loose: list[list[Line[Cited]]]
    ) -> list[Prompt[Cited]]:
        room = self._batch_room
        while True:
            batches = self._batches(whole, loose, room)
            prompts = [self._map.render([*self._opening, *lines]) for lines in batches]
            excess = max((prompt.tokens for prompt in prompts), default=0) - self._limits.batch
            if excess <= 0:
                return prompts
            room -= excess

    def _batches[Cited](
        self, whole: list[list[Line[Cited]]], loose: list[list[Line[Cited]]], room: int
    ) -> list[list[Line[Cited]]]:
        """A block of `whole` stays together, if any batch can hold it. The others fill the gaps."""
        pieces: list[list[Line[Cited]]] = []
        for block in whole:
            fits = sum(self._line(line.text) for line in block) <= room
            pieces += [block] if fits else ([self._clipped(line, room)] for line in block)
        batches: list[list[Line[Cited]]] = []
        left: list[int] = []

        def place(lines: list[Line[Cited]], first: int) -> int:
            tokens = sum(self._line(line.text) for line in lines)
            at = next((at for at in range(first, len(left)) if left[at] >= tokens), len(left))
            if at == len(left):
                batches.append([])
                left.append(room)
            batches[at] += lines
            left[at] -= tokens
            return at

        for piece in pieces:
            place(piece, max(0, len(left) - 3))
        at = max(0, len(left) - 1)
        for line in (line for block in loose for line in block):
            at = place([self._clipped(line, room)], at)
        return batches

    def _clipped[Cited](self, line: Line[Cited], room: int) -> Line[Cited]:
        if self._line(line.text) <= room:
            return line
        return replace(line, text=self._counter.clip(line.text, room))


def _by_heading(matches: Iterable[Match]) -> list[list[Line[Item]]]:
    blocks: dict[str, list[Line[Item]]] = {}
    for match in matches:
        block = blocks.setdefault(match.heading, [Line(match.heading)])
        block.append(Line(match.item.text, match.item.letter, match.item))
    return list(blocks.values())


def _citable(line: Line[Item]) -> Line[Scored]:
    source = Scored(line.source.text, 100, (line.source,)) if line.source else None
    return Line(line.text, line.letter, source)
