"""Reading one scope into records, a page at a time."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph import records, statements
from neo4j_graphrag_ext.graph.cleanup import cleaned
from neo4j_graphrag_ext.graph.database import Database, Row
from neo4j_graphrag_ext.graph.mapping import (
    ClaimMapping,
    EntityMapping,
    Entry,
    Mapping,
    RelationshipMapping,
)
from neo4j_graphrag_ext.graph.namesakes import tag_namesakes
from neo4j_graphrag_ext.graph.records import Graph, Record
from neo4j_graphrag_ext.graph.scopes import TenantScope
from neo4j_graphrag_ext.graph.sizes import MOST_ENTITIES, MOST_RELATIONSHIPS, extend_within
from neo4j_graphrag_ext.graph.values import (
    as_body,
    as_facts,
    as_items,
    as_key,
    as_text,
    ends_in_list,
    excerpts,
)
from neo4j_graphrag_ext.index.ids import OUR_ID
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.text import counted, listed, one_line

logger = logging.getLogger(__name__)


def read_graph(
    database: Database,
    mapping: Mapping,
    scope: TenantScope,
    with_excerpts: bool = False,
    progress: Progress | None = None,
) -> Graph:
    return _Reader(database, mapping, scope, with_excerpts, progress or Progress()).read()


def _holds_properties(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_properties, value))
    return hasattr(value, "keys") or hasattr(value, "nodes")


def _complete(record: Record, entry: Entry, prose: Any, shown: Any, values: Any) -> None:
    record.entry = entry
    record.has_items = ends_in_list(prose, shown)
    if values:
        record.values = as_facts(entry.values, values)


class _Reader:
    def __init__(
        self,
        database: Database,
        mapping: Mapping,
        scope: TenantScope,
        with_excerpts: bool,
        progress: Progress,
    ) -> None:
        self._database = database
        self._mapping = mapping
        self._scope = scope
        self._with_excerpts = with_excerpts
        self._progress = progress
        self._by_element_id: dict[str, Record] = {}
        self._by_key: dict[str, list[Record]] = defaultdict(list)
        self._document_of: dict[str, str] = {}
        self._types: dict[tuple[str, ...], str] = {}
        self._joins_by_key = any(part.query for part in mapping.relationships)

    def read(self) -> Graph:
        mapping = self._mapping
        entities: list[Record] = []
        for position, part in enumerate(mapping.entities):
            ids = self._scope.element_ids[position]
            found = self._queried_entities(part) if part.query else self._entities(part, ids)
            extend_within(MOST_ENTITIES, "entities", entities, found)
        relationships: list[Record] = []
        for links in mapping.relationships:
            found = self._queried_links(links) if links.query else self._links(links)
            extend_within(MOST_RELATIONSHIPS, "relationships", relationships, found)
        claims = list(self._claims(mapping.claims, entities)) if mapping.claims else []
        graph = records.assemble(entities, relationships, claims)
        tag_namesakes(graph.entities)
        graph.by_element_id = self._by_element_id
        return graph

    def _rows(self, statement: str, ids: list[str], stage: str) -> Iterator[list[Any]]:
        self._progress.expect(stage, len(ids))
        for at in range(0, len(ids), statements.PAGE):
            wanted = ids[at : at + statements.PAGE]
            for page in self._database.read(statement, ids=wanted, tenant=self._scope.tenant):
                yield from page["page"]
            self._progress.advance(stage, len(wanted))

    def _entities(self, part: EntityMapping, ids: list[str]) -> Iterator[Record]:
        statement = statements.entities(
            self._mapping, part, self._scope.tenant, self._with_excerpts
        )
        # Keys of different labels may coincide, as when both count from 1.
        prefix = f"{part.label}:" if len(self._mapping.entities) > 1 else ""
        for row in self._rows(statement, ids, "Reading entities"):
            element_id, labels, key, name, *described, links, texts = row
            if element_id in self._by_element_id:
                continue
            type, prose, shown, values, chunks, documents = self._clean(described)
            key, type = as_key(key), as_text(type) or self._type_of(labels)
            name = as_text(self._clean(name), " " if len(part.name) > 1 else ", ")
            name = name or one_line(self._clean(key))
            body = as_body(prose, part.properties, shown)
            if texts:
                body = f"{body} {excerpts(name, texts)}".strip()
            full_key = prefix + key if key else f"{type or part.label}:{name or body}"
            record = records.entity(full_key, name or "(unnamed)", type, body)
            _complete(record, part, None if texts else prose, None if texts else shown, values)
            if chunks or documents or links:
                self._add_sources(record, chunks, documents, links or [])
            self._by_element_id[element_id] = record
            if self._joins_by_key:
                for handle in {full_key, key or name}:
                    self._by_key[handle].append(record)
            yield record

    def _clean(self, value: Any) -> Any:
        return cleaned(value, steps) if (steps := self._mapping.cleanup) else value

    def _type_of(self, labels: list[str]) -> str:
        if (found := self._types.get(key := tuple(labels))) is None:
            split, own = self._mapping.split, self._scope.tenant or ""
            tenant = own.split("/")[:1] if split.properties else [own]
            found = self._types[key] = "/".join(
                one_line(self._clean(label))
                for label in sorted(labels)
                if not label.startswith("__")
                and label.casefold() != "entity"
                and not (split.labels and (split.names(label) or label in tenant))
            )
        return found

    def _add_sources(self, record: Record, chunks: Any, documents: Any, links: list[Any]) -> None:
        keys, names = set(as_items(chunks)), set(as_items(documents))
        for key, document in links:
            document = sys.intern(as_text(document))
            # A number is a position, which means something only within its document.
            chunk = f"{document}#{key}" if isinstance(key, int) and document else as_text(key)
            self._document_of[chunk] = document
            keys.add(sys.intern(chunk))
            names.add(document)
        if not names:
            names = {self._document_of.get(key, "") for key in keys}
        record.chunks, record.documents = tuple(sorted(keys - {""})), tuple(sorted(names - {""}))

    def _links(self, part: RelationshipMapping) -> Iterator[Record]:
        statement = statements.relationships(self._mapping, part, self._scope.tenant)
        known = self._by_element_id
        chunk_sets: dict[Record, frozenset[str]] = {}
        for row in self._rows(statement, list(known), "Reading relationships"):
            start, end, own_type, weight, *described = row
            type, prose, shown, values, chunks, documents = self._clean(described)
            source, target = known[start], known.get(end)
            if target is None:
                continue
            type = sys.intern(as_text(type) or one_line(self._clean(own_type)))
            body = as_body(prose, part.properties, shown)
            record = records.relationship(source, target, type, body, weight, part.directed)
            _complete(record, part, prose, shown, values)
            if not chunks and source.chunks and target.chunks:
                # A relationship that names no source comes from the chunks that hold both ends.
                few, many = sorted((source, target), key=lambda end: len(end.chunks))
                if many not in chunk_sets:
                    chunk_sets[many] = frozenset(many.chunks)
                chunks = list(chunk_sets[many].intersection(few.chunks))
            if chunks or documents:
                self._add_sources(record, chunks, documents, [])
            yield record

    def _claims(self, part: ClaimMapping, entities: list[Record]) -> Iterator[Record]:
        mapping, tenant = self._mapping, self._scope.tenant
        pages = self._database.read(statements.claims(mapping, part, tenant), tenant=tenant)
        if not pages:
            return
        ordered = sorted(entities, key=lambda record: (record.key, record.text), reverse=True)
        named = {e.name: e for e in ordered} | {e.key: e for e in ordered}
        filtered = any(entry.where or entry.query for entry in mapping.entities)
        for row in (row for page in pages for row in page["page"]):
            key, subject, object, links, in_tenant, *described = row
            type, prose, shown, values, chunks, documents = self._clean(described)
            if any(element_id not in self._by_element_id for _, element_id in links):
                continue  # it is about an entity of another scope
            ends = self._claim_ends(part, links, as_text(subject), as_text(object), named)
            if not (in_tenant or links):
                continue  # a name alone does not say whose it is
            if filtered and any(end and isinstance(end, str) for end in ends):
                continue  # it may be about an entity that the filter holds back
            body = as_body(prose, part.properties, shown)
            record = records.claim(as_key(key), *ends, as_text(type), body)
            _complete(record, part, prose, shown, values)
            self._add_sources(record, chunks, documents, [])
            yield record

    def _claim_ends(
        self,
        part: ClaimMapping,
        links: list[list[str]],
        subject: str,
        object: str,
        named: dict[str, Record],
    ) -> tuple[Record | str, Record | str]:
        def linked(as_object: bool) -> list[Record]:
            ends = [
                self._by_element_id[e] for t, e in links if (t == part.object_link) == as_object
            ]
            return sorted(ends, key=lambda e: (subject not in (e.key, e.name), e.key))

        subjects, objects = linked(False), linked(True)
        objects += subjects[1:]
        return (
            subjects[0] if subjects else named.get(subject, subject),
            objects[0] if objects else named.get(object, object),
        )

    def _queried(self, query: str, needed: set[str], allowed: set[str]) -> Iterator[Row]:
        for row in self._database.stream(query):
            if not needed <= row.keys() <= needed | allowed:
                raise SettingsError(
                    f"A mapping's query returns {listed(row)}. It must return {listed(needed)}, "
                    f"and may return {listed(allowed)}."
                )
            if any(map(_holds_properties, row.values())):
                raise SettingsError(
                    "A mapping's query returns a whole node, relationship or map. "
                    "Return single properties, so that only those reach the model."
                )
            yield row

    def _queried_entities(self, part: EntityMapping) -> Iterator[Record]:
        for row in self._queried(part.query, {"key"}, {"name", "type", "description"}):
            key, type = as_key(row["key"]), as_text(row.get("type"))
            name = as_text(row.get("name")) or one_line(key)
            if name and not OUR_ID.match(key):
                body = as_text(row.get("description"), " ")
                record = records.entity(key or f"{type}:{name}", name, type, body)
                self._by_key[record.key].append(record)
                yield record

    def _queried_links(self, part: RelationshipMapping) -> Iterator[Record]:
        unmatched = 0
        for row in self._queried(
            part.query, {"source", "target"}, {"type", "description", "weight"}
        ):
            sources, targets = (self._by_key.get(as_key(row[e]), []) for e in ("source", "target"))
            if len(sources) != 1 or len(targets) != 1:
                unmatched += 1
                continue
            type, body = as_text(row.get("type")), as_text(row.get("description"), " ")
            weight = row.get("weight")
            yield records.relationship(sources[0], targets[0], type, body, weight, part.directed)
        if unmatched:
            logger.warning(
                "Left out %s of the relationship query: an end is not the key of just one entity.",
                counted(unmatched, "row"),
            )
