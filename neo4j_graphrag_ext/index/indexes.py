"""The node that stands for an index: what it reads, what is published, and who holds it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag

FORMAT = 1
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


def list_indexes(
    database: Database, family: str | None = None, tenant: str | None = None
) -> list[IndexState]:
    rows = database.read(_CYPHER["indexes"], family=family, tenant=tenant)
    return [_state(row["state"]) for row in rows]


def stored_names(database: Database) -> list[tuple[str, str | None]]:
    """The family and the tenant of each index."""
    names: list[tuple[str, str | None]] = database.read(_CYPHER["names"])[0]["names"]
    return names
