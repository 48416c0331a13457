"""Naming a property that keeps changing, since each change has reports written again."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

import tomlkit

from neo4j_graphrag_ext.graph.mapping import Entry, RelationshipMapping
from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.text import listed, one_line

_REFRESHES = 3
# On this many records at once it is a job's work, and the second time shows a habit.
_MANY_RECORDS = 5


def restless(
    edits: Iterable[tuple[str, Record]], streaks: dict[str, int]
) -> tuple[dict[str, int], list[str]]:
    """The streaks to keep for the next refresh, and a warning for each entry that needs a line.

    `edits` pairs a record's last text with the record as it is now. A streak counts the recent
    refreshes in which a property changed, under a name that holds nothing but the mapping's words.
    """
    changed: Counter[tuple[Entry, str]] = Counter()
    for before, record in edits:
        if (entry := record.entry) and entry.properties:
            old, new = (_facts(text, entry.properties) for text in (before, record.text))
            changed.update((entry, name) for name in {*old, *new} if old.get(name) != new.get(name))
    kept = {key: streak - 1 for key, streak in streaks.items() if streak > 1}
    culprits: dict[Entry, list[str]] = defaultdict(list)
    for (entry, name), count in changed.items():
        key = f"{_title(entry)}.{name}"
        kept[key] = min(streaks.get(key, 0) + 1, _REFRESHES)
        if kept[key] + (count >= _MANY_RECORDS) >= _REFRESHES:
            culprits[entry].append(name)
    return kept, sorted(_advice(entry, sorted(names)) for entry, names in culprits.items())


def _facts(text: str, names: tuple[str, ...]) -> dict[str, str]:
    """The values that a record's text shows. They stand last, so a later match wins."""
    _, *pieces = _heading(names).split(text.removesuffix(")"))
    shown = dict(zip(pieces[::2], pieces[1::2], strict=True))
    return {name: shown[one_line(name)] for name in names if one_line(name) in shown}


@cache
def _heading(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"(?:^|[;:] | \()({'|'.join(re.escape(one_line(n)) for n in names)}): ")


def _title(entry: Entry) -> str:
    if isinstance(entry, RelationshipMapping):
        return listed(entry.types, 3) if entry.types else "relationships"
    return one_line(entry.label)


def _advice(entry: Entry, names: list[str]) -> str:
    line = tomlkit.dumps({"values": [*entry.values, *names]}).strip()
    subject, them = ("keeps", "it") if len(names) == 1 else ("keep", "them")
    return (
        f"{listed(map(repr, names))} {subject} changing, and each change has reports written "
        f"again. To have {them} searched and computed on but not shown to the report model, "
        f"{'make this the `values` line of' if entry.values else 'add this line to'} the "
        f"mapping's entry for {_title(entry)}:\n  {line}"
    )
