"""Removing indexes, and with the last of them our schema."""

from collections.abc import Callable
from contextlib import closing

from neo4j_graphrag_ext.build.clustering.gds import Gds
from neo4j_graphrag_ext.errors import NotFoundError
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.naming import IndexName, named_indexes
from neo4j_graphrag_ext.index.removal import drop_index, drop_schema_if_unused
from neo4j_graphrag_ext.progress import Progress
from neo4j_graphrag_ext.results.runs import Dropped
from neo4j_graphrag_ext.services import Services


def drop(
    services: Services, confirm: Callable[[list[str]], bool] | None, progress: Progress
) -> Dropped:
    database, settings = services.database, services.settings
    try:
        states = named_indexes(database, IndexName.of(settings), deleting=True)
    except NotFoundError:
        drop_schema_if_unused(database)  # what an interrupted drop or first refresh left
        raise
    names = [state.name for state in states]
    if confirm and not confirm(names):
        return Dropped(indexes=[])
    progress.expect("Dropping", len(states))
    with closing(Gds(database, settings)) as gds:
        for state in states:
            with Lease(database, state, settings.lease_seconds) as lease:
                gds.drop_leftovers(lease.tag)
                drop_index(lease)
            progress.advance("Dropping")
    drop_schema_if_unused(database)
    return Dropped(indexes=names)
