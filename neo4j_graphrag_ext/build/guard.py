"""The guard against a reload in progress, which would otherwise be paid for twice."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from neo4j_graphrag_ext.graph.records import Kind
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.phases import Phase

LONGEST_WAIT = timedelta(days=3)

_LEAST_GUARDED: dict[Kind, int] = {"entity": 1, "relationship": 100, "claim": 100}
_PAUSE_IN_A_RELOAD = timedelta(hours=1)


@dataclass(frozen=True)
class ReloadGuard:
    state: IndexState
    present: Mapping[Kind, int]
    removed: Counter[Kind]
    is_remapped: bool
    """Whether the mapping differs from the one that the index was read with."""
    is_paced: bool
    now: datetime

    def withholds(self) -> bool:
        state = self.state
        if state.root_id is None:
            return False
        if self.is_remapped and self._lost_half(self.removed):
            return True
        if self.is_overdue:
            return False
        return self.has_shrunk or (state.phase is Phase.WITHHELD and self._is_returning())

    @property
    def is_overdue(self) -> bool:
        since = self.state.withholding.withheld_at
        return since is not None and self.now - since >= LONGEST_WAIT

    @property
    def has_shrunk(self) -> bool:
        """What has arrived makes up for what has gone: turnover is not an erasure."""
        return self._lost_half(self._shortfall)

    def properties(self) -> dict[str, Any]:
        """What the next look needs, while the index is withheld."""
        before = self.state.withholding
        return {
            "withheld_at": before.withheld_at or self.now,
            "withheld_records": sum(self.present.values()),
            "returned_at": self.now if self._has_grown else before.returned_at,
        }

    @property
    def _published(self) -> Counter[Kind]:
        state = self.state
        return Counter(
            {
                "entity": state.entity_count,
                "relationship": state.relationship_count,
                "claim": state.claim_count,
            }
        )

    @property
    def _shortfall(self) -> Counter[Kind]:
        return self._published - Counter(self.present)

    @property
    def _has_grown(self) -> bool:
        before = self.state.withholding
        return bool(before.withheld_at) and sum(self.present.values()) > before.withheld_records

    def _lost_half(self, lost: Counter[Kind]) -> bool:
        return any(
            count >= _LEAST_GUARDED[kind] and 2 * lost[kind] > count
            for kind, count in self._published.items()
        )

    def _is_returning(self) -> bool:
        if self._shortfall.total() <= max(2, self._published.total() // 100):
            return False  # it is back, with the few differences that a new load has
        # A schedule can tick twice between two steps of one reload.
        returned_at = self.state.withholding.returned_at
        is_pausing = returned_at is not None and self.now - returned_at < _PAUSE_IN_A_RELOAD
        return self._has_grown or (self.is_paced and is_pausing)
