"""Drift: how much worse a tree has become than a fresh clustering of the same graph."""

import logging
from typing import Any

import numpy as np

from neo4j_graphrag_ext.build.planning.tree import Tree
from neo4j_graphrag_ext.build.update import Update
from neo4j_graphrag_ext.errors import DatabaseError
from neo4j_graphrag_ext.graph.records import Graph
from neo4j_graphrag_ext.index.indexes import FORMAT, REBUILD_AT
from neo4j_graphrag_ext.results.usage import StageUsage

logger = logging.getLogger(__name__)

_CHURN_BETWEEN_TRIALS = 0.05
_NOISE_IN_REPORTS = 2  # in a small tree, one report more is a large share


def fresh_properties(graph: Graph, tree: Tree) -> dict[str, Any]:
    """For a tree that was just clustered as a whole."""
    return _measured(graph, tree, 0.0, StageUsage())


def drift_properties(update: Update, tree: Tree) -> dict[str, Any]:
    """The yardstick is a trial clustering, made anew each time a twentieth of the graph changed."""
    graph, state = update.graph, update.state
    if state.root_id is None or update.target.is_mixed or not update.editor:
        return fresh_properties(graph, tree)
    size = len(graph.entities) + len(graph.relationships)
    # An earlier release clustered in another way, so its trees are due for a trial at once.
    churn = size if state.format < FORMAT else state.figures.churn + update.changes.total
    unmeasured = {"inside_share": _inside_share(graph, tree), "churn": churn}
    if update.setback or churn < _CHURN_BETWEEN_TRIALS * size:
        return unmeasured
    try:
        trial = update.editor.trial_tree()
    except DatabaseError as error:  # it is only advice, and must not hold up the reports
        logger.warning("Drift was not measured. %s", error)
        return unmeasured
    found = round(drift(graph, tree, trial), 4)
    price = update.editor.price_of(trial) if found >= REBUILD_AT else StageUsage()
    return _measured(graph, tree, found, price)


def drift(graph: Graph, tree: Tree, trial: Tree) -> float:
    """The largest of three gaps: less kept together, more reports, and more cut from prompts."""
    together, together_afresh = (_kept_together(graph, one, trial) for one in (tree, trial))
    reports, reports_afresh = (sum(1 for _ in one.root.bottom_up()) for one in (tree, trial))
    surplus = reports - reports_afresh
    sizes = [leaf.tokens for leaf in tree.root.leaves()]
    far_too_large = 2 * max(leaf.tokens for leaf in trial.root.leaves())
    return max(
        1 - together / together_afresh if together_afresh else 0.0,
        surplus / reports_afresh if surplus > _NOISE_IN_REPORTS else 0.0,
        sum(size for size in sizes if size > far_too_large) / max(1, sum(sizes)),
    )


def _kept_together(graph: Graph, tree: Tree, trial: Tree) -> float:
    """The weight of the trial's links and ties that have both ends in one of a tree's leaves."""
    number = {leaf: at for at, leaf in enumerate(tree.root.leaves())}
    leaves = np.array([number[tree.leaf_of[entity]] for entity in graph.entities], np.int64)
    pulls = trial.pulls.where(np.maximum(trial.pulls.sources, trial.pulls.targets) < len(leaves))
    return float(pulls.inside(leaves).weights.sum())


def _inside_share(graph: Graph, tree: Tree) -> float:
    return round(tree.inside_share(graph.relationships), 4)


def _measured(graph: Graph, tree: Tree, drift: float, price: StageUsage) -> dict[str, Any]:
    return {
        "inside_share": _inside_share(graph, tree),
        "drift": drift,
        "churn": 0,
        "rebuild_calls": price.calls,
        "rebuild_prompt_tokens": price.prompt_tokens,
        "rebuild_output_tokens": price.output_tokens,
    }
