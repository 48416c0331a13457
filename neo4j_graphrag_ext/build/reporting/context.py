"""What goes into a report's prompt: the two context rules of GraphRAG (Edge et al., 2024)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

from neo4j_graphrag_ext.build.clustering.edges import Edges, components
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.bundles import Bundle, lists, tallies
from neo4j_graphrag_ext.graph.namesakes import tagged_text
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.llm.prompt import Line, inert
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.reports import Finding, Report

Evidence = Record | Bundle | Finding
_Block = list[tuple[Line[Evidence], int]]  # a report's heading and findings, with their tokens

POOL_NOTE = "Note: these records form separate groups. Do not infer links that no record states."
_SHORTEST_LINE = 50  # tokens; a record cut shorter says nothing
_LINKS_HEADING = "Relationships between the parts:"


@dataclass
class ReportContext:
    lines: list[Line[Evidence]] = field(default_factory=list)
    tokens: int = 0
    left_out: list[Record] = field(default_factory=list)
    shortened: list[Record] = field(default_factory=list)
    findings_left_out: int = 0
    links_left_out: int = 0

    def add(self, line: Line[Evidence], tokens: int) -> None:
        self.lines.append(line)
        self.tokens += tokens

    def note(self, texts: Iterable[str], counter: TokenCounter) -> None:
        for text in texts:
            self.add(Line(text), counter.line(inert(text)))

    def fold(self, counter: TokenCounter) -> None:
        """Put each list of bare relationships where the first of them stood."""
        cut = set(self.shortened)
        whole = (s for line in self.lines if isinstance(s := line.source, Record) and s not in cut)
        folded: dict[Record, Line[Evidence] | None] = {}
        for bundle, saved in _savings(whole, counter):
            self.tokens -= saved
            folded |= dict.fromkeys(bundle.records)
            folded[bundle.records[0]] = Line(bundle.text, "r", bundle)
        lines = (
            folded.get(line.source, line) if isinstance(line.source, Record) else line
            for line in self.lines
        )
        self.lines = list(filter(None, lines))


def measure(record: Record, counter: TokenCounter) -> int:
    record.tokens = record.tokens or counter.line(inert(tagged_text(record)))
    return record.tokens


def heading_of(title: str, summary: str) -> str:
    return f"Report: {title}. {summary}"


def leaf_context(
    records: Sequence[Record], room: int, counter: TokenCounter, figures: Sequence[str] = ()
) -> ReportContext:
    """Add records in rank order until the limit."""
    context = ReportContext()
    context.note([*figures, POOL_NOTE] if _is_pool(records) else figures, counter)
    longest = _longest_line([measure(record, counter) for record in records], room - context.tokens)
    for record in ranked(records):
        tokens = min(record.tokens, longest)
        if context.left_out or context.tokens + tokens > room:
            context.left_out.append(record)
        elif tokens < record.tokens:
            start = counter.clip(inert(tagged_text(record)), tokens)
            context.add(Line(start, record.kind[0], record), tokens)
            context.shortened.append(record)
        else:
            context.add(line_of(record), tokens)
    context.fold(counter)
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
    figures: Sequence[str] = (),
) -> ReportContext:
    """Show elements where they fit, and reports in their place, largest first, where not.

    `links` are the relationships between the children.
    """
    context = ReportContext()
    context.note(figures, counter)
    blocks = {child: _block(reports[child], counter) for child in children}
    sizes = {child: sum(tokens for _, tokens in block) for child, block in blocks.items()}
    elements = _saved_sizes(children)
    while True:
        replaced, _ = replaced_by_reports(sizes, room - context.tokens, elements)
        whole = {child: child.all_records() for child in children if child not in replaced}
        # A leaf's saved size may come from another token counter.
        measured = {c: sum(measure(r, counter) for r in records) for c, records in whole.items()}
        if measured.items() <= elements.items():
            break
        elements |= measured
    shown = [record for records in whole.values() for record in records]
    for record in ranked(shown):
        context.add(line_of(record), record.tokens)
    _add_reports(context, [blocks[child] for child in replaced], room, counter)
    already = set(shown)
    _add_links(context, [link for link in links if link not in already], room, counter)
    context.fold(counter)
    return context


def replaced_by_reports(
    report_tokens: Mapping[Community, int],
    room: int,
    elements: Mapping[Community, int] | None = None,
) -> tuple[list[Community], int]:
    """The children whose report stands for their elements, and the tokens that all then take."""
    elements = elements or _saved_sizes(report_tokens)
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


def _saved_sizes(children: Iterable[Community]) -> dict[Community, int]:
    return {child: sum(leaf.tokens for leaf in child.leaves()) for child in children}


def _block(report: Report, counter: TokenCounter) -> _Block:
    lines: list[Line[Evidence]] = [Line(heading_of(report.title, report.summary))]
    lines += [Line(finding.text, "f", finding) for finding in report.findings]
    return [(line, counter.line(inert(line.text))) for line in lines]


def _add_reports(
    context: ReportContext, blocks: list[_Block], room: int, counter: TokenCounter
) -> None:
    """Findings are dealt out a round at a time, so that any trimming is even."""
    left = room - context.tokens
    kept = [block[:1] for block in blocks]
    if blocks and sum(tokens for block in blocks for _, tokens in block) > left:
        longest = left // (2 * len(blocks))
        headings = [counter.clip(block[0][0].text, longest) for block in blocks]
        kept = [[(Line(heading), counter.line(heading))] for heading in headings]
    left -= sum(tokens for [(_, tokens)] in kept)
    for turn in range(1, max(map(len, blocks), default=0)):
        for block, start in zip(blocks, kept, strict=True):
            for finding, tokens in block[turn : turn + 1]:
                if len(start) == turn and tokens <= left:
                    start.append((finding, tokens))
                    left -= tokens
                else:
                    context.findings_left_out += 1
    for line, tokens in chain.from_iterable(kept):
        context.add(line, tokens)


def _add_links(
    context: ReportContext, links: list[Record], room: int, counter: TokenCounter
) -> None:
    context.links_left_out = len(links)
    heading = counter.line(_LINKS_HEADING)
    for line, tokens, number in _link_lines(links, counter):
        if context.tokens + heading + tokens > room:
            break
        if heading:
            context.add(Line(_LINKS_HEADING), heading)
            heading = 0
        context.add(line, tokens)
        context.links_left_out -= number


def tokens_of_links(links: Sequence[Record], room: int, counter: TokenCounter) -> int:
    """About how much of some room the links between a parent's children would take."""
    context = ReportContext()
    _add_links(context, list(links), room, counter)
    context.fold(counter)
    return context.tokens


def tokens_saved_by_lists(records: Sequence[Record], counter: TokenCounter) -> int:
    return sum(saved for _, saved in _savings(records, counter))


def _savings(records: Iterable[Record], counter: TokenCounter) -> Iterator[tuple[Bundle, int]]:
    for bundle in lists(records):
        apart = sum(measure(link, counter) for link in bundle.records)
        if (saved := apart - counter.line(inert(bundle.text))) > 0:
            yield bundle, saved


def _link_lines(
    links: Sequence[Record], counter: TokenCounter
) -> Iterator[tuple[Line[Evidence], int, int]]:
    """Tallies, then the other links by rank. Each line comes with its tokens and its links."""
    links = by_combined_degree(links)
    tallied: set[Record] = set()
    for tally in tallies(links):
        tallied.update(tally.records)
        yield Line(tally.text, "r", tally), counter.line(inert(tally.text)), len(tally.records)
    for link in links:
        if link not in tallied:
            yield line_of(link), measure(link, counter), 1


def line_of(record: Record) -> Line[Evidence]:
    return Line(tagged_text(record), record.kind[0], record)


def _longest_line(sizes: list[int], room: int) -> int:
    """Shorten the longest records only as far as needed, and never below an eighth of the room."""
    left = room
    for position, size in enumerate(sorted(sizes)):
        if size > (share := left // (len(sizes) - position)):
            return max(share, room // 8, _SHORTEST_LINE)
        left -= size
    return room


def _is_pool(records: Sequence[Record]) -> bool:
    """Whether the records fall apart into groups that share no entity."""
    number: dict[Record, int] = defaultdict(count().__next__)
    sources = [number[record.source or record.target or record] for record in records]
    targets = [number[record.target or record.source or record] for record in records]
    return any(components(Edges.of(sources, targets, [1] * len(records)), len(number)))
