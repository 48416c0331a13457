"""The plan: what a refresh compares the graph with. It holds numbers and ids, and no text."""

import struct
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag, record_id
from neo4j_graphrag_ext.index.indexes import Stored, native
from neo4j_graphrag_ext.results.reports import ReportKind

type StoredPlan = dict[str, PlannedCommunity]
"""By community id."""
type Stamps = dict[int, tuple[int, int]]
"""When a record was added and when it last changed, by its id. Old ones have no entry."""

_ENTRY = struct.Struct(">QQ")
_STAMP = struct.Struct(">QQQ")
_CYPHER = statements.load("plan")


class Lineage(Stored):
    """What a community's report was shown, and what it has not seen yet."""

    kind: ReportKind = "extract"
    style: str = ""
    """A digest of the language and instructions that it was written under."""
    read_at: int = 0
    """The stamp of the last records that it may have been shown."""
    paid_at: datetime | None = None
    elsewhere: tuple[str, ...] = ()
    """Leaves outside the community that now hold records that it was shown."""
    findings: tuple[str, ...] = ()
    heard: tuple[str, ...] = ()
    """The children's findings that a parent was given. Both hold the ends of finding ids."""
    unseen: tuple[int, ...] = ()
    """A leaf's records that are new to it, or have grown."""
    gained: int = 0
    """How many records under it are."""
    amended: int = 0
    """What amendments have covered: tokens of a leaf's records, or findings for a parent."""
    is_void: bool = False
    """Whether an extract stands in for a report that is owed."""
    is_split: bool = False
    is_failed: bool = False
    is_first: bool = False
    """Whether it came with a whole new tree, so that its first findings are no news."""
    tokens: int = 0
    left_out: int = 0
    version: int = 0
    """The index's version that first had the report, once there is one."""


class PlannedCommunity(Stored):
    community_id: str
    parent_id: str | None = None
    tokens: int = 0
    manifest: str = ""
    """The id and digest of the record on each line of a leaf's passages, in hex."""
    passage_ids: tuple[str, ...] = ()
    passage_sizes: tuple[int, ...] = ()
    stamps: str = ""
    lineage: Lineage = Lineage.model_construct()
    digest: str = ""
    """Of the community's own node."""

    def entries(self) -> Iterator[tuple[int, int]]:
        return _ENTRY.iter_unpack(bytes.fromhex(self.manifest))

    def cited_as(self) -> Iterator[str]:
        """The id under which each entry is cited."""
        for passage_id, size in zip(self.passage_ids, self.passage_sizes, strict=True):
            yield from (record_id(passage_id, line) for line in range(size))

    def properties(self, prefix: str, index: str) -> dict[str, Any]:
        lineage = self.lineage
        return dict(self) | {
            "id": prefix + self.community_id,
            "index": index,
            "lineage": lineage.model_dump_json(exclude_defaults=True, exclude={"paid_at"}),
            "paid_at": lineage.paid_at,
        }


def manifest_of(entries: Iterable[tuple[int, int]]) -> str:
    return b"".join([_ENTRY.pack(*entry) for entry in entries]).hex()


def packed_stamps(stamps: Stamps) -> str:
    return b"".join([_STAMP.pack(id, *times) for id, times in sorted(stamps.items())]).hex()


def stamps_in(plan: StoredPlan) -> Stamps:
    packed = bytes.fromhex("".join(planned.stamps for planned in plan.values()))
    return {id: (added, edited) for id, added, edited in _STAMP.iter_unpack(packed)}


def plan_prefix(index: str) -> str:
    return f"grt-{index_tag(index)}-"


def load_plan(database: Database, prefix: str, without: Iterable[str] = ()) -> StoredPlan:
    plan = {}
    for row in database.read(_CYPHER["plan"], prefix=prefix, without=list(without)):
        stored = native(row["planned"])
        lineage = Lineage.model_validate_json(stored.get("lineage", "{}"))
        lineage = lineage.model_copy(update={"paid_at": stored.get("paid_at")})
        plan[stored["community_id"]] = PlannedCommunity(**stored | {"lineage": lineage})
    return plan
