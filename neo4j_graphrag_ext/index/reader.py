"""Reading one version of one index: its communities, reports, findings and records."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import batched
from operator import attrgetter, itemgetter
from typing import Any

from neo4j_graphrag_ext.errors import GraphRAGError, NotFoundError, SettingsError, WithheldError
from neo4j_graphrag_ext.graph.database import Database, Row
from neo4j_graphrag_ext.graph.namesakes import split_tag, tag_in
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import community_id_in, index_tag, record_id
from neo4j_graphrag_ext.index.indexes import FORMAT, IndexState, native
from neo4j_graphrag_ext.index.lookup import end_token, id_token, is_called, name_token
from neo4j_graphrag_ext.index.naming import IndexName, one_index
from neo4j_graphrag_ext.index.passages import CONTINUED, StoredRecords, load_passages, records_of
from neo4j_graphrag_ext.index.phases import Phase
from neo4j_graphrag_ext.index.staging import Staged, StagedCommunity, load_staged
from neo4j_graphrag_ext.results.reports import (
    CommunitySummary,
    Finding,
    LeftOut,
    Report,
    StoredRecord,
)

_BATCH = 500
_MOST_NAMESAKES = 2000
_CYPHER = statements.load("reports")


class IndexReader:
    """Ids of another index find nothing. During a publish, what is staged goes first."""

    def __init__(self, database: Database, state: IndexState) -> None:
        self.database = database
        self.state = state

    @cached_property
    def staged(self) -> Staged:
        return load_staged(self.database, self.state)

    def read(self, statement: str, /, **parameters: Any) -> list[Row]:
        """Run a statement that may use `$index`, `$$PUBLISHED` and `$$STANDING`."""
        return self.database.read(
            statement,
            index=self.state.name,
            staged=list(self.staged),
            staged_passages=[id for one in self._new() for id in one.planned.passage_ids],
            **parameters,
        )

    def paths(self, community_ids: list[str]) -> dict[str, list[str]]:
        """Each community with all that are above it."""
        if not self.staged:
            return dict(self.read(_CYPHER["ancestors"], ids=community_ids)[0]["paths"])
        parents = {community.id: community.parent_id for community in self.all_communities()}

        def path(id: str | None) -> list[str]:
            return [id, *path(parents[id])] if id else []

        return {id: path(id) for id in community_ids if id in parents}

    def communities(self, ids: list[str]) -> list[CommunitySummary]:
        return self._communities("communities", ids, lambda planned: planned["id"] in ids)

    def children(self, ids: list[str]) -> list[CommunitySummary]:
        if not ids:
            return []
        return self._communities("children", ids, lambda planned: planned["parent_id"] in ids)

    def all_communities(self) -> list[CommunitySummary]:
        """From the root down."""
        return self._communities("all_communities", [], lambda planned: True)

    def reports(self, community_ids: list[str]) -> list[Report]:
        found = {r.community_id: r for r in map(_report, self._batched("reports", community_ids))}
        found |= {id: new.report for id in community_ids if (new := self.staged.get(id))}
        return [found[id] for id in community_ids if id in found]

    def findings(self, ids: list[str]) -> list[Finding]:
        stored = [id for id in ids if community_id_in(id) not in self.staged]
        found = {f["id"]: Finding(**native(f)) for f in self._batched("findings", stored)}
        found |= {finding.id: finding for new in self._new() for finding in new.report.findings}
        return [found[id] for id in ids if id in found]

    def records(self, ids: Iterable[str]) -> dict[str, StoredRecord]:
        wanted = dict.fromkeys(ids)
        stored = StoredRecords(self.database, self.state.name, wanted)
        return {id: stored[id] for id in wanted}

    def lines(self, ids: Iterable[str]) -> dict[str, str]:
        """The text alone, of these records and of the others in their passages."""
        wanted = dict.fromkeys(id.rpartition("-")[0] for id in ids)
        return {
            record_id(passage["id"], at): line
            for passage in load_passages(self.database, self.state.name, wanted)
            for at, line in enumerate(passage["text"].split("\n"))
        }

    def record(self, id: str) -> StoredRecord | None:
        """By the id under which it is cited, or by its stable id."""
        if id.startswith("gre-"):
            [(records, _)] = self._looked_up([id_token(id)], _BATCH)
        else:
            rows = self.read(_CYPHER["passage"], id=id.rpartition("-")[0])
            records = [record for row in rows for record in records_of(row["passage"])]
        return next((record for record in records if id in (record.id, record.stable_id)), None)

    def entities(
        self, names_or_keys: Iterable[str], most: int = 20
    ) -> dict[str, list[StoredRecord]]:
        """The entities that go by each name, in any case, or name and tag, or key."""
        asked = list(dict.fromkeys(names_or_keys))
        hits = self._looked_up(list(map(name_token, asked)), 2 * most)
        found = {
            name: _once_each(r for r in records if r.kind == "entity" and is_called(r, name))[:most]
            for name, (records, _) in zip(asked, hits, strict=True)
        }
        return {name: entities or self._tagged(name) for name, entities in found.items()}

    def records_about(
        self, keys: Iterable[str], most: int
    ) -> dict[str, tuple[list[StoredRecord], int]]:
        """Some of each entity's claims and relationships, from both ends, and how many it has."""
        asked = list(dict.fromkeys(keys))
        hits = self._looked_up(list(map(end_token, asked)), most, asked)
        return {
            key: (_once_each(r for r in records if key in (r.source, r.target))[:most], total)
            for key, (records, total) in zip(asked, hits, strict=True)
        }

    def leaf_records(self, leaf_id: str) -> list[StoredRecord]:
        if new := self.staged.get(leaf_id):
            ids = list(new.planned.passage_ids)
        else:
            ids = [id for row in self.read(_CYPHER["passage_ids"], id=leaf_id) for id in row["ids"]]
        passages = load_passages(self.database, self.state.name, ids)
        return [record for passage in passages for record in records_of(passage)]

    def _tagged(self, text: str) -> list[StoredRecord]:
        name, tag = split_tag(text)
        namesakes = self.entities([name], _MOST_NAMESAKES)[name] if tag else []
        return [entity for entity in namesakes if tag_in(entity.text, entity.name) == tag]

    def _new(self) -> Iterable[StagedCommunity]:
        return filter(None, self.staged.values())

    def _looked_up(
        self, tokens: list[str], most: int, ends: list[str] | None = None
    ) -> list[tuple[list[StoredRecord], int]]:
        """For each token the records of up to `most` passages, and how many have its end."""
        scope = index_tag(self.state.name)
        queries = [f"+scope:{scope} +lookup:{token}" for token in tokens]
        found: dict[int, tuple[list[StoredRecord], int]] = defaultdict(lambda: ([], 0))
        for row in self.read(_CYPHER["lookup"], queries=queries, ends=ends or [], most=most):
            records = [record for passage in row["passages"] for record in records_of(passage)]
            found[row["position"]] = records, row["total"]
        return [found[position] for position in range(len(tokens))]

    def _communities(
        self, name: str, ids: list[str], is_wanted: Callable[[dict[str, Any]], bool]
    ) -> list[CommunitySummary]:
        statement = _CYPHER[name].replace("$$COMMUNITIES", _CYPHER["community_rows"])
        found = [CommunitySummary(**row) for row in self.read(statement, ids=ids)[0]["communities"]]
        found += [new.summary() for new in self._new() if is_wanted(new.properties)]
        return sorted(found, key=attrgetter("level", "id"))

    def _batched(self, name: str, ids: list[str]) -> Iterable[dict[str, Any]]:
        for batch in batched(ids, _BATCH, strict=False):
            yield from self.read(_CYPHER[name], ids=batch)[0][name]


def _once_each(records: Iterable[StoredRecord]) -> list[StoredRecord]:
    """The first line of a long record stands for it."""
    first: dict[str, StoredRecord] = {}
    for record in sorted(records, key=lambda record: CONTINUED in record.text):
        first.setdefault(record.stable_id, record)
    return list(first.values())


def _report(stored: dict[str, Any]) -> Report:
    return Report.model_validate(
        native(stored)
        | {
            "findings": sorted(map(native, stored["findings"]), key=itemgetter("position")),
            "left_out": {name: stored[f"left_out_{name}"] for name in LeftOut.model_fields},
        }
    )


def read_index[Loaded](
    database: Database, name: IndexName, load: Callable[[IndexReader], Loaded]
) -> Loaded:
    """Load from a published index, and again if a refresh published meanwhile.

    Neo4j's reads are only read-committed, so nothing else could pin them to one version.
    """
    state = one_index(database, name)
    while True:
        _require_answering(state)
        failure: Exception | None = None
        try:
            loaded = load(IndexReader(database, state))
        except (GraphRAGError, LookupError, ValueError) as error:
            failure = error
        before, state = state, one_index(database, IndexName(state.family, state.tenant))
        if _pinned(state) != _pinned(before):
            continue
        if failure:
            raise failure
        return loaded


def _pinned(state: IndexState) -> tuple[object, ...]:
    return state.version, state.staged_as, state.vector_property


def _require_answering(state: IndexState) -> None:
    if state.phase is Phase.WITHHELD:
        raise WithheldError(
            f"The index {state.name!r} is withheld, because much of its graph has gone. "
            "Restore the data and refresh, or run `refresh --accept-deletions`."
        )
    if state.root_id is None:
        raise NotFoundError(
            f"The index {state.name!r} has no reports yet. Run `graphrag-ext refresh`."
        )
    if state.is_owner_unclear:
        raise SettingsError(
            f"The index {state.name!r} answers nothing, because its graph may now hold several "
            "owners' data. Run `graphrag-ext refresh`, which gives the line that settles it."
        )
    if state.format < FORMAT:
        raise SettingsError(
            f"The index {state.name!r} was stored by an earlier release. Run `graphrag-ext "
            "refresh` once to upgrade it, which keeps every report and costs no tokens."
        )
