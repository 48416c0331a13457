"""An edition in the form in which it is stored."""

from collections import Counter
from statistics import fmean
from typing import Any

from neo4j_graphrag_ext.build.editions.edition import Edition, revise
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.index.changes import KEPT_FOR
from neo4j_graphrag_ext.index.ids import digest
from neo4j_graphrag_ext.index.plan import PlannedCommunity, StoredPlan, manifest_of, packed_stamps
from neo4j_graphrag_ext.index.staging import Staged, StagedCommunity


def staged_changes(edition: Edition, index: str, published: StoredPlan, version: int) -> Staged:
    """The communities that differ from the published ones, for a new version."""
    freshness, counts = edition.freshness(), _counts(edition)
    replaced = {edition.communities.get(id) for id in edition.reports.replaced}
    # The reports above one that was replaced may cite its findings.
    stale = edition.touched.union(*([c, *c.ancestors()] for c in replaced if c))
    nodes: dict[Community, tuple[dict[str, Any], str]] = {}
    for id, community in edition.communities.items():
        if freshness[community] == "current":
            revise(community, gained=0)
        properties = _properties(community, index, counts[community])
        own_digest = digest(repr(properties), freshness[community])
        before = published.get(id)
        is_same = before and (before.digest, before.lineage) == (own_digest, community.lineage)
        if community in stale or not is_same:
            nodes[community] = properties | _members(community), own_digest

    staged: Staged = {}
    reports = edition.reports_of(nodes)
    for community, (properties, own_digest) in nodes.items():
        revise(community, version=community.lineage.version or version)
        unseen = community.lineage.gained if freshness[community] == "behind" else 0
        marks = {"freshness": freshness[community], "unseen_records": unseen}
        staged[community.id] = StagedCommunity(
            properties=properties,
            report=reports[community].model_copy(update=marks),
            planned=planned(edition, community, own_digest),
        )
    return staged | dict.fromkeys(published.keys() - edition.communities.keys())


def planned(edition: Edition, community: Community, own_digest: str = "") -> PlannedCommunity:
    stamps, passages = edition.stamps, community.passages
    # A record with no stamp counts as having always been there, which errs on the safe side.
    oldest = edition.stamp - KEPT_FOR.total_seconds() * 1000
    known = {record.id: stamps[record.id] for record in community.records if record.id in stamps}
    return PlannedCommunity(
        community_id=community.id,
        parent_id=community.parent.id if community.parent else None,
        tokens=community.tokens,
        manifest=manifest_of((r.id, r.digest) for passage in passages for r in passage.records),
        passage_ids=tuple(passage.id for passage in passages),
        passage_sizes=tuple(len(passage.records) for passage in passages),
        stamps=packed_stamps({id: times for id, times in known.items() if times[1] > oldest}),
        lineage=community.lineage,
        digest=own_digest,
    )


def figures(edition: Edition) -> dict[str, Any]:
    """The index's properties that describe an edition."""
    lineages = [community.lineage for community in edition.communities.values()]
    kinds = Counter(lineage.kind for lineage in lineages)
    sizes = [lineage.tokens for lineage in lineages if lineage.kind == "model"]
    return {
        "root_id": edition.tree.root.id,
        "stamp": edition.stamp,
        "report_count": len(lineages),
        "mean_report_tokens": round(fmean(sizes)) if sizes else None,
        "level_count": edition.tree.root.height + 1,
        "extract_count": kinds["extract"],
        "stand_in_count": kinds["stand-in"],
        "left_out_count": sum(lineage.left_out for lineage in lineages),
    }


def _counts(edition: Edition) -> dict[Community, Counter[str]]:
    counts: dict[Community, Counter[str]] = {}
    for community in edition.communities.values():
        counts[community] = Counter([record.kind for record in community.records])
        for child in community.children:
            counts[community].update(counts[child])
    return counts


def _properties(community: Community, index: str, kinds: Counter[str]) -> dict[str, Any]:
    return {
        "id": community.id,
        "index": index,
        "parent_id": community.parent and community.parent.id,
        "level": community.level,
        "leaf": not community.children,
        "child_count": len(community.children),
        "entity_count": kinds["entity"],
        "relationship_count": kinds["relationship"],
        "claim_count": kinds["claim"],
        "passage_ids": [passage.id for passage in community.passages] or None,
    }


def _members(community: Community) -> dict[str, list[str]]:
    if community.children:
        return {}
    members = [record for record in community.records if record.kind == "entity"]
    return {
        "member_keys": [member.key for member in members],
        "member_names": [member.name for member in members],
    }
