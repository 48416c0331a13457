"""The entities that a question names: their relationships, and the paths between them."""

from collections.abc import Iterable
from itertools import combinations

from neo4j_graphrag_ext.ask.material import Item, Match, Subject
from neo4j_graphrag_ext.ask.paths import MOST_HOPS, paths_between
from neo4j_graphrag_ext.ask.ranking import Pool
from neo4j_graphrag_ext.ask.wording import asks_for_connections, asks_for_everything
from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.terms import name_stems, stems_of, typed_words
from neo4j_graphrag_ext.results.questions import Plan
from neo4j_graphrag_ext.results.reports import StoredRecord
from neo4j_graphrag_ext.text import counted

_MOST_SUBJECTS = 4
_MOST_CONNECTED = 3
_MOST_NAMESAKES = 5
_MOST_RELATIONSHIPS = 300  # of an entity that is not wanted whole
_MOST_ON_A_PATH = 2000
_MOST_TO_FILTER = 50_000  # a scope's share of an entity's relationships is known only by looking


class Surroundings:
    """The index's entities and relationships, as far as they are within the bounds."""

    def __init__(self, reader: IndexReader, bounds: Bounds) -> None:
        self._reader, self._bounds = reader, bounds
        self.is_scoped = bool(bounds.scope)

    def entities(self, names: Iterable[str]) -> dict[str, list[StoredRecord]]:
        found = self._reader.entities(names)
        return {name: list(filter(self._bounds.holds, own)) for name, own in found.items()}

    def about(self, keys: list[str], most: int) -> dict[str, tuple[list[StoredRecord], int]]:
        if not self.is_scoped:
            return self._reader.records_about(keys, most)
        inside = {}
        for key, (records, _) in self._reader.records_about(keys, _MOST_TO_FILTER).items():
            held = list(filter(self._bounds.holds, records))
            inside[key] = held[:most], len(held)
        return inside


def subjects_of(
    around: Surroundings, pool: Pool, plan: Plan, own_words: str, most: int
) -> list[Subject]:
    """Those that the plan names, or else those whose names stand in the question.

    Of one that is wanted whole, up to `most` relationships are fetched.
    """
    names = list(dict.fromkeys([*plan.everything_about, *plan.entities]))
    stored, wants_all = around.entities(names), asks_for_everything(plan.question)
    named: list[tuple[list[StoredRecord], bool]] = []
    for name in names:
        if records := stored.get(name) or _called(pool, name):
            named.append((records, name in plan.everything_about or wants_all))
    if not named:
        wants_all = wants_all or bool(plan.everything_about)
        named = [(records, wants_all) for records in _named_in(pool, own_words, plan.question)]
    subjects, seen = [], set[str]()
    for records, is_wanted_whole in named[:_MOST_SUBJECTS]:
        namesakes = sorted({record.key for record in records} - seen)
        if keys := namesakes[:_MOST_NAMESAKES]:
            seen.update(namesakes)
            about = around.about(keys, most if is_wanted_whole else _MOST_RELATIONSHIPS).values()
            subjects.append(
                Subject(
                    records[0].name,
                    [Item.of_record(record) for record in records if record.key in keys],
                    [Item.of_record(record) for found, _ in about for record in found],
                    sum(total for _, total in about),
                    is_wanted_whole,
                    len(namesakes) > len(keys),
                )
            )
    return subjects


def connections(around: Surroundings, subjects: list[Subject]) -> tuple[list[Match], list[str]]:
    """The records on the paths between the subjects, and a note on each pair."""
    matches: list[Match] = []
    notes = []
    for one, other in combinations(subjects[:_MOST_CONNECTED], 2):
        starts, ends = ({i.record.key for i in s.own if i.record} for s in (one, other))
        paths = paths_between(starts, ends, lambda keys: around.about(keys, _MOST_ON_A_PATH))
        pair = f"{one.name} and {other.name}"
        pair += " in this scope" * around.is_scoped
        is_exhaustive = paths.is_exhaustive and not (
            one.has_more_namesakes or other.has_more_namesakes
        )
        doubt = "" if is_exhaustive else " There may be others."
        if not paths.keys:
            doubt = "" if is_exhaustive else " Not all could be tried."
            notes.append(
                f"No path of up to {MOST_HOPS} relationships was found between {pair}.{doubt}"
            )
            continue
        hops = counted(len(paths.keys[0]) - 1, "relationship")
        found = counted(len(paths.keys), "path was", "paths were")
        notes.append(f"Between {pair}, {found} found, the shortest of {hops}.{doubt}")
        heading = f"The paths between {pair}, one after another:"
        records = [record for links in paths.links for record in links]
        between = list(dict.fromkeys(key for path in paths.keys for key in path[1:-1]))
        stored = around.entities(between)
        records += [r for key in between for r in stored[key] if r.key == key]
        matches += [Match(Item.of_record(record), heading) for record in records]
    return matches, notes


def _called(pool: Pool, name: str) -> list[StoredRecord]:
    """The entity with this name in another form. A part of the name will not do."""
    size = len(name_stems(name))
    records = (item.record for items in pool.named_in(name) for item in items if item.record)
    return [record for record in records if len(name_stems(record.name)) == size]


def _named_in(pool: Pool, own_words: str, question: str) -> list[list[StoredRecord]]:
    """Extracted graphs have an entity for most nouns, so a name must look like one, or be asked
    about as one."""
    named = [[i.record for i in items if i.record] for items in pool.named_in(own_words)]
    plain = {s for w in typed_words(question) if w.islower() and w.isalpha() for s in stems_of(w)}
    proper = [records for records in named if not plain.issuperset(name_stems(records[0].name))]
    if asks_for_connections(question):
        return proper if len(proper) > 1 else named
    return proper or (named if asks_for_everything(question) or len(named) == 1 else [])
