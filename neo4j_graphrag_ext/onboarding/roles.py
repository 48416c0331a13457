"""Which property of a label or type is its key, its name or its prose, and which stay unread."""

from collections.abc import Iterable, Iterator
from typing import Any

from neo4j_graphrag_ext.onboarding import secrecy
from neo4j_graphrag_ext.onboarding.secrecy import words_of
from neo4j_graphrag_ext.onboarding.survey import Kind, Property

_NAMES = ("name", "title", "fullname", "displayname", "label", "subject", "headline", "username")
_PROSE = (
    "description",
    "summary",
    "abstract",
    "plot",
    "overview",
    "synopsis",
    "bio",
    "biography",
    "tagline",
    "text",
    "body",
    "content",
    "comment",
)
_WEIGHTS = ("weight", "strength")
_KEY_WORDS = frozenset(["key", "code", "number", "no", "sku", "isbn", "slug", "uri", "iri"])
_VECTOR_WORDS = frozenset(["embedding", "embeddings", "vector", "vec"])
_LONGEST_NAME = 200
_LONGEST_NUMBER_LIST = 16
_CONTACT, _OPAQUE = "contact details", "an id that tells a reader nothing"


def why_unread(one: Property) -> str:
    """Empty if the property may be shown to the model."""
    if secrecy.is_secret_name(one.name):
        return "named like a secret"
    if one.holds_secret:
        return "a value looks like a secret"
    if any(_is_vector(one.name, value) for value in one.values):
        return "a vector"
    if any(isinstance(value, bytes | bytearray) for value in one.values):
        return "binary"
    if 2 * sum(map(secrecy.is_random, one.texts)) > len(one.texts):
        return _OPAQUE if secrecy.is_id_name(one.name) else "its values look like tokens or hashes"
    return _CONTACT if secrecy.is_contact(one.name, one.texts) else ""


def unread(kind: Kind, fields: dict[str, Any]) -> dict[str, str]:
    """The properties that some fields of a mapping leave out, each with the reason."""
    reasons = {name: why_unread(one) for name, one in kind.properties.items()}
    return {name: why for name, why in reasons.items() if why and name != fields.get("key")}


def entity_fields(label: Kind) -> dict[str, Any]:
    shown = [one for one in label.properties.values() if not why_unread(one)]
    name = _name(label, shown)
    key = _key(label, name)
    return _with_text({"key": key, "name": name if name != key else ""}, shown)


def relationship_fields(type: Kind) -> dict[str, Any]:
    shown = [one for one in type.properties.values() if not why_unread(one)]
    numbers = [one for one in shown if not one.texts]
    return _with_text({"weight": next(_called(_WEIGHTS, numbers), "")}, shown)


def is_named(label: Kind) -> bool:
    """Whether one property names all of a label's nodes."""
    name = _name(label, [one for one in label.properties.values() if not why_unread(one)])
    return bool(name) and label.properties[name].count == label.count


def _with_text(fields: dict[str, Any], shown: list[Property]) -> dict[str, Any]:
    rest = [one for one in shown if one.name not in fields.values()]
    description = next(_called(_PROSE, [one for one in rest if one.texts]), "")
    others = [one.name for one in rest if one.name != description]
    fields = fields | {"description": description, "properties": others}
    return {field: value for field, value in fields.items() if value}


def _name(label: Kind, shown: list[Property]) -> str:
    short = [one for one in shown if one.texts and max(map(len, one.texts)) <= _LONGEST_NAME]
    own = "".join(words_of(label.name))
    likely = [
        *_called(("name", f"{own}name", *_NAMES, f"{own}title"), short),
        *_called(("companyname", "lastname", "surname", "filename", own), short),
    ]
    return max(likely, key=lambda name: label.properties[name].count, default="")


def _key(label: Kind, name: str) -> str:
    def rank(one: Property) -> tuple[bool, ...]:
        words = words_of(one.name)
        return (
            why_unread(one) != _CONTACT,
            one.is_constrained,
            words == ["id"] or words[:-1] == words_of(label.name),
            secrecy.is_id_name(one.name),
            one.name == name,
            bool(_KEY_WORDS.intersection(words)),
        )

    def is_key(one: Property) -> bool:
        is_unique = one.different == one.count
        if why_unread(one) == _CONTACT:  # only where nothing else tells the nodes apart
            return is_unique and not name
        if why_unread(one) not in ("", _OPAQUE):
            return False
        if name:
            return one.count == label.count and is_unique and any(rank(one)[1:])
        is_label = is_unique and one.texts and max(map(len, one.texts)) <= _LONGEST_NAME
        return one.name == "id" or (is_unique and any(rank(one)[1:])) or bool(is_label)

    keys = [one for one in label.properties.values() if is_key(one)]
    best = max(keys, key=lambda one: (one.count, rank(one)), default=None)
    return best.name if best else ""


def _called(names: Iterable[str], among: list[Property]) -> Iterator[str]:
    return (one.name for name in names for one in among if "".join(words_of(one.name)) == name)


def _is_vector(name: str, value: Any) -> bool:
    if isinstance(value, list) and value and isinstance(value[0], int | float):
        return len(value) > _LONGEST_NUMBER_LIST or bool(_VECTOR_WORDS.intersection(words_of(name)))
    # Newer servers have a type for vectors, and some writers store them as JSON text.
    return type(value).__name__ in ("Vector", "UnsupportedType") or "embedding" in name.lower()
