"""Lines that we compute over all of a community's records, since a model cannot add them up.

They are in no digest, so a count that changes costs no report. They never show `values`.
"""

import heapq
from collections import Counter
from collections.abc import Sequence

from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.llm.prompt import inert
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.text import counted, shorten

_LONGEST_NAME = 40
_NOUNS = {"entity": "entities", "relationship": "relationships", "claim": "claims"}


def figures(records: Sequence[Record], room: int, counter: TokenCounter) -> list[str]:
    """As much detail as fits."""
    types: dict[str, Counter[str]] = {kind: Counter() for kind in _NOUNS}
    for (kind, type), number in Counter((record.kind, record.type) for record in records).items():
        types[kind][type] = number
    members = (record for record in records if record.degree)
    central = heapq.nsmallest(5, members, key=lambda entity: (-entity.degree, entity.id))
    for most_types, most_members in ((8, 5), (5, 4), (3, 3), (2, 1), (0, 0)):
        counts = (_count(kind, found, most_types) for kind, found in types.items() if found)
        lines = [f"Counted in this community: {'; '.join(counts)}."]
        if named := central[:most_members]:
            names = ", ".join(f"{short_name(entity)} ({entity.degree:,})" for entity in named)
            lines.append(f"Most connected, by relationships in the whole graph: {names}.")
        if sum(counter.line(inert(line)) for line in lines) <= room:
            return lines
    return []


def short_name(entity: Record) -> str:
    return f"{shorten(entity.name, _LONGEST_NAME)} {entity.tag}".rstrip()


def _count(kind: str, types: Counter[str], most: int) -> str:
    named = sorted(filter(None, types), key=lambda type: (-types[type], type))[:most]
    parts = [f"{shorten(type, _LONGEST_NAME)} {types[type]:,}" for type in named]
    if parts and (rest := types.total() - sum(types[type] for type in named)):
        parts.append(f"others {rest:,}")
    return counted(types.total(), kind, _NOUNS[kind]) + (f" ({', '.join(parts)})" if parts else "")
