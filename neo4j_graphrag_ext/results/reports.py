"""The contents of an index: communities, reports, findings and records."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from neo4j_graphrag_ext.results.base import Result
from neo4j_graphrag_ext.text import counted, listed

ReportKind = Literal["model", "extract", "stand-in"]
Freshness = Literal["current", "behind", "void"]
"""A report is behind when its community only gained records, and void when an extract stands in."""
_KIND_LABELS: dict[ReportKind, str] = {
    "model": "",
    "extract": " [extract, no model]",
    "stand-in": " [stand-in extract: the model failed]",
}


def _marks(kind: ReportKind, freshness: Freshness, unseen: int) -> str:
    if freshness == "void" and kind == "extract":
        return " [void: an extract until its report is written]"
    behind = f" [behind: {counted(unseen, 'record')} not seen]" if unseen else " [behind]"
    return _KIND_LABELS[kind] + (behind if freshness == "behind" else "")


class StoredRecord(Result):
    """One of the user's entities, relationships or claims, as the model was shown it."""

    id: str
    """Its place in a passage, by which it is cited."""
    stable_id: str = ""
    """Depends on the record alone."""
    kind: Literal["entity", "relationship", "claim"]
    text: str
    community_id: str
    key: str
    name: str
    type: str
    source: str
    """The key of a relationship's source, or of a claim's subject."""
    target: str
    chunks: list[str]
    documents: list[str]
    values: str = ""
    """The mapping's `values`, which no report was shown."""

    def __str__(self) -> str:
        lines = [self.text, f"  {self.kind} {self.key}".rstrip() + f" ({self.id})"]
        lines += [f"  values: {self.values}"] if self.values else []
        lines += [f"  chunks: {listed(self.chunks)}"] if self.chunks else []
        lines += [f"  documents: {listed(self.documents)}"] if self.documents else []
        return "\n".join(lines)


class Finding(Result):
    id: str
    text: str
    evidence: list[str]
    """Ids of records, and of findings in the reports below. Empty if the model gave none."""
    record_ids: list[str]
    """The records under the evidence: all of them, or a sample when `all_records` is false."""
    all_records: bool = True
    change: Literal["new", "amended"] | None = None
    changed_at: datetime | None = None
    """Both are None for the findings of a first build."""

    def __str__(self) -> str:
        return f"{self.text}{'' if self.evidence else ' [no evidence]'} ({self.id})"


class Trace(Result):
    """A finding, followed all the way down."""

    finding: Finding
    community_id: str
    kind: ReportKind
    findings: list[Finding]
    records: list[StoredRecord]

    def __str__(self) -> str:
        parts = [f"{self.finding}{_KIND_LABELS[self.kind]}\nIn the report on {self.community_id}"]
        if self.findings:
            parts.append("Findings below it:\n" + "\n".join(f"- {f}" for f in self.findings))
        if self.records:
            parts.append("Records:\n" + "\n".join(f"- {record}" for record in self.records))
        return "\n\n".join(parts)


class LeftOut(Result):
    """What did not fit a report's prompt."""

    entities: int = 0
    relationships: int = 0
    claims: int = 0
    shortened: int = 0
    findings: int = 0
    """Findings of the reports below."""
    links: int = 0
    """Relationships between sub-communities. Their own leaves did see them."""
    record_ids: list[str] = []
    """The records that were left out or shortened."""

    def __str__(self) -> str:
        parts = [
            (self.entities, "entity", "entities"),
            (self.relationships, "relationship", ""),
            (self.claims, "claim", ""),
            (self.shortened, "long record's end", "long records' ends"),
            (self.findings, "finding from below", "findings from below"),
            (self.links, "link between sub-communities", "links between sub-communities"),
        ]
        return ", ".join(counted(*part) for part in parts if part[0]) or "nothing"


class Report(Result):
    community_id: str
    title: str
    summary: str
    rating: float
    rating_reason: str
    findings: list[Finding]
    kind: ReportKind
    model: str
    prompt_version: int
    prompt_tokens: int
    output_tokens: int
    tokens: int
    """Its own size, as it appears in a later prompt."""
    left_out: LeftOut
    invalid_citations: int
    written_at: datetime
    freshness: Freshness = "current"
    unseen_records: int = 0

    def __str__(self) -> str:
        writer = (
            f"Written by {self.model} from {self.prompt_tokens:,} tokens. " if self.model else ""
        )
        marks = _marks(self.kind, self.freshness, self.unseen_records)
        return "\n\n".join(
            [
                f"{self.title}{marks} ({self.community_id})",
                self.summary,
                f"Rating {self.rating:g}/10. {self.rating_reason}",
                "\n".join(f"{n}. {finding}" for n, finding in enumerate(self.findings, 1)),
                f"{writer}Left out: {self.left_out}.",
            ]
        )


class CommunitySummary(Result):
    id: str
    parent_id: str | None
    level: int
    child_count: int
    entity_count: int
    relationship_count: int
    claim_count: int
    title: str
    rating: float
    kind: ReportKind
    report_tokens: int
    freshness: Freshness = "current"
    unseen_records: int = 0

    def __str__(self) -> str:
        size = counted(self.entity_count, "entity", "entities")
        marks = _marks(self.kind, self.freshness, self.unseen_records)
        return f"{self.title}{marks} ({size}, rated {self.rating:g}, {self.id})"


class Hierarchy(Result):
    index: str
    communities: list[CommunitySummary]
    """The top one first."""

    def __str__(self) -> str:
        children: dict[str | None, list[CommunitySummary]] = defaultdict(list)
        for community in sorted(self.communities, key=lambda c: (-c.entity_count, c.id)):
            children[community.parent_id].append(community)

        def lines(community: CommunitySummary, lead: str, indent: str) -> Iterator[str]:
            below = children[community.id]
            hidden = community.child_count - len(below)
            yield f"{lead}{community}" + (f" +{hidden} below" if hidden else "")
            for child in below:
                last = child is below[-1]
                yield from lines(
                    child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  ")
                )

        return "\n".join(lines(self.communities[0], "", ""))


class EntityPlace(Result):
    """Where one entity is, and how far up the tree it is still heard of."""

    record: StoredRecord
    leaf: CommunitySummary
    seen: Literal["whole", "shortened", "left out"]
    """In its leaf's prompt."""
    relationships: int
    relationships_left_out: int
    highest_level: int | None
    """The level nearest to the root at which a finding cites it or a record about it."""
    findings: list[Finding]
    """Those that cite it, the highest first."""

    def __str__(self) -> str:
        seen = {"whole": "saw it whole", "shortened": "saw its start", "left out": "did not see it"}
        reader = "The model" if self.leaf.kind == "model" else "The extract's selection"
        lines = [
            str(self.record),
            f"Leaf, at level {self.leaf.level}: {self.leaf}",
            f"{reader} {seen[self.seen]}. Of its {counted(self.relationships, 'relationship')} in "
            f"this leaf, {self.relationships_left_out:,} did not fit.",
        ]
        if self.highest_level is None:
            lines.append("No finding cites it. A question reaches it by search, best by its name.")
        else:
            lines.append(f"Findings cite it up to level {self.highest_level}:")
            lines += [f"- {finding}" for finding in self.findings[:10]]
        return "\n".join(lines)


class EntityPlaces(Result):
    index: str
    entities: list[EntityPlace]
    """More than one where entities share a name."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.entities))
