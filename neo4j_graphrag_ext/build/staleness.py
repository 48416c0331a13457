"""Whether an index needs a refresh, and whether its graph looks erased."""

from collections import Counter
from datetime import timedelta

from neo4j_graphrag_ext.build.planning.tree import Difference
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.records import Graph
from neo4j_graphrag_ext.index.indexes import IndexState, Recipe
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.results.base import seconds_since

_STAND_IN_REST = timedelta(days=1)


def matches(state: IndexState, recipe: Recipe, graph_digest: str) -> bool:
    settled = not (state.unfinished or state.withheld)
    return settled and state.recipe == recipe and state.graph_digest == graph_digest


def stand_ins_are_due(state: IndexState) -> bool:
    tried = state.stand_ins_tried_at
    return tried is None or seconds_since(tried) >= _STAND_IN_REST.total_seconds()


def looks_erased(
    database: Database, state: IndexState, graph: Graph, difference: Difference
) -> bool:
    """Whether over half of the published entities have gone."""
    gone = difference.removed["entity"]
    if state.unfinished and state.root_id:  # the plan is ahead of what is published
        published = Counter(IndexReader(database, state).member_keys())
        gone = (published - Counter(entity.key for entity in graph.entities)).total()
    return state.root_id is not None and 2 * gone > state.entity_count
