"""Telling apart entities that share a name, by a tag after the name: `Alex Kim #p17`.

A tag comes from the key alone. A report may be shown it for an entity of another community, and
would not be written again if more of that entity's text were deleted. It is in no digest.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from neo4j_graphrag_ext.graph.records import Record, find_name
from neo4j_graphrag_ext.text import shorten

# No address, telephone number or UUID, since the mapping does not offer the key to the model.
_PLAIN_KEY = re.compile(r"(?!(?:\D*\d){7})[\w:/-]{1,24}")
_TAGGED = re.compile(r"(.+) (#\S+)")
_TAG_AT_START = re.compile(r" (#\S+?)(?=:? |$)")
_HINT_LENGTH = 60


def tag_namesakes(entities: Sequence[Record]) -> None:
    """The entities must have their ids."""
    bearers = Counter(entity.name for entity in entities)
    namesakes: dict[str, list[Record]] = defaultdict(list)
    for entity in entities:
        if bearers[entity.name] > 1:
            namesakes[entity.name].append(entity)
    for name, group in namesakes.items():
        # An entity with no key of its own goes by label and name.
        keys = [entity.key.removesuffix(f":{name}") for entity in group]
        uses, digits = Counter(keys), 4
        while len({_hashed(entity, digits) for entity in group}) < len(group) and digits < 16:
            digits += 2
        for entity, key in zip(group, keys, strict=True):
            is_plain = uses[key] == 1 and key != name and _PLAIN_KEY.fullmatch(key)
            entity.tag = f"#{key if is_plain else _hashed(entity, digits)}"


def tagged_name(entity: Record) -> str:
    return f"{entity.name} {entity.tag}" if entity.tag else entity.name


def tagged_text(record: Record) -> str:
    """A record's text for a report's prompt."""
    named = _named(record)
    return _with_marks(record.text, [(e.name, e.tag) for e in named]) if named else record.text


def explained_line(record: Record, line: str) -> str:
    """A stored line, which also says who a namesake is. Every refresh brings it up to date."""
    if not (named := _named(record)):
        return line
    return _with_marks(line, [(e.name, e.tag if e is record else _explained(e)) for e in named])


def split_tag(text: str) -> tuple[str, str]:
    """A name as it was typed or shown, and its tag if it has one."""
    found = _TAGGED.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def tag_in(line: str, name: str) -> str:
    """The tag in an entity's own stored line."""
    found = _TAG_AT_START.match(line.removeprefix(name))
    return found[1] if found else ""


def _named(record: Record) -> Sequence[Record]:
    """The entities that a record names, if any of them has a tag."""
    source, target = record.source, record.target
    if (source and source.tag) or (target and target.tag):
        return [end for end in (source, target) if end]
    return [record] if record.tag else ()


def _explained(entity: Record) -> str:
    rest = entity.text.removeprefix(entity.name).removeprefix(f" ({entity.type})").lstrip(": ")
    hint = shorten(": ".join(filter(None, (entity.type, rest))), _HINT_LENGTH)
    return f"{entity.tag} ({hint})" if entity.tag and hint else entity.tag


def _with_marks(text: str, marks: list[tuple[str, str]]) -> str:
    """Each name takes its first free place. The longer goes first, as it may hold the other."""
    free, places = text, []
    for name, mark in sorted(marks, key=lambda pair: -len(pair[0])):
        end = find_name(free, name) + len(name)
        if found := end >= len(name):
            free = free[: end - len(name)] + "\0" * len(name) + free[end:]
        if mark:
            places.append((end, f" {mark}") if found else (len(text), f" ({name} {mark})"))
    for at, mark in sorted(places, reverse=True):
        text = f"{text[:at]}{mark}{' ' * text[at : at + 1].isalnum()}{text[at:]}"
    return text


def _hashed(entity: Record, digits: int) -> str:
    return f"{entity.id:016x}"[:digits]
