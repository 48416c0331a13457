"""What a question reads: reports for breadth, and matching findings and records for depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.index.ids import community_id_in
from neo4j_graphrag_ext.index.passages import StoredRecords
from neo4j_graphrag_ext.llm.prompt import Line
from neo4j_graphrag_ext.results.answers import Source, SourceKind
from neo4j_graphrag_ext.results.receipts import SearchKind
from neo4j_graphrag_ext.results.reports import CommunitySummary, Finding, StoredRecord
from neo4j_graphrag_ext.results.tables import Table
from neo4j_graphrag_ext.text import counted


@dataclass(frozen=True, slots=True)
class Item:
    """A finding, a record or a table: one line that the model may cite."""

    id: str
    kind: SourceKind
    text: str = field(compare=False)
    record: StoredRecord | None = field(default=None, compare=False)
    finding: Finding | None = field(default=None, compare=False)
    community: CommunitySummary | None = field(default=None, compare=False)
    """The one on which a finding reports."""
    table: Table | None = field(default=None, compare=False)

    @classmethod
    def of_record(cls, record: StoredRecord) -> Item:
        return cls(
            record.id,
            record.kind,
            f"{record.text} ({record.values})" if record.values else record.text,
            record,
        )

    @classmethod
    def of_finding(cls, finding: Finding, community: CommunitySummary) -> Item:
        return cls(finding.id, "finding", finding.text, finding=finding, community=community)

    @property
    def letter(self) -> str:
        return self.kind[0]

    @property
    def community_id(self) -> str:
        if self.record:
            return self.record.community_id
        return community_id_in(self.id) if self.finding else ""

    def source(self, marker: str, stored: StoredRecords) -> Source:
        """`stored` has the records under findings."""
        records = [stored[id] for id in self.finding.record_ids] if self.finding else []
        records += [self.record] if self.record else []
        return Source(
            marker=marker,
            id=self.id,
            kind=self.kind,
            text=self.text,
            community_id=self.community_id,
            from_extract=bool(self.community and self.community.kind != "model"),
            freshness=self.community.freshness if self.community else "current",
            records=records,
            all_records=not self.finding or self.finding.all_records,
            chunks=sorted({chunk for record in records for chunk in record.chunks}),
            documents=sorted({name for record in records for name in record.documents}),
            table=self.table,
        )


def caveat(community: CommunitySummary) -> str:
    """What the model must know of a report that is not current."""
    if community.freshness == "void":
        return " (void: an extract of its records stands in for the report)"
    if community.freshness == "behind":
        unseen = counted(community.unseen_records, "newer record")
        return (
            f" (behind: it has not seen {unseen if community.unseen_records else 'some changes'})"
        )
    return ""


@dataclass(frozen=True)
class Scored:
    """A line of the last prompt: a point with the items that it cites, or an item itself."""

    text: str
    score: float
    items: tuple[Item, ...]


@dataclass(frozen=True, slots=True)
class Match:
    item: Item
    heading: str = field(compare=False)
    """Why it is read. A prompt keeps the matches of one heading together."""


@dataclass(frozen=True)
class Excerpt:
    """As much of a report as is read, which is all of it unless it is very long."""

    community: CommunitySummary
    lines: list[Line[Item]]
    """Its heading, then its findings."""
    findings_left: int = 0


@dataclass(frozen=True)
class Subject:
    """An entity that the question names, with its relationships and claims."""

    name: str
    own: list[Item]
    about: list[Item]
    total: int
    """With those that were too many to fetch."""
    is_wanted_whole: bool = False
    has_more_namesakes: bool = False
    """Whether more entities go by its name than were looked up."""


@dataclass(frozen=True)
class Material:
    bounds: Bounds
    reports: list[Excerpt] = field(default_factory=list)
    depth: list[Match] = field(default_factory=list)
    """The most expendable last."""
    unread: list[Match] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """For the model, on paths and changes."""
    search: SearchKind = "none"
    more_matches: bool = False
    more_reports: bool = False
    """Whether more room would have opened the cut further."""
    above: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Where there are reports: each leaf of `depth`, with the communities above it."""
