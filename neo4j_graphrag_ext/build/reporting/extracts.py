"""Reports with no model: a leaf's best-ranked records, or a parent's children's findings."""

import heapq
import math
from collections.abc import Mapping, Sequence

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.context import Evidence, ranked
from neo4j_graphrag_ext.build.reporting.figures import short_name
from neo4j_graphrag_ext.graph.namesakes import tagged_text
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.llm.replies import ReportReply
from neo4j_graphrag_ext.results.reports import Finding, Report
from neo4j_graphrag_ext.text import counted, shorten

_FINDINGS = 8


def extract(
    community: Community, reports: Mapping[Community, Report]
) -> tuple[ReportReply, list[tuple[str, Evidence]]]:
    """The heading, and each quotation with its source. `reports` are the children's."""
    entities = [record for record in community.all_records() if record.kind == "entity"]
    # A leaf may hold nothing but part of what lies between two hubs.
    named = entities or {e for r in community.all_records() for e in (r.source, r.target) if e}
    central = heapq.nsmallest(3, named, key=lambda entity: (-entity.degree, entity.id))
    heading = ReportReply(
        title=", ".join(map(short_name, central)) or "Claims",
        summary=f"An extract, made with no model, of the records on "
        f"{counted(len(entities), 'entity', 'entities')}.",
        rating=min(10.0, round(2 * math.log10(len(entities) + 1), 1)),
        rating_reason="An extract is rated by its size alone.",
        findings=(),
    )
    if community.children:
        return heading, [(shorten(f.text, 2000), f) for f in _from_findings(reports)]
    return heading, [(shorten(tagged_text(r), 280), r) for r in _from_records(community)]


def _from_records(leaf: Community) -> Sequence[Record]:
    """Relationships say most."""
    records = list(ranked(leaf.records))
    links = [record for record in records if record.kind == "relationship"]
    return (
        _spread(links) if len(links) >= _FINDINGS else [*dict.fromkeys(links + records)][:_FINDINGS]
    )


def _from_findings(reports: Mapping[Community, Report]) -> Sequence[Finding]:
    """Each child's first finding goes before any child's second."""
    if not any(report.kind == "model" for report in reports.values()):
        return _spread([finding for report in reports.values() for finding in report.findings])
    turns = [
        (turn, -report.rating, finding.id, finding)
        for report in reports.values()
        for turn, finding in enumerate(report.findings)
        if report.kind != "stand-in"
    ]
    return [finding for *_, finding in sorted(turns)[: max(_FINDINGS, len(reports))]]


def _spread[Item](items: list[Item]) -> list[Item]:
    """At even steps, to span the community."""
    most = min(_FINDINGS, len(items))
    return [items[at * len(items) // most] for at in range(most)]
