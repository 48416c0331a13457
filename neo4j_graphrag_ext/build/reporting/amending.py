"""Amending: the model gets a report and what is new, and returns only the findings that change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.composer import Composer
from neo4j_graphrag_ext.build.reporting.context import Evidence, heading_of, line_of
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.llm.failures import Garbled
from neo4j_graphrag_ext.llm.prompt import Line, Prompt, Template
from neo4j_graphrag_ext.llm.replies import Statement, object_with, parse_statements
from neo4j_graphrag_ext.results.reports import Finding, Report
from neo4j_graphrag_ext.text import one_line, shorten


@dataclass(frozen=True)
class Amendment:
    title: str
    summary: str
    findings: tuple[Statement, ...]


def amendment_prompt(
    template: Template, report: Report, news: Sequence[Record | Finding]
) -> Prompt[Evidence]:
    """`news` are a leaf's unseen records, or the findings below a parent that it has not heard."""
    lines: list[Line[Evidence]] = [Line(heading_of(report.title, report.summary))]
    lines += [Line(finding.text, "k", finding) for finding in report.findings]
    lines.append(Line("New:"))
    lines += [
        Line(new.text, "f", new) if isinstance(new, Finding) else line_of(new) for new in news
    ]
    return template.render(lines)


def parse_amendment(content: str) -> Amendment:
    reply = object_with(content, "findings")
    findings = parse_statements(reply["findings"])
    if reply["findings"] and not findings:
        raise Garbled("its findings have no text")

    def given(name: str) -> str:
        text = one_line(value) if isinstance(value := reply.get(name), str) else ""
        return "" if text.lower() in ("null", "none") else text

    return Amendment(shorten(given("title"), 200), given("summary"), findings)


def amended(
    composer: Composer,
    community: Community,
    report: Report,
    prompt: Prompt[Evidence],
    amendment: Amendment,
) -> tuple[Report, dict[str, str]]:
    """The report as amended, and the successor of each finding that was replaced."""
    now = datetime.now(UTC)
    findings = {finding.id: finding for finding in report.findings}  # by the id of its place
    successors, invalid = {}, 0
    for statement in amendment.findings:
        sources, unknown = prompt.sources(statement.evidence)
        invalid += unknown
        named, _ = prompt.sources([statement.replaces or ""])
        old = next((f for f in report.findings if f in named and f.id not in successors), None)
        if any(statement.text == finding.text for finding in findings.values()):
            continue
        # The new text takes over the old one's facts, and so its evidence.
        new = composer.finding(community, statement.text, [*sources, old] if old else sources)
        change = {"change": "amended" if old else "new", "changed_at": now}
        findings[(old or new).id] = new.model_copy(update=change)
        if old:
            successors[old.id] = new.id
    title, summary = amendment.title or report.title, amendment.summary or report.summary
    kept = list({finding.id: finding for finding in findings.values()}.values())
    update = {
        "title": title,
        "summary": summary,
        "findings": kept,
        "tokens": composer.tokens_of(title, summary, kept),
        "invalid_citations": report.invalid_citations + invalid,
    }
    return report.model_copy(update=update), successors
