"""Cutting a leaf into passages, the form in which records are stored, searched and cited.

A passage stays as it is while all its records do, which keeps its vector and its citations.
"""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.ids import digest, record_id
from neo4j_graphrag_ext.index.passages import CONTINUED, Passage
from neo4j_graphrag_ext.index.plan import PlannedCommunity

_PASSAGE_BYTES = 640  # about 150 tokens
_LONGEST_LINE_BYTES = 4000


def passages_of(leaf: Community, before: PlannedCommunity | None = None) -> list[Passage]:
    kept = _standing(leaf, before) if before else []
    placed = {record for passage in kept for record in passage.records}
    if len(placed) == len(leaf.records):
        return kept
    # Or each new record would get a passage of its own.
    smallest = min(kept, key=_bytes, default=None)
    if smallest and _bytes(smallest) < _PASSAGE_BYTES // 2 and _is_whole(smallest):
        kept.remove(smallest)
        placed.difference_update(smallest.records)
    return kept + cut(leaf.id, [record for record in leaf.records if record not in placed])


def cut(leaf_id: str, records: list[Record]) -> list[Passage]:
    passages = []
    for pairs in _packed(_topics(records)):
        held, lines = zip(*pairs, strict=True)
        id = "grp-" + digest(leaf_id, *(str(record.id) for record in held), *lines)
        passages.append(Passage(id, leaf_id, held, lines))
    return passages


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
        for passage in reversed(leaf.passages)
        for line, record in enumerate(passage.records)
    }


def _standing(leaf: Community, before: PlannedCommunity) -> list[Passage]:
    """The passages whose records are all still in this leaf, unchanged."""
    present = {(record.id, record.digest): record for record in leaf.records}
    entries = before.entries()
    held = {
        id: [present.get(entry) for entry in islice(entries, size)]
        for id, size in zip(before.passage_ids, before.passage_sizes, strict=True)
    }
    loose: set[Record | None] = {None}
    # A very long record stays in all of its passages, or in none.
    while broken := [id for id, records in held.items() if not loose.isdisjoint(records)]:
        loose.update(record for id in broken for record in held.pop(id))
    lines = {record: iter(lines_of(record)) for record in leaf.records}
    standing = {id: tuple(filter(None, records)) for id, records in held.items()}
    return [
        Passage(id, leaf.id, records, tuple(next(lines[record], "") for record in records))
        for id, records in standing.items()
    ]


def _bytes(passage: Passage) -> int:
    return len(passage.text.encode())


def _is_whole(passage: Passage) -> bool:
    return passage.lines == tuple(record.text for record in passage.records)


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
        lines = [(record, line) for record in topic for line in lines_of(record)]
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


def lines_of(record: Record) -> list[str]:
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
    return [first, *(subject + CONTINUED + piece for piece in dict.fromkeys(rest))]
