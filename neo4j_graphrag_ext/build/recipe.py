"""The recipe that a refresh follows.

What the settings say replaces what is stored, and only a new index falls back on detection, so a
refresh that lacks its settings reads no more than the last one.
"""

from typing import Any

from pydantic import ValidationError

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.owners import find_split, is_chosen, workspace_labels
from neo4j_graphrag_ext.graph.owners.census import Census
from neo4j_graphrag_ext.graph.shapes import convention_of, detect_shape, mapping_of
from neo4j_graphrag_ext.graph.split import ANY_WORKSPACE, Split
from neo4j_graphrag_ext.graph.validation import labels_in, validate, validate_tenants
from neo4j_graphrag_ext.index.indexes import IndexState, Recipe
from neo4j_graphrag_ext.settings import Settings, explain
from neo4j_graphrag_ext.text import listed

OWN_SHAPE = "own mapping"
_FALLBACK_SHAPE = "default"
_STORED = ("excerpts", "member_links", "language", "instructions", "embedding_model")


def recipe_for(database: Database, settings: Settings, stored: Recipe | None) -> Recipe:
    """Its mapping is split by each owner that the graph now has, even if `stored` was not."""
    shape, mapping = _mapping(database, settings, stored)
    convention = convention_of(shape)
    mapping, is_settled = _with_tenants(mapping, settings, stored, convention)
    # A mapping that worked before finds nothing when data has gone, which is not a misspelling.
    if settings.mapping and not (stored and stored.mapping == mapping):
        validate(database, mapping)
    if not stored or stored.mapping.split != mapping.split:
        validate_tenants(database, mapping)
    if not is_settled and (split := find_split(database, mapping, convention)) != mapping.split:
        if stored and shape == _FALLBACK_SHAPE and not settings.shape:
            # Its reports go in any case, so it may as well be read as its writer meant.
            shape = detect_shape(database) or shape
            mapping = mapping_of(shape)
        mapping = mapping.with_split(split, "detection")
    values = {name: getattr(stored, name) for name in _STORED} if stored else {}
    return Recipe(shape=shape, mapping=mapping, **values | settings_to_store(settings))


def mixed_indexes(database: Database, recipe: Recipe, stored: list[IndexState]) -> list[IndexState]:
    """Those that were built without a division that the recipe makes, and so have to go."""
    split = recipe.mapping.split

    def is_split_alike(state: IndexState) -> bool:
        before = state.recipe.mapping.split
        return before.properties == split.properties and bool(before.labels) == bool(split.labels)

    mixed = [state for state in stored if not is_split_alike(state)]
    if ANY_WORKSPACE in split.labels and stored:
        # A label that lies across workspaces may once have been taken for one.
        tenants = {state.tenant or "" for state in stored}
        others = tenants.difference(workspace_labels(database, recipe.mapping, tenants))
        if others and not split.properties:
            in_use = frozenset().union(*Census(database, recipe.mapping).label_sets()[0])
            mixed += [s for s in stored if s.tenant in others & in_use and s not in mixed]
    return mixed


def settings_to_store(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include=set(_STORED), exclude_none=True)


def _mapping(database: Database, settings: Settings, stored: Recipe | None) -> tuple[str, Mapping]:
    if settings.mapping:
        return OWN_SHAPE, settings.mapping
    if settings.shape:
        return settings.shape, mapping_of(settings.shape)
    if stored:
        return stored.shape, stored.mapping
    if detected := detect_shape(database):
        return detected, mapping_of(detected)
    raise no_entities(database, "The graph's shape is not a known one, so nothing was read.")


def _with_tenants(
    mapping: Mapping, settings: Settings, stored: Recipe | None, convention: Split
) -> tuple[Mapping, bool]:
    """The split that is set or stored, and whether the user chose it."""
    if settings.tenant_property is not None or settings.tenant_labels is not None:
        chosen = Split.of(settings.tenant_property or "", settings.tenant_labels or ())
    elif settings.mapping and mapping.model_fields_set & {"tenant_property", "tenant_labels"}:
        chosen = mapping.split
    elif stored and is_chosen(stored.mapping, stored.shape):
        chosen = stored.mapping.split
    elif stored:
        return _split(mapping, stored.mapping.split or convention, stored.mapping.split_by), False
    else:
        return mapping, False
    if stored and not chosen.keeps_apart_all_of(stored.mapping.split):
        raise SettingsError(
            "This index is split by tenant in another way than the settings now say. Run "
            "`graphrag-ext drop` first, or give the new one its own name with --index."
        )
    # Any other split shows by itself that it was chosen.
    return _split(mapping, chosen, "choice" if chosen == convention else ""), True


def _split(mapping: Mapping, split: Split, by: str) -> Mapping:
    try:
        return mapping.with_split(split, by)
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
