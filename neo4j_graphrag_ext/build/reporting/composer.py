"""The prompt for a community, and the report that a reply to it makes. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain, zip_longest

from neo4j_graphrag_ext.build.planning.limits import room_for_figures
from neo4j_graphrag_ext.build.planning.passages import Citations
from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.build.reporting.bundles import unbundled
from neo4j_graphrag_ext.build.reporting.context import (
    POOL_NOTE,
    Evidence,
    ReportContext,
    heading_of,
    leaf_context,
    parent_context,
    tokens_of_links,
)
from neo4j_graphrag_ext.build.reporting.extracts import extract
from neo4j_graphrag_ext.build.reporting.figures import figures
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.ids import finding_id
from neo4j_graphrag_ext.llm.fitting import fitted
from neo4j_graphrag_ext.llm.prompt import PROMPT_VERSION, Prompt, Template
from neo4j_graphrag_ext.llm.replies import ReportReply, Statement
from neo4j_graphrag_ext.results.reports import Finding, LeftOut, Report, ReportKind

_RECORDS_SAMPLED = 8  # per finding above a leaf, so that a question's sources stay bounded
_RECORDS_SAMPLED_IN_A_LEAF = 50  # one line may stand for hundreds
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
class ReportPrompt:
    community: Community
    context: ReportContext
    prompt: Prompt[Evidence]


class Composer:
    def __init__(self, tree: Tree, template: Template, prompt_tokens: int) -> None:
        self._tree = tree
        self._template = template
        self.limit = prompt_tokens
        self.cite = Citations(tree)
        self.counter = template.counter
        self.overhead = template.overhead
        self.room = prompt_tokens - template.overhead

    def _context(
        self, community: Community, reports: Mapping[Community, Report], room: int
    ) -> ReportContext:
        """`reports` are the children's. A child that has none is left out."""
        counter = self._template.counter
        counts = figures(community.all_records(), room_for_figures(room), counter)
        if not community.children:
            return leaf_context(community.records, room, counter, counts)
        children = [child for child in community.children if child in reports]
        links = self._links[community]
        if len(children) < len(community.children):
            absent = {r for c in community.children if c not in reports for r in c.all_records()}
            links = [link for link in links if absent.isdisjoint((link, *link.ends))]
        return parent_context(children, reports, links, room, counter, counts)

    def tokens_of_links(self, parent: Community, replaced: list[Community], room: int) -> int:
        """How much of some room the relationships between a parent's children would take."""
        hidden = {leaf for child in replaced for leaf in child.leaves()}
        links = [link for link in self._links[parent] if self._tree.leaf_of[link] in hidden]
        return tokens_of_links(links, room, self.counter)

    def prompt(self, community: Community, reports: Mapping[Community, Report]) -> ReportPrompt:
        def pack(room: int) -> ReportPrompt:
            context = self._context(community, reports, room)
            return ReportPrompt(community, context, self._template.render(context.lines))

        return fitted(pack, self.room, lambda packed: packed.prompt.tokens - self.limit)

    def report(self, asked: ReportPrompt, reply: ReportReply) -> Report:
        findings, invalid = self.findings(asked.community, asked.prompt, reply.findings)
        update = {"left_out": self._left_out(asked.context), "invalid_citations": invalid}
        return self._report(asked.community, reply, findings, "model").model_copy(update=update)

    def extract(
        self, community: Community, reports: Mapping[Community, Report], kind: ReportKind
    ) -> Report:
        heading, quotations = extract(community, reports)
        findings = [self.finding(community, text, [source]) for text, source in quotations]
        return self._report(community, heading, findings, kind)

    def findings(
        self, community: Community, prompt: Prompt[Evidence], statements: Iterable[Statement]
    ) -> tuple[list[Finding], int]:
        """With the number of ids that the model made up."""
        cited = [(statement.text, *prompt.sources(statement.evidence)) for statement in statements]
        findings = [self.finding(community, text, sources) for text, sources, _ in cited]
        return findings, sum(unknown for *_, unknown in cited)

    def finding(self, community: Community, text: str, cited: list[Evidence]) -> Finding:
        """One of the community's own findings, given as a source, stands for what it cites."""
        id = finding_id(community.id, text)
        own = id.rpartition("-")[0]
        sources, is_whole = unbundled(cited)
        evidence: list[str] = []
        below = []
        for source in sources:
            if isinstance(source, Finding):
                evidence += source.evidence if source.id.startswith(own) else [source.id]
                below.append(source.record_ids)
            else:
                evidence.append(self.cite(source))
                below.append(evidence[-1:])
        records = list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*below)))))
        most = _RECORDS_SAMPLED if community.children else _RECORDS_SAMPLED_IN_A_LEAF
        return Finding(
            id=id,
            text=text,
            evidence=list(dict.fromkeys(evidence)),
            record_ids=records[:most],
            all_records=is_whole
            and len(records) <= most
            and all(source.all_records for source in sources if isinstance(source, Finding)),
        )

    def tokens_of(self, title: str, summary: str, findings: Iterable[Finding]) -> int:
        lines = [heading_of(title, summary), *(finding.text for finding in findings)]
        return sum(map(self.counter.line, lines))

    def _report(
        self, community: Community, reply: ReportReply, findings: list[Finding], kind: ReportKind
    ) -> Report:
        findings = list({finding.id: finding for finding in findings}.values())
        return Report(
            community_id=community.id,
            title=reply.title,
            summary=reply.summary,
            rating=reply.rating,
            rating_reason=reply.rating_reason,
            findings=findings,
            kind=kind,
            model="",
            prompt_version=PROMPT_VERSION,
            prompt_tokens=0,
            output_tokens=0,
            tokens=self.tokens_of(reply.title, reply.summary, findings),
            left_out=LeftOut(),
            invalid_citations=0,
            written_at=datetime.now(UTC),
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
            record_ids=[self.cite(record) for record in context.shortened + context.left_out],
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
