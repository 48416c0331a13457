"""As much of an index as fits the file that `explore` writes, taken from the top down."""

from collections import deque
from collections.abc import Iterable
from itertools import batched

from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.index.ids import is_record_id
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.interfaces.page import parts, views
from neo4j_graphrag_ext.interfaces.page.html import as_json
from neo4j_graphrag_ext.interfaces.page.parts import Data
from neo4j_graphrag_ext.results.answers import Answer
from neo4j_graphrag_ext.results.reports import CommunitySummary, StoredRecord

MOST_BYTES = 9_500_000  # so that the file, with the page's own code, is under 10 MB
_BATCH = 20  # communities whose children are read together
_RECORD_BATCH = 500
# How full the file may be after each step.
_WITH_CHUNKS, _WITH_READING, _WITH_REPORTS, _WITH_EVIDENCE = 0.1, 0.25, 0.5, 0.75


def snapshot(reader: IndexReader, answer: Answer | None) -> Data:
    if answer and answer.receipt.version != reader.state.version:
        raise NotFoundError("The index was refreshed after this answer. Ask again for its page.")
    file = _File(reader)
    left_out = views.left_out(reader)
    del left_out["communities"]
    shown = answer and parts.answer_data(reader, answer)
    file.size = len(as_json([left_out, shown]))
    file.add_communities(reader.communities([reader.state.root_id or ""]), 1)
    if answer and shown:
        file.add_chunks(record for source in answer.sources for record in source.records)
        file.add_records(answer.read.records, _WITH_READING)
        for some in batched(sorted(shown["communities"], key=_level), _BATCH, strict=False):
            file.add_communities(list(some), _WITH_READING)
    file.add_tree()
    file.add_evidence()
    file.add_leaves()
    return {
        "index": parts.index_data(reader.state) | {"omits": file.omissions()},
        "communities": list(file.communities.values()),
        "reports": file.reports,
        "records": list(file.records.values()),
        "chunks": file.chunks,
        "left_out": left_out,
        "answer": shown,
    }


def _level(community: CommunitySummary) -> int:
    return community.level


class _File:
    def __init__(self, reader: IndexReader) -> None:
        self._reader = reader
        self._is_whole = True
        self._distinct: set[str] = set()  # a long record has several lines
        self.size = 0
        self.communities: dict[str, CommunitySummary] = {}
        self.reports: dict[str, Data] = {}
        self.records: dict[str, Data] = {}
        self.chunks: dict[str, Data] = {}

    def add_communities(self, some: list[CommunitySummary], share: float) -> bool:
        """All of them or none."""
        new = {one.id: one for one in some if one.id not in self.communities}
        reports = {r.community_id: parts.report_data(r) for r in self._reader.reports(list(new))}
        if fits := self._takes([new, reports], share):
            self.communities |= new
            self.reports |= reports
        return fits

    def add_tree(self) -> None:
        waiting = deque([self._reader.state.root_id or ""])
        while waiting:
            children = self._reader.children([waiting.popleft()])
            if not self.add_communities(children, _WITH_REPORTS):
                self._is_whole = False
                return
            waiting += (child.id for child in children if child.child_count)

    def add_chunks(self, records: Iterable[StoredRecord]) -> None:
        for record in {record.id: record for record in records if record.chunks}.values():
            chunks = parts.chunks_data(self._reader, record)
            if not self._takes([record.id, chunks], _WITH_CHUNKS):
                return
            self.chunks[record.id] = chunks

    def add_evidence(self) -> None:
        findings = (finding for report in self.reports.values() for finding in report["findings"])
        ids = [id for finding in findings for id in finding["evidence"] if is_record_id(id)]
        self.add_records(ids, _WITH_EVIDENCE)

    def add_records(self, ids: list[str], share: float) -> None:
        for some in batched(dict.fromkeys(ids), _RECORD_BATCH, strict=False):
            if not self._add(parts.surviving_records(self._reader, list(some)), share):
                return

    def add_leaves(self) -> None:
        """All entities come before other records, so that as many as can be are found by name."""
        others = []
        for leaf in (one for one in self.communities.values() if not one.child_count):
            records = self._reader.leaf_records(leaf.id)
            others.append([record for record in records if record.kind != "entity"])
            if not self._add([record for record in records if record.kind == "entity"], 1):
                self._is_whole = False
                return
        self._is_whole &= all(self._add(records, 1) for records in others)

    def omissions(self) -> str:
        if self._is_whole:
            return ""
        state = self._reader.state
        records = state.entity_count + state.relationship_count + state.claim_count
        return (
            f"To stay under 10 MB, this file holds {len(self.reports):,} of "
            f"{state.figures.report_count:,} reports and {len(self._distinct):,} of {records:,} "
            "records, and leaves out the rest. `graphrag-ext serve` shows them all."
        )

    def _add(self, records: list[StoredRecord], share: float) -> bool:
        data = {record.id: parts.record_data(record) for record in records}
        if fits := self._takes([one for id, one in data.items() if id not in self.records], share):
            for id in data:  # taken out first, so that a leaf's records end up in its own order
                self.records.pop(id, None)
            self.records |= data
            self._distinct.update(record.stable_id for record in records)
        return fits

    def _takes(self, data: object, share: float) -> bool:
        size = self.size + len(as_json(data))
        if fits := size <= share * MOST_BYTES:
            self.size = size
        return fits
