"""The daily caps: what they leave, and whether a refresh may start."""

from collections.abc import Iterable

from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.errors import SpendingError
from neo4j_graphrag_ext.index.runs import spent_in_a_day
from neo4j_graphrag_ext.llm.usage import Allowance, Meter
from neo4j_graphrag_ext.results.usage import Stage, StageUsage, Usage
from neo4j_graphrag_ext.settings import Settings, variable_of
from neo4j_graphrag_ext.text import counted

_SETTINGS: dict[Stage, str] = {
    "report": "daily_token_cap",
    "embedding": "daily_embedding_token_cap",
}
_APPROVED_MARGIN = 1.25


def priced(settings: Settings, parts: Iterable[dict[Stage, StageUsage]]) -> Usage:
    meter = Meter(settings)
    for part in parts:
        for stage, used in part.items():
            meter.add(
                stage, used.prompt_tokens, used.output_tokens, used.calls, used.cache_write_tokens
            )
    return meter.usage


class Caps:
    def __init__(self, request: RefreshRequest) -> None:
        self._request = request
        self.allowances = {
            stage: Allowance(setting, getattr(request.services.settings, setting), 0)
            for stage, setting in _SETTINGS.items()
        }

    def update(self) -> None:
        """Count what other refreshes have spent, those running now included."""
        for stage, spent in spent_in_a_day(
            self._request.services.database, self._request.id
        ).items():
            self.allowances[stage].spent_elsewhere = spent

    def exceeded_by(self, estimate: Usage) -> list[Stage]:
        return [s for s, cap in self.allowances.items() if estimate.of(s).tokens > cap.left]

    def lift_for(self, estimate: Usage) -> None:
        """The user agreed to this estimate, not to any amount."""
        for stage in self.exceeded_by(estimate):
            self.allowances[stage].approve(int(estimate.of(stage).tokens * _APPROVED_MARGIN))

    def shortfall(self, reports: int) -> SpendingError:
        cap = self.allowances["report"]
        return SpendingError(
            f"Records are up to date, and {counted(reports, 'report')} must wait: the cap of "
            f"{cap.cap:,} tokens in 24 hours has no room for more. Later refreshes go on with "
            f"them. To write them now, pass --yes or raise `{cap.setting}` "
            f"({variable_of(cap.setting)})."
        )

    def refusal(self, estimate: Usage) -> SpendingError:
        stage = self.exceeded_by(estimate)[0]
        cap = self.allowances[stage]
        return SpendingError(
            f"This refresh would take about {estimate.of(stage).tokens:,} tokens, and the cap of "
            f"{cap.cap:,} in 24 hours leaves {cap.left:,}. Nothing was spent. Pass --yes, or "
            f"raise `{cap.setting}` ({variable_of(cap.setting)})."
        )
