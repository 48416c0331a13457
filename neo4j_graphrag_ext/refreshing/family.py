"""Which indexes a refresh is about, and the recipe that they follow.

A family is one index, or one for each tenant. What the settings say replaces what is stored, and
only a new family falls back on detection, so a refresh that lacks its settings reads no more.
"""

from dataclasses import dataclass

from pydantic import ValidationError

from neo4j_graphrag_ext.database import Database
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.reading.mapping import Mapping
from neo4j_graphrag_ext.reading.scopes import Scope, list_scopes
from neo4j_graphrag_ext.reading.shapes import detect_shape, mapping_of
from neo4j_graphrag_ext.reading.validation import labels_in, validate, validate_tenants
from neo4j_graphrag_ext.settings import Settings, explain
from neo4j_graphrag_ext.store.indexes import (
    DEFAULT_INDEX,
    IndexState,
    Recipe,
    list_indexes,
    several_indexes,
)
from neo4j_graphrag_ext.text import listed

OWN_SHAPE = "own mapping"
_STORED = ("excerpts", "member_links", "language", "instructions", "embedding_model")


@dataclass(frozen=True)
class Target:
    state: IndexState
    """As stored, or as it will be created."""
    scope: Scope


@dataclass(frozen=True)
class Family:
    name: str
    recipe: Recipe
    states: list[IndexState]
    tenant: str | None = None
    """Set when just one tenant was asked for."""

    def targets(self, database: Database) -> list[Target]:
        """The indexes that exist, and those that the graph now calls for."""
        scopes = list_scopes(database, self.recipe.mapping)
        states = {state.tenant: state for state in self.states}
        tenants = states.keys() if self.tenant is not None else states.keys() | scopes.keys()
        return [
            Target(states.get(tenant) or self._new(tenant), scopes.get(tenant) or Scope(tenant))
            for tenant in sorted(tenants, key=str)
        ]

    def _new(self, tenant: str | None) -> IndexState:
        name = self.name if tenant is None else f"{self.name}/{tenant}"
        return IndexState(name=name, family=self.name, tenant=tenant, recipe=self.recipe)


def find_family(database: Database, settings: Settings) -> Family:
    name = settings.index or _implied_name(database, settings)
    states = list_indexes(database, name)
    if len({state.family for state in states}) > 1:
        raise several_indexes(state.name for state in states)
    if not states and "/" in name:
        raise SettingsError(f"There is no index {name!r}, and a new name cannot hold a slash.")
    latest = max(states, key=lambda state: (state.configured_at, state.name), default=None)
    recipe = _recipe(database, settings, latest.recipe if latest else None)
    if latest and latest.family != name:
        return Family(latest.family, recipe, states, latest.tenant)
    return Family(name, recipe, states)


def no_entities(database: Database, problem: str) -> SettingsError:
    if not (labels := labels_in(database)):
        return SettingsError(
            "This database has no nodes to read. Check NEO4J_URI and NEO4J_DATABASE."
        )
    return SettingsError(
        f"{problem} The labels in this database are: {listed(labels, 40)}. "
        "Run `graphrag-ext init` to write a mapping for them."
    )


def _implied_name(database: Database, settings: Settings) -> str:
    families = {state.family for state in list_indexes(database)}
    if not families or DEFAULT_INDEX in families or settings.mapping or settings.shape:
        return DEFAULT_INDEX
    if len(families) > 1:
        raise several_indexes(families)
    return families.pop()


def _recipe(database: Database, settings: Settings, stored: Recipe | None) -> Recipe:
    if settings.mapping:
        shape, mapping = OWN_SHAPE, settings.mapping
    elif settings.shape:
        shape, mapping = settings.shape, mapping_of(settings.shape)
    elif stored:
        shape, mapping = stored.shape, stored.mapping
    elif detected := detect_shape(database):
        shape, mapping = detected, mapping_of(detected)
    else:
        raise no_entities(database, "The graph's shape is not a known one, so nothing was read.")
    mapping = _with_tenants(mapping, settings, stored)
    # A mapping that worked before finds nothing when data has gone, which is not a misspelling.
    if settings.mapping and not (stored and stored.mapping == mapping):
        validate(database, mapping)
    if not stored:
        validate_tenants(database, mapping)
    values = {name: getattr(stored, name) for name in _STORED} if stored else {}
    values |= settings.model_dump(include=set(_STORED), exclude_none=True)
    return Recipe(shape=shape, mapping=mapping, **values)


def _with_tenants(mapping: Mapping, settings: Settings, stored: Recipe | None) -> Mapping:
    tenancy = mapping.tenant_property, mapping.tenant_labels
    before = stored and (stored.mapping.tenant_property, stored.mapping.tenant_labels)
    if settings.tenant_property is not None or settings.tenant_labels is not None:
        tenancy = settings.tenant_property or "", settings.tenant_labels or ()
    elif before and not (settings.mapping and mapping.has_tenants):
        tenancy = before
    if before and tenancy != before:
        raise SettingsError(
            "This index is split by tenant in another way than the settings now say. Run "
            "`graphrag-ext drop` first, or give the new one its own name with --index."
        )
    fields = dict(mapping) | {"tenant_property": tenancy[0], "tenant_labels": tenancy[1]}
    try:
        return Mapping(**fields)
    except ValidationError as error:
        raise SettingsError(explain(error, Mapping, {})) from None
