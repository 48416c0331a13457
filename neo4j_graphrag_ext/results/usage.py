"""Calls, tokens and money."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field, computed_field

from neo4j_graphrag_ext.results.base import Result
from neo4j_graphrag_ext.text import counted

Stage = Literal["report", "embedding", "plan", "map", "reduce"]


class StageUsage(Result):
    calls: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    """With those that the model spent on thinking."""
    cache_write_tokens: int = Field(0, exclude_if=lambda tokens: not tokens)
    """Those of the prompt tokens that the provider cached, at a quarter more."""

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens


class Usage(Result):
    """The totals are those of the chat model. Embeddings are only under `stages`."""

    stages: dict[Stage, StageUsage] = {}
    cost: float | None = None
    unpriced: list[Stage] = []
    """Stages that `cost` leaves out, because their price is not set."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def calls(self) -> int:
        return sum(used.calls for used in self._chat())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def prompt_tokens(self) -> int:
        return sum(used.prompt_tokens for used in self._chat())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def output_tokens(self) -> int:
        return sum(used.output_tokens for used in self._chat())

    def of(self, stage: Stage) -> StageUsage:
        return self.stages.get(stage, StageUsage())

    def _chat(self) -> Iterable[StageUsage]:
        return (used for stage, used in self.stages.items() if stage != "embedding")

    def __str__(self) -> str:
        parts = [counted(self.calls, "call")]
        if self.calls:
            parts.append(f"{self.prompt_tokens:,} prompt and {self.output_tokens:,} output tokens")
        if (embedded := self.of("embedding")).calls:
            parts.append(
                f"{embedded.tokens:,} tokens embedded in {counted(embedded.calls, 'call')}"
            )
        if self.cost is not None:
            without = f" without {' and '.join(self.unpriced)}" if self.unpriced else ""
            parts.append(f"cost {self.cost:,.{2 if self.cost >= 1 else 4}f}{without}")
        return ", ".join(parts)
