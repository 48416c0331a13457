"""Which property of a label or type is its key, its name, its prose or its source."""

from collections.abc import Iterable, Iterator
from math import prod
from typing import Any

from neo4j_graphrag_ext.graph.cleanup import local_name
from neo4j_graphrag_ext.graph.proposing import uses
from neo4j_graphrag_ext.graph.proposing.survey import Kind, Property
from neo4j_graphrag_ext.graph.values import SEPARATOR
from neo4j_graphrag_ext.graph.words import Ownership, folded, is_id_name, ownership, words_of

_NAMES = ("preflabel", "title", "fullname", "displayname", "label", "subject", "headline")
_NAME_PARTS = (("firstname", "givenname"), ("lastname", "familyname", "surname"))
_FIRMS = ("companyname", "businessname", "legalname", "organizationname", "organisationname")
# Before `name`, these say that it is the name of something else.
_OTHERS = {
    "ship", "shipping", "bill", "billing", "contact", "customer", "client", "buyer", "seller",
    "supplier", "vendor", "owner", "author", "sender", "recipient", "manager", "parent",
    "category", "type", "file", "document", "source",
}  # fmt: skip
_NUMBERED = {
    "order", "invoice", "payment", "shipment", "transaction", "booking", "reservation",
    "purchase", "sale", "receipt", "claim", "delivery", "refund", "transfer",
}  # fmt: skip
_PROSE = (
    "description", "summary", "abstract", "definition", "comment", "plot", "overview", "bio",
    "tagline", "fact", "text", "body", "content", "observations", "notes",
)  # fmt: skip
_CHUNK_IDS = ("sourceid", "sourceids", "chunkid", "chunkids", "textunitids", "tripletsourceid")
_DOCUMENT_NAMES = ("filepath", "filename", "sourcefile", "sourcedocument")
_WEIGHTS = ("weight", "strength")
_KEY_WORDS = {
    "key", "code", "number", "num", "nr", "no", "ref", "reference", "sku", "isbn", "slug",
    "uri", "iri",
}  # fmt: skip
_LONGEST_NAME = 200
_MOSTLY_DIFFERENT = 0.9


def entity_fields(label: Kind) -> dict[str, Any]:
    names = _names(label)
    key = _key(label, names)
    names = _telling(label, names, key)
    name = "" if names == [key] else names[0] if len(names) == 1 else names
    return _with_text({"key": key, "name": name}, label, [key, *names], on_relationship=False)


def relationship_fields(type: Kind) -> dict[str, Any]:
    weight = next(called(_WEIGHTS, (one.name for one in uses.usable(type) if not one.texts)), "")
    return _with_text({"weight": weight}, type, [weight], on_relationship=True)


def is_named(label: Kind) -> bool:
    """Whether all of a label's nodes have their name in the same place."""
    return any(label.properties[name].count == label.count for name in _names(label))


def called(wanted: Iterable[str], names: Iterable[str]) -> Iterator[str]:
    """Those of some names that are wanted, however they are spelt, the most wanted first."""
    by_folded = {folded(local_name(name)): name for name in names}
    return (by_folded[name] for name in wanted if name in by_folded)


def _with_text(
    fields: dict[str, Any], kind: Kind, taken: list[str], on_relationship: bool
) -> dict[str, Any]:
    sources = _provenance(kind, taken)
    rest = [one for one in uses.usable(kind) if one.name not in (*taken, *sources.values())]
    prose = (one.name for one in rest if one.texts and not uses.is_number(one))
    description = next(called(_PROSE, prose), "")
    values = [one.name for one in rest if uses.is_value(one, on_relationship)]
    shown = [one.name for one in rest if one.name not in (description, *values)]
    fields = fields | {"description": description, "properties": shown, "values": values} | sources
    return {field: value for field, value in fields.items() if value}


def _provenance(kind: Kind, taken: list[str]) -> dict[str, str]:
    """An extractor's list of the chunks that a record came from, and of their files."""
    names = [n for n, one in kind.properties.items() if n not in taken and not one.holds_secret]
    for name in called(_CHUNK_IDS, names):
        texts = kind.properties[name].texts
        # In a business graph, `source_id` may be a row's number in another system.
        if words_of(name)[0] != "source" or any(SEPARATOR in t or "chunk" in t for t in texts):
            return {"chunks": name, "documents": next(called(_DOCUMENT_NAMES, names), "")}
    return {}


def _names(label: Kind) -> list[str]:
    """What is called a name, if that is the node's own."""
    short = [one.name for one in uses.usable(label) if _is_short_text(one)]
    own = folded(local_name(label.name))
    parts = [name for spellings in _NAME_PARTS for name in called(spellings, short)]
    is_numbered = not _NUMBERED.isdisjoint(words_of(label.name)[-1:])
    vague = [
        name
        for name in dict.fromkeys([*called(_FIRMS, short), *short])
        if folded(name).endswith("name")
        and _OTHERS.isdisjoint({*words_of(name)} - {*words_of(label.name)})
    ]
    likely = [
        *([name] for name in called(("name", f"{own}name", f"{own}title"), short)),
        *([parts] if parts and not is_numbered else []),
        *([name] for name in called((*_NAMES, own), short)),
        *([name] for name in vague if not is_numbered and _tell_apart(label, [name])),
    ]
    return max(likely, key=lambda names: label.properties[names[-1]].count, default=[])


def _telling(label: Kind, names: list[str], key: str) -> list[str]:
    """A name that tells a node from the others of its label, and that a person can read."""
    if names and _tell_apart(label, names):
        return names
    reasons = uses.unread(label)

    def is_readable(one: Property) -> bool:
        is_number = reasons.get(one.name) == uses.OPAQUE and not one.texts
        return is_number or one.name not in reasons

    def is_number_of(one: Property) -> bool:
        is_marked = one.name == key or any(_signs(one, label, [])[:3])
        return is_marked and one.different == label.count and is_readable(one)

    # An order's number before the id of its row.
    numbers = sorted(
        filter(is_number_of, label.properties.values()),
        key=lambda one: (_KEY_WORDS.isdisjoint(words_of(one.name)), one.name != key),
    )
    if numbers or names:
        return [*names, *(one.name for one in numbers[:1])]
    if key and (is_readable(label.properties[key]) or reasons[key] == uses.ADDRESS):
        return []
    # Anything that it says about itself is a better name than a hash.
    facts = [one for one in uses.usable(label) if not uses.is_value(one, on_relationship=False)]
    facts.sort(key=lambda one: (not _is_short_text(one), -one.different))
    if facts and key and _tell_apart(label, [facts[0].name]):
        return [facts[0].name]
    return [one.name for one in facts[:2]] if key else []


def _tell_apart(label: Kind, names: list[str]) -> bool:
    parts = [label.properties[name] for name in names]
    return prod(one.different for one in parts) >= _MOSTLY_DIFFERENT * parts[-1].count


def _signs(one: Property, label: Kind, names: list[str]) -> tuple[bool, ...]:
    """That a property is the label's key, the strongest first."""
    words, is_id = words_of(one.name), is_id_name(one.name)
    return (
        one.is_constrained,
        is_id and words[:-1] in ([], words_of(label.name)),
        not _KEY_WORDS.isdisjoint(words[-1:]),
        [one.name] == names,
        is_id and ownership(one.name) < Ownership.POSSIBLE,  # last: it may be another node's
    )


def _key(label: Kind, names: list[str]) -> str:
    reasons = uses.unread(label)

    def is_key(one: Property) -> bool:
        is_unique, reason = one.different == one.count, reasons.get(one.name, "")
        is_marked = any(_signs(one, label, names))
        if reason == uses.ADDRESS and is_marked:
            reason = uses.OPAQUE
        if names:
            is_whole = is_unique and one.count == label.count
            return is_whole and is_marked and reason in ("", uses.OPAQUE)
        # It may stand for a name too. An address does so only if nothing else can.
        if reason not in ("", uses.OPAQUE, uses.PERSONAL, uses.ADDRESS):
            return False
        is_lasting = _is_short_text(one) and not uses.is_value(one, on_relationship=False)
        return one.name == "id" or (is_unique and (is_marked or is_lasting))

    def rank(one: Property) -> tuple[bool, int, tuple[bool, ...], bool]:
        reason = reasons.get(one.name)
        return reason != uses.PERSONAL, one.count, _signs(one, label, names), not reason

    best = max(filter(is_key, label.properties.values()), key=rank, default=None)
    return best.name if best else ""


def _is_short_text(one: Property) -> bool:
    return bool(one.texts) and max(map(len, one.texts)) <= _LONGEST_NAME
