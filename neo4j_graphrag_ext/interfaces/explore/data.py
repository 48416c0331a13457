"""Gathering what the page shows from a published index."""

from typing import Any

from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.index.ids import is_record_id
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.results.answers import Answer
from neo4j_graphrag_ext.results.reports import Report

_MOST_LEFT_OUT_SHOWN = 50  # per report; its counts are always whole


def page_data(reader: IndexReader, answer: Answer | None) -> dict[str, Any]:
    state = reader.state
    if answer and answer.receipt.version != state.version:
        raise NotFoundError("The index was refreshed after this answer. Ask again for its page.")
    communities = reader.all_communities()
    reports = {r.community_id: _report(r) for r in reader.reports([c.id for c in communities])}
    names = reader.member_names()
    ids = [*answer.read.records] if answer else []
    for report in reports.values():
        ids += (id for finding in report["findings"] for id in finding["evidence"])
        ids += report["left_out"]["record_ids"]
    shown = {"kind", "text", "community_id", "chunks", "documents"}
    return {
        "index": {
            "name": state.name,
            "version": state.version,
            "published_at": state.published_at.isoformat() if state.published_at else None,
            "entities": state.entity_count,
            "relationships": state.relationship_count,
            "claims": state.claim_count,
        },
        "communities": [
            {
                **community.model_dump(exclude={"title", "rating", "kind", "report_tokens"}),
                "member_names": names.get(community.id, []),
                "report": reports[community.id],
            }
            for community in communities
        ],
        "records": {
            id: record.model_dump(include=shown)
            for id, record in reader.records(filter(is_record_id, ids)).items()
        },
        "answer": _answer(answer) if answer else None,
    }


def _report(report: Report) -> dict[str, Any]:
    shown = report.model_dump(
        include={"title", "summary", "rating", "rating_reason", "kind", "model", "left_out"}
    )
    del shown["left_out"]["record_ids"][_MOST_LEFT_OUT_SHOWN:]
    findings = [{"id": f.id, "text": f.text, "evidence": f.evidence} for f in report.findings]
    return shown | {"findings": findings}


def _answer(answer: Answer) -> dict[str, Any]:
    return {
        "question": answer.question,
        "text": answer.answer,
        "extractive": answer.extractive,
        "receipt": str(answer.receipt),
        "sources": [
            source.model_dump(include={"marker", "id", "text", "community_id"})
            for source in answer.sources
        ],
        **{f"{kind}_read": ids for kind, ids in answer.read},
    }
