"""Drift: how much worse a tree has become than a fresh clustering of the same graph."""

import logging
from typing import Any

from neo4j_graphrag_ext.build.planning.tree import Tree
from neo4j_graphrag_ext.build.update import Update
from neo4j_graphrag_ext.errors import DatabaseError
from neo4j_graphrag_ext.graph.records import Graph

logger = logging.getLogger(__name__)

_CHURN_BETWEEN_TRIALS = 0.05
_NOISE_IN_REPORTS = 2  # in a small tree, one report more is a large share


def fresh_properties(graph: Graph, tree: Tree) -> dict[str, Any]:
    """For a tree that was just clustered as a whole."""
    return {"inside_share": _quality(tree, graph)[0], "drift": 0.0, "churn": 0}


def drift_properties(update: Update, tree: Tree) -> dict[str, Any]:
    """The yardstick is a trial clustering, made anew each time a twentieth of the graph changed."""
    graph = update.graph
    if update.state.root_id is None or update.target.is_mixed or not update.cluster_afresh:
        return fresh_properties(graph, tree)
    inside_share, reports = _quality(tree, graph)
    churn = update.state.figures.churn + update.changes.total
    unmeasured = {"inside_share": inside_share, "churn": churn}
    if churn < _CHURN_BETWEEN_TRIALS * (len(graph.entities) + len(graph.relationships)):
        return unmeasured
    try:
        fresh_share, fresh_reports = _quality(update.cluster_afresh(), graph)
    except DatabaseError as error:  # it is only advice, and must not hold up the reports
        logger.warning("Drift was not measured. %s", error)
        return unmeasured
    surplus = (reports - fresh_reports) / fresh_reports
    drift = max(
        0.0,
        1 - inside_share / fresh_share if fresh_share else 0.0,
        surplus if reports - fresh_reports > _NOISE_IN_REPORTS else 0.0,
    )
    return {"inside_share": inside_share, "drift": round(drift, 4), "churn": 0}


def _quality(tree: Tree, graph: Graph) -> tuple[float, int]:
    return round(tree.inside_share(graph.relationships), 4), sum(1 for _ in tree.root.bottom_up())
