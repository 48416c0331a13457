"""Records: the entities, relationships and claims of one scope, each as one line of text."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import chain, groupby, pairwise
from operator import attrgetter
from typing import Literal

from neo4j_graphrag_ext.graph.mapping import Entry
from neo4j_graphrag_ext.text import shorten

Kind = Literal["entity", "relationship", "claim"]
KINDS: tuple[Kind, ...] = ("entity", "relationship", "claim")
NAME_LENGTH = 200
_SILENT_TYPES = frozenset(
    ["", "RELATED", "RELATES_TO", "DIRECTED", "RELATIONSHIP", "SUMMARIZED_RELATIONSHIP"]
)
_HAN = re.compile("[\u3400-\u9fff]")


@dataclass(slots=True, eq=False)
class Record:
    kind: Kind
    text: str
    key: str = ""
    name: str = ""
    type: str = ""
    source: Record | None = None  # a claim's subject
    target: Record | None = None  # a claim's object
    weight: float = 1.0
    tag: str = ""  # of an entity that shares its name
    chunks: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    values: str = ""  # searched and shown with it, but never to the report model
    has_items: bool = False  # its text ends in a list, whose items need not end as sentences do
    entry: Entry | None = None  # the part of the mapping that read it
    id: int = 0  # depends on this record alone
    digest: int = 0  # changes with the text
    degree: int = 0
    tokens: int = 0  # measured on first use

    @property
    def ends(self) -> tuple[Record, Record]:
        assert self.source and self.target
        return self.source, self.target


@dataclass(slots=True)
class Graph:
    """A snapshot, in an order that does not depend on how the graph was written."""

    entities: list[Record] = field(default_factory=list)
    relationships: list[Record] = field(default_factory=list)
    claims: list[Record] = field(default_factory=list)
    by_element_id: dict[str, Record] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Record]:
        return chain(self.entities, self.relationships, self.claims)

    def digest(self) -> str:
        """Covers everything that we store about the records, provenance included."""
        summary = blake2b(digest_size=16)
        for record in self:
            summary.update((record.id << 64 | record.digest).to_bytes(16))
            if record.chunks or record.documents or record.values:
                summary.update(repr((record.chunks, record.documents, record.values)).encode())
        return summary.hexdigest()


def kind_of(record_id: int) -> Kind:
    return KINDS[record_id & 3]


def entity(key: str, name: str, type: str, body: str) -> Record:
    text = name + (f" ({type})" if type else "") + (f": {body}" if body else "")
    return Record("entity", text, key, shorten(name, NAME_LENGTH), type)


def relationship(
    source: Record, target: Record, type: str, body: str, weight: object = 1, directed: bool = True
) -> Record:
    shown = "" if body and type in _SILENT_TYPES else type
    if _names_both(body, source.name, target.name, in_order=directed and bool(shown)):
        # Naming both ends again would add a third to the bill of a typical graph.
        text = f"{shown}: {body}" if shown else body
    else:
        sign = arrow(shown, directed)
        text = f"{source.name} {sign} {target.name}" + (f": {body}" if body else "")
    return Record("relationship", text, "", "", type, source, target, _positive(weight))


def arrow(type: str, directed: bool) -> str:
    return f"-{type}{'-' if type or not directed else ''}{'>' if directed else ''}"


def claim(key: str, subject: Record | str, object: Record | str, type: str, body: str) -> Record:
    """A subject or object that is not an entity is given by name."""
    names = [end if isinstance(end, str) else end.name for end in (subject, object) if end]
    about = f" about {' and '.join(names)}" if names else ""
    text = f"Claim{about}" + (f" ({type})" if type else "") + (f": {body}" if body else "")
    source, target = (None if isinstance(end, str) else end for end in (subject, object))
    return Record("claim", text, key, "", type, source, target)


def _names_both(text: str, source: str, target: str, in_order: bool) -> bool:
    """Whether each name has a place of its own. Without an arrow, only order shows direction."""
    longer, shorter = (source, target) if len(source) >= len(target) else (target, source)
    if (longer_at := find_name(text, longer)) < 0:
        return False
    if shorter in longer:
        text = text.replace(longer, " " * len(longer))
    if (shorter_at := find_name(text, shorter)) < 0:
        return False
    return not in_order or (longer_at < shorter_at) == (longer == source)


def find_name(text: str, name: str) -> int:
    at = text.find(name)
    while at >= 0:
        end = at + len(name)
        if not (_joins(text[at - 1 : at], name) or _joins(text[end : end + 1], name)):
            break
        at = text.find(name, at + 1)
    return at


def _joins(character: str, name: str) -> bool:
    """Whether a character beside a name makes it part of another word.

    Chinese has no spaces to tell by, so there only a name of one character is doubted.
    """
    return character.isalnum() and not (len(name) > 1 and _HAN.match(character))


def _positive(weight: object) -> float:
    """Leiden throws on NaN, and falls apart on zero, negative or far-apart weights."""
    try:
        number = float(weight or 1)  # type: ignore[arg-type]
    except TypeError, ValueError:
        return 1.0
    return 1.0 if math.isnan(number) or number <= 0 or number == 1 else min(max(number, 1e-6), 1e6)


def assemble(entities: list[Record], relationships: list[Record], claims: list[Record]) -> Graph:
    """Give each record its id and digest, and put the records in order."""
    _order_entities(entities, relationships)
    _identify(entities, (record.key for record in entities))
    relationships.sort(
        key=attrgetter("source.id", "target.id", "type", "text", "weight", "chunks", "values")
    )
    _identify_relationships(relationships)
    claims.sort(key=lambda record: (record.key, _content(record), record.chunks, record.values))
    _identify(claims, (record.key or _content(record) for record in claims))
    return Graph(entities, relationships, claims)


def _order_entities(entities: list[Record], relationships: list[Record]) -> None:
    entities.sort(key=attrgetter("key", "text"))
    twins = {
        record
        for pair in pairwise(entities)
        if pair[0].key == pair[1].key and pair[0].text == pair[1].text
        for record in pair
    }
    if not twins:
        return
    # Only their relationships tell twins apart from one read to the next.
    around: dict[Record, list[tuple[str, str, str]]] = defaultdict(list)
    for link in relationships:
        source, target = link.ends
        for end in twins.intersection(link.ends):
            around[end].append((source.key, target.key, link.text))
    entities.sort(key=lambda e: (e.key, e.text, sorted(around.get(e, ())), e.chunks, e.values))


def _identify(records: list[Record], identities: Iterable[str]) -> None:
    """Records that share an identity lie side by side, and get an ordinal."""
    last, ordinal = None, 0
    for record, identity in zip(records, identities, strict=True):
        ordinal = ordinal + 1 if identity == last else 0
        last = identity
        record.id = hash_of(f"{ordinal} {identity}") & ~3 | KINDS.index(record.kind)
        record.digest = hash_of(_content(record))


def _identify_relationships(relationships: list[Record]) -> None:
    """They have no key. Half of an id comes from the ends and type, and half from the text."""
    for _, parallel in groupby(relationships, attrgetter("source", "target", "type")):
        taken: set[int] = set()
        last = start = own = 0
        for ordinal, link in enumerate(parallel):
            link.digest = hash_of(_content(link))
            if ordinal:
                link.key = f" #{ordinal + 1}"
            else:
                start = slot_between(*link.ends, link.type) << 32
            own = own if link.digest == last else link.digest
            while (own := own & 0xFFFF_FFFC) in taken:
                own += 4
            taken.add(own)
            link.id, last = start | own | 1, link.digest


def slot_between(source: Record, target: Record, type: str) -> int:
    return hash_of(f"{source.id} {target.id} {type}") >> 32


def slot_of(relationship_id: int) -> int:
    """What a relationship's id shares with the id that it had before an edit."""
    return relationship_id >> 32


def _content(record: Record) -> str:
    """All that decides how a record is shown and which passage holds it."""
    source, target = record.source, record.target
    if record.kind == "claim":
        return f"{source and source.id} {target and target.id} {record.text}"
    if source and target:
        return f"{source.name}\n{target.name}\n{record.text}"
    return f"{record.name}\n{record.text}"


def hash_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def key_of(record: Record) -> str:
    """What identifies a record in the user's graph."""
    if record.kind != "relationship":
        return record.key
    return f"{record.ends[0].key} -[{record.type}]-> {record.ends[1].key}{record.key}"
