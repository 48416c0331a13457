"""The recipe that a refresh follows.

What the settings say replaces what is stored, and only a new index falls back on detection, so a
refresh that lacks its settings reads no more than the last one.
"""

from typing import Any

from pydantic import ValidationError

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.shapes import detect_shape, mapping_of
from neo4j_graphrag_ext.graph.validation import labels_in, validate, validate_tenants
from neo4j_graphrag_ext.index.indexes import Recipe
from neo4j_graphrag_ext.settings import Settings, explain
from neo4j_graphrag_ext.text import listed

OWN_SHAPE = "own mapping"
_STORED = ("excerpts", "member_links", "language", "instructions", "embedding_model")


def recipe_for(database: Database, settings: Settings, stored: Recipe | None) -> Recipe:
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
    return Recipe(shape=shape, mapping=mapping, **values | settings_to_store(settings))


def settings_to_store(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include=set(_STORED), exclude_none=True)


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


def no_entities(database: Database, problem: str) -> SettingsError:
    if not (labels := labels_in(database)):
        return SettingsError(
            "This database has no nodes to read. Check NEO4J_URI and NEO4J_DATABASE."
        )
    return SettingsError(
        f"{problem} The labels in this database are: {listed(labels, 40)}. "
        "Run `graphrag-ext init` to write a mapping for them."
    )
