"""Removing indexes, and with the last of them our schema."""

from collections.abc import Callable
from contextlib import closing

from neo4j_graphrag_ext.build.clustering.gds import Gds
from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.index.indexes import (
    DEFAULT_INDEX,
    existing_indexes,
    load_index,
    require_unambiguous,
    several_indexes,
)
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.removal import drop_index, drop_schema_if_unused
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.runs import Dropped
from neo4j_graphrag_ext.services import Services


def drop(
    services: Services, confirm: Callable[[list[str]], bool] | None, progress: Progress
) -> Dropped:
    database, settings = services.database, services.settings
    try:
        states = existing_indexes(database, settings.index)
    except NotFoundError:
        drop_schema_if_unused(database)  # what an interrupted drop or first refresh left
        raise
    require_unambiguous(settings.index, states)
    families = {state.family for state in states}
    if len(families) > 1:
        if settings.index or DEFAULT_INDEX not in families:
            raise several_indexes(state.name for state in states)
        states = [state for state in states if state.family == DEFAULT_INDEX]
    names = [state.name for state in states]
    if confirm and not confirm(names):
        return Dropped(indexes=[])
    progress.expect("Dropping", len(states))
    with closing(Gds(database, settings)) as gds:
        for state in states:
            with Lease(database, state, settings.lease_seconds) as lease:
                gds.drop_leftovers(lease.tag)
                drop_index(lease, load_index(database, state.name) or state)
            progress.advance("Dropping")
    drop_schema_if_unused(database)
    return Dropped(indexes=names)
