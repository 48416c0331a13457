"""Making editions of one reading of a graph: trees from plans, and backlogs from trees."""

from dataclasses import replace
from functools import partial

import numpy as np

from neo4j_graphrag_ext.build.clustering.edges import Edges, Integers
from neo4j_graphrag_ext.build.editions.edition import Edition
from neo4j_graphrag_ext.build.editions.reports import Reports
from neo4j_graphrag_ext.build.editions.succession import Cut, Succession
from neo4j_graphrag_ext.build.planning.difference import compare
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.planner import Rules, plan_tree
from neo4j_graphrag_ext.build.planning.tree import Community, Tree
from neo4j_graphrag_ext.build.planning.units import edges_of
from neo4j_graphrag_ext.build.reporting.backlog import Backlog, estimate
from neo4j_graphrag_ext.build.reporting.composer import Composer, room_for_records
from neo4j_graphrag_ext.build.reporting.context import measure
from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.errors import DatabaseError
from neo4j_graphrag_ext.graph.records import Graph
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.indexes import IndexState
from neo4j_graphrag_ext.index.plan import StoredPlan
from neo4j_graphrag_ext.llm.prompt import Template
from neo4j_graphrag_ext.results.usage import StageUsage


class ClusteringError(DatabaseError):
    """GDS failed, though the graph could be read."""


class Editor:
    def __init__(
        self, request: RefreshRequest, state: IndexState, graph: Graph, succession: Succession
    ) -> None:
        self.may_cluster = True
        self.has_clustered = False
        self._request, self._state, self._graph = request, state, graph
        self._stamp = max(round(request.started_at.timestamp() * 1000), state.stamp + 1)
        self._stamps = succession.stamps(self._stamp)
        self._edges = edges_of(graph)
        degrees = self._edges.degrees(len(graph.entities)).tolist()
        for entity, degree in zip(graph.entities, degrees, strict=True):
            entity.degree = degree

        services, recipe = request.services, request.recipe
        self._writing, self._amending = (
            Template(task, services.counter, recipe.language, recipe.instructions)
            for task in ("report", "amendment")
        )
        room = room_for_records(self._writing, services.settings.prompt_tokens)
        limits = Limits.within(room, services.settings.leaf_tokens)
        counted = partial(measure, counter=services.counter)
        self._rules = Rules(state.name, limits, counted, self._leiden)

    def edition_after(
        self, succession: Succession, reports: Reports, start: StoredPlan | None, cut: Cut
    ) -> Backlog:
        """A planned edition with today's records. `start` is a later plan of its tree."""
        backlog = self._backlog_of(self._tree_after(succession, start), reports)
        succession.carry_into(backlog.edition, cut)
        return backlog

    def _tree_after(self, succession: Succession, start: StoredPlan | None) -> Tree:
        def is_written(leaf: Community) -> bool:
            if start or not self._request.has_model:
                return True
            lineage = succession.plan[leaf.id].lineage
            return lineage.kind == "model" or lineage.is_failed

        def is_amendable(leaf: Community) -> bool:
            return succession.stands(leaf.id, {leaf.id})

        rules = replace(self._rules, is_written=is_written, is_amendable=is_amendable)
        difference = compare(self._graph, start) if start else succession.difference
        return plan_tree(self._graph, self._edges, start or succession.plan, difference, rules)

    def trial_tree(self) -> Tree:
        """Clustered as a whole."""
        return plan_tree(self._graph, self._edges, {}, compare(self._graph, {}), self._rules)

    def _backlog_of(self, tree: Tree, reports: Reports) -> Backlog:
        request = self._request
        composer = Composer(tree, self._writing, request.services.settings.prompt_tokens)
        edition = Edition(tree, reports, composer, request.recipe.style, self._stamp, self._stamps)
        return Backlog(edition, self._amending, self._state.figures.mean_report_tokens)

    def price_of(self, tree: Tree) -> StageUsage:
        """What all the reports of a new tree would take."""
        return estimate(self._backlog_of(tree, Reports()).owed())

    def _leiden(self, edges: Edges, gamma: float) -> tuple[Integers, Integers]:
        if not self.may_cluster:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.has_clustered = True
        try:
            return self._request.gds.leiden(edges, gamma, index_tag(self._state.name))
        except DatabaseError as error:
            raise ClusteringError(error.message, error.detail) from error
