"""Writing a settings file for the graph that is there."""

import os
import tomllib
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from neo4j_graphrag_ext.build.family import stored_family
from neo4j_graphrag_ext.build.recipe import OWN_SHAPE, no_entities
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.owners import UnclearOwnerError, find_split, is_chosen
from neo4j_graphrag_ext.graph.proposing.proposal import propose
from neo4j_graphrag_ext.graph.proposing.survey import survey_graph
from neo4j_graphrag_ext.graph.scopes import list_scopes
from neo4j_graphrag_ext.graph.shapes import detect_shape, mapping_of
from neo4j_graphrag_ext.graph.split import Split
from neo4j_graphrag_ext.graph.validation import labels_in
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.naming import DEFAULT_INDEX, IndexName
from neo4j_graphrag_ext.interfaces.onboarding import settings_file
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.onboarding import Initialised
from neo4j_graphrag_ext.settings import CONFIG_FILE, Settings, named_config
from neo4j_graphrag_ext.text import did_you_mean, listed, read_text


def initialise(
    config: Path | None, name: IndexName, force: bool, survey: bool, progress: Progress
) -> Initialised:
    """`survey` proposes a mapping even where the shape is known or an index has one."""
    path = named_config(config) or CONFIG_FILE
    exists = os.path.lexists(path)
    if exists and not force:
        raise SettingsError(
            f"{path} exists. Pass --force to replace its mapping, or --config to name another file."
        )
    given = {field: value for field, value in asdict(name).items() if value is not None}
    settings = Settings(path if exists else os.devnull, **given)
    kept = tomllib.loads(read_text(path)) if exists else {}
    values = {field: kept[field] for field in kept if field not in ("shape", "mapping")} | given
    login = settings.neo4j_uri, settings.neo4j_username, settings.neo4j_password
    database = Database.connect(*login, settings.neo4j_database)
    with closing(database.driver):
        stored = stored_family(database, settings)
        if stored:
            values = _settings_of(stored) | values
        proposal = None
        shape = None if survey else stored.recipe.shape if stored else detect_shape(database)
        if stored and shape == OWN_SHAPE:
            mapping = stored.recipe.mapping
        elif shape:
            mapping = mapping_of(shape)
        else:
            proposal = propose(survey_graph(database, progress))
            if not proposal.entities:
                raise _nothing_to_map(database)
            mapping = proposal.mapping()
        split, owners = _owners(database, mapping, values)
        if "tenant" in given:
            _require_tenant(database, mapping, split, given["tenant"], owners)
    if proposal:
        tenancy = split.settings() if split else {}
        text = settings_file.for_proposal(proposal, tenancy | values, owners)
    elif shape and shape != OWN_SHAPE:
        text = settings_file.for_shape(shape, mapping, values, owners)
    else:
        text = settings_file.for_mapping(mapping, values, owners)
    _save(path, text, force)
    left_out = proposal.left_out if proposal else {}
    return Initialised(path=str(path), shape=shape or OWN_SHAPE, left_out=left_out, owners=owners)


def _owners(
    database: Database, mapping: Mapping, values: dict[str, Any]
) -> tuple[Split | None, str]:
    """The split that a refresh would make, or None where it is unclear, and the same in words."""
    if values.keys() & {"tenant_property", "tenant_labels"}:
        chosen = Settings(
            os.devnull, **{k: v for k, v in values.items() if k.startswith("tenant_")}
        )
        split = Split.of(chosen.tenant_property or "", chosen.tenant_labels or ())
    else:
        try:
            split = find_split(database, mapping, mapping.split)
        except UnclearOwnerError as error:
            return None, str(error)
    return split, f"Each owner gets an index of its own: one for each {split}." if split else ""


def _require_tenant(
    database: Database, mapping: Mapping, split: Split | None, tenant: str, owners: str
) -> None:
    """The file will hold every command to this tenant, so a misspelt one would stop them all."""
    if split is None:
        raise SettingsError(owners)
    if not split:
        raise SettingsError(
            f"This graph is not split by tenant, so it has no tenant {tenant!r}. Leave --tenant "
            "out. If a property does mark tenants, set `tenant_property` in the file afterwards."
        )
    tenants = list(map(str, list_scopes(database, mapping.with_split(split))))
    if tenant not in tenants:
        raise SettingsError(f"The graph has no tenant {tenant!r}. {did_you_mean(tenant, tenants)}")


def _settings_of(state: IndexState) -> dict[str, Any]:
    """So that a lost file comes back as it was, and widens nothing."""
    recipe = state.recipe
    values = recipe.model_dump(mode="json", exclude={"shape", "mapping"}, exclude_defaults=True)
    if is_chosen(recipe.mapping, recipe.shape):
        values |= recipe.mapping.split.settings()
    return values if state.family == DEFAULT_INDEX else {"index": state.family} | values


def _nothing_to_map(database: Database) -> SettingsError:
    if labels := labels_in(database):
        return SettingsError(
            f"None of these labels has a property that could be shown: {listed(labels)}. "
            "Write a mapping by hand; docs/your-graph.md says how."
        )
    return no_entities(database, "")


def _save(path: Path, text: str, force: bool) -> None:
    try:
        with path.open("wb" if force else "xb") as file:
            file.write(text.encode())
    except OSError as error:
        raise SettingsError(f"Cannot write {path}. Name another file.", str(error)) from None
