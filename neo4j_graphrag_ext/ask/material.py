"""What a question reads: reports for breadth, and matching findings and records for depth."""

from dataclasses import dataclass

from neo4j_graphrag_ext.index.ids import community_id_in
from neo4j_graphrag_ext.index.passages import StoredRecords
from neo4j_graphrag_ext.results.answers import SearchKind, Source, SourceKind
from neo4j_graphrag_ext.results.reports import CommunitySummary, Finding, Report, ReportKind


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """A finding or a record: one line that the model may cite."""

    id: str
    kind: SourceKind
    text: str
    community_id: str
    record_ids: tuple[str, ...]
    all_records: bool = True
    from_extract: bool = False

    @classmethod
    def of(cls, finding: Finding, kind: ReportKind) -> Item:
        return cls(
            finding.id,
            "finding",
            finding.text,
            community_id_in(finding.id),
            tuple(finding.record_ids),
            finding.all_records,
            kind != "model",
        )

    def source(self, marker: str, stored: StoredRecords) -> Source:
        records = [stored[id] for id in self.record_ids]
        return Source(
            marker=marker,
            id=self.id,
            kind=self.kind,
            text=self.text,
            community_id=self.community_id,
            from_extract=self.from_extract,
            records=records,
            all_records=self.all_records,
            chunks=sorted({chunk for record in records for chunk in record.chunks}),
            documents=sorted({name for record in records for name in record.documents}),
        )


@dataclass(frozen=True, slots=True, eq=False)
class Match:
    item: Item
    strength: float
    """How well its words match the question's, as a share of the best match."""


@dataclass(frozen=True)
class Material:
    cut: list[CommunitySummary]
    reports: list[Report]
    depth: list[Match]
    unread: list[Match]
    search: SearchKind
