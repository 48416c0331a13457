"""A mapping: which nodes, relationships and properties of a graph are read."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from neo4j_graphrag_ext.graph.split import AND, Split


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
Cleanup = Literal["quotes", "nulls", "rdf"]
ANY_LABEL = "*"
OWN_LABEL = "(label)"
"""In place of a property, where a writer keeps a node's name as its label."""


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class _Described(_Part):
    type: str = ""
    """The property that holds the type, in place of the labels or the relationship type."""
    description: Names = ()
    """Properties that hold prose. The first that has a value is used."""
    properties: Names = ()
    """Further properties, shown to the model as `name: value`."""
    values: Names = ()
    """Properties that are searched and computed on, and never shown to the report model."""
    where: str = ""
    """A Cypher condition on the node `n`, or on the relationship `r` from `a` to `b`."""
    chunks: str = ""
    """The property that lists the ids of source chunks."""
    documents: str = ""
    """The property that lists the names of source documents."""

    @model_validator(mode="after")
    def _hides_its_values(self) -> Self:
        """So that one added line takes a property out of the reports."""
        for field in ("description", "properties"):
            shown = tuple(name for name in getattr(self, field) if name not in self.values)
            object.__setattr__(self, field, shown)
        if both := {self.type, *getattr(self, "name", ())}.intersection(self.values):
            raise ValueError(f"shows {min(both)!r} as a name or type, so remove it from `values`")
        return self


class EntityMapping(_Described):
    label: str = ""
    """The entities' label. `*` takes every node that has the key property."""
    key: str = ""
    """The property that identifies an entity. Without it, label and name do."""
    name: Names = ()
    """The property that names an entity, or several that do so together."""
    description_where: str = ""
    """A Cypher condition on `n`. Where it fails, the description is not read."""
    query: str = ""
    """Read-only Cypher that returns `key`, and any of `name`, `type` and `description`."""

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        _query_stands_alone(self, self.query)
        if not self.query and not self.label:
            raise ValueError("needs a `label` or a `query`")
        if self.label == ANY_LABEL and not self.key:
            raise ValueError('needs a `key` when its `label` is "*"')
        if self.label and not (
            self.key or self.name or self.description or self.properties or self.values
        ):
            raise ValueError("needs a `key` or a `name`")
        return self


class RelationshipMapping(_Described):
    types: Names = ()
    """The types to read. Without it, every type that no other entry names."""
    weight: str = ""
    directed: bool = True
    query: str = ""
    """Read-only Cypher that returns the keys `source` and `target`, and any of `type`,
    `description` and `weight`."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        _query_stands_alone(self, self.query)
        return self


class ClaimMapping(_Described):
    label: str
    key: str = ""
    subject: str = ""
    """The property that holds the subject's key or name. Without it, a linked entity is."""
    object: str = ""
    object_link: str = ""
    """The type of the relationship that leads to the object rather than the subject."""


type Entry = EntityMapping | RelationshipMapping | ClaimMapping


class SourceMapping(_Part):
    label: str
    """The chunks' label."""
    links: Names
    """The types of the relationships between a chunk and an entity, in either direction."""
    key: str = ""
    text: str = ""
    """The property that holds a chunk's text. The page shows it, and `excerpts` quotes it."""
    document: Names = ()
    """Properties of the chunk that name its document. The first that has a value is used."""
    document_links: Names = ()
    """The types of the relationships between a chunk and its document."""
    document_name: str = ""
    """The property of that document node that names it."""


def _query_stands_alone(part: _Described, query: str) -> None:
    ignored = set(part.model_dump(exclude_defaults=True)) - {"query", "directed"}
    if query and ignored:
        raise ValueError(f"has a `query`, so remove: {', '.join(sorted(ignored))}")


def _as_entries(value: Any) -> Any:
    return [value] if isinstance(value, dict | BaseModel) else value


class Mapping(_Part):
    entities: Annotated[tuple[EntityMapping, ...], BeforeValidator(_as_entries)]
    relationships: Annotated[tuple[RelationshipMapping, ...], BeforeValidator(_as_entries)] = (
        RelationshipMapping(),
    )
    claims: ClaimMapping | None = None
    sources: SourceMapping | None = None
    tenant_property: str = ""
    """One index for each value of this property of the entities, or of several as `a + b`."""
    tenant_labels: Names = ()
    """One index for each of these labels. `*` takes each entity's workspace, whatever its name."""
    split_by: Literal["", "detection", "choice"] = ""
    """Set by a refresh, for a later one that lacks its settings."""
    cleanup: Annotated[tuple[Cleanup, ...], BeforeValidator(_as_list)] = ()
    """What an import left in the texts, to be taken out as they are read."""

    @property
    def split(self) -> Split:
        return Split.of(self.tenant_property, self.tenant_labels)

    @property
    def has_tenants(self) -> bool:
        return bool(self.tenant_property or self.tenant_labels)

    def with_split(self, split: Split, by: str = "") -> Mapping:
        tenancy = {"tenant_property": AND.join(split.properties), "tenant_labels": split.labels}
        return Mapping(**dict(self) | tenancy | {"split_by": by})

    @property
    def queries(self) -> list[str]:
        queries = [part.query for part in self.entities] + [r.query for r in self.relationships]
        return list(filter(None, queries))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.entities:
            raise ValueError("needs at least one entry under `entities`")
        if self.has_tenants and self.queries:
            raise ValueError(
                "cannot split a `query` by tenant: give each tenant an index and a query"
            )
        if any(part.query for part in self.entities) and not all(
            part.query for part in self.relationships
        ):
            raise ValueError(
                "reads entities by `query`, so it needs a `query` for relationships too, "
                "or `relationships = []`"
            )
        return self
