"""What `serve` and `mcp` share: the indexes that they show, and the limits on their callers."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from neo4j_graphrag_ext.api import GraphRAGIndex
from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.build.status import status_of
from neo4j_graphrag_ext.errors import NotFoundError, SettingsError
from neo4j_graphrag_ext.index.indexes import load_index
from neo4j_graphrag_ext.index.naming import Address, IndexName, known_addresses, no_index_yet
from neo4j_graphrag_ext.index.reader import IndexReader, read_index
from neo4j_graphrag_ext.interfaces.question_cap import QuestionCap
from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.results.answers import Answer
from neo4j_graphrag_ext.results.runs import IndexStatus
from neo4j_graphrag_ext.text import did_you_mean, listed

MOST_REQUEST_BYTES = 1_000_000
TOO_LARGE = (
    f"The request is larger than {MOST_REQUEST_BYTES:,} bytes. Shorten it, or start a new "
    "conversation."
)


class Served:
    """The indexes that were named at the start. A caller never hears of another.

    `graph` must name no index or tenant itself.
    """

    def __init__(self, graph: GraphRAGIndex, names: Sequence[str] = ()) -> None:
        self.graph = graph
        self.cap = QuestionCap(graph.settings.daily_question_tokens)
        self._database = graph.services.database
        if not (known := known_addresses(self._database)):
            raise no_index_yet()
        if not names and len(known) > 1:
            raise SettingsError(
                "There are several indexes. Name each one to serve with --index: "
                f"{listed(map(str, known))}."
            )
        self.names = sorted({_full_name(name, known) for name in names} or {str(known[0])})

    def statuses(self, runs: int = 0) -> list[IndexStatus]:
        """Without the name of the machine that is refreshing."""
        states = filter(None, (load_index(self._database, name) for name in self.names))
        found = (status_of(self._database, self.graph.settings, one, None, runs) for one in states)
        return [
            status.model_copy(update={"lease_holder": status.lease_holder and "another process"})
            for status in found
        ]

    def choose(self, name: str) -> str:
        if not name and len(self.names) == 1:
            [name] = self.names
        if name not in self.names:
            raise NotFoundError(f"Name one of these as the index: {listed(self.names)}.")
        # Once dropped, its name could stand for another index's family or tenant.
        if not load_index(self._database, name):
            raise NotFoundError(f"The index {name!r} has been dropped. Refresh it to serve it.")
        return name

    def read[Loaded](self, name: str, load: Callable[[IndexReader], Loaded]) -> Loaded:
        return read_index(self._database, IndexName(self.choose(name)), load)

    def ask(
        self, question: str, index: str, control: Control | None = None, **options: Any
    ) -> Answer:
        """Under the daily cap. `options` are those of `GraphRAGIndex.ask`."""
        settings, name = self.graph.settings, self.choose(index)
        meter = Meter(settings)
        control = replace(control or Control(), meter=meter)

        def used() -> int:
            return sum(stage.tokens for stage in meter.usage.stages.values())

        # The budget bounds the prompts. Replies are far shorter, unless a model reasons at length.
        most = 2 * (options.get("budget") or settings.budget)
        admitted = self.cap.admitting(most, used, control.stop)
        with nullcontext() if settings.extractive else admitted:
            return self.graph.ask(question, index=name, control=control, **options)


def _full_name(name: str, known: list[Address]) -> str:
    """A family's name is not taken for all its tenants: each must be named."""
    names = [str(address) for address in known]
    matches = [name] if name in names else [str(one) for one in known if one.tenant == name]
    if len(matches) == 1:
        return matches[0]
    if matches := matches or [known for known in names if known.startswith(f"{name}/")]:
        raise SettingsError(f"Name each index to serve in full with --index: {listed(matches)}.")
    raise NotFoundError(f"There is no index {name!r}. {did_you_mean(name, names)}")
