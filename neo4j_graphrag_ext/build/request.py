"""What one refresh was asked to do, and what all its indexes share."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

from neo4j_graphrag_ext.build.clustering.gds import Gds
from neo4j_graphrag_ext.errors import GraphRAGError
from neo4j_graphrag_ext.graph.owners import UnclearOwnerError
from neo4j_graphrag_ext.index.indexes import Recipe
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.services import Services


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    rebuild: bool = False
    accept_deletions: bool = False
    retry_failed: bool = False
    paced: bool = False


@dataclass(frozen=True)
class RefreshRequest:
    services: Services
    recipe: Recipe
    options: Options
    gds: Gds
    progress: Progress
    obstacle: GraphRAGError | None = None
    """Why nothing may be sent to the model. Records are synced all the same."""
    stop: Stop = field(default_factory=Stop)
    id: str = field(default_factory=lambda: uuid4().hex[:12])
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def wants_model(self) -> bool:
        return not self.services.settings.extractive

    @property
    def is_owner_unclear(self) -> bool:
        """Then an index takes in nothing new, which may be another owner's, and answers nothing."""
        return isinstance(self.obstacle, UnclearOwnerError)

    @property
    def has_model(self) -> bool:
        return self.wants_model and not self.obstacle
