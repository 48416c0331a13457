"""The account of what a question read. What lay in a failed batch counts as unread."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from neo4j_graphrag_ext.ask.mapper import Mapped
from neo4j_graphrag_ext.ask.material import Excerpt, Item, Material
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.results.answers import Reading
from neo4j_graphrag_ext.results.base import seconds_since
from neo4j_graphrag_ext.results.receipts import Receipt


def reading_of(material: Material, mapped: Mapped) -> Reading:
    reports, depth = _read(material, mapped)
    return Reading(
        reports=[excerpt.community.id for excerpt in reports],
        findings=[item.id for item in depth if item.finding],
        records=[item.id for item in depth if item.record],
    )


def receipt_of(
    state: IndexState, material: Material, mapped: Mapped, can_grow: bool, **given: Any
) -> Receipt:
    """`can_grow` says whether a larger budget would have given the question more room."""
    reports, depth = _read(material, mapped)
    cut = [excerpt.community for excerpt in reports]
    by_level: Counter[int] = Counter()
    for community in cut:
        by_level[community.level] += community.entity_count
    entities = {i.record.key: i.community_id for i in depth if i.record and i.kind == "entity"}
    cut_ids = {community.id for community in cut}
    also_read = sum(
        not cut_ids.isdisjoint(material.above.get(leaf, ())) for leaf in entities.values()
    )
    drawn_on = {c.id: c for c in (*cut, *(i.community for i in depth if i.community))}.values()
    read = set(depth)
    left = {s.name: s.total - _distinct(read.intersection(s.about)) for s in material.subjects}
    unfetched = sum(subject.total - _distinct(subject.about) for subject in material.subjects)
    is_cramped = material.unread or material.more_matches or material.more_reports or mapped.dropped
    return Receipt(
        index=state.name,
        version=state.version,
        age_seconds=seconds_since(state.refreshed_at) if state.refreshed_at else 0,
        scope=material.bounds.scope,
        entities=material.bounds.entities,
        records=material.bounds.records,
        records_read=_distinct(depth),
        entities_read=len(entities),
        entities_summarised=max(0, by_level.total() - also_read),
        entities_covered=by_level.total(),
        entities_by_level=dict(sorted(by_level.items())),
        reports_read=len(cut),
        extracts_read=sum(community.kind != "model" for community in cut),
        reports_behind=sum(community.freshness == "behind" for community in drawn_on),
        reports_void=sum(community.freshness == "void" for community in drawn_on),
        findings_read=sum(bool(item.finding) for item in depth),
        findings_unread=sum(excerpt.findings_left for excerpt in reports),
        matches_unread=len(material.unread) + unfetched,
        more_matches=material.more_matches,
        relationships_unread={name: number for name, number in left.items() if number > 0},
        search=material.search,
        failed_batches=len(mapped.failed),
        tokens_unread=sum(prompt.tokens for prompt in mapped.failed),
        points=mapped.found,
        points_dropped=mapped.dropped,
        points_without_evidence=mapped.without_evidence,
        invalid_citations=mapped.invalid_citations,
        larger_budget_would_help=can_grow and bool(is_cramped),
        **given,
    )


def _read(material: Material, mapped: Mapped) -> tuple[list[Excerpt], list[Item]]:
    lost = {item for prompt in mapped.failed for item in prompt.sources(prompt.lines)[0]}
    return (
        [e for e in material.reports if lost.isdisjoint(line.source for line in e.lines)],
        [match.item for match in material.depth if match.item not in lost],
    )


def _distinct(items: Iterable[Item]) -> int:
    """A very long record has several lines."""
    return len({item.record.stable_id for item in items if item.record})
