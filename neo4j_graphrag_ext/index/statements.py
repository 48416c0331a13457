"""Loads the named statements of a `.cypher` file."""

import re
from importlib.resources import files

# Writes check that no other process has taken the lease. Those that change what is published also
# lock it until they commit.
_FRAGMENTS = {
    "$$LEASED": "MATCH (i:GraphRAGIndex {id: $index_id}) WHERE i.lease_token = $token WITH i",
    "$$LOCKED": "MATCH (i:GraphRAGIndex {id: $index_id}) SET i.revision = i.revision + 0 WITH i "
    "WHERE i.lease_token = $token WITH i",
    "$$STATE": "i {.*, leased: coalesce(i.lease_until > datetime.realtime(), false)} AS state",
    "$$COLUMNS": "p {.id, .community_id, .text, .kinds, .keys, .names, .types, .sources, .targets, "
    ".chunks, .documents, .values, .stable_ids, .explained}",
    # For a reader: whether the passage `p`, or the report `r`, belongs to its version.
    "$$PUBLISHED": "p.index = $index AND CASE WHEN p.community_id IN $staged "
    "THEN p.id IN $staged_passages ELSE EXISTS { "
    "MATCH (leaf:GraphRAGCommunity {id: p.community_id}) WHERE p.id IN leaf.passage_ids } END",
    "$$STANDING": "NOT r.community_id IN $staged",
    "$$RENEW": "SET i.lease_until = datetime.realtime() + duration({seconds: $lease_seconds})",
}


def load(name: str) -> dict[str, str]:
    text = files(__package__).joinpath(f"cypher/{name}.cypher").read_text("utf-8")
    for mark, fragment in _FRAGMENTS.items():
        text = text.replace(mark, fragment)
    _, *parts = re.split(r"^// name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))
