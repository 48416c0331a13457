"""Publishing: stage what changed, switch to it in one small write, and copy it into place.

No transaction grows with the index. From the switch on, readers lay the staged communities over
the stored ones, so they see the new version whole even if the copying is cut short.
"""

from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import Any
from uuid import uuid4

from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag, is_record_id, report_id
from neo4j_graphrag_ext.index.indexes import FORMAT, FORMAT_1_PROPERTIES
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.plan import plan_prefix
from neo4j_graphrag_ext.index.staging import Staged, StagedCommunity, load_staged
from neo4j_graphrag_ext.index.terms import search_words

_BATCH = 50
_CYPHER = statements.load("publishing")


def publish(lease: Lease, staged: Staged, properties: dict[str, Any]) -> None:
    """`properties` are the index's in the new version. `delete_drafts` clears the stage."""
    prefix = f"grs-{lease.tag}-{uuid4().hex[:8]}-"
    for batch in batched(enumerate(staged.items()), 4 * _BATCH, strict=False):
        rows = [
            (f"{prefix}{position:08}", id, community and community.model_dump_json())
            for position, (id, community) in batch
        ]
        lease.write(_CYPHER["stage"], rows=rows)
    now = datetime.now(UTC)
    lease.step(
        "switch",
        **properties | FORMAT_1_PROPERTIES,
        format=FORMAT,
        version=lease.state.version + 1,
        published_at=now,
        staged_as=prefix,
        publishing_until=now + timedelta(days=1),  # tells users' own Cypher to try again
    )
    _apply(lease, staged)


def complete_publish(lease: Lease) -> None:
    """Go on with one that was cut short after its switch, if there is one."""
    if lease.state.phase is Phase.PUBLISHING:
        _apply(lease, load_staged(lease.database, lease.state))


def _apply(lease: Lease, staged: Staged) -> None:
    for batch in batched(filter(None, staged.values()), _BATCH, strict=False):
        lease.write(_CYPHER["apply"], rows=[_row(lease.index, community) for community in batch])
    for ids in batched((id for id in staged if not staged[id]), _BATCH, strict=False):
        lease.write(_CYPHER["remove"], ids=ids, prefix=plan_prefix(lease.index))
    lease.step("apply", staged_as=None, publishing_until=None)


def _row(index: str, community: StagedCommunity) -> dict[str, Any]:
    report, scope = community.report, index_tag(index)
    return {
        "community": community.properties,
        "planned": community.planned.properties(plan_prefix(index), index),
        "report": {
            **report.model_dump(exclude={"findings", "left_out"}),
            **{f"left_out_{name}": value for name, value in report.left_out},
            "id": report_id(report.community_id),
            "index": index,
            "level": community.properties["level"],
            "version": community.planned.lineage.version,
        },
        "findings": [
            {
                **finding.model_dump(),
                "position": position,
                "search_words": search_words(finding.text, ()) or None,
                "supported": bool(finding.evidence),
                "index": index,
                "scope": scope,
            }
            for position, finding in enumerate(report.findings, 1)
        ],
        "citations": [
            (finding.id, cited)
            for finding in report.findings
            for cited in finding.evidence
            if not is_record_id(cited)
        ],
    }
