"""The node that stands for an index: what it reads, what is published, and who holds it."""

import time
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from neo4j_graphrag_ext.errors import GraphRAGError, NotFoundError, SettingsError, WithheldError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.text import did_you_mean, listed

FORMAT = 1
DEFAULT_INDEX = "default"
KEPT_WHEN_EMPTIED = {
    "name", "family", "tenant", "format", "recipe", "configured_at", "version", "model_host",
}  # fmt: skip

_CYPHER = statements.load("indexes")


class Recipe(BaseModel):
    """The settings that an index stores, so that a refresh that lacks them changes nothing."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    shape: str
    mapping: Mapping
    excerpts: bool = False
    member_links: bool = False
    language: str = ""
    instructions: str = ""
    embedding_model: str = ""

    def properties(self) -> dict[str, Any]:
        mapping = self.mapping.model_dump_json(exclude_defaults=True)
        return self.model_dump(exclude={"mapping"}) | {"mapping": mapping}


class IndexState(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    family: str
    """The name that it is refreshed under, which all tenants share."""
    tenant: str | None = None
    format: int = FORMAT
    recipe: Recipe
    configured_at: datetime | None = None

    version: int = 0
    root_id: str | None = None
    published_at: datetime | None = None
    refreshed_at: datetime | None = None
    graph_digest: str = ""
    entity_count: int = 0
    relationship_count: int = 0
    claim_count: int = 0
    report_count: int = 0
    mean_report_tokens: int | None = None
    level_count: int = 0
    extract_count: int = 0
    stand_in_count: int = 0
    stand_ins_tried_at: datetime | None = None
    left_out_count: int = 0
    inside_share: float = 1
    drift: float = 0
    churn: int = 0
    """Records changed since the drift was measured."""
    model_host: str = ""
    vector_model: str = ""
    vector_property: str = ""
    vector_indexed: bool = False

    epoch: int = 0
    published_epoch: int = 0
    vector_properties: list[str] = []
    pending_changes: str = "{}"
    unfinished: bool = False
    rebuilding: bool = False
    """Whether the unfinished refresh is a rebuild."""
    withheld: bool = False
    dropping: bool = False
    revision: int = 0
    """Moves whenever the lease is taken or given back."""
    lease_holder: str | None = None
    lease_until: datetime | None = None
    leased: bool = False
    publishing: bool = False

    def emptied(self) -> IndexState:
        """As a first build finds it."""
        return IndexState(**{name: getattr(self, name) for name in KEPT_WHEN_EMPTIED})


def index_id(name: str) -> str:
    return "gri-" + index_tag(name)


def native(properties: dict[str, Any]) -> dict[str, Any]:
    """With Python's datetimes in place of the driver's."""
    return {k: v.to_native() if hasattr(v, "to_native") else v for k, v in properties.items()}


def _state(properties: dict[str, Any]) -> IndexState:
    if properties["format"] > FORMAT:
        raise SettingsError(
            f"The index {properties.get('name')!r} has format {properties['format']}, and this "
            f"release reads up to {FORMAT}. Upgrade neo4j-graphrag-ext."
        )
    recipe = properties | {"mapping": Mapping.model_validate_json(properties["mapping"])}
    return IndexState.model_validate(native(properties) | {"recipe": recipe})


def load_index(database: Database, name: str) -> IndexState | None:
    rows = database.read(_CYPHER["index"], index_id=index_id(name))
    return _state(rows[0]["state"]) if rows else None


def list_indexes(database: Database, name: str | None = None) -> list[IndexState]:
    """All indexes, or those that a name stands for: its own, a family's or a tenant's."""
    states = [_state(row["state"]) for row in database.read(_CYPHER["indexes"], name=name)]
    return [state for state in states if name in (state.name, state.family)] or states


def existing_indexes(database: Database, name: str | None) -> list[IndexState]:
    if states := list_indexes(database, name):
        return states
    if name and (others := list_indexes(database)):
        known = [state.name for state in others]
        raise NotFoundError(f"There is no index {name!r}. {did_you_mean(name, known)}")
    raise NotFoundError("This database has no index yet. Run `graphrag-ext refresh` to build one.")


def one_index(database: Database, name: str | None) -> IndexState:
    if state := load_index(database, name or DEFAULT_INDEX):
        return state
    states = existing_indexes(database, name)
    if len(states) > 1:
        raise several_indexes(state.name for state in states)
    # The caller may mean a tenant of that name, and must not get another's data.
    if name == states[0].family != states[0].tenant:
        raise SettingsError(
            f"{name!r} is split by tenant. Name one with --index: {states[0].name}."
        )
    return states[0]


def require_unambiguous(name: str | None, states: list[IndexState]) -> None:
    """Before deleting: a tenant may bear the name that stands for all tenants."""
    for state in states:
        if len(states) > 1 and name == state.tenant == state.family:
            raise SettingsError(
                f"{name!r} names both one tenant and all of them. For the one, pass --index "
                f"{state.name}. For all, deal with that one first."
            )


def several_indexes(names: Iterable[str]) -> SettingsError:
    return SettingsError(f"There are several indexes. Name one with --index: {listed(names)}.")


def at_one_version[Loaded](
    database: Database, name: str | None, load: Callable[[IndexState], Loaded]
) -> Loaded:
    """Load from a published index, and again if a refresh published meanwhile.

    Reads are only read-committed, and can even see part of a commit.
    """
    state = one_index(database, name)
    while True:
        failure: Exception | None = None
        if state.publishing:
            time.sleep(0.05)
        else:
            _require_answering(state)
            try:
                loaded = load(state)
            except (GraphRAGError, LookupError, ValueError) as error:
                failure = error
        before, state = state, one_index(database, state.name)
        if before.publishing or state.publishing or state.version != before.version:
            continue
        if failure:
            raise failure
        return loaded


def _require_answering(state: IndexState) -> None:
    if state.withheld:
        raise WithheldError(
            f"The index {state.name!r} is withheld, because over half of its entities have gone. "
            "Restore them and refresh, or run `refresh --accept-deletions`."
        )
    if state.root_id is None:
        raise NotFoundError(
            f"The index {state.name!r} has no reports yet. Run `graphrag-ext refresh`."
        )
