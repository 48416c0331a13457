"""A caller's hold on a question while it runs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from neo4j_graphrag_ext.llm.usage import Meter
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.questions import Plan


@dataclass(frozen=True)
class Control:
    """For one question."""

    stop: Stop = field(default_factory=Stop)
    """Set it from another thread, and the question raises `Stopped` and starts no further call."""
    meter: Meter | None = None
    """Counts the calls, also those of a question that fails or is stopped."""
    progress: Progress | None = None
    on_plan: Callable[[Plan], object] | None = None
