"""The account of what a question read. What lay in a failed batch counts as unread."""

from collections import Counter

from neo4j_graphrag_ext.ask.mapper import Mapped
from neo4j_graphrag_ext.ask.material import Material
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.results.answers import Reading, Receipt
from neo4j_graphrag_ext.results.base import seconds_since
from neo4j_graphrag_ext.results.usage import Usage

_STRONG_MATCH = 0.5


def reading_of(material: Material, mapped: Mapped) -> Reading:
    lost = {item.id for prompt in mapped.failed for item in prompt.sources(prompt.lines)[0]}
    depth = [match.item for match in material.depth if match.item.id not in lost]
    return Reading(
        reports=[
            report.community_id
            for report in material.reports
            if lost.isdisjoint(finding.id for finding in report.findings)
        ],
        findings=[item.id for item in depth if item.kind == "finding"],
        records=[item.id for item in depth if item.kind != "finding"],
    )


def receipt_of(
    state: IndexState,
    material: Material,
    mapped: Mapped,
    *,
    batches: int,
    budget: int | None,
    level: int | None,
    usage: Usage,
) -> Receipt:
    reading = reading_of(material, mapped)
    read = set(reading.reports)
    cut = [community for community in material.cut if community.id in read]
    by_level: Counter[int] = Counter()
    for community in cut:
        by_level[community.level] += community.entity_count
    is_cramped = (
        any(m.strength >= _STRONG_MATCH and m.item.kind != "finding" for m in material.unread)
        or any(community.level == 0 and community.child_count for community in material.cut)
        or bool(mapped.dropped)
    )
    return Receipt(
        index=state.name,
        version=state.version,
        age_seconds=seconds_since(state.refreshed_at) if state.refreshed_at else 0,
        budget=budget,
        level=level,
        entities=state.entity_count,
        entities_covered=by_level.total(),
        entities_by_level=dict(sorted(by_level.items())),
        reports_read=len(cut),
        extracts_read=sum(community.kind != "model" for community in cut),
        findings_read=len(reading.findings),
        records_read=len(reading.records),
        matches_unread=len(material.unread),
        search=material.search,
        batches=batches,
        failed_batches=len(mapped.failed),
        tokens_unread=sum(prompt.tokens for prompt in mapped.failed),
        points=mapped.found,
        points_dropped=mapped.dropped,
        points_without_evidence=mapped.without_evidence,
        invalid_citations=mapped.invalid_citations,
        larger_budget_would_help=budget is not None and is_cramped,
        usage=usage,
    )
