"""What all indexes of one refresh share."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

from neo4j_graphrag_ext.build.clustering.gds import Gds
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


@dataclass(frozen=True)
class Job:
    services: Services
    recipe: Recipe
    options: Options
    gds: Gds
    progress: Progress
    stop: Stop = field(default_factory=Stop)
    id: str = field(default_factory=lambda: uuid4().hex[:12])
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
