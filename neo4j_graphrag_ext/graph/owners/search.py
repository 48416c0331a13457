"""Weighing each property and label that may be an owner, and choosing the split."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.owners.census import Census, Labels, Pairs, Sample, Spread
from neo4j_graphrag_ext.graph.owners.unclear import ONE_EACH, UnclearOwnerError, lines_for
from neo4j_graphrag_ext.graph.owners.verdicts import NEARLY_ALL, Verdict, is_ruled_out, judge
from neo4j_graphrag_ext.graph.owners.workspaces import divide, spread_of
from neo4j_graphrag_ext.graph.split import ANY_WORKSPACE, Split
from neo4j_graphrag_ext.graph.validation import labels_in, properties_in
from neo4j_graphrag_ext.graph.words import (
    Ownership,
    is_ambiguous,
    is_id_name,
    owner_pattern,
    ownership,
)
from neo4j_graphrag_ext.text import counted, listed

_WORKSPACES = Split(labels=(ANY_WORKSPACE,))
_SET_OFF = re.compile(r"[^\W_][\W_]+[^\W_]")  # `Tenant_a`, unlike `TenantLease`
LIGHTRAG = frozenset(["entity_id", "entity_type", "source_id"])


@dataclass(frozen=True)
class _Candidate:
    split: Split
    strength: Ownership
    verdict: Verdict
    spread: Spread

    def rank(self) -> tuple[int, bool, tuple[str, ...]]:
        """Of two names for one thing, the surer comes first, and an id before a name."""
        names = self.split.properties
        return -self.strength, not any(map(is_id_name, names)), names

    def __str__(self) -> str:
        split, spread = self.split, self.spread
        if spread.values == 1:
            return (
                f"{spread.holders:,} of {spread.entities:,} entities have the same {split}, "
                f"the others have none, and the two share {counted(spread.loose, 'relationship')}."
            )
        what = f"one of the labels {listed(split.labels)}"
        if split.properties:
            what = f"one of {spread.values:,} values of {split.properties[0]!r}"
        links = counted(spread.inside + spread.across, "relationship")
        return (
            f"{spread.holders:,} of {spread.entities:,} entities have {what}, and "
            f"{spread.across:,} of the {links} among them join two different ones."
        )


def workspace_labels(
    database: Database, mapping: Mapping, preferred: Collection[str] = ()
) -> tuple[str, ...]:
    """The labels that `*` stands for. Of two on the same nodes, a `preferred` one is taken."""
    census = Census(database, mapping)
    sets, types = census.label_sets()
    has_choice = any(len(labels - types) > 1 for labels in sets)
    if not preferred and (mapped := {part.label for part in mapping.entities}):
        preferred = {label for labels in sets for label in labels} - mapped
    found = divide(sets, census.label_pairs() if has_choice else Counter(), types, preferred)
    if found.rivals:
        raise UnclearOwnerError(
            f"Any of the labels {listed(found.labels | found.rivals)} may be a workspace.",
            Split(mapping.split.properties, tuple(sorted(found.rivals))),
            Split(mapping.split.properties, tuple(sorted(found.labels - found.rivals))),
        )
    return tuple(sorted(found.labels))


class OwnerSearch:
    def __init__(self, database: Database, mapping: Mapping, convention: Split) -> None:
        self._database = database
        self._mapping = mapping
        self._census = Census(database, mapping)
        self._convention = convention
        self._known = mapping.split | convention
        self._keys = {part.key for part in mapping.entities}
        self._names = {
            name: ownership(name)
            for name in properties_in(database)
            if name not in self._known.properties
        }

    def split(self) -> Split:
        candidates = [*self._by_property(), *([] if self._known.labels else self._by_label())]
        found = [one for one in candidates if one.verdict is not Verdict.CONTENT]
        found.sort(key=_Candidate.rank)
        owners = [one.split for one in found if one.verdict is Verdict.OWNER]
        everything = self._known
        for one in found:
            everything |= one.split
        if not everything:
            self._require_none_around()
        if everything == self._mapping.split:
            return everything
        values = self._values(everything)
        needed = self._known
        for owner in owners:
            needed |= owner
        choices = [self._mapping.split, *needed.parts, needed]
        split = next(one for one in choices if values.decides(one, needed))
        has_several = not values.decides(Split(), split)
        for one in found:
            if has_several and self._only_orders(one, split, values):
                continue
            if one.spread.lists:
                raise UnclearOwnerError(str(one), ONE_EACH, split)
            if not values.decides(split, one.split, counts_none=one.spread.values == 1):
                raise UnclearOwnerError(str(one), split | one.split, split)
        return split

    def _only_orders(self, one: _Candidate, split: Split, values: _Values) -> bool:
        """Whether a doubtful mark is how each owner orders its own things, as sessions are."""
        if one.strength is Ownership.SURE or any(map(is_ambiguous, one.split.properties)):
            return False
        if self._convention and one.strength is Ownership.UNMARKED:
            return True  # such as mem0's `agent_id`
        return values.decides(one.split, split)

    def _require_none_around(self) -> None:
        """Writers that merge entities by name keep the tenant only on what surrounds them."""
        spreads = self._spreads.items()
        absent = [n for n, s in spreads if self._names[n] is Ownership.SURE and not s.holders]
        if around := self._census.varies_around(absent):
            name, what = around
            raise UnclearOwnerError(
                f"The {what} have several values of {name!r}, and the entities have none.",
                f"write {name!r} on each entity too, and set:\n{lines_for(Split((name,)))}",
                Split(),
            )

    @cached_property
    def _sample(self) -> Sample:
        names = self._names.items()
        return self._census.sample([n for n, strength in names if strength is Ownership.UNMARKED])

    @cached_property
    def _spreads(self) -> dict[str, Spread]:
        shared, size = self._sample.shared, self._sample.labels.total()
        roles = {
            name
            for part in self._mapping.entities
            for name in (*part.name, *part.description, part.type, part.chunks, part.documents)
        }

        def is_worth_counting(name: str) -> bool:
            strength = self._names[name]
            is_hinted = strength > Ownership.UNMARKED or shared[name] >= max(1, NEARLY_ALL * size)
            return strength >= Ownership.LIKELY or (is_hinted and name not in roles)

        return self._census.spreads(
            list(filter(is_worth_counting, self._names)),
            lambda name, first: is_ruled_out(self._names[name], first, name in self._keys),
        )

    def _by_property(self) -> Iterator[_Candidate]:
        for name, spread in self._spreads.items():
            strength = self._names[name]
            verdict = judge(strength, spread, name in self._keys)
            if verdict is Verdict.OWNER and is_ambiguous(name):
                verdict = Verdict.UNCLEAR
            yield _Candidate(Split((name,)), strength, verdict, spread)

    def _by_label(self) -> Iterator[_Candidate]:
        marked = list(self._marked_labels())
        yield from marked
        if any(one.spread.values > 1 and one.verdict is not Verdict.CONTENT for one in marked):
            return
        entries = self._mapping.entities
        if self._names.keys() >= LIGHTRAG and all("entity_id" in (e.key, *e.name) for e in entries):
            spread = self._spread(workspace_labels(self._database, self._mapping))
            if judge(Ownership.SURE, spread) is Verdict.OWNER:
                yield _Candidate(_WORKSPACES, Ownership.SURE, Verdict.OWNER, spread)
        elif _has_second_labels(self._sample):
            yield from self._unmarked_labels()

    def _marked_labels(self) -> Iterator[_Candidate]:
        labels = labels_in(self._database)
        for split in owner_patterns(labels):
            fitting = list(filter(split.names, labels))
            spread, strength = self._spread(fitting), ownership(split.labels[0])
            verdict = judge(strength, spread)
            # `TenantLease` and `TenantPayment` are types, and relationships join them.
            if spread.inside > spread.across or (
                not spread.across and all(map(_SET_OFF.search, fitting))
            ):
                yield _Candidate(split, strength, verdict, spread)
            elif not (spread.across or spread.loose or verdict is Verdict.CONTENT):
                yield _Candidate(split, strength, Verdict.UNCLEAR, spread)

    def _unmarked_labels(self) -> Iterator[_Candidate]:
        """Labels that divide the graph, where other labels give types on both sides."""
        sets = self._label_sets
        owners = divide(sets, self._pairs, ()).labels
        everywhere = frozenset.intersection(*sets)
        typed = {
            (kind, one) for s in sets for kind in s - owners - everywhere for one in s & owners
        }
        if any(count > 1 for count in Counter(kind for kind, _ in typed).values()):
            spread, strength = self._spread(owners), Ownership.UNMARKED
            yield _Candidate(
                Split((), tuple(sorted(owners))), strength, judge(strength, spread), spread
            )

    def _spread(self, labels: Iterable[str]) -> Spread:
        return spread_of(frozenset(labels), self._label_sets, self._pairs)

    @cached_property
    def _label_sets(self) -> Counter[Labels]:
        return self._census.label_sets()[0]

    @cached_property
    def _pairs(self) -> Pairs:
        return self._census.label_pairs()

    def _values(self, split: Split) -> _Values:
        labelled = split
        if ANY_WORKSPACE in split.labels:
            labelled |= Split(labels=workspace_labels(self._database, self._mapping))
        rows = []
        for labels, *values in self._census.marks(split):
            row = {Split((name,)): v for name, v in zip(split.properties, values, strict=True)}
            rows.append((frozenset(filter(labelled.names, labels)), row))
        return _Values(rows)


@dataclass(frozen=True)
class _Values:
    """The combinations of owners' labels and values that occur."""

    rows: list[tuple[Labels, dict[Split, str | None]]]

    def decides(self, split: Split, other: Split, counts_none: bool = False) -> bool:
        """Whether no index of `split` would hold two values of any part of `other`."""
        seen: dict[tuple[object, ...], object] = {}
        for labels, values in self.rows:
            tenant = [values.get(part, labels or None) for part in split.parts]
            for part in other.parts if None not in tenant else []:
                value = values.get(part, labels or None)
                is_counted = counts_none or value is not None
                if is_counted and seen.setdefault((part, *tenant), value) != value:
                    return False
        return True


def owner_patterns(labels: list[str]) -> list[Split]:
    """Those that several labels fit, such as `Tenant*`. Of the surest, one label is enough."""
    patterns = Counter(filter(None, map(owner_pattern, labels)))
    return [
        Split(labels=(pattern,))
        for pattern, count in patterns.items()
        if count > 1 or ownership(pattern) is Ownership.SURE
    ]


def _has_second_labels(sample: Sample) -> bool:
    """Whether nodes have a label beside their type, which their neighbours share."""
    sharing = 0
    for ends, count in sample.labels.items():
        start, end = ({label for label in one if not label.startswith("__")} for one in ends)
        sharing += count if len(start) > 1 and start & end else 0
    return 2 * sharing > sample.labels.total()
