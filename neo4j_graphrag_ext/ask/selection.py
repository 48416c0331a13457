"""Choosing what a question reads within its room. Pure, given the children of a community."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from neo4j_graphrag_ext.ask.material import Item, Match
from neo4j_graphrag_ext.results.reports import CommunitySummary

Children = Callable[[list[str]], list[CommunitySummary]]
Size = Callable[[Item], int]

_FINDINGS_SHARE = 0.15
_SIZE_PRIOR = 0.3  # with no matches, or equal ones, the larger community opens first
_MOST_MISSES = 20


def level_cut(root: CommunitySummary, level: int, children: Children) -> list[CommunitySummary]:
    """Every community at a depth, and the leaves above it."""
    cut = [root]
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
    root: CommunitySummary, room: int, interest: Mapping[str, float], children: Children
) -> list[CommunitySummary]:
    """A cut that covers every entity once, opened where it is of most interest while room lasts."""
    cut, left = {root.id: root}, room - root.report_tokens
    closed = {root.id} if root.child_count else set()
    below: dict[str | None, list[CommunitySummary]] = defaultdict(list)

    def priority(id: str) -> tuple[float, str]:
        return interest.get(id, 0) + _SIZE_PRIOR * cut[id].entity_count / root.entity_count, id

    while closed:
        if (best := max(closed, key=priority)) not in below:
            for child in children(sorted(closed - below.keys())):
                below[child.parent_id].append(child)
        closed.remove(best)
        growth = sum(child.report_tokens for child in below[best]) - cut[best].report_tokens
        if growth <= left:
            left -= growth
            del cut[best]
            cut |= {child.id: child for child in below[best]}
            closed |= {child.id for child in below[best] if child.child_count}
    return sorted(cut.values(), key=lambda community: priority(community.id), reverse=True)


def room_for_breadth(room: int, matches: Iterable[Match], size: Size) -> int:
    """Half, and whatever the matches cannot use of the other half."""
    wanted = 0
    for match in matches:
        if (wanted := wanted + size(match.item)) >= room // 2:
            return room - room // 2
    return room - wanted


def fill_depth(
    records: Sequence[Match], findings: Sequence[Match], room: int, size: Size
) -> tuple[list[Match], list[Match]]:
    """The matches that fit, the most expendable last, and those that do not."""
    taken: dict[Match, None] = {}
    left = room

    def take(matches: Sequence[Match], most: int) -> None:
        nonlocal left
        misses = 0
        for match in (match for match in matches if match not in taken):
            if (tokens := size(match.item)) <= most:
                taken[match] = None
                most, left = most - tokens, left - tokens
            elif (misses := misses + 1) == _MOST_MISSES:
                break

    take(findings, int(room * _FINDINGS_SHARE))
    take(records, left)
    take(findings, left)
    return list(taken), [match for match in (*records, *findings) if match not in taken]
