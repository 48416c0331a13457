"""Reading a format 1 index as if it were of today's format. The next publish makes it so.

Format 1 numbered parallel relationships, kept its plan ahead of what was published, and knew a
report by a fingerprint of its inputs. Nothing is written here, so a kill loses nothing.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

from neo4j_graphrag_ext.build.editions.edition import Edition, describing, mark_of
from neo4j_graphrag_ext.build.planning.passages import cut, lines_of
from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.graph.records import KINDS, Graph, Record, hash_of, key_of, slot_between
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.drafts import Draft
from neo4j_graphrag_ext.index.ids import digest, index_tag
from neo4j_graphrag_ext.index.indexes import index_id, native
from neo4j_graphrag_ext.index.passages import Passage, load_passages, records_of
from neo4j_graphrag_ext.index.plan import (
    Lineage,
    PlannedCommunity,
    StoredPlan,
    load_plan,
    manifest_of,
    plan_prefix,
)
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.results.reports import Report, StoredRecord

_CYPHER = statements.load("upgrade")


class Upgrade:
    def __init__(self, reader: IndexReader, graph: Graph) -> None:
        self._reader, self._graph, self._state = reader, graph, reader.state
        name = self._state.name
        [self._index] = reader.read(_CYPHER["index"], index_id=index_id(name))
        self._rows = {row["id"]: native(row) for row in reader.read(_CYPHER["published"])}
        self._plan = load_plan(reader.database, plan_prefix(name))
        planned = self._renumbered() if self._index["unfinished"] else {}
        is_rebuild = self._rows and self._index["epoch"] > self._index["published_epoch"]
        self.rebuild: StoredPlan = planned if is_rebuild else {}
        """The tree of an unfinished rebuild."""
        self.ahead: StoredPlan = {} if is_rebuild else planned
        """The tree that any other unfinished refresh was writing."""

    @cached_property
    def published(self) -> StoredPlan:
        """Each stored line is matched with the graph. One with no match counts as outdated."""
        finder, style = _Finder(self._graph), self._style()
        plan = {}
        leaves = {id: self._lines(row["passage_ids"] or []) for id, row in self._rows.items()}
        entries = finder.entries([record for records in leaves.values() for record in records])
        heard: dict[str, list[str]] = defaultdict(list)
        for row in self._rows.values():
            heard[row["parent_id"]] += map(mark_of, row["findings"])
        for id, row in self._rows.items():
            sizes: dict[str, int] = defaultdict(int)
            for record in leaves[id]:
                sizes[record.id.rpartition("-")[0]] += 1
            is_stand_in = row["kind"] == "stand-in"
            lineage = Lineage.model_validate(
                row
                | {"findings": list(map(mark_of, row["findings"])), "heard": heard[id]}
                | {"style": style, "is_void": is_stand_in, "is_failed": is_stand_in}
                | {"is_first": row["kind"] != "model"}
            )
            plan[id] = PlannedCommunity(
                community_id=id,
                parent_id=row["parent_id"],
                tokens=self._plan[id].tokens if id in self._plan else 0,
                manifest=manifest_of(entries[record.id] for record in leaves[id]),
                passage_ids=tuple(sizes),
                passage_sizes=tuple(sizes.values()),
                lineage=lineage,
            )
        return plan

    def cut(self, leaf: Community, _: PlannedCommunity | None) -> list[Passage]:
        """As format 1 would, since its vectors and its drafts' citations go by passage id."""
        originals = {_as_numbered(record): record for record in leaf.records}
        return [
            replace(passage, records=tuple(originals[record] for record in passage.records))
            for passage in cut(leaf.id, list(originals))
        ]

    def adopt_drafts(self, edition: Edition) -> None:
        """Those whose fingerprint shows that all their inputs stand."""
        rows = self._reader.read(_CYPHER["drafts"], prefix=f"grd-{index_tag(self._state.name)}-")
        stored = {row["fingerprint"]: row["report"] for row in rows}
        digests: dict[Community, str] = {}
        for id, community in edition.communities.items() if stored else ():
            if any(child not in digests for child in community.children):
                continue
            entries = sorted((_as_numbered(r).id, r.digest) for r in community.records)
            below = sorted(digests[child] for child in community.children)
            fingerprint = self._fingerprint("epoch", id, manifest_of(entries), *below)
            if fingerprint in stored:
                report = Report.model_validate_json(stored[fingerprint])
                ids = (finding.id for finding in report.findings)
                digests[community] = digest(
                    fingerprint, "model", report.title, report.summary, *ids
                )
                lineage = describing(report, edition.after_reading(community))
                paid = {"paid_at": report.written_at, "style": self._state.recipe.style}
                edition.adopt(Draft(report=report, lineage=lineage.model_copy(update=paid)))
            elif (row := self._rows.get(id)) and row["fingerprint"] == fingerprint:
                digests[community] = row["digest"]

    def _lines(self, passage_ids: list[str]) -> list[StoredRecord]:
        """As format 1 had them, though an interrupted upgrade may have explained namesakes."""
        passages = load_passages(self._reader.database, self._state.name, passage_ids)
        return [line for stored in passages for line in records_of(stored | {"explained": None})]

    def _fingerprint(self, epoch: str, *inputs: str) -> str:
        recipe = self._state.recipe
        start = str(self._index[epoch]), recipe.language, recipe.instructions
        return digest(*start, *inputs, length=24)

    def _style(self) -> str:
        """An unfinished refresh may have stored a language that no report is written in yet."""
        is_sure = not self._index["unfinished"] or any(
            row["fingerprint"] == self._fingerprint("published_epoch", id, self._plan[id].manifest)
            for id, row in self._rows.items()
            if id in self._plan
        )
        return self._state.recipe.style if is_sure else ""

    def _renumbered(self) -> StoredPlan:
        ids = {_as_numbered(link).id: link.id for link in self._graph.relationships}

        def manifest(planned: PlannedCommunity) -> dict[str, Any]:
            return {"manifest": manifest_of((ids.get(i, i), d) for i, d in planned.entries())}

        return {id: one.model_copy(update=manifest(one)) for id, one in self._plan.items()}


def _as_numbered(record: Record) -> Record:
    """With its id in format 1."""
    if record.kind != "relationship":
        return record
    ordinal = int(record.key.removeprefix(" #") or 1) - 1
    source, target = record.ends
    return replace(record, id=hash_of(f"{ordinal} {source.id} {target.id} {record.type}") & ~3 | 1)


class _Finder:
    """Gives each stored line the id and digest that its record has, or had."""

    def __init__(self, graph: Graph) -> None:
        self._entities = {entity.key: entity for entity in reversed(graph.entities)}
        self._keyed = {(r.kind, r.key): r for r in graph.entities + graph.claims if r.key}
        self._unmatched: dict[tuple[str, ...], list[Record]] = defaultdict(list)
        self._lines_left: dict[Record, int] = {}
        for record in reversed(list(graph)):
            self._lines_left[record] = len(lines := lines_of(record))
            ends = [end.key if end else "" for end in (record.source, record.target)]
            key = "" if record.kind == "relationship" else key_of(record)
            for line in lines:
                self._unmatched[record.kind, key, record.type, *ends, line].append(record)

    def entries(self, stored: list[StoredRecord]) -> dict[str, tuple[int, int]]:
        """By the id under which the line is cited."""
        found: dict[str, Record] = {}
        for line in stored:
            key = "" if line.kind == "relationship" else line.key
            same = self._unmatched[line.kind, key, line.type, line.source, line.target, line.text]
            if same:
                found[line.id] = record = same.pop()
                self._lines_left[record] -= 1
        taken = {record for record in found.values() if not self._lines_left[record]}
        return {
            line.id: self._entry(found[line.id]) if line.id in found else self._lost(line, taken)
            for line in stored
        }

    def _entry(self, record: Record) -> tuple[int, int]:
        return record.id, 0 if self._lines_left[record] else record.digest

    def _lost(self, line: StoredRecord, taken: set[Record]) -> tuple[int, int]:
        """An id that pairs it with its successor, if it has one."""
        successor = self._keyed.get((line.kind, line.key))
        if successor and successor not in taken:
            return successor.id, 0
        id = hash_of(line.id) & ~3 | KINDS.index(line.kind)
        source, target = self._entities.get(line.source), self._entities.get(line.target)
        if line.kind == "relationship" and source and target:
            id = slot_between(source, target, line.type) << 32 | id & 0xFFFF_FFFF
        return id, 0
