"""Writing a settings file for the graph that is there."""

import os
import tomllib
from contextlib import closing
from pathlib import Path
from typing import Any

from neo4j_graphrag_ext.build.family import stored_family
from neo4j_graphrag_ext.build.recipe import OWN_SHAPE, no_entities
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.proposing.proposal import propose
from neo4j_graphrag_ext.graph.proposing.survey import survey_graph
from neo4j_graphrag_ext.graph.shapes import detect_shape, mapping_of
from neo4j_graphrag_ext.graph.validation import labels_in
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.naming import DEFAULT_INDEX
from neo4j_graphrag_ext.interfaces.onboarding import settings_file
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.onboarding import Initialised
from neo4j_graphrag_ext.settings import CONFIG_FILE, Settings, named_config
from neo4j_graphrag_ext.text import listed, read_text


def initialise(
    config: Path | None, index: str | None, force: bool, survey: bool, progress: Progress
) -> Initialised:
    """`survey` proposes a mapping even where the shape is known or an index has one."""
    path = named_config(config) or CONFIG_FILE
    exists = os.path.lexists(path)
    if exists and not force:
        raise SettingsError(
            f"{path} exists. Pass --force to replace its mapping, or --config to name another file."
        )
    given: dict[str, Any] = {"index": index} if index else {}
    settings = Settings(path if exists else os.devnull, **given)
    kept = tomllib.loads(read_text(path)) if exists else {}
    values = {name: kept[name] for name in kept if name not in ("shape", "mapping")} | given
    login = settings.neo4j_uri, settings.neo4j_username, settings.neo4j_password
    database = Database.connect(*login, settings.neo4j_database)
    with closing(database.driver):
        stored = stored_family(database, settings)
        if stored:
            values = _settings_of(stored) | values
        left_out: dict[str, str] = {}
        shape = None if survey else stored.recipe.shape if stored else detect_shape(database)
        if stored and shape == OWN_SHAPE:
            text = settings_file.for_mapping(stored.recipe.mapping, values)
        elif shape:
            text = settings_file.for_shape(shape, mapping_of(shape), values)
        else:
            proposal = propose(survey_graph(database, progress))
            if not proposal.entities:
                raise _nothing_to_map(database)
            text, left_out = settings_file.for_proposal(proposal, values), proposal.left_out
    _save(path, text, force)
    return Initialised(path=str(path), shape=shape or OWN_SHAPE, left_out=left_out)


def _settings_of(state: IndexState) -> dict[str, Any]:
    """So that a lost file comes back as it was, and widens nothing."""
    recipe = state.recipe
    values = recipe.model_dump(mode="json", exclude={"shape", "mapping"}, exclude_defaults=True)
    tenancy = {"tenant_property", "tenant_labels"}
    values |= recipe.mapping.model_dump(mode="json", include=tenancy, exclude_defaults=True)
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
