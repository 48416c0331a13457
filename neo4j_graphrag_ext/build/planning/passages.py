"""Cutting a leaf into passages, the form in which records are stored, searched and cited.

The cut depends on the leaf's content alone, so a citation lasts as long as its report.
"""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.ids import digest, record_id

_PASSAGE_BYTES = 640  # about 150 tokens
_LONGEST_LINE_BYTES = 4000


@dataclass(frozen=True)
class Passage:
    id: str
    community_id: str
    records: tuple[Record, ...]
    lines: tuple[str, ...]
    """One for each record. A very long record is spread over several passages."""


def passages_of(leaf: Community) -> list[Passage]:
    passages = []
    for pairs in _packed(_topics(leaf.records)):
        records, lines = zip(*pairs, strict=True)
        id = "grp-" + digest(leaf.id, *(str(record.id) for record in records), *lines)
        passages.append(Passage(id, leaf.id, records, lines))
    return list({passage.id: passage for passage in passages}.values())


class Citations:
    """Gives the id under which a record is cited."""

    def __init__(self, tree: Tree) -> None:
        self._leaf_of = tree.leaf_of
        self._ids_in = lru_cache(maxsize=256)(_record_ids)

    def __call__(self, record: Record) -> str:
        return self._ids_in(self._leaf_of[record])[record]


def _record_ids(leaf: Community) -> dict[Record, str]:
    return {
        record: record_id(passage.id, line)
        for passage in reversed(passages_of(leaf))
        for line, record in enumerate(passage.records)
    }


def _topics(records: list[Record]) -> Iterator[list[Record]]:
    """Each entity with the records about it. One about two members goes to the lesser."""
    members = {record for record in records if record.kind == "entity"}
    mentions = Counter(end for record in records for end in (record.source, record.target))
    topics: dict[Record, list[Record]] = defaultdict(list)
    for record in records:
        source, target = record.source, record.target
        if target in members and (source not in members or mentions[target] < mentions[source]):
            source = target
        topics[source if source and source in members else record].append(record)
    for head in sorted(topics, key=lambda record: (record.name, record.id)):
        yield sorted(topics[head], key=lambda record: (record is not head, record.id))


def _packed(topics: Iterator[list[Record]]) -> Iterator[list[tuple[Record, str]]]:
    passage: list[tuple[Record, str]] = []
    used = 0
    for topic in topics:
        lines = [(record, line) for record in topic for line in _lines(record)]
        sizes = [len(line.encode()) for _, line in lines]
        needed = sum(sizes)  # a topic starts a new passage unless all of it fits
        for pair, size in zip(lines, sizes, strict=True):
            if passage and used + max(size, needed) > _PASSAGE_BYTES:
                yield passage
                passage, used = [], 0
            passage.append(pair)
            used, needed = used + size, 0
    if passage:
        yield passage


def _lines(record: Record) -> list[str]:
    text = record.text
    if len(text) * 4 <= _LONGEST_LINE_BYTES or (size := len(text.encode())) <= _LONGEST_LINE_BYTES:
        return [text]
    width = len(text) * (_LONGEST_LINE_BYTES // 2) // size
    # Wrapped a slice at a time, since textwrap is quadratic on unbroken text.
    first, *rest = (
        piece
        for at in range(0, len(text), 50 * width)
        for piece in textwrap.wrap(text[at : at + 50 * width], width, break_on_hyphens=False)
    )
    subject = record.name or " and ".join(e.name for e in (record.source, record.target) if e)
    return [first, *(f"{subject} (continued): {piece}" for piece in rest)]
