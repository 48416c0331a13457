"""Packing a question's material into map prompts, and its points into the reduce prompt."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from neo4j_graphrag_ext.ask.material import Item, Material
from neo4j_graphrag_ext.build.reporting.context import heading_of
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.llm.prompt import Line, Prompt, Template
from neo4j_graphrag_ext.llm.tokens import TokenCounter

_DEPTH_HEADING = "Findings and records that match the question:"
_LEAST_ROOM = 250
_LEAST_ROOM_FOR_POINTS = 400
_POINT_TOKENS_PER_BATCH = 500


@dataclass(frozen=True)
class Scored:
    """A point, with the findings and records that it cites."""

    text: str
    score: float
    items: tuple[Item, ...]


class Prompts:
    def __init__(
        self, question: str, counter: TokenCounter, limit: int, language: str, instructions: str
    ) -> None:
        self._question = f"Question: {question}"
        self._counter = counter
        self._limit = limit
        self._map = Template("map", counter, language, instructions)
        self._reduce = Template("reduce", counter, language, instructions)
        self._line = cache(counter.line)
        self._map_overhead = self._map.overhead + self._line(self._question)
        self._reduce_overhead = self._reduce.overhead + self._line(self._question)
        self._batch_room = limit - self._map_overhead
        if self._batch_room < _LEAST_ROOM:
            raise SettingsError(
                "The question and the instructions leave no room in a prompt. Shorten them, or "
                f"raise `prompt_tokens` to {self._map_overhead + _LEAST_ROOM:,} or more."
            )

    def size(self, item: Item) -> int:
        return min(self._line(item.text), self._batch_room)

    def map_budget(self, budget: int) -> int:
        """A sixth is kept for the reduce, which also gets what the map leaves."""
        least = self._reduce_overhead + _LEAST_ROOM_FOR_POINTS
        return budget - min(max(budget // 6, least), self._limit)

    def room(self, budget: int) -> int:
        """For material, in all map prompts together."""
        total = self.map_budget(budget)
        batches = max(1, math.ceil(total / self._limit))
        return total - batches * self._map_overhead - self._line(_DEPTH_HEADING)

    def least_budget(self, material_tokens: int) -> int:
        budget = 100
        while self.room(budget) < material_tokens:
            budget += 100
        return budget

    def map_tokens(self, material_tokens: int) -> int:
        """An estimate, for material that is not loaded yet."""
        return material_tokens + math.ceil(material_tokens / self._batch_room) * self._map_overhead

    def reduce_tokens(self, batches: int, most: int | None) -> tuple[int, int]:
        """An estimate of the calls and tokens after the map. Without a budget it has stages."""
        points, calls, tokens = batches * _POINT_TOKENS_PER_BATCH, 1, 0
        while most is None and points > self._limit - self._reduce_overhead:
            batches = math.ceil(points / self._batch_room)
            calls, tokens = calls + batches, tokens + self.map_tokens(points)
            points = min(batches * _POINT_TOKENS_PER_BATCH, points // 2)
        return calls, tokens + min(self._reduce_overhead + points, most or self._limit, self._limit)

    def for_material(
        self, material: Material, budget: int | None
    ) -> tuple[list[Prompt[Item]], Material]:
        """Packed by adding up lines, then held to the budget by counting whole prompts."""
        while True:
            prompts = self._packed(_blocks(material))
            excess = sum(p.tokens for p in prompts) - self.map_budget(budget) if budget else 0
            if excess <= 0 or not material.depth:
                return prompts, material
            depth, unread = list(material.depth), list(material.unread)
            while excess > 0 and depth:
                unread.append(depth.pop())
                excess -= self.size(unread[-1].item)
            material = replace(material, depth=depth, unread=unread)

    def for_condensing(self, points: Iterable[Scored]) -> list[Prompt[Scored]]:
        return self._packed([[Line(point.text, "p", point)] for point in points])

    def for_reduce(self, points: Sequence[Scored], most: int | None = None) -> Prompt[Scored]:
        """As many of the points as fit, the first ones first."""
        limit = min(most or self._limit, self._limit)
        left = room = limit - self._reduce_overhead
        lines: list[Line[Scored]] = [Line(self._question)]
        for point in points:
            text = self._counter.clip(point.text, room)
            if (left := left - self._line(text)) < 0:
                break
            lines.append(Line(text, "p", point))
        while (prompt := self._reduce.render(lines)).tokens > limit and len(lines) > 2:
            lines.pop()
        return prompt

    def _packed[Cited](self, blocks: list[list[Line[Cited]]]) -> list[Prompt[Cited]]:
        room = self._batch_room
        while True:
            batches = self._batches(blocks, room)
            prompts = [self._map.render([Line(self._question), *lines]) for lines in batches]
            if (excess := max(prompt.tokens for prompt in prompts) - self._limit) <= 0:
                return prompts
            room -= excess

    def _batches[Cited](
        self, blocks: list[list[Line[Cited]]], room: int
    ) -> list[list[Line[Cited]]]:
        """A block stays whole in the first batch that has room, if any batch can hold it."""
        batches: list[list[Line[Cited]]] = []
        left: list[int] = []
        for block in blocks:
            whole = sum(self._line(line.text) for line in block) <= room
            for lines in [block] if whole else ([self._clipped(line, room)] for line in block):
                tokens = sum(self._line(line.text) for line in lines)
                recent = range(max(0, len(left) - 3), len(left))
                at = next((at for at in recent if left[at] >= tokens), len(left))
                if at == len(left):
                    batches.append([])
                    left.append(room)
                batches[at] += lines
                left[at] -= tokens
        return batches

    def _clipped[Cited](self, line: Line[Cited], room: int) -> Line[Cited]:
        return replace(line, text=self._counter.clip(line.text, room))


def _blocks(material: Material) -> list[list[Line[Item]]]:
    def line(item: Item) -> Line[Item]:
        return Line(item.text, item.kind[0], item)

    blocks = [
        [
            Line(heading_of(report.title, report.summary)),
            *(line(Item.of(finding, report.kind)) for finding in report.findings),
        ]
        for report in material.reports
    ]
    depth = [[line(match.item)] for match in material.depth]
    if depth:
        depth[0].insert(0, Line(_DEPTH_HEADING))
    return blocks + depth
