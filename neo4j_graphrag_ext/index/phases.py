"""Where an index stands, and the steps that lead from one phase to the next."""

from enum import StrEnum
from typing import Literal


class Phase(StrEnum):
    UNPUBLISHED = "unpublished"
    """It has no version yet."""
    READY = "ready"
    UNFINISHED = "unfinished"
    """It answers, but a refresh has work left."""
    PUBLISHING = "publishing"
    """It answers from the staged version, which is being copied into place."""
    WITHHELD = "withheld"
    DROPPING = "dropping"

    def after(self, step: Transition) -> Phase:
        return _NEXT[step][self]


type Transition = Literal["begin", "switch", "apply", "keep", "finish", "withhold", "drop", "empty"]

_SETTLED = (Phase.READY, Phase.UNFINISHED, Phase.WITHHELD)
_NEXT: dict[Transition, dict[Phase, Phase]] = {
    "begin": {phase: phase for phase in (Phase.UNPUBLISHED, *_SETTLED)}
    | {Phase.READY: Phase.UNFINISHED},
    "switch": dict.fromkeys((Phase.UNPUBLISHED, *_SETTLED), Phase.PUBLISHING),
    "apply": {Phase.PUBLISHING: Phase.UNFINISHED},
    "keep": dict.fromkeys(_SETTLED, Phase.UNFINISHED),  # the published version is still right
    "finish": {Phase.UNFINISHED: Phase.READY},
    "withhold": dict.fromkeys(_SETTLED, Phase.WITHHELD),
    "drop": dict.fromkeys(Phase, Phase.DROPPING),
    "empty": {Phase.DROPPING: Phase.UNPUBLISHED},
}
