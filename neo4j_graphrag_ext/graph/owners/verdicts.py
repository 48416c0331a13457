"""Whether a property or a set of labels is an owner, from its name and how it is spread."""

from enum import Enum, auto

from neo4j_graphrag_ext.graph.owners.census import Spread
from neo4j_graphrag_ext.graph.words import Ownership

NEARLY_ALL = 0.9
_NEXT_TO_NONE = 0.05
_FEW = 0.25
# With fewer relationships, an ordinary property can follow them by chance.
_BEYOND_CHANCE = 6
_TELLING_JOINS = 20_000


class Verdict(Enum):
    OWNER = auto()
    UNCLEAR = auto()
    CONTENT = auto()


def judge(strength: Ownership, spread: Spread, is_key: bool = False) -> Verdict:
    """`is_key` says that the property identifies the nodes of some label, as a customer's does."""
    if not spread.values or strength is Ownership.CATEGORY:
        return Verdict.CONTENT
    if spread.values == 1:
        is_divided = not is_key and _has_nameless_owner(strength, spread)
        return Verdict.UNCLEAR if is_divided else Verdict.CONTENT
    share = spread.holders / spread.entities
    # Two customers who order one product are joined by it. Two tenants only share a node.
    joins = spread.across + (0 if strength is Ownership.SURE else spread.loose)
    links = spread.inside + joins
    divides = share >= NEARLY_ALL and _is_next_to_none(joins, links) and not spread.lists
    if strength is Ownership.SURE:
        return Verdict.OWNER if divides else Verdict.UNCLEAR
    if spread.values == spread.holders and not spread.inside:
        return Verdict.CONTENT  # each value is one node's own
    if strength is Ownership.UNMARKED:
        is_shown = spread.linked_values > 1 and spread.inside >= _BEYOND_CHANCE
        return Verdict.UNCLEAR if divides and is_shown and not is_key else Verdict.CONTENT
    if strength is Ownership.HINTED:
        return Verdict.UNCLEAR if divides else Verdict.CONTENT
    if divides and (strength is Ownership.LIKELY or (spread.inside and not is_key)):
        return Verdict.OWNER
    if strength is Ownership.LIKELY and not is_key:
        may_divide = share >= _FEW and (spread.inside > spread.across or not links)
    else:
        may_divide = share >= 0.5 and joins <= _FEW * links
    return Verdict.UNCLEAR if may_divide else Verdict.CONTENT


def _has_nameless_owner(strength: Ownership, spread: Spread) -> bool:
    """Whether the entities that lack the one value stand apart, as a first customer's may."""
    rest = spread.entities - spread.holders
    fewer = min(spread.holders, rest)
    if rest < 2 or not _is_next_to_none(spread.loose, fewer):
        return False
    is_sizeable = fewer >= max(2, _FEW * spread.entities)
    return strength is Ownership.SURE or (strength >= Ownership.POSSIBLE and is_sizeable)


def _is_next_to_none(count: int, among: int) -> bool:
    return count <= min(max(1, _NEXT_TO_NONE * among), _FEW * among)


def is_ruled_out(strength: Ownership, first: Spread, is_key: bool) -> bool:
    """From a large graph's first relationships alone: most of them join two values."""
    is_shared_freely = strength is Ownership.LIKELY and not is_key
    joins = first.across + (0 if is_shared_freely else first.loose)
    return strength is not Ownership.SURE and joins > max(first.inside, _TELLING_JOINS)
