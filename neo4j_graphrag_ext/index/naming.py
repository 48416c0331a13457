"""Which indexes a name stands for. This is the one place that works it out."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from neo4j_graphrag_ext.errors import NotFoundError, SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index.indexes import IndexState, list_indexes, load_index, stored_names
from neo4j_graphrag_ext.settings import Settings
from neo4j_graphrag_ext.text import did_you_mean, listed

DEFAULT_INDEX = "default"


@dataclass(frozen=True)
class IndexName:
    """As a user gives it. `index` may also be a tenant's name, alone or as FAMILY/TENANT."""

    index: str | None = None
    tenant: str | None = None

    @classmethod
    def of(cls, settings: Settings, index: str | None = None, tenant: str | None = None) -> Self:
        """The settings' name, with what one call replaces."""
        return cls(index or settings.index, settings.tenant if tenant is None else tenant)


@dataclass(frozen=True)
class Address:
    """A name that has been parsed: one tenant's index, or with no tenant the whole family."""

    family: str
    tenant: str | None = None

    def __str__(self) -> str:
        return self.family if self.tenant is None else f"{self.family}/{self.tenant}"

    def covers(self, other: Address) -> bool:
        return self.family == other.family and self.tenant in (None, other.tenant)


def parse(name: IndexName, known: Collection[Address]) -> Address:
    """A family's name goes before a tenant's. The result need not be among the known."""
    index, tenant = name.index, name.tenant
    families = {address.family for address in known}
    if index is None:
        if tenant is not None:
            families = {address.family for address in known if address.tenant == tenant} or families
        if DEFAULT_INDEX in families or not families:
            return Address(DEFAULT_INDEX, tenant)
        return Address(_only(families), tenant)
    family, slash, after = index.partition("/")
    holders = [address for address in known if address.tenant == index]
    if holders and tenant is None and family not in families:
        return _only(holders)
    if slash and tenant not in (None, after):
        raise SettingsError(f"--index {index} and --tenant {tenant} name two tenants. Pass one.")
    return Address(family, after if slash else tenant)


def known_addresses(database: Database) -> list[Address]:
    return [Address(*pair) for pair in stored_names(database)]


def named_indexes(database: Database, name: IndexName, deleting: bool = False) -> list[IndexState]:
    """The stored indexes of one family that a name stands for. There is at least one."""
    known = known_addresses(database)
    address = parse(name, known)
    if deleting:
        require_unambiguous(name, address, known)
    if states := list_indexes(database, address.family, address.tenant):
        return states
    if not known:
        raise no_index_yet()
    if Address(address.family) in known:
        raise NotFoundError(f"The index {address.family!r} has no tenants. Leave the tenant out.")
    typed = name.index if name.index and name.tenant is None else str(address)
    raise NotFoundError(f"There is no index {typed!r}. {did_you_mean(typed, map(str, known))}")


def one_index(database: Database, name: IndexName) -> IndexState:
    # A full name needs no look at the others, of which there may be thousands.
    spelt = Address(name.index or DEFAULT_INDEX, name.tenant)
    is_spelt = "/" not in spelt.family or name.tenant is None
    if is_spelt and (state := load_index(database, str(spelt))):
        return state
    states = {state.name: state for state in named_indexes(database, name)}
    state = states[_only(states)]
    # The caller may mean a tenant of that name, and must not get another's data.
    if name.tenant is None and name.index == state.family != state.tenant:
        raise SettingsError(
            f"{name.index!r} is split by tenant. Name one with --tenant, or with --index: "
            f"{state.name}."
        )
    return state


def require_unambiguous(name: IndexName, address: Address, known: Iterable[Address]) -> None:
    """Before deleting: a tenant may bear the name that stands for all tenants."""
    covered = [other for other in known if address.covers(other)]
    if len(covered) > 1 and (namesake := Address(address.family, name.index)) in covered:
        raise SettingsError(
            f"{name.index!r} names both one tenant and all of them. For the one, pass --index "
            f"{namesake}. For all, leave --index out, or deal with that one first."
        )


def no_index_yet() -> NotFoundError:
    return NotFoundError("This database has no index yet. Run `graphrag-ext refresh` to build one.")


def _only[Name](names: Collection[Name]) -> Name:
    if len(names) > 1:
        raise SettingsError(
            f"There are several indexes. Name one with --tenant or --index: "
            f"{listed(map(str, names))}."
        )
    return next(iter(names))
