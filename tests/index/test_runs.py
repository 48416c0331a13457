"""The history is bounded, but never loses what the spending cap must count."""

from neo4j_graphrag_ext.index.runs import RUNS_KEPT


def test_old_runs_go_once_their_spending_is_a_month_old(graph, open_index):
    graph.add_villages(1)
    index = open_index()
    index.refresh()
    index.refresh()
    graph.run(
        "MATCH (run:GraphRAGRun {outcome: 'unchanged'}) UNWIND range(1, 150) AS n "
        "CREATE (copy:GraphRAGRun) SET copy = run {.*, id: run.id + n}"
    )
    outcomes = "MATCH (run:GraphRAGRun) RETURN run.outcome ORDER BY run.started_at"
    index.refresh()
    assert graph.column(outcomes) == ["published"] + ["unchanged"] * RUNS_KEPT
    graph.run("MATCH (run:GraphRAGRun) SET run.updated_at = run.updated_at - duration('P31D')")
    index.refresh()
    assert graph.column(outcomes) == ["unchanged"] * RUNS_KEPT
