"""How hard each relationship pulls in a business graph, where one entity belongs to another.

Every order has one customer, one employee and one shipper. It belongs to the customer, since
customers divide the orders most finely. Its other links would only make heaps, so they are damped.
Nothing is damped in a graph without such regular links.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers, components

_FEWEST_OF_A_LABEL = 20  # fewer may look regular by chance
_WITH_AN_OWNER = 0.8  # the share of a label's entities
_OWNERS_EACH = 1.05
_ONE_TO_ONE = 1.5  # as an order and its invoice, which stay together
_LARGEST_FAMILY = 100  # on average. An owner of more is a category, and tells little.
_OWNER_PULL = 3.0
_OTHER_PULL = 0.5  # all of an owned entity's other links together


@dataclass(frozen=True)
class _Role:
    """The links of one type between two labels, seen from the entities at one end."""

    kind: int
    links: int
    entities: int
    family: float
    """How many of these entities share one at the other end, on average."""
    has_one_each: bool


def pulls(links: Edges, types: Integers, labels: Integers) -> NDArray[np.float64]:
    """A factor for each link, under 1 where it is damped. `labels` are those of the entities."""
    kinds, roles = _roles(links, types, labels)
    factors = np.ones(kinds.max(initial=0) + 1)
    owning = {role.kind for own in roles.values() for role in own if _is_one_to_one(role)}
    owners = {label: owner for label, own in roles.items() if (owner := _owner(own))}
    owning |= {owner.kind for owner in owners.values()}
    for label, owner in owners.items():
        others = [role for role in roles[label] if role.kind not in owning]
        # The larger the families that a link would make, the less it says about one entity.
        shares = [min(1, owner.family / role.family) ** 2 for role in others]
        total = sum(share * role.links for share, role in zip(shares, others, strict=True))
        for share, role in zip(shares, others, strict=True):
            pull = share * min(_OTHER_PULL, _OTHER_PULL * owner.entities / total)
            factors[role.kind] = min(factors[role.kind], pull)
    factors[list(owning)] = _OWNER_PULL
    return factors[kinds]


def realms(labels: Integers, firm: Edges, sizes: Integers, least: int) -> Integers:
    """Labels that no firm link joins are kept apart, as customers and suppliers are.

    All realms that are smaller than `least` make up one.
    """
    count = int(labels.max()) + 1
    realm = np.array(components(firm.between(labels), count), np.int64)[labels]
    return np.where(np.bincount(realm, sizes)[realm] < least, count, realm)


def _owner(roles: list[_Role]) -> _Role | None:
    possible = [r for r in roles if r.has_one_each and _ONE_TO_ONE <= r.family <= _LARGEST_FAMILY]
    return min(possible, key=lambda role: role.family, default=None)


def _is_one_to_one(role: _Role) -> bool:
    return role.has_one_each and role.family < _ONE_TO_ONE


def _roles(
    links: Edges, types: Integers, labels: Integers
) -> tuple[Integers, dict[int, list[_Role]]]:
    """Each link's kind, and the roles of each label. Links within a label are between peers."""
    ends = links.sources, links.targets
    label_pairs = np.unique(labels[ends[0]] << 32 | labels[ends[1]], return_inverse=True)[1]
    _, examples, kinds, counts = np.unique(
        types << 32 | label_pairs, return_index=True, return_inverse=True, return_counts=True
    )
    pair_numbers = np.unique(ends[0] << 32 | ends[1], return_inverse=True)[1]
    pairs, *distinct = (
        np.bincount(np.unique(kinds << 32 | things) >> 32).tolist()
        for things in (pair_numbers, *ends)
    )
    population = np.bincount(labels).tolist()
    roles: dict[int, list[_Role]] = defaultdict(list)
    for near, far in ((0, 1), (1, 0)):
        own, other = (labels[ends[side][examples]].tolist() for side in (near, far))
        for kind, label in enumerate(own):
            if label != other[kind] and population[label] >= _FEWEST_OF_A_LABEL:
                entities = distinct[near][kind]
                has_one_each = (
                    entities >= _WITH_AN_OWNER * population[label]
                    and pairs[kind] <= _OWNERS_EACH * entities
                )
                family = pairs[kind] / distinct[far][kind]
                roles[label].append(_Role(kind, int(counts[kind]), entities, family, has_one_each))
    return kinds, roles
