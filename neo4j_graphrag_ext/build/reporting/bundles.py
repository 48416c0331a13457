"""Bundles: many bare relationships of one kind, as one line of a prompt.

A relationship is bare if its text is only its ends and its type.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from neo4j_graphrag_ext.build.reporting.figures import short_name
from neo4j_graphrag_ext.graph.namesakes import tagged_name
from neo4j_graphrag_ext.graph.records import Record, arrow

_FEWEST_IN_A_LIST = 4
_FEWEST_IN_A_TALLY = 12
_ENDS_IN_A_TALLY = 4
_MOST_CITED = 500  # of one bundle, since a tally at the root may stand for a million


@dataclass(frozen=True, eq=False)
class Bundle:
    text: str
    records: tuple[Record, ...]


def unbundled[Other](cited: Sequence[Bundle | Other]) -> tuple[list[Record | Other], bool]:
    """What some lines of a prompt stand for, and whether that is all of it."""
    sources: list[Record | Other] = []
    for one in cited:
        sources += one.records[:_MOST_CITED] if isinstance(one, Bundle) else [one]
    bundles = (one for one in cited if isinstance(one, Bundle))
    return sources, all(len(bundle.records) <= _MOST_CITED for bundle in bundles)


def lists(records: Iterable[Record]) -> list[Bundle]:
    """The links that share a type and one end. A list names every other end."""
    stars = {
        link: [(sign, side, end) for side, end in enumerate(link.ends)]
        for link in records
        if (sign := _bare_arrow(link))
    }
    sizes = Counter(star for both in stars.values() for star in both)
    chosen: dict[tuple[str, int, Record], list[Record]] = defaultdict(list)
    for link, both in stars.items():
        chosen[max(both, key=sizes.__getitem__)].append(link)
    bundles = []
    for (sign, side, centre), links in chosen.items():
        if len(links) >= _FEWEST_IN_A_LIST:
            others = Counter(tagged_name(link.ends[1 - side]) for link in links)
            names = "; ".join(f"{n} ({k} times)" if k > 1 else n for n, k in sorted(others.items()))
            left, right = (names, tagged_name(centre)) if side else (tagged_name(centre), names)
            text = f"{len(links):,} relationships: {left} {sign} {right}"
            bundles.append(Bundle(text, tuple(links)))
    return bundles


def tallies(links: Iterable[Record]) -> list[Bundle]:
    """The links that share a type and their ends' labels. A tally names only the busiest ends."""
    kinds: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for link in links:
        if sign := _bare_arrow(link):
            kinds[link.ends[0].type, sign, link.ends[1].type].append(link)
    return [
        Bundle(
            f"{len(alike):,} relationships: {source or 'entity'} {sign} {target or 'entity'}"
            f"{_busiest(alike, 0, 'from')}{_busiest(alike, 1, 'to')}",
            tuple(alike),
        )
        for (source, sign, target), alike in sorted(kinds.items(), key=lambda kind: -len(kind[1]))
        if len(alike) >= _FEWEST_IN_A_TALLY
    ]


def _busiest(links: Sequence[Record], side: int, word: str) -> str:
    counts = Counter(link.ends[side] for link in links).most_common(_ENDS_IN_A_TALLY)
    names = ", ".join(f"{short_name(end)} ({number:,})" for end, number in counts)
    return f"; most often {word} {names}" if counts[0][1] > 1 else f"; each {word} another"


def _bare_arrow(record: Record) -> str:
    """Empty unless the record is a bare relationship."""
    if record.kind == "relationship" and record.text.startswith(record.ends[0].name + " -"):
        for directed in (True, False):
            sign = arrow(record.type, directed)
            if record.text == f"{record.ends[0].name} {sign} {record.ends[1].name}":
                return sign
    return ""
