"""What a property is good for: showing to the model, computing on, or nothing."""

import re
from collections.abc import Callable
from typing import Any

from neo4j_graphrag_ext.graph.cleanup import URI, local_name
from neo4j_graphrag_ext.graph.proposing import secrecy
from neo4j_graphrag_ext.graph.proposing.survey import Kind, Property
from neo4j_graphrag_ext.graph.statements import DELETION_MARKS
from neo4j_graphrag_ext.graph.values import SEPARATOR
from neo4j_graphrag_ext.graph.words import folded, is_id_name, snake, words_of

PERSONAL = "personal details"
OPAQUE = "an id that tells a reader nothing"
ADDRESS = "a link or a file path"
BOOKKEEPING = "bookkeeping"
HASHES = "its values look like tokens or hashes"

_VECTOR_WORDS = frozenset(["embedding", "embeddings", "vector", "vec"])
_LONGEST_NUMBER_LIST = 16
_NUMBER = re.compile(r"[-+]?[$€£¥]? ?\d[\d,]*(\.\d+)?([eE][-+]?\d+)? ?[%€]?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\S+( \S+)?)?|\d\d?[./]\d\d?[./]\d{4}( \S+)?")
_PATH = re.compile(r"(~?/|\.\.?/|[A-Za-z]:\\|data:).+|\S+\.(?i:png|jpe?g|gif|bmp|svg|webp)")
_WHEN = "(_(at|on|by|date|time|datetime|ts|timestamp|utc|ms))*"


def _whole(words: str) -> re.Pattern[str]:
    return re.compile(f"(^|_)({words})s?(_|$)")


_TOUCHED = (
    "updated?|modified|modification|changed|edited|touched|synced|sync|refreshed|fetched|crawled|"
    "scraped|indexed|ingested|ingestion|imported|loaded|processed|extracted|embedded|accessed"
)
_BOOKKEEPING = re.compile(
    f"(^|_)(date_|time_|last_)?({_TOUCHED}){_WHEN}$|(^|_)last_(seen|login|access|active|run|used)"
    "|^(row_|schema_|lock_|record_|data_)?version$|^(rev|revision|mtime|ttl|truncate|labels)$"
    "|(^|_)(etag|checksum|metadata|mime_?type|etl|ontology_valid|topological_rank)(_|$)"
    "|^(import|ingest|ingestion|sync|load|batch|job|run|pipeline)_(id|run|batch|job|status)"
    "|^(mention|hit|access|retry|sync|update|ref|reference|token|chunk)_(count|counter)$"
    "|^(mentions|hits|retries|counter|frequency|occurrences|n_tokens|human_readable_id)$"
)
_ALGORITHMS = _whole(
    "page_?rank|article_?rank|betweenness|closeness|eigenvector|centrality|louvain|leiden|wcc|scc|"
    "lpa|triangle|clustering_coefficient|fast_?rp|node2?_?vec|k_?core|(in|out)_?degree"
)
# As text these are a school degree or a parish.
_ALGORITHMS_AS_NUMBERS = re.compile("(degree|communit(y|ies)|cluster|component|partition)(_ids?)?")
_CREATED = re.compile(f"(date_|time_)?(created|creation|create|inserted){_WHEN}")
_ADDRESSES = re.compile(
    "(^|_)(path|url|uri|href|link|home_?page|website|photo|picture|image|thumbnail|avatar|logo|"
    "poster|icon)s?$"
)
_LASTING = _whole(
    "year|born|died|birth|death|released|founded|established|published|runtime|duration|"
    "length|height|width|depth|page|edition|season|episode|floor"
)
_MOVING = _whole(
    "last|latest|next|current|stock|available|availability|online|balance|due|required|expiry|"
    "expires|expiration|shipped|delivered|paid|closed|resolved|completed|cancell?ed|price"
)
_TYPE_WORDS = _whole("type|kind|relationship|relation|predicate")
_STAMPED = re.compile("(_at|(^|_)(ts|timestamp|heartbeat))$")
_GIVEN_ONCE = _whole("rating|star|since|until")


def unread(kind: Kind) -> dict[str, str]:
    """The properties that are of no use or may not be sent, each with the reason."""
    reasons = {name: _why_unread(one, kind) for name, one in kind.properties.items()}
    # A store of settings, such as {name: 'db_password', value: '...'}.
    named = [one for one in kind.properties.values() if folded(one.name) in ("name", "key")]
    if any(secrecy.is_secret_name(text) for one in named for text in one.texts):
        reasons |= {name: "may be a secret's value" for name in reasons if folded(name) == "value"}
    return {name: why for name, why in reasons.items() if why}


def usable(kind: Kind) -> list[Property]:
    left_out = unread(kind)
    return [one for one in kind.properties.values() if one.name not in left_out]


def is_value(one: Property, on_relationship: bool) -> bool:
    """Whether it belongs under `values`, where a change costs nothing. In doubt a number does."""
    name = _spelt(one)
    if _MOVING.search(name) and (is_number(one) or is_date(one) or _mostly(one, _is_flag)):
        return True
    if is_id_name(name) or _CREATED.fullmatch(name):
        return True
    if _STAMPED.search(name) and is_date(one) and not _LASTING.search(name):
        return True
    is_fact = _LASTING.search(name) or (on_relationship and _GIVEN_ONCE.search(name))
    return is_number(one) and not is_fact


def is_number(one: Property) -> bool:
    return _mostly(one, lambda v: type(v) in (int, float) or _fits(_NUMBER, v))


def is_date(one: Property) -> bool:
    return _mostly(one, lambda v: hasattr(v, "year") or _fits(_DATE, v))


def is_hashed(one: Property) -> bool:
    return _mostly(one, lambda v: isinstance(v, str) and secrecy.is_random(v.split(SEPARATOR)[0]))


def _why_unread(one: Property, kind: Kind) -> str:
    name = _spelt(one)
    if secrecy.is_secret_name(local_name(one.name)):
        return "named like a secret"
    if one.holds_secret:
        return "a value looks like a secret"
    if any(_is_vector(one.name, value) for value in one.values):
        return "a vector"
    if any(isinstance(value, bytes | bytearray) for value in one.values):
        return "binary"
    if _ALGORITHMS.search(name) or (_ALGORITHMS_AS_NUMBERS.fullmatch(name) and is_number(one)):
        return "a graph algorithm's result"
    # Once it is mapped, what it marks is read too.
    if one.name in DELETION_MARKS and not (name == "deleted" and is_number(one)):
        return "marks what is deleted, and so is not read"
    if _is_bookkeeping(one, kind):
        return BOOKKEEPING
    if is_hashed(one):
        return OPAQUE if is_id_name(name) else HASHES
    if is_id_name(name) and not one.texts:
        return OPAQUE
    if secrecy.is_personal(name, one.texts):
        return PERSONAL
    is_address = _mostly(one, lambda v: _fits(URI, v) or _fits(_PATH, v))
    if is_address or (_ADDRESSES.search(name) and not _mostly(one, _has_words)):
        return ADDRESS
    is_echo = set(one.texts) == {kind.name} and _TYPE_WORDS.search(name)
    return "repeats the label or type" if is_echo else ""


def _is_bookkeeping(one: Property, kind: Kind) -> bool:
    name = _spelt(one)
    if _CREATED.fullmatch(name):
        # Where it is the only date and differs, it says when an order or a ticket came in.
        dated = [p for p in kind.properties.values() if is_date(p) and p is not one]
        is_only = all(_BOOKKEEPING.search(_spelt(other)) for other in dated)
        return not (is_only and is_date(one) and len({str(v)[:10] for v in one.items}) > 1)
    if name == "valid":
        return "invalidated_at" in kind.properties
    if name in ("version", "revision") and not _mostly(one, lambda v: type(v) is int):
        return False  # a product's, such as 2.4.1
    if not re.search("_|last|updated|modified", name) and _mostly(one, _is_flag):
        return False  # such as `imported`, of goods
    return one.name.startswith("_") or bool(_BOOKKEEPING.search(name))


def _is_vector(name: str, value: Any) -> bool:
    if isinstance(value, list) and value and isinstance(value[0], int | float):
        return len(value) > _LONGEST_NUMBER_LIST or bool(_VECTOR_WORDS.intersection(words_of(name)))
    # Newer servers have a type for vectors, and some writers store them as JSON text.
    return type(value).__name__ in ("Vector", "UnsupportedType") or "embedding" in name.lower()


def _spelt(one: Property) -> str:
    return snake(local_name(one.name))


def _mostly(one: Property, test: Callable[[Any], object]) -> bool:
    return 2 * sum(bool(test(item)) for item in one.items) > len(one.items)


def _fits(pattern: re.Pattern[str], value: Any) -> bool:
    return isinstance(value, str) and len(value) <= 4096 and bool(pattern.fullmatch(value))


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def _has_words(value: Any) -> bool:
    return isinstance(value, str) and " " in value and "/" not in value
