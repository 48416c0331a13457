"""Choosing what a question reads within its room. Pure, given the children of a community."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from neo4j_graphrag_ext.ask.material import Item, Match
from neo4j_graphrag_ext.results.reports import CommunitySummary

Children = Callable[[list[str]], list[CommunitySummary]]
Size = Callable[[Item], int]

_SIZE_PRIOR = 0.3  # with no matches, or equal ones, the larger community opens first
_MOST_MISSES = 20


def level_cut(
    tops: list[CommunitySummary], level: int, children: Children
) -> list[CommunitySummary]:
    """Every community at a depth, and the leaves above it."""
    cut = tops
    while opened := {c.id for c in cut if c.child_count and c.level < level}:
        cut = [c for c in cut if c.id not in opened] + children(sorted(opened))
    return cut


def interest_by_community(
    matches: Sequence[Match], paths: Mapping[str, Sequence[str]]
) -> dict[str, float]:
    """The share of the matches under each community, the best ones counting most."""
    interest: dict[str, float] = defaultdict(float)
    total = sum(1 / rank for rank in range(1, len(matches) + 1))
    for rank, match in enumerate(matches, 1):
        for id in paths.get(match.item.community_id, ()):
            interest[id] += 1 / rank / total
    return interest


def budgeted_cut(
    tops: list[CommunitySummary],
    room: int,
    interest: Mapping[str, float],
    children: Children,
    longest: int,
) -> list[CommunitySummary]:
    """A cut that covers the tops once, opened where it is of most interest while room lasts.

    No report takes more than `longest`. If the tops themselves do not fit, some are left out.
    """
    entities = sum(top.entity_count for top in tops) or 1
    below: dict[str | None, list[CommunitySummary]] = defaultdict(list)

    def priority(community: CommunitySummary) -> tuple[float, str]:
        size = _SIZE_PRIOR * community.entity_count / entities
        return interest.get(community.id, 0) + size, community.id

    def cost(community: CommunitySummary) -> int:
        return min(community.report_tokens, longest)

    cut, left = {}, room
    for top in sorted(tops, key=priority, reverse=True):
        if cost(top) <= left:
            cut[top.id], left = top, left - cost(top)
    closed = {id for id, top in cut.items() if top.child_count}
    while closed:
        if (best := max(closed, key=lambda id: priority(cut[id]))) not in below:
            for child in children(sorted(closed - below.keys())):
                below[child.parent_id].append(child)
        closed.remove(best)
        if (growth := sum(map(cost, below[best])) - cost(cut[best])) <= left:
            left -= growth
            del cut[best]
            cut |= {child.id: child for child in below[best]}
            closed |= {child.id for child in below[best] if child.child_count}
    return sorted(cut.values(), key=priority, reverse=True)


def room_for_breadth(room: int, matches: Iterable[Match], size: Size, share: float) -> int:
    """Its share, and whatever the matches cannot use of the rest."""
    wanted, most = 0, room - int(room * share)
    for match in matches:
        if (wanted := wanted + size(match.item)) >= most:
            return room - most
    return room - wanted


def fill_depth(
    groups: Sequence[tuple[Sequence[Match], float]], room: int, size: Size
) -> tuple[list[Match], list[Match]]:
    """The matches that fit, the most expendable last, and those that do not.

    Each group in turn may take its share of the room. Then they take what is left.
    """
    taken: dict[Match, None] = {}
    left = room
    for matches, share in [*groups, *((matches, 1.0) for matches, _ in groups)]:
        most, misses = min(int(room * share), left), 0
        for match in (match for match in matches if match not in taken):
            if (tokens := size(match.item)) <= most:
                taken[match] = None
                most, left = most - tokens, left - tokens
            elif (misses := misses + 1) == _MOST_MISSES:
                break
    every = dict.fromkeys(match for matches, _ in groups for match in matches)
    return list(taken), [match for match in every if match not in taken]


def spread[Thing](things: Sequence[Thing], most: int) -> list[Thing]:
    """Up to so many, at even steps."""
    if len(things) <= most:
        return list(things)
    return [things[step * len(things) // most] for step in range(most)]
