"""Linking each leaf to its entities, for an index that has `member_links`."""

from neo4j_graphrag_ext.build.planning.difference import compare
from neo4j_graphrag_ext.build.planning.tree import Tree
from neo4j_graphrag_ext.build.request import RefreshRequest
from neo4j_graphrag_ext.build.update import Update
from neo4j_graphrag_ext.graph.reader import read_graph
from neo4j_graphrag_ext.index.lease import Lease
from neo4j_graphrag_ext.index.members import mend_member_links
from neo4j_graphrag_ext.index.plan import load_plan, plan_prefix


def link_members(request: RefreshRequest, update: Update, lease: Lease, tree: Tree | None) -> None:
    """With no `tree`, the published one. Where they are off, any that are left are removed."""
    then = update.graph.by_element_id if request.recipe.member_links else {}
    if then and tree:
        # Since the graph was read, an element id may have passed to another node.
        bare = {"relationships": (), "claims": None, "sources": None}
        mapping = request.recipe.mapping.model_copy(update=bare)
        now = read_graph(lease.database, mapping, update.target.scope).by_element_id
        then = {e: record for e, record in then.items() if e in now and now[e].key == record.key}
    if tree:
        leaf_of = {entity: tree.leaf_of[entity].id for entity in then.values()}
    else:
        leaf_of = compare(
            update.graph, load_plan(lease.database, plan_prefix(lease.index))
        ).planned_in
    mend_member_links(lease, {element: leaf_of[entity] for element, entity in then.items()})
