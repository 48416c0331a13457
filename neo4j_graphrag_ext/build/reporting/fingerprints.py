"""Fingerprints: a report is written again only when its fingerprint changes.

They leave out degrees, order, short ids, token counts, the model and the prompt's version,
so that none of those spends money unasked.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.index.ids import digest
from neo4j_graphrag_ext.results.reports import Report, ReportKind


@dataclass(frozen=True)
class Head:
    """Enough of a report to decide on its reuse, and to fingerprint its parent."""

    fingerprint: str
    digest: str
    kind: ReportKind
    left_out: int

    @classmethod
    def of(cls, report: Report) -> Head:
        findings = (finding.id for finding in report.findings)  # an id covers text and evidence
        text = digest(report.fingerprint, report.kind, report.title, report.summary, *findings)
        return cls(report.fingerprint, text, report.kind, len(report.left_out.record_ids))


@dataclass(frozen=True)
class Fingerprinter:
    epoch: int
    """Counts rebuilds."""
    language: str
    instructions: str

    def __call__(self, community: Community, children: Iterable[Head] = ()) -> str:
        return digest(
            str(self.epoch),
            self.language,
            self.instructions,
            community.id,
            community.manifest,
            *sorted(child.digest for child in children),
            length=24,
        )
