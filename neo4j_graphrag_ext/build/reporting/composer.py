"""The prompt for a community, and the report that a reply to it makes. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, zip_longest

from neo4j_graphrag_ext.build.planning.passages import Citations
from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.build.reporting.context import (
    POOL_NOTE,
    Evidence,
    ReportContext,
    heading_of,
    leaf_context,
    measure,
    parent_context,
)
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.ids import digest
from neo4j_graphrag_ext.llm.prompt import PROMPT_VERSION, Prompt, Template
from neo4j_graphrag_ext.llm.replies import ReportReply
from neo4j_graphrag_ext.results.reports import Finding, LeftOut, Report, ReportKind

_RECORDS_SAMPLED = 8  # per finding above a leaf, so that a question's sources stay bounded
_LEAST_ROOM = 400


def room_for_records(template: Template, prompt_tokens: int) -> int:
    room = prompt_tokens - template.overhead - template.counter.line(POOL_NOTE)
    if room < _LEAST_ROOM:
        raise SettingsError(
            f"The instructions leave no room for records. Shorten `instructions`, or raise "
            f"`prompt_tokens` to {prompt_tokens - room + _LEAST_ROOM:,} or more."
        )
    return room


@dataclass(frozen=True)
class Brief:
    community: Community
    context: ReportContext
    prompt: Prompt[Evidence]


class Composer:
    def __init__(self, tree: Tree, template: Template, prompt_tokens: int) -> None:
        self._tree = tree
        self._template = template
        self._limit = prompt_tokens
        self._cite = Citations(tree)
        self.overhead = template.overhead
        self.room = prompt_tokens - template.overhead

    def _context(
        self, community: Community, reports: Mapping[Community, Report], room: int
    ) -> ReportContext:
        """`reports` are the children's. A child that has none is left out."""
        counter = self._template.counter
        if not community.children:
            return leaf_context(community.records, room, counter)
        children = [child for child in community.children if child in reports]
        links = self._links[community]
        if len(children) < len(community.children):
            absent = {r for c in community.children if c not in reports for r in c.all_records()}
            links = [link for link in links if absent.isdisjoint((link, *link.ends))]
        return parent_context(children, reports, links, room, counter)

    def tokens_of_links(self, parent: Community, replaced: list[Community], room: int) -> int:
        """How much of some room the relationships between a parent's children would take."""
        hidden = {leaf for child in replaced for leaf in child.leaves()}
        tokens = 0
        for link in self._links[parent]:
            if tokens >= room:
                break
            if self._tree.leaf_of[link] in hidden:
                tokens += measure(link, self._template.counter)
        return tokens

    def brief(self, community: Community, reports: Mapping[Community, Report]) -> Brief:
        """Packed by adding up lines, then held to the limit by counting the whole prompt."""
        room = self.room
        while True:
            context = self._context(community, reports, room)
            prompt = self._template.render(context.lines)
            if prompt.tokens <= self._limit or room <= 0:
                return Brief(community, context, prompt)
            room = min(room, context.tokens) * self.room // (prompt.tokens - self.overhead)

    def report(
        self,
        brief: Brief,
        fingerprint: str,
        reply: ReportReply,
        kind: ReportKind,
        model: str = "",
        usage: tuple[int, int] = (0, 0),
    ) -> Report:
        findings, invalid = {}, 0
        for statement in reply.findings:
            sources, unknown = brief.prompt.sources(statement.evidence)
            finding = self._finding(brief.community, statement.text, sources)
            findings[finding.id] = finding
            invalid += unknown
        lines = [heading_of(reply.title, reply.summary), *(f.text for f in findings.values())]
        return Report(
            community_id=brief.community.id,
            title=reply.title,
            summary=reply.summary,
            rating=reply.rating,
            rating_reason=reply.rating_reason,
            findings=list(findings.values()),
            kind=kind,
            model=model,
            prompt_version=PROMPT_VERSION,
            prompt_tokens=usage[0],
            output_tokens=usage[1],
            tokens=sum(map(self._template.counter.line, lines)),
            left_out=self._left_out(brief.context),
            invalid_citations=invalid,
            fingerprint=fingerprint,
            written_at=datetime.now(UTC),
        )

    def _finding(self, community: Community, text: str, sources: list[Evidence]) -> Finding:
        evidence = [s.id if isinstance(s, Finding) else self._cite(s) for s in sources]
        below = [
            source.record_ids if isinstance(source, Finding) else [id]
            for source, id in zip(sources, evidence, strict=True)
        ]
        records = list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*below)))))
        most = _RECORDS_SAMPLED if community.children else len(records)
        return Finding(
            id=f"grf{community.id[3:]}-{digest(text, *evidence, length=8)}",
            text=text,
            evidence=evidence,
            record_ids=records[:most],
            all_records=len(records) <= most
            and all(source.all_records for source in sources if isinstance(source, Finding)),
        )

    def _left_out(self, context: ReportContext) -> LeftOut:
        kinds = Counter(record.kind for record in context.left_out)
        return LeftOut(
            entities=kinds["entity"],
            relationships=kinds["relationship"],
            claims=kinds["claim"],
            shortened=len(context.shortened),
            findings=context.findings_left_out,
            links=context.links_left_out,
            record_ids=[self._cite(record) for record in context.shortened + context.left_out],
        )

    @cached_property
    def _links(self) -> dict[Community, list[Record]]:
        """Each relationship between two leaves, under the lowest community that holds both."""
        leaf_of = self._tree.leaf_of
        paths = {leaf: list(leaf.ancestors()) for leaf in self._tree.root.leaves()}
        links: dict[Community, list[Record]] = defaultdict(list)
        for record in leaf_of:
            if record.kind == "relationship":
                first, second = leaf_of[record.ends[0]], leaf_of[record.ends[1]]
                if first is not second:
                    others = paths[second], paths[leaf_of[record]]  # a hub's may lie in a third
                    lowest = next(c for c in paths[first] if all(c in path for path in others))
                    links[lowest].append(record)
        return links
