"""The map step: from batches of material to scored points, condensed in stages where needed."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from neo4j_graphrag_ext.ask.material import Item, Scored
from neo4j_graphrag_ext.ask.prompts import Prompts
from neo4j_graphrag_ext.errors import ModelError, ModelOutageError, UnusableReplyError
from neo4j_graphrag_ext.llm.client import Model
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.replies import Statement, parse_points
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop, each
from neo4j_graphrag_ext.progress import Progress

logger = logging.getLogger(__name__)


_STAGE = "Reading"


@dataclass
class Mapped:
    points: list[Scored] = field(default_factory=list)
    """The best first."""
    found: int = 0
    dropped: int = 0
    without_evidence: int = 0
    invalid_citations: int = 0
    failed: list[Prompt[Item]] = field(default_factory=list)


@dataclass
class Mapper:
    model: Model
    model_name: str
    meter: Meter
    threads: int
    stop: Stop
    progress: Progress

    def map(self, batches: list[Prompt[Item]]) -> Mapped:
        mapped, failure = Mapped(), None
        for prompt, reply in zip(batches, self._ask(batches), strict=True):
            if isinstance(reply, ModelError):
                mapped.failed.append(prompt)
                failure = reply
            else:
                mapped.points += _points(prompt, reply, lambda item: (item,), mapped)
        mapped.points.sort(key=lambda point: -point.score)
        mapped.found = len(mapped.points)
        # Neither of these may pass for "nothing relevant".
        if failure and not mapped.points:
            raise failure
        if mapped.without_evidence and not mapped.points:
            raise UnusableReplyError(
                "The model cited nothing that it was shown, so its points cannot be checked. "
                "Ask again, or use a stronger `question_model`."
            )
        if failure:
            logger.warning("Part of the material went unread. %s", failure)
        return mapped

    def condense(self, mapped: Mapped, prompts: Prompts) -> None:
        """Map the points themselves until they fit one prompt, or no longer shrink."""
        while prompts.for_reduce(mapped.points)[1] < len(mapped.points):
            batches = prompts.for_condensing(mapped.points)
            condensed: list[Scored] = []
            for prompt, reply in zip(batches, self._ask(batches), strict=True):
                statements = () if isinstance(reply, ModelError) else reply
                shorter = _points(prompt, statements, lambda point: point.items, mapped)
                condensed += shorter or prompt.sources(prompt.lines)[0]
            if _length(condensed) > 0.9 * _length(mapped.points):
                return
            mapped.points = sorted(condensed, key=lambda point: -point.score)

    def _ask[Cited](self, batches: list[Prompt[Cited]]) -> list[Sequence[Statement] | ModelError]:
        def ask(prompt: Prompt[Cited]) -> Sequence[Statement] | ModelError:
            try:
                return self.model.complete(self.model_name, prompt, parse_points, self.meter).value
            except (UnusableReplyError, ModelOutageError) as error:
                return error
            finally:
                self.progress.advance(_STAGE)

        self.progress.expect(_STAGE, len(batches))
        return each(ask, batches, self.threads, self.stop)


def _points[Cited](
    prompt: Prompt[Cited],
    statements: Sequence[Statement],
    items_of: Callable[[Cited], Sequence[Item]],
    tally: Mapped,
) -> list[Scored]:
    points = []
    for statement in statements:
        if statement.score > 0:
            sources, unknown = prompt.sources(statement.evidence)
            items = tuple(dict.fromkeys(item for source in sources for item in items_of(source)))
            tally.invalid_citations += unknown
            tally.without_evidence += not items
            points += [Scored(statement.text, statement.score, items)] if items else []
    return points


def _length(points: list[Scored]) -> int:
    return sum(len(point.text) for point in points)
