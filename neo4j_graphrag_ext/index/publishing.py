"""Publishing: one transaction swaps in the changed communities and reports, and the version."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.fingerprints import Head
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import digest, is_record_id, report_id
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.terms import search_words
from neo4j_graphrag_ext.results.reports import Report

_CYPHER = statements.load("publishing")


@dataclass
class Published:
    """Each by community id."""

    digests: dict[str, str] = field(default_factory=dict)
    heads: dict[str, Head] = field(default_factory=dict)
    report_tokens: dict[str, int] = field(default_factory=dict)


def load_published(database: Database, index: str) -> Published:
    published = Published()
    [found] = database.read(_CYPHER["published"], index=index)
    for id, own_digest, *head, tokens in found["rows"]:
        published.digests[id] = own_digest
        published.heads[id] = Head(*head)
        published.report_tokens[id] = tokens
    return published


def publish(
    lease: Lease,
    root: Community,
    passage_ids: Mapping[Community, list[str]],
    reports: list[Report],
    before: Published,
    properties: dict[str, Any],
) -> None:
    rows = _community_rows(lease.index, root, passage_ids)
    changed = [row for row in rows if row["digest"] != before.digests.get(row["id"])]
    parameters = {
        "removed": list(before.digests.keys() - {row["id"] for row in rows}),
        "communities": changed,
        "reports": [_report_row(lease, report) for report in reports],
        "citations": [
            (finding.id, cited)
            for report in reports
            for finding in report.findings
            for cited in finding.evidence
            if not is_record_id(cited)
        ],
        "properties": properties,
    }
    # Readers could see half of a commit, so they wait. The deadline frees them if we die.
    seconds = 5 + (len(reports) + len(changed)) / 200
    lease.write(_CYPHER["warn_readers"], seconds=seconds)
    lease.write(_CYPHER["publish"], seconds=seconds, **parameters)
    lease.write(_CYPHER["release_readers"])


def _community_rows(
    index: str, root: Community, passage_ids: Mapping[Community, list[str]]
) -> list[dict[str, Any]]:
    rows = []
    counts: dict[Community, Counter[str]] = {}
    for community in root.bottom_up():
        kinds = counts[community] = Counter(record.kind for record in community.records)
        for child in community.children:
            kinds.update(counts[child])
        row: dict[str, Any] = {
            "id": community.id,
            "index": index,
            "parent_id": community.parent and community.parent.id,
            "level": community.level,
            "leaf": not community.children,
            "child_count": len(community.children),
            "entity_count": kinds["entity"],
            "relationship_count": kinds["relationship"],
            "claim_count": kinds["claim"],
        }
        if not community.children:
            members = [record for record in community.records if record.kind == "entity"]
            row["member_keys"] = [member.key for member in members]
            row["member_names"] = [member.name for member in members]
            row["passage_ids"] = passage_ids[community]
        rows.append(row | {"digest": digest(repr(row))})
    return rows


def _report_row(lease: Lease, report: Report) -> dict[str, Any]:
    return {
        "properties": {
            **report.model_dump(exclude={"findings", "left_out"}),
            **{f"left_out_{name}": value for name, value in report.left_out},
            "id": report_id(report.community_id),
            "index": lease.index,
            "digest": Head.of(report).digest,
        },
        "findings": [
            {
                **finding.model_dump(),
                "position": position,
                "search_words": search_words(finding.text, ()) or None,
                "supported": bool(finding.evidence),
                "index": lease.index,
                "scope": lease.tag,
            }
            for position, finding in enumerate(report.findings, 1)
        ],
    }
