"""Forms that could be read in two ways give the figure that was meant, or a refusal."""

import pytest

from tests.ask.exact.forms import form

COUNT = ("count", "n0")
PLACED = [("PLACED", "out", "Order")]
MAYBE_PLACED = [("PLACED", "out", "Order", "optional")]
PROPERTIES = ["total", "price", "day", "size", "shelf", "tags", "sent"]


@pytest.fixture
def run(graph, exact):
    graph.run("""
        CREATE (a:Customer {id: 'c1'}), (b:Customer {id: 'c2'}), (c:Customer {id: 'n1'}),
        (:Customer {id: 'c4'}),
        (a)-[:PLACED]->(:Order {id: '9', total: 50, price: '$900', day: '12/31/2023', size: '05',
            shelf: 'r1', tags: ['gift', 'fast'], sent: 'yes'}),
        (b)-[:PLACED]->(:Order {id: '10', total: 20, price: '$1,200', day: '01/02/2024', size: '9',
            shelf: 'r2', tags: ['gift']}),
        (c)-[:PLACED]->(:Order {id: '11', total: 20, price: '$30', day: '02/02/2024', size: '10',
            shelf: 'r1', sent: 'yes'})
    """)
    entities = [
        {"label": "Customer", "key": "id"},
        {"label": "Order", "key": "id", "values": PROPERTIES},
    ]
    queries = exact(mapping={"entities": entities})()
    return lambda *parts, **more: queries.run(form(*parts, **more))


def test_a_summary_takes_only_the_rows_within_the_limit(run, graph):
    columns = "n0", ("sum", "n1.total"), ("sum", "c2")
    top = run("Customer", *columns, hops=PLACED, order=["-c2"], limit=2)
    assert (top.rows, top.total_rows) == ([[70]], 1)
    assert "only the first 2 rows" in top.computed
    assert "ties" in top.notes[0]
    assert list(graph.run(top.cypher)[0].values()) == [70]
    assert run("Customer", *columns, hops=PLACED, order=["-c2"]).rows == [[90]]
    whole = run("Customer", *columns, hops=PLACED, order=["-c3"], limit=2)
    assert (whole.rows, "limit chose no rows" in whole.line()) == ([[90]], True)


def test_an_optional_hop_is_not_taken_for_an_absent_one(run):
    for columns in ([COUNT], ["n0", ("count", "n1")]):
        refusal = run("Customer", *columns, hops=MAYBE_PLACED, where=[("n1.id", "missing")])
        assert "`absent`" in refusal.reason
    idle = run("Customer", COUNT, hops=MAYBE_PLACED, where=[("n1.total", ">", "30")])
    assert "changes nothing" in idle.reason
    unsent = run(
        "Customer", COUNT, ("count", "n1"), hops=MAYBE_PLACED, where=[("n1.sent", "missing")]
    )
    assert unsent.rows == [[4, 1]]


def test_figures_in_text_are_ranked_as_numbers_or_not_at_all(run):
    assert run("Order", ("min", "n0.size"), ("max", "n0.size"), ("max", "n0")).rows == [[5, 10, 11]]
    assert run("Order", "n0.size", order=["-c1"]).rows == [["10"], ["9"], ["05"]]
    assert run("Order", "n0", order=["c1"]).rows == [["9"], ["10"], ["11"]]
    assert run("Order", COUNT, where=[("n0", ">", "9")]).rows == [[2]]
    assert run("Order", COUNT, where=[("n0.size", "<", "name(n0)")]).rows == [[3]]
    for field, value in (("n0.price", "$100"), ("n0.day", "01/01/2024")):
        for refusal in (
            run("Order", ("max", field)),
            run("Order", field, order=["-c1"]),
            run("Order", COUNT, where=[(field, ">", value)]),
            run("Order", COUNT, where=[(field, ">", "n0.shelf")]),
        ):
            assert "cannot be ranked" in refusal.reason
    assert "ranked by the alphabet" in run("Order", ("max", "n0.shelf")).line()


def test_a_filter_on_a_grouping_column_drops_rows(run):
    def by_tag(*filter):
        return run("Order", "n0.tags", COUNT, where=[filter])

    assert by_tag("c1", "=", "FAST").rows == [["fast", 1]]
    assert by_tag("c1", "!=", "fast").rows == [["gift", 2]]
    assert by_tag("c1", "missing").rows == [[None, 1]]
    assert "real values" in by_tag("c1", "=", "slow").reason
    assert "not the rows" in by_tag("n0.tags", "=", "fast").line()
    for filter, rows in [(("c2", ">", "30"), [["c1", 50]]), (("c2", "missing"), [["c4", None]])]:
        assert run("Customer", "n0", "n1.total", hops=MAYBE_PLACED, where=[filter]).rows == rows


def test_a_real_value_that_looks_like_a_field_is_a_value(run):
    def count(*filter):
        return run("Customer", ("count", "n1"), hops=PLACED, where=[filter])

    assert count("n1.shelf", "=", "r1").rows == [[2]]
    assert count("n0", "=", "c1").rows == count("name(n0)", "=", "n1").rows == [[1]]
    assert "real values" in count("n1.shelf", "=", "c1").reason
    assert "both a name and a field" in count("n0", "!=", "n1").reason
    assert count("n0", "!=", "(n1)").rows == [[3]]
