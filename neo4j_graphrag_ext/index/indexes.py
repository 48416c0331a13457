"""The node that stands for an index: what it reads, what is published, and who holds it."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import digest, index_tag
from neo4j_graphrag_ext.index.phases import Phase

FORMAT = 2
REBUILD_AT = 0.15
"""The drift from which a rebuild is advised."""

_CYPHER = statements.load("indexes")


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Recipe(Stored):
    """The settings that an index stores, so that a refresh that lacks them changes nothing."""

    shape: str
    mapping: Mapping
    excerpts: bool = False
    member_links: bool = False
    language: str = ""
    instructions: str = ""
    embedding_model: str = ""

    @property
    def style(self) -> str:
        """Changes when every report must be written again."""
        return digest(self.language, self.instructions, length=8)

    def properties(self) -> dict[str, Any]:
        mapping = self.mapping.model_dump_json(exclude_defaults=True)
        return self.model_dump(exclude={"mapping"}) | {"mapping": mapping}


class Figures(Stored):
    """Of the published version."""

    report_count: int = 0
    level_count: int = 0
    extract_count: int = 0
    stand_in_count: int = 0
    left_out_count: int = 0
    mean_report_tokens: int | None = None
    inside_share: float = 1
    drift: float = 0
    churn: int = 0
    """Records changed since the drift was measured."""
    rebuild_calls: int = 0
    rebuild_prompt_tokens: int = 0
    rebuild_output_tokens: int = 0


class BacklogFigures(Stored):
    """What is waiting for the model or the embedder."""

    behind_count: int = 0
    void_count: int = 0
    failed_count: int = 0
    unembedded_count: int = 0
    backlog_calls: int = 0
    backlog_prompt_tokens: int = 0
    backlog_output_tokens: int = 0
    backlog_paid_at: datetime | None = None
    """When the report that has waited longest was last paid for."""
    stand_ins_tried_at: datetime | None = None
    needs_yes: bool = False


class Withholding(Stored):
    withheld_at: datetime | None = None
    withheld_records: int = 0
    """How many the graph had at the last look."""
    returned_at: datetime | None = None
    """When that number last rose."""


class Holder(Stored):
    revision: int = 0
    """Moves whenever the lease is taken or given back."""
    lease_holder: str | None = None
    lease_until: datetime | None = None
    leased: bool = False


class IndexState(Stored):
    """The node is flat: the fields of each part are properties of their own."""

    name: str
    family: str
    """The name that it is refreshed under, which all tenants share."""
    tenant: str | None = None
    format: int = FORMAT
    recipe: Recipe
    configured_at: datetime | None = None
    model_host: str = ""
    dialect: str = ""
    phase: Phase = Phase.UNPUBLISHED
    is_owner_unclear: bool = False

    version: int = 0
    root_id: str | None = None
    published_at: datetime | None = None
    refreshed_at: datetime | None = None
    stamp: int = 0
    """The time of this version in milliseconds, which never runs backwards."""
    graph_digest: str = ""
    entity_count: int = 0
    relationship_count: int = 0
    claim_count: int = 0
    staged_as: str = ""
    rebuilding_as: str = ""
    rewrite_streaks: str = "{}"

    vector_model: str = ""
    vector_property: str = ""
    vector_indexed: bool = False
    vector_properties: list[str] = []
    """All that passages may have, the one in use included."""

    figures: Figures = Figures.model_construct()
    backlog: BacklogFigures = BacklogFigures.model_construct()
    withholding: Withholding = Withholding.model_construct()
    holder: Holder = Holder.model_construct()

    def matches(self, recipe: Recipe, graph_digest: str) -> bool:
        is_settled = self.phase is Phase.READY and self.format == FORMAT
        return is_settled and (self.recipe, self.graph_digest) == (recipe, graph_digest)

    def emptied(self) -> IndexState:
        """As a first build finds it."""
        return IndexState(**{name: getattr(self, name) for name in _KEPT_WHEN_EMPTIED})


_PARTS: dict[str, type[Stored]] = {
    "figures": Figures,
    "backlog": BacklogFigures,
    "withholding": Withholding,
    "holder": Holder,
}
_KEPT_WHEN_EMPTIED = {
    "name", "family", "tenant", "recipe", "configured_at", "version", "model_host", "holder",
}  # fmt: skip
FORMAT_1_PROPERTIES = dict.fromkeys(
    ["epoch", "published_epoch", "pending_changes", "unfinished", "rebuilding", "dropping"]
)


def emptying() -> dict[str, Any]:
    """The properties that turn a stored index into its `emptied` self."""
    names = {*IndexState.model_fields, "publishing_until"} - {*_KEPT_WHEN_EMPTIED, "phase"}
    flat = (
        one for name in names for one in (_PARTS[name].model_fields if name in _PARTS else [name])
    )
    return dict.fromkeys(flat) | FORMAT_1_PROPERTIES | {"format": FORMAT}


def index_id(name: str) -> str:
    return "gri-" + index_tag(name)


def native(properties: dict[str, Any]) -> dict[str, Any]:
    """With Python's datetimes in place of the driver's."""
    return {k: v.to_native() if hasattr(v, "to_native") else v for k, v in properties.items()}


def state_of(properties: dict[str, Any]) -> IndexState:
    if properties["format"] > FORMAT:
        raise SettingsError(
            f"The index {properties.get('name')!r} has format {properties['format']}, and this "
            f"release reads up to {FORMAT}. Upgrade neo4j-graphrag-ext."
        )
    flat = native(properties)
    recipe = flat | {"mapping": Mapping.model_validate_json(flat["mapping"])}
    phase = flat.get("phase") or _format_1_phase(flat)
    parts = dict.fromkeys(_PARTS, flat)
    return IndexState.model_validate(flat | parts | {"recipe": recipe, "phase": phase})


def _format_1_phase(flags: dict[str, Any]) -> Phase:
    if flags.get("dropping"):
        return Phase.DROPPING
    if not flags.get("root_id"):
        return Phase.UNPUBLISHED
    flagged = (phase for phase in (Phase.WITHHELD, Phase.UNFINISHED) if flags.get(phase))
    return next(flagged, Phase.READY)


def load_index(database: Database, name: str) -> IndexState | None:
    rows = database.read(_CYPHER["index"], index_id=index_id(name))
    return state_of(rows[0]["state"]) if rows else None


def list_indexes(
    database: Database, family: str | None = None, tenant: str | None = None
) -> list[IndexState]:
    rows = database.read(_CYPHER["indexes"], family=family, tenant=tenant)
    return [state_of(row["state"]) for row in rows]


def stored_names(database: Database) -> list[tuple[str, str | None]]:
    """The family and the tenant of each index."""
    names: list[tuple[str, str | None]] = database.read(_CYPHER["names"])[0]["names"]
    return names
