"""A rebuild: a second edition, which is published only once its reports are written.

Until then it lives as a stored plan with drafts, and follows the graph as the published one does.
"""

from dataclasses import dataclass

from neo4j_graphrag_ext.build.editions.edition import Edition
from neo4j_graphrag_ext.build.editions.staging import planned
from neo4j_graphrag_ext.build.reporting.backlog import Backlog
from neo4j_graphrag_ext.index.drafts import Draft
from neo4j_graphrag_ext.index.plan import Lineage, StoredPlan


@dataclass
class Rebuild:
    backlog: Backlog
    is_begun: bool
    """Whether an earlier refresh began it."""


def as_unpublished(edition: Edition) -> tuple[StoredPlan, list[Draft]]:
    """Extracts are left out, since they can be made again."""
    unwritten = {"lineage": Lineage(is_void=True, is_first=True)}
    communities = edition.communities
    plan = {id: planned(edition, c).model_copy(update=unwritten) for id, c in communities.items()}
    written = edition.reports_of(c for c in communities.values() if c.lineage.kind == "model")
    return plan, [Draft(report=report, lineage=c.lineage) for c, report in written.items()]
