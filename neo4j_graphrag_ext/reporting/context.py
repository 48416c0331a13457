"""What goes into a report's prompt: the two context rules of GraphRAG (Edge et al., 2024)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from neo4j_graphrag_ext.clustering.edges import Edges, components
from neo4j_graphrag_ext.model.prompt import Line
from neo4j_graphrag_ext.planning.tree import Community
from neo4j_graphrag_ext.reading.records import Record
from neo4j_graphrag_ext.results.reports import Finding, Report
from neo4j_graphrag_ext.tokens import TokenCounter

Evidence = Record | Finding

POOL_NOTE = "Note: these records form separate groups. Do not infer links that no record states."
_LINKS_HEADING = "Relationships between the parts:"


@dataclass
class Context:
    lines: list[Line[Evidence]] = field(default_factory=list)
    tokens: int = 0
    left_out: list[Record] = field(default_factory=list)
    shortened: list[Record] = field(default_factory=list)
    findings_left_out: int = 0
    links_left_out: int = 0

    def add(self, line: Line[Evidence], tokens: int) -> None:
        self.lines.append(line)
        self.tokens += tokens


def measure(record: Record, counter: TokenCounter) -> int:
    record.tokens = record.tokens or counter.line(record.text)
    return record.tokens


def heading_of(title: str, summary: str) -> str:
    return f"Report: {title}. {summary}"


def leaf_context(records: Sequence[Record], room: int, counter: TokenCounter) -> Context:
    """Add records in rank order until the limit."""
    context = Context()
    if _is_pool(records):
        context.add(Line(POOL_NOTE), counter.line(POOL_NOTE))
    longest = _longest_line([measure(record, counter) for record in records], room - context.tokens)
    for record in ranked(records):
        tokens = min(record.tokens, longest)
        if context.left_out or context.tokens + tokens > room:
            context.left_out.append(record)
        elif tokens < record.tokens:
            context.add(Line(counter.clip(record.text, tokens), record.kind[0], record), tokens)
            context.shortened.append(record)
        else:
            context.add(_line(record), tokens)
    return context


def ranked(records: Sequence[Record]) -> Iterator[Record]:
    """For each relationship by combined degree: source, target, itself, claims. Then the rest."""
    waiting = set(records)
    claims_about: dict[Record | None, list[Record]] = defaultdict(list)
    for claim in (record for record in records if record.kind == "claim"):
        claims_about[claim.source or claim.target].append(claim)
    order: list[Record] = []
    for link in by_combined_degree([r for r in records if r.kind == "relationship"]):
        source, target = link.ends
        order += [
            source,
            target,
            link,
            *claims_about.pop(source, ()),
            *claims_about.pop(target, ()),
        ]
    for member in sorted((r for r in records if r.kind == "entity"), key=lambda e: -e.degree):
        order += [member, *claims_about.pop(member, ())]
    for record in [*order, *records]:
        if record in waiting:
            waiting.remove(record)
            yield record


def by_combined_degree(links: Sequence[Record]) -> list[Record]:
    return sorted(links, key=lambda link: (-link.ends[0].degree - link.ends[1].degree, link.id))


def parent_context(
    children: Sequence[Community],
    reports: Mapping[Community, Report],
    links: Sequence[Record],
    room: int,
    counter: TokenCounter,
) -> Context:
    """Show elements where they fit, and reports in their place, largest first, where not.

    `links` are the relationships between the children.
    """
    replaced, _ = replaced_by_reports({child: reports[child].tokens for child in children}, room)
    context = Context()
    shown = [
        record for child in children if child not in replaced for record in child.all_records()
    ]
    for record in ranked(shown):
        context.add(_line(record), measure(record, counter))
    _add_reports(context, [reports[child] for child in replaced], room, counter)
    already = set(shown)
    _add_links(context, [link for link in links if link not in already], room, counter)
    return context


def replaced_by_reports(
    report_tokens: Mapping[Community, int], room: int
) -> tuple[list[Community], int]:
    """The children whose report stands for their elements, and the tokens that all then take."""
    elements = {child: sum(leaf.tokens for leaf in child.leaves()) for child in report_tokens}
    largest_first = sorted(elements, key=lambda child: (-elements[child], child.id))
    needed = sum(elements.values())
    replaced = []
    for child in largest_first:
        if needed > room and report_tokens[child] < elements[child]:
            replaced.append(child)
            needed += report_tokens[child] - elements[child]
    if needed > room:  # findings can be trimmed evenly, elements cannot
        return largest_first, sum(report_tokens.values())
    return replaced, needed


def _add_reports(context: Context, reports: list[Report], room: int, counter: TokenCounter) -> None:
    """Findings are dealt out a round at a time, so that any trimming is even."""
    left = room - context.tokens
    whole = not reports or sum(report.tokens for report in reports) <= left
    longest_heading = left if whole else left // (2 * len(reports))
    blocks: list[list[tuple[Line[Evidence], int]]] = []
    for report in reports:
        heading = counter.clip(heading_of(report.title, report.summary), longest_heading)
        blocks.append([(Line(heading), counter.line(heading))])
        left -= blocks[-1][0][1]
    for turn in range(max((len(report.findings) for report in reports), default=0)):
        for report, block in zip(reports, blocks, strict=True):
            for finding in report.findings[turn : turn + 1]:
                tokens = counter.line(finding.text)
                if len(block) == turn + 1 and tokens <= left:
                    block.append((Line(finding.text, "f", finding), tokens))
                    left -= tokens
                else:
                    context.findings_left_out += 1
    for block in blocks:
        for line, tokens in block:
            context.add(line, tokens)


def _add_links(context: Context, links: list[Record], room: int, counter: TokenCounter) -> None:
    context.links_left_out = len(links)
    heading = counter.line(_LINKS_HEADING)
    for link in by_combined_degree(links):
        if context.tokens + heading + measure(link, counter) > room:
            break
        if heading:
            context.add(Line(_LINKS_HEADING), heading)
            heading = 0
        context.add(_line(link), link.tokens)
        context.links_left_out -= 1


def _line(record: Record) -> Line[Evidence]:
    return Line(record.text, record.kind[0], record)


def _longest_line(sizes: list[int], room: int) -> int:
    """Shorten the longest records only as far as needed, and never below an eighth of the room."""
    left = room
    for position, size in enumerate(sorted(sizes)):
        if size > (share := left // (len(sizes) - position)):
            return max(share, room // 8)
        left -= size
    return room


def _is_pool(records: Sequence[Record]) -> bool:
    number: dict[Record, int] = {}
    pairs = [
        (number.setdefault(record, len(number)), number.setdefault(end or record, len(number)))
        for record in records
        for end in (record.source, record.target)
    ]
    edges = Edges.of([a for a, _ in pairs], [b for _, b in pairs], [1] * len(pairs))
    return any(components(edges, len(number)))
