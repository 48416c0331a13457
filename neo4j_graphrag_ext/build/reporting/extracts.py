"""Reports with no model: a leaf's best-ranked records, or a parent's children's findings."""

import heapq
import math
from collections.abc import Mapping, Sequence

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.context import Evidence, ranked
from neo4j_graphrag_ext.llm.replies import ReportReply
from neo4j_graphrag_ext.results.reports import Report
from neo4j_graphrag_ext.text import counted, shorten

_FINDINGS = 8


def extract(
    community: Community, reports: Mapping[Community, Report]
) -> tuple[ReportReply, list[tuple[str, Evidence]]]:
    """The heading, and each quotation with its source. `reports` are the children's."""
    entities = [record for record in community.all_records() if record.kind == "entity"]
    central = heapq.nsmallest(3, entities, key=lambda entity: (-entity.degree, entity.id))
    heading = ReportReply(
        title=", ".join(shorten(entity.name, 40) for entity in central) or "Claims",
        summary=f"An extract, made with no model, of the records on "
        f"{counted(len(entities), 'entity', 'entities')}.",
        rating=min(10.0, round(2 * math.log10(len(entities) + 1), 1)),
        rating_reason="An extract is rated by its size alone.",
        findings=(),
    )
    sources = _from_findings(reports) if community.children else _from_records(community)
    most = 2000 if community.children else 280
    return heading, [(shorten(source.text, most), source) for source in sources]


def _from_records(leaf: Community) -> Sequence[Evidence]:
    """Relationships say most."""
    records = list(ranked(leaf.records))
    links = [record for record in records if record.kind == "relationship"]
    return (
        _spread(links) if len(links) >= _FINDINGS else [*dict.fromkeys(links + records)][:_FINDINGS]
    )


def _from_findings(reports: Mapping[Community, Report]) -> Sequence[Evidence]:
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
