"""A rebuild: a second edition, which is published only once all its reports are written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from neo4j_graphrag_ext.build.planning.passages import passages_of
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.backlog import Backlog
from neo4j_graphrag_ext.index.drafts import Draft
from neo4j_graphrag_ext.index.ids import digest
from neo4j_graphrag_ext.index.plan import Lineage, StoredPlan

if TYPE_CHECKING:
    from neo4j_graphrag_ext.build.upgrade import Upgrade


@dataclass
class Rebuild:
    backlog: Backlog
    is_begun: bool
    bases: dict[Community, str] = field(default_factory=dict)
    """A digest of all that lies under each, so that no draft outlives its records."""
    drafts: list[Draft] = field(default_factory=list)
    """Those of earlier tries that are still good."""


def plan_rebuild(
    backlog: Backlog,
    begun: StoredPlan,
    drafts: Mapping[str, Draft],
    wants_model: bool,
    upgrade: Upgrade | None,
) -> Rebuild:
    """`begun` is the tree of an earlier try, if there was one."""
    edition, rebuild = backlog.edition, Rebuild(backlog, bool(begun))
    cut = upgrade.cut if upgrade and begun else passages_of
    for id, community in edition.communities.items():
        if not community.children:
            community.passages = cut(community, begun.get(id))
        community.lineage = Lineage(is_void=wants_model, is_first=True)
        below = [p.id for p in community.passages] + [rebuild.bases[c] for c in community.children]
        rebuild.bases[community] = digest(edition.style, id, *below, length=24)
    edition.touched.update(edition.communities.values())
    edition.renew_extracts()
    found = [drafts[basis] for basis in rebuild.bases.values() if begun and basis in drafts]
    for draft in found + (upgrade.adopt_drafts(edition) if upgrade and begun else []):
        community = edition.communities[draft.report.community_id]
        lineage = draft.lineage.model_copy(update={"read_at": edition.stamp})
        draft = draft.model_copy(update={"lineage": lineage, "basis": rebuild.bases[community]})
        edition.adopt(draft)
        rebuild.drafts.append(draft)
    return rebuild
