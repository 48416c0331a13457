"""Loading a folder of JSON Lines files into an empty database, in the default shape."""

import gzip
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database, quote
from neo4j_graphrag_ext.index.ids import SCHEMA_NAMES
from neo4j_graphrag_ext.text import nearest, one_line, read_text

_BATCH = 10_000
_FILES = ("nodes", "relationships", "claims", "chunks")
_OTHER_NAMES = {"entities": "nodes", "edges": "relationships", "links": "relationships"}

_SchemaName = Annotated[str, AfterValidator(one_line)]


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")


class _Node(_Line):
    id: str
    label: _SchemaName | None = None
    name: str | None = None
    description: str | list[str] | None = None
    chunks: list[str] | None = None
    tenant: str | None = None


class _Relationship(_Line):
    id: int | str | None = None
    source: str
    target: str
    type: _SchemaName | None = None
    description: str | list[str] | None = None
    weight: float | None = None


class _Claim(_Line):
    id: int | str | None = None
    subject: str | None = None
    object: str | None = None
    type: str | None = None
    status: str | bool | None = None
    description: str | None = None
    chunk: str | None = None


class _Chunk(_Line):
    id: str
    text: str | None = None
    document: str | None = None


class _Question(_Line):
    question: str


def first_question(folder: Path) -> str | None:
    return next((line.question for _, line in _lines(folder, "questions", _Question)), None)


def check_folder(folder: Path) -> None:
    """Read it all through, so that a mistake shows before a server is started."""
    first_question(folder)
    deque(_statements(folder), maxlen=0)


def load_folder(database: Database, folder: Path) -> None:
    for label in ("__Entity__", "Chunk"):
        database.write(f"CREATE CONSTRAINT IF NOT EXISTS FOR (n:{label}) REQUIRE n.id IS UNIQUE")
    for statement, rows in _statements(folder):
        database.write(f"UNWIND $rows AS row {statement}", rows=rows)


def _statements(folder: Path) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    _refuse_misnamed_files(folder)
    ids: set[str] = set()
    yield from _batched(_nodes(folder, ids))
    if not ids:
        raise SettingsError(f"{folder} has no entities. It needs a nodes.jsonl, one to a line.")
    yield from _batched(_relationships(folder, ids))
    yield from _batched(
        ("CREATE (n:__Claim__) SET n = row", _properties(claim))
        for _, claim in _lines(folder, "claims", _Claim)
    )
    yield from _batched(
        ("MERGE (n:Chunk {id: row.id}) SET n = row", _properties(chunk))
        for _, chunk in _lines(folder, "chunks", _Chunk)
    )


def _refuse_misnamed_files(folder: Path) -> None:
    """Most of the files are optional, so one under another name would pass for missing."""
    absent = [name for name in _FILES if not any(path.exists() for path in _paths(folder, name))]
    for path in sorted(folder.glob("*.*")):
        stem = path.name.partition(".")[0]
        if meant := nearest(_OTHER_NAMES.get(stem.lower(), stem), absent, cutoff=0.8):
            raise SettingsError(
                f"{path} would not be read. Save it as {meant}.jsonl, with one JSON object to a "
                "line, or move it away."
            )


def _nodes(folder: Path, ids: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, node in _lines(folder, "nodes", _Node):
        if node.id in ids:
            raise SettingsError(f"{place}: the id {node.id!r} is used twice. Give each its own.")
        ids.add(node.id)
        reserved = node.label in (*SCHEMA_NAMES, "Chunk", "Document", "__Claim__")
        label = f"{node.label} entity" if reserved else node.label or "Entity"
        yield (
            f"CREATE (n:__Entity__:{quote(label)}) SET n = row.properties "
            "FOREACH (id IN row.chunks | MERGE (c:Chunk {id: id}) CREATE (c)-[:MENTIONS]->(n))",
            {"properties": _properties(node, "label", "chunks"), "chunks": node.chunks or []},
        )


def _relationships(folder: Path, ids: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, link in _lines(folder, "relationships", _Relationship):
        for end in {link.source, link.target} - ids:
            raise SettingsError(f"{place}: {end!r} is not an id in nodes.jsonl. Correct or add it.")
        yield (
            "MATCH (a:__Entity__ {id: row.source}) MATCH (b:__Entity__ {id: row.target}) "
            f"CREATE (a)-[r:{quote(link.type or 'RELATED')}]->(b) SET r = row.properties",
            {
                "source": link.source,
                "target": link.target,
                "properties": _properties(link, "source", "target", "type"),
            },
        )


def _properties(line: _Line, *others: str) -> dict[str, Any]:
    return line.model_dump(exclude={*others, *(line.model_extra or ())}, exclude_none=True)


def _batched(
    rows: Iterable[tuple[str, dict[str, Any]]],
) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    pending: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for statement, row in rows:
        pending[statement].append(row)
        if len(pending[statement]) == _BATCH:
            yield statement, pending.pop(statement)
    yield from pending.items()


def _lines[Line: _Line](folder: Path, name: str, model: type[Line]) -> Iterator[tuple[str, Line]]:
    path, packed = _paths(folder, name)
    fields_seen = set(model.model_fields)
    for number, text in enumerate(_text(path, packed).split("\n"), 1):
        if not text.strip():
            continue
        place = f"{path}, line {number}"
        try:
            line = model.model_validate_json(text)
        except ValidationError as error:
            problem = error.errors()[0]
            field = f"`{problem['loc'][0]}`: " if problem["loc"] else ""
            raise SettingsError(
                f"{place}: {field}{problem['msg']}. Each line must be one JSON object with the "
                f"fields {', '.join(model.model_fields)}."
            ) from None
        for extra in (line.model_extra or {}).keys() - fields_seen:
            fields_seen.add(extra)
            absent = model.model_fields.keys() - line.model_fields_set
            if meant := nearest(extra.strip(), absent, cutoff=0.8):
                raise SettingsError(f"{place}: `{extra}` is not a field. Did you mean `{meant}`?")
        yield place, line


def _paths(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / f"{name}.jsonl", folder / f"{name}.jsonl.gz"


def _text(path: Path, packed: Path) -> str:
    if path.exists():
        return read_text(path)
    return read_text(packed, gzip.decompress) if packed.exists() else ""
