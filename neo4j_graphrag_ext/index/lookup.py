"""The tokens by which a database index finds a record: by its id, name or key, or by an end.

They are short hashes, so a hit must still be checked against the record.
"""

from collections.abc import Iterable
from zlib import crc32

from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.ids import stable_id
from neo4j_graphrag_ext.results.reports import StoredRecord


def lookup_tokens(records: Iterable[Record]) -> str:
    tokens: dict[str, None] = {}
    for record in records:
        tokens[id_token(stable_id(record.id))] = None
        if record.kind == "entity":
            for handle in _handles(record.name, record.key):
                tokens[name_token(handle)] = None
        for end in (record.source, record.target):
            if end:
                tokens[end_token(end.key)] = None
    return " ".join(tokens)


def id_token(id: str) -> str:
    return _token("i", id)


def name_token(name_or_key: str) -> str:
    return _token("n", name_or_key.casefold())


def end_token(key: str) -> str:
    return _token("e", key)


def is_called(entity: StoredRecord, name: str) -> bool:
    """By name, in any case, or by key."""
    own_name, *keys = _handles(entity.name, entity.key)
    return name in keys or own_name.casefold() == name.casefold()


def _handles(name: str, key: str) -> tuple[str, str, str]:
    """Where a mapping has several labels, a stored key starts with its own."""
    return name, key, key.partition(":")[2] or key


def _token(letter: str, text: str) -> str:
    return f"{letter}{crc32(text.encode(errors='replace')):x}"
