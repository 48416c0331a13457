"""Telling the labels that divide a graph from those that say what a node is."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from neo4j_graphrag_ext.graph.owners.census import Labels, Pairs, Spread

_MOST_LEAVING = 0.25


@dataclass(frozen=True)
class Division:
    labels: frozenset[str]
    rivals: frozenset[str] = frozenset()
    """Other labels that divide the same entities as well. With any, the division is in doubt."""


def divide(
    sets: Counter[Labels], pairs: Pairs, types: Collection[str], preferred: Collection[str] = ()
) -> Division:
    """The narrowest labels that leave no entity without one, and that relationships stay within.

    A label goes when each of its entities has another. Types go first, then labels that
    relationships leave, then the broadest: a label on two workspaces is broader than either.
    """
    members: dict[str, list[Labels]] = defaultdict(list)
    for labels in sets:
        for label in labels:
            members[label].append(labels)
    loose = {*types, *_open_labels(pairs)}

    def size(group: Collection[Labels]) -> int:
        return sum(sets[labels] for labels in group)

    def turn(label: str) -> tuple[bool, bool, int, bool, bool, str]:
        is_name = not label.startswith("__") and label.casefold() not in ("entity", "node")
        broad = -size(members[label])
        return label not in types, label not in loose, broad, label in preferred, is_name, label

    kept = set(members)
    for label in sorted(members, key=turn):
        if all(len(labels & kept) > 1 for labels in members[label]):
            kept.remove(label)
    rivals = {label for labels in sets if len(labels & kept) > 1 for label in labels & kept}
    for label in kept:
        own = members[label]
        within = (
            {other for labels in own for other in labels} - loose - frozenset.intersection(*own)
        )
        if len(within) > 1 and 2 * size([one for one in own if one & within]) > size(own):
            rivals |= within
    return Division(frozenset(kept), frozenset(rivals))


def _open_labels(pairs: Pairs) -> set[str]:
    touching: Counter[str] = Counter()
    leaving: Counter[str] = Counter()
    for (start, end), count in pairs.items():
        touching.update(dict.fromkeys(start | end, count))
        leaving.update(dict.fromkeys(start ^ end, count))
    return {label for label, count in leaving.items() if count > _MOST_LEAVING * touching[label]}


def spread_of(owners: Labels, sets: Counter[Labels], pairs: Pairs) -> Spread:
    """As if a node's label among `owners` were the value of a property."""
    ends = [(start & owners, end & owners, count) for (start, end), count in pairs.items()]
    return Spread(
        entities=sets.total(),
        holders=sum(count for labels, count in sets.items() if labels & owners),
        values=len({label for labels in sets for label in labels & owners}),
        inside=sum(count for start, end, count in ends if start & end),
        across=sum(count for start, end, count in ends if start and end and not start & end),
        loose=sum(count for start, end, count in ends if bool(start) != bool(end)),
        linked_values=len({label for start, end, _ in ends for label in start & end}),
    )
