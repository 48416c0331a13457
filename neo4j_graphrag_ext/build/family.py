"""Which indexes a refresh is about. A family is one index, or one for each tenant."""

from dataclasses import dataclass

from neo4j_graphrag_ext.build.recipe import OWN_SHAPE, mixed_indexes, recipe_for, settings_to_store
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.scopes import TenantScope, list_scopes
from neo4j_graphrag_ext.graph.shapes import mapping_of
from neo4j_graphrag_ext.index.indexes import IndexState, Recipe, list_indexes
from neo4j_graphrag_ext.index.naming import (
    DEFAULT_INDEX,
    Address,
    IndexName,
    known_addresses,
    parse,
)
from neo4j_graphrag_ext.settings import Settings
from neo4j_graphrag_ext.text import did_you_mean


@dataclass(frozen=True)
class Target:
    state: IndexState
    """As stored, or as it will be created."""
    scope: TenantScope
    is_mixed: bool = False
    """Whether it holds several owners' data, and so must start again."""


@dataclass(frozen=True)
class Family:
    address: Address
    recipe: Recipe
    stored: list[IndexState]
    """All of the family's indexes, also where just one tenant was asked for."""
    mixed: frozenset[str] = frozenset()
    """The names of those that were built with several owners' data in them."""

    @property
    def states(self) -> list[IndexState]:
        return [state for state in self.stored if self.address.tenant in (None, state.tenant)]

    def targets(self, database: Database) -> list[Target]:
        """The indexes that exist, and those that the graph now calls for."""
        scopes = list_scopes(database, self.recipe.mapping, [s.tenant for s in self.stored])
        states = {state.tenant: state for state in self.states}
        tenants = states.keys() | scopes.keys()
        if (asked := self.address.tenant) is not None:
            if asked not in tenants:
                raise self._no_tenant(asked, [one for one in scopes if one is not None])
            tenants = {asked}
        found = [states.get(tenant) or self._new(tenant) for tenant in sorted(tenants, key=str)]
        return [
            Target(
                state,
                scopes.get(state.tenant) or TenantScope(state.tenant),
                state.name in self.mixed,
            )
            for state in found
        ]

    def require_shared_recipe(self) -> None:
        """The next refresh of all would give one tenant's new settings to the others."""
        if len(self.states) < len(self.stored) and not any(
            self.recipe == state.recipe for state in (_last_configured(self.stored), *self.states)
        ):
            raise SettingsError(
                "Tenants share their stored settings, and these differ. To change them for all, "
                "refresh without naming a tenant. For this one alone, build an index under a new "
                "name, with a mapping that has a `where`."
            )

    def _new(self, tenant: str | None) -> IndexState:
        family = self.address.family
        name = str(Address(family, tenant))
        return IndexState(name=name, family=family, tenant=tenant, recipe=self.recipe)

    def _no_tenant(self, tenant: str, tenants: list[str]) -> SettingsError:
        remedy = "It is not split by tenant: leave the tenant out, or set `tenant_property`."
        if self.recipe.mapping.has_tenants:
            remedy = did_you_mean(tenant, tenants)
        return SettingsError(
            f"The index {self.address.family!r} has no tenant {tenant!r}. {remedy}"
        )


def find_family(database: Database, settings: Settings) -> Family:
    address = _address(database, settings)
    stored = list_indexes(database, address.family)
    before = _last_configured(stored).recipe if stored else None
    recipe = recipe_for(database, settings, before)
    mixed = frozenset(state.name for state in mixed_indexes(database, recipe, stored))
    return Family(Address(address.family) if mixed else address, recipe, stored, mixed)


def family_as_stored(database: Database, settings: Settings) -> Family | None:
    """With the recipe that it has, whatever the graph and the settings now call for."""
    address = _stored_address(settings, known_addresses(database))
    stored = list_indexes(database, address.family)
    return Family(address, _last_configured(stored).recipe, stored) if stored else None


def stored_family(database: Database, settings: Settings) -> IndexState | None:
    """The index whose recipe a refresh would follow, if there is one yet."""
    family = family_as_stored(database, settings)
    return _last_configured(family.stored) if family else None


def _stored_address(settings: Settings, known: list[Address]) -> Address:
    name = IndexName.of(settings)
    # A mapping with no name describes the default index, whatever others there are.
    is_default = name.index is None and (settings.mapping or settings.shape)
    return parse(name, [] if is_default else known)


def _address(database: Database, settings: Settings) -> Address:
    """A name that no index has may be that of a tenant who has none yet."""
    known = known_addresses(database)
    address = _stored_address(settings, known)
    if address.family in {DEFAULT_INDEX, *(other.family for other in known)}:
        return address
    stored = list_indexes(database)
    families = {state.family for state in stored}
    recipes = {f: _last_configured([s for s in stored if s.family == f]).recipe for f in families}
    # Detection would read what the other indexes were set up to leave out or keep apart.
    is_narrowed = not (settings.mapping or settings.shape) and any(
        recipe.mapping.has_tenants or recipe.shape == OWN_SHAPE for recipe in recipes.values()
    )
    is_new = not is_narrowed and not any(_would_copy(settings, one) for one in recipes.values())
    if is_new and DEFAULT_INDEX not in recipes:
        recipes[DEFAULT_INDEX] = recipe_for(database, settings, None)
    # Taken as a new family's name, a tenant's would have every other tenant paid for too.
    possible = [
        Address(family, tenant)
        for family, recipe in recipes.items()
        if recipe.mapping.has_tenants
        for tenant in list_scopes(database, recipe.mapping)
    ]
    if (found := parse(IndexName.of(settings), possible)) in possible:
        return found
    if not is_new or "/" in (settings.index or ""):
        names = [*map(str, known), *(str(one.tenant) for one in possible)]
        raise SettingsError(
            f"There is no index or tenant {settings.index!r}. "
            f"{did_you_mean(settings.index or '', names)} To build a new index, give it a name "
            "with no slash, a `shape` or a `mapping`, and settings that differ from the others'."
        )
    return address


def _last_configured(states: list[IndexState]) -> IndexState:
    return max(states, key=lambda state: (state.configured_at, state.name))


def _would_copy(settings: Settings, stored: Recipe) -> bool:
    """Whether the settings are a split family's own, so that the name must be a tenant's."""
    mapping = settings.mapping or (settings.shape and mapping_of(settings.shape))
    return (
        isinstance(mapping, Mapping)
        and stored.mapping.has_tenants
        and mapping.entities == stored.mapping.entities
        and mapping.relationships == stored.mapping.relationships
        and all(getattr(stored, name) == to for name, to in settings_to_store(settings).items())
    )
