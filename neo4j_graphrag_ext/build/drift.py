"""Drift: how much worse a tree has become than a fresh clustering of the same graph."""

from typing import Any

from neo4j_graphrag_ext.build.planning.tree import Tree
from neo4j_graphrag_ext.build.preparation import Preparation, Work
from neo4j_graphrag_ext.graph.records import Graph

REBUILD_AT = 0.15
_CHURN_BETWEEN_TRIALS = 0.05
_NOISE_IN_REPORTS = 2  # in a small tree, one report more is a large share


def drift_properties(prepared: Preparation, work: Work) -> dict[str, Any]:
    """The yardstick is a trial clustering, made anew each time a twentieth of the graph changed."""
    graph = prepared.graph
    inside_share, reports = _quality(work.tree, graph)
    if work.is_fresh:
        return {"inside_share": inside_share, "drift": 0.0, "churn": 0}
    churn = prepared.state.churn + prepared.changes.total
    if churn < _CHURN_BETWEEN_TRIALS * (len(graph.entities) + len(graph.relationships)):
        return {"inside_share": inside_share, "churn": churn}
    fresh_share, fresh_reports = _quality(work.cluster_afresh(), graph)
    surplus = (reports - fresh_reports) / fresh_reports
    drift = max(
        0.0,
        1 - inside_share / fresh_share if fresh_share else 0.0,
        surplus if reports - fresh_reports > _NOISE_IN_REPORTS else 0.0,
    )
    return {"inside_share": inside_share, "drift": round(drift, 4), "churn": 0}


def _quality(tree: Tree, graph: Graph) -> tuple[float, int]:
    return round(tree.inside_share(graph.relationships), 4), sum(1 for _ in tree.root.bottom_up())
