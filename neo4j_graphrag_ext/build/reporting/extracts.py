"""Reports with no model: the best-ranked lines of the context, as they stand."""

import math

from neo4j_graphrag_ext.build.reporting.context import Evidence
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.replies import ReportReply, Statement
from neo4j_graphrag_ext.text import counted, shorten

_FINDINGS = 8


def extract(prompt: Prompt[Evidence], entities: list[Record]) -> ReportReply:
    """`entities` are all of the community's."""
    central = sorted(entities, key=lambda entity: (-entity.degree, entity.id))[:3]
    # Findings and relationships say most. They are taken at even steps, to span the community.
    lines = [id for id in prompt.lines if id[0] == "f"] or [
        id for id in prompt.lines if id[0] == "r"
    ]
    if len(lines) < _FINDINGS:
        lines = list(dict.fromkeys([*lines, *prompt.lines]))[:_FINDINGS]
    chosen = dict.fromkeys(lines[at * len(lines) // _FINDINGS] for at in range(_FINDINGS) if lines)
    return ReportReply(
        title=", ".join(shorten(entity.name, 40) for entity in central) or "Claims",
        summary=f"An extract, made with no model, of the records on "
        f"{counted(len(entities), 'entity', 'entities')}.",
        rating=min(10.0, round(2 * math.log10(len(entities) + 1), 1)),
        rating_reason="An extract is rated by its size alone.",
        findings=tuple(Statement(shorten(prompt.lines[id].text, 280), (id,)) for id in chosen),
    )
