"""Which property of a label or type is its key, its name or its prose, and which stay unread."""

from collections.abc import Iterable, Iterator
from typing import Any

from neo4j_graphrag_ext.graph.proposing import secrecy
from neo4j_graphrag_ext.graph.proposing.survey import Kind, Property
from neo4j_graphrag_ext.graph.words import folded, is_id_name, words_of

_NAMES = ("title", "fullname", "displayname", "label", "subject", "headline")
_NAME_PARTS = (("firstname", "givenname"), ("lastname", "familyname", "surname"))
_PROSE = (
    "description",
    "summary",
    "abstract",
    "plot",
    "overview",
    "bio",
    "tagline",
    "text",
    "body",
)
_WEIGHTS = ("weight", "strength")
_KEY_WORDS = frozenset(["key", "code", "number", "no", "sku", "isbn", "slug", "uri", "iri"])
_VECTOR_WORDS = frozenset(["embedding", "embeddings", "vector", "vec"])
_LONGEST_NAME = 200
_LONGEST_NUMBER_LIST = 16
_PERSONAL, _OPAQUE = "personal details", "an id that tells a reader nothing"


def unread(kind: Kind) -> dict[str, str]:
    """The properties that the model should not be shown, each with the reason."""
    reasons = {name: _why_unread(one) for name, one in kind.properties.items()}
    # A store of settings, such as {name: 'db_password', value: '...'}.
    keys = (
        t for name in _called(("name", "key"), kind.properties) for t in kind.properties[name].texts
    )
    if any(map(secrecy.is_secret_name, keys)):
        reasons |= dict.fromkeys(_called(["value"], kind.properties), "may be a secret's value")
    return {name: why for name, why in reasons.items() if why}


def entity_fields(label: Kind) -> dict[str, Any]:
    names = _names(label)
    key = _key(label, names)
    name = "" if names == [key] else names[0] if len(names) == 1 else names
    return _with_text({"key": key, "name": name}, label, taken=[key, *names])


def relationship_fields(type: Kind) -> dict[str, Any]:
    weight = next(_called(_WEIGHTS, (one.name for one in _shown(type) if not one.texts)), "")
    return _with_text({"weight": weight}, type, taken=[weight])


def is_named(label: Kind) -> bool:
    """Whether all of a label's nodes have their name in the same place."""
    return any(label.properties[name].count == label.count for name in _names(label))


def _why_unread(one: Property) -> str:
    if secrecy.is_secret_name(one.name):
        return "named like a secret"
    if one.holds_secret:
        return "a value looks like a secret"
    if any(_is_vector(one.name, value) for value in one.values):
        return "a vector"
    if any(isinstance(value, bytes | bytearray) for value in one.values):
        return "binary"
    if 2 * sum(map(secrecy.is_random, one.texts)) > len(one.texts):
        return _OPAQUE if is_id_name(one.name) else "its values look like tokens or hashes"
    if is_id_name(one.name) and not one.texts:
        return _OPAQUE
    return _PERSONAL if secrecy.is_personal(one.name, one.texts) else ""


def _is_vector(name: str, value: Any) -> bool:
    if isinstance(value, list) and value and isinstance(value[0], int | float):
        return len(value) > _LONGEST_NUMBER_LIST or bool(_VECTOR_WORDS.intersection(words_of(name)))
    # Newer servers have a type for vectors, and some writers store them as JSON text.
    return type(value).__name__ in ("Vector", "UnsupportedType") or "embedding" in name.lower()


def _shown(kind: Kind) -> list[Property]:
    left_out = unread(kind)
    return [one for one in kind.properties.values() if one.name not in left_out]


def _with_text(fields: dict[str, Any], kind: Kind, taken: list[str]) -> dict[str, Any]:
    rest = [one for one in _shown(kind) if one.name not in taken]
    description = next(_called(_PROSE, (one.name for one in rest if one.texts)), "")
    others = [one.name for one in rest if one.name != description]
    fields = fields | {"description": description, "properties": others}
    return {field: value for field, value in fields.items() if value}


def _names(label: Kind) -> list[str]:
    short = [one.name for one in _shown(label) if _is_short_text(one)]
    own = folded(label.name)
    parts = [name for spellings in _NAME_PARTS for name in _called(spellings, short)]
    likely = [
        *([name] for name in _called(("name", f"{own}name", f"{own}title"), short)),
        *([parts] if parts else []),
        *([name] for name in _called((*_NAMES, own), short)),
        *([name] for name in short if folded(name).endswith("name")),
    ]
    return max(likely, key=lambda names: label.properties[names[-1]].count, default=[])


def _key(label: Kind, names: list[str]) -> str:
    reasons = unread(label)

    def signs(one: Property) -> tuple[bool, ...]:
        words = words_of(one.name)
        is_id = is_id_name(one.name)
        return (
            one.is_constrained,
            is_id and words[:-1] in ([], words_of(label.name)),
            bool(_KEY_WORDS.intersection(words)),
            [one.name] == names,
            is_id,  # last, as it may be another node's
        )

    def is_key(one: Property) -> bool:
        is_unique, reason = one.different == one.count, reasons.get(one.name, "")
        if names:
            is_whole = is_unique and one.count == label.count
            return is_whole and any(signs(one)) and reason in ("", _OPAQUE)
        # It will stand for a name too. An address does so only if nothing else can.
        if reason not in ("", _OPAQUE, _PERSONAL):
            return False
        return one.name == "id" or (is_unique and (any(signs(one)) or _is_short_text(one)))

    def rank(one: Property) -> tuple[bool, int, tuple[bool, ...]]:
        return reasons.get(one.name) != _PERSONAL, one.count, signs(one)

    best = max(filter(is_key, label.properties.values()), key=rank, default=None)
    return best.name if best else ""


def _is_short_text(one: Property) -> bool:
    return bool(one.texts) and max(map(len, one.texts)) <= _LONGEST_NAME


def _called(wanted: Iterable[str], names: Iterable[str]) -> Iterator[str]:
    """Those of some names that are wanted, however they are spelt, the most wanted first."""
    by_folded = {folded(name): name for name in names}
    return (by_folded[name] for name in wanted if name in by_folded)
