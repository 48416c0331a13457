"""The labels, relationship types and ids of what we store."""

import re
from hashlib import blake2b

LABELS = (
    "GraphRAGIndex",
    "GraphRAGCommunity",
    "GraphRAGReport",
    "GraphRAGFinding",
    "GraphRAGPassage",
    "GraphRAGRun",
    "GraphRAGChange",
    "GraphRAGPlan",
    "GraphRAGDraft",
)
RELATIONSHIP_TYPES = (
    "GRAPHRAG_HAS_CHILD",
    "GRAPHRAG_HAS_REPORT",
    "GRAPHRAG_HAS_FINDING",
    "GRAPHRAG_CITES",
    "GRAPHRAG_HAS_MEMBER",
)
SCHEMA_NAMES = LABELS + RELATIONSHIP_TYPES
"""Every label and type that we add, to keep them out of a Text2Cypher prompt."""

OUR_ID = re.compile(r"gr[icrfpntdhsb]-[0-9a-f]{12}")


def digest(*parts: str, length: int = 16) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=length // 2).hexdigest()


def index_tag(index: str) -> str:
    """A token that stands for an index's name in ids and in search."""
    return digest(index, length=12)


def report_id(community_id: str) -> str:
    return "grr" + community_id[3:]


def community_id_in(report_or_finding_id: str) -> str:
    return "grc" + report_or_finding_id[3:16]


def finding_id(community_id: str, text: str) -> str:
    return f"grf{community_id[3:]}-{digest(community_id, text, length=8)}"


def stable_id(number: int) -> str:
    """A record's own id, which lasts when it moves to another passage."""
    return f"gre-{number:016x}"


def record_id(passage_id: str, line: int) -> str:
    """A record is cited by its place: one line of one passage."""
    return f"{passage_id}-{line}"


def is_record_id(cited: str) -> bool:
    return cited.startswith("grp-")
