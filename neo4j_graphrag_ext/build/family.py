"""Which indexes a refresh is about, and the recipe that they follow.

A family is one index, or one for each tenant. What the settings say replaces what is stored, and
only a new family falls back on detection, so a refresh that lacks its settings reads no more.
"""

from dataclasses import dataclass

from neo4j_graphrag_ext.build.recipe import OWN_SHAPE, recipe_for, settings_to_store
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.scopes import Scope, list_scopes
from neo4j_graphrag_ext.graph.shapes import mapping_of
from neo4j_graphrag_ext.index.indexes import (
    DEFAULT_INDEX,
    IndexState,
    Recipe,
    list_indexes,
    several_indexes,
)
from neo4j_graphrag_ext.settings import Settings
from neo4j_graphrag_ext.text import did_you_mean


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
        tenants = {self.tenant} if self.tenant is not None else states.keys() | scopes.keys()
        return [
            Target(states.get(tenant) or self._new(tenant), scopes.get(tenant) or Scope(tenant))
            for tenant in sorted(tenants, key=str)
        ]

    def require_shared_recipe(self, database: Database) -> None:
        """The next refresh of all would give one tenant's new settings to the others."""
        if self.tenant is None:
            return
        everyone = [s for s in list_indexes(database, self.name) if s.family == self.name]
        if any(s.tenant != self.tenant for s in everyone) and self.recipe not in [
            state.recipe for state in (_last_configured(everyone), *self.states)
        ]:
            raise SettingsError(
                "Tenants share their stored settings, and these differ. To change them for all, "
                "refresh without naming a tenant. For this one alone, build an index under a new "
                "name, with a mapping that has a `where`."
            )

    def _new(self, tenant: str | None) -> IndexState:
        name = self.name if tenant is None else f"{self.name}/{tenant}"
        return IndexState(name=name, family=self.name, tenant=tenant, recipe=self.recipe)


def find_family(database: Database, settings: Settings) -> Family:
    name, states = _named_states(database, settings)
    if not states:
        return _new_tenant(database, settings, name) or _new_family(database, settings, name)
    latest = _last_configured(states)
    recipe = recipe_for(database, settings, latest.recipe)
    return Family(latest.family, recipe, states, None if latest.family == name else latest.tenant)


def stored_family(database: Database, settings: Settings) -> IndexState | None:
    """The index whose recipe a refresh would follow, if there is one yet."""
    _, states = _named_states(database, settings)
    return _last_configured(states) if states else None


def _named_states(database: Database, settings: Settings) -> tuple[str, list[IndexState]]:
    name = settings.index or _implied_name(database, settings)
    states = list_indexes(database, name)
    if len({state.family for state in states}) > 1:
        raise several_indexes(state.name for state in states)
    return name, states


def _last_configured(states: list[IndexState]) -> IndexState:
    return max(states, key=lambda state: (state.configured_at, state.name))


def _new_tenant(database: Database, settings: Settings, name: str) -> Family | None:
    """The name may be that of a tenant that has joined a family since its last refresh."""
    states = list_indexes(database)
    known = [state.name for state in states]
    is_copy = False
    for family in sorted({state.family for state in states if state.tenant is not None}):
        stored = _last_configured([state for state in states if state.family == family]).recipe
        tenants = [one for one in list_scopes(database, stored.mapping) if one is not None]
        if (tenant := name.removeprefix(f"{family}/")) in tenants:
            return Family(family, recipe_for(database, settings, stored), [], tenant)
        known += tenants
        is_copy |= _would_copy(settings, stored)
    # Detection would read what the other indexes were set up to leave out or keep apart.
    is_narrowed = any(s.tenant is not None or s.recipe.shape == OWN_SHAPE for s in states)
    if is_copy or (is_narrowed and not (settings.mapping or settings.shape)):
        raise SettingsError(
            f"There is no index or tenant {name!r}. {did_you_mean(name, known)} "
            "To build a new index of that name, give it a `shape` or a `mapping`, and settings "
            "that differ from the other indexes'."
        )
    return None


def _would_copy(settings: Settings, stored: Recipe) -> bool:
    """Whether the settings are a family's own, so that the name can only be meant as a tenant's."""
    mapping = settings.mapping or (settings.shape and mapping_of(settings.shape))
    return (
        isinstance(mapping, Mapping)
        and mapping.entities == stored.mapping.entities
        and mapping.relationships == stored.mapping.relationships
        and all(
            getattr(stored, name) == value for name, value in settings_to_store(settings).items()
        )
    )


def _new_family(database: Database, settings: Settings, name: str) -> Family:
    recipe = recipe_for(database, settings, None)
    # Taken as a new family's name, a tenant's would have every other tenant paid for too.
    if name != DEFAULT_INDEX and recipe.mapping.has_tenants:
        tenant = name.removeprefix(f"{DEFAULT_INDEX}/")
        is_free = not list_indexes(database, DEFAULT_INDEX)
        if is_free and tenant in list_scopes(database, recipe.mapping):
            return Family(DEFAULT_INDEX, recipe, [], tenant)
    if "/" in name:
        raise SettingsError(f"There is no index {name!r}, and a new name cannot hold a slash.")
    return Family(name, recipe, [])


def _implied_name(database: Database, settings: Settings) -> str:
    families = {state.family for state in list_indexes(database)}
    if not families or DEFAULT_INDEX in families or settings.mapping or settings.shape:
        return DEFAULT_INDEX
    if len(families) > 1:
        raise several_indexes(families)
    return families.pop()
