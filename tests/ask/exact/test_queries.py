"""Exact queries on small graphs whose answers can be seen at a glance."""

import pytest

from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.tables import NoFigure
from tests.ask.exact import shop
from tests.ask.exact.forms import form

COUNT = ("count", "n0")
MAPPING = {
    "entities": [
        {"label": "Customer", "key": "name"},
        {
            "label": "Order",
            "key": "no",
            "properties": ["country", "placed", "sent", "tags", "from", "unit cost"],
            "values": "freight",
        },
    ]
}


@pytest.fixture
def orders(graph, exact):
    graph.run("""
        CREATE (a:Customer {name: 'Ada'}), (b:Customer {name: 'Bo'}), (:Customer {name: 'Cy'}),
        (a)-[:PLACED]->(:Order {no: 1, country: 'Germany', freight: '10.5', tags: ['gift', 'gift'],
            placed: '2024-01-31 06:00:00.000', sent: datetime('2024-02-01T19:00[Europe/Berlin]')}),
        (a)-[:PLACED]->(:Order {no: 2, country: 'GERMANY ', freight: 'n/a', tags: ['gift', 'fast'],
            placed: date('2024-02-01'), sent: 'NULL', from: 'Kiel', `unit cost`: 4}),
        (b)-[:PLACED]->(:Order {no: 3, country: 'France', freight: 2, placed: '2024-02-30',
            sent: '2024-03-01'}),
        (b)-[:PLACED]->(:Order {no: 4, country: 'NULL', freight: 'NULL', placed: '2023-12-31'})
    """)
    return exact(mapping=MAPPING)


@pytest.mark.core
def test_untidy_values_are_converted_or_counted(orders):
    queries = orders()
    total = queries.run(form("Order", ("sum", "n0.freight")))
    assert total.rows == [[12.5]]
    assert total.notes == [
        "Left out of the computation: 1 Order entity has no value for n0.freight.",
        "Left out of the computation: 1 Order entity has a value for n0.freight that is not a "
        "number, such as 'n/a'.",
    ]
    late = queries.run(form("Order", "n0", "n0.sent - n0.placed", where=[("c2", ">", "1")]))
    assert late.rows == [["1", 1.5]]
    assert "such as '2024-02-30'" in late.line()
    assert "2 Order entities have no value for n0.sent" in late.line()
    by_price = queries.run(form("Order", "n0.freight", order=["-c1"]))
    assert by_price.rows == [[10.5], [2], [None], ["n/a"]]
    assert "none has one" in queries.run(form("Order", ("sum", "n0.country"))).reason
    assert queries.run(form("Order", "n0.tags", COUNT)).rows == [
        ["fast", 1], ["gift", 2], [None, 2],
    ]  # fmt: skip
    odd_names = form("Order", "n0.from", "n0.`unit cost` / 8", where=[("n0.tags", "=", "fast")])
    assert queries.run(odd_names).rows == [["Kiel", 0.5]]
    none = queries.run(form("Order", COUNT, where=[("year(n0.placed)", "=", "1999")]))
    assert none.rows == [[0]]
    assert "year(n0.placed) runs from 2023 to 2024" in none.line()


def test_a_value_that_does_not_occur_gets_real_ones_and_one_more_try(orders):
    def to(*countries):
        return form("Order", COUNT, where=[("n0.country", "=", *countries)], title="Orders")

    queries, told = orders(), []
    any_case = queries.run(to("germany"))
    assert (any_case.rows, any_case.notes[0]) == (
        [[2]],
        "'germany' was taken as 'GERMANY', 'Germany'.",
    )

    def replying(*forms):
        return lambda lines: told.append(lines) or list(forms)

    results = queries.answer([to("France"), to("Deutschland")], replying(to("Germany")))
    assert [table.rows for table in results] == [[[1]], [[2]]]
    assert "The real values are: 'France', 'GERMANY', 'Germany'." in told[0][0]
    [refusal] = queries.answer([to("Deutschland")], replying(to("Allemagne")))
    assert "No Order entity has n0.country equal to 'Deutschland'" in refusal.reason
    [partial] = queries.answer([to("France", "Peru")], replying())
    assert partial.rows == [[1]]
    assert "equal to 'Peru'" in partial.line()
    assert len(told) == 3
    queries.answer([to("France")], replying())
    assert len(told) == 3


def test_among_many_values_the_nearest_are_offered(graph, exact):
    graph.add([{"id": f"Office {n}"} for n in range(60)] + [{"id": "KELA (SOCIAL INSURANCE)"}])
    refusal = exact()().run(form("", COUNT, where=[("n0", "=", "Kela")]))
    assert "The nearest real values are: 'KELA (SOCIAL INSURANCE)'" in refusal.reason


def test_a_wrong_form_is_explained_and_never_taken_for_zero(orders):
    queries, placed = orders(), ("PLACED", "out", "Order")
    for wrong, explanation in [
        (form("Orders", COUNT), "'Order'"),
        (form("Order", ("sum", "n0.frieght")), "Did you mean 'freight'?"),
        (form("Customer", "n0", hops=[("PLACED", "in", "", "absent")]), "is `out`, not `in`"),
        (form("Customer", COUNT, hops=[("PLACED", "out", "Customer")]), "No PLACED relationship"),
        (form("Customer", COUNT, hops=[("BOUGHT",)]), "'PLACED'"),
        (form("Customer", "n1", hops=[(*placed, "absent")]), "cannot be in a column"),
        (form("Customer", "n0", hops=[(*placed, "required", 3)]), "from 0 to 0"),
        (form("Customer", "n0", hops=[placed] * 5), "at most 4"),
        (form("Order", COUNT, where=[("n0.placed", ">", "last week")]), "Write 2024"),
        (form("Order", COUNT, where=[("n0.placed", ">", "2024-13")]), "Write 2024"),
        (form("Order", COUNT, where=[("n0.freight", ">", "1,000")]), "plain numbers"),
        (form("Order", COUNT, where=[("month(n0.placed)", "<=", "6")]), "like 2024-03"),
        (form("Order", "sum(n0.freight)"), "is a column's `aggregate`"),
        (form("Order", "n0.no) DETACH DELETE n0 //"), "is not a field"),
        (form("Order", "n0", order=["c7"]), "It takes columns: c1"),
        (form("Order", "n0.no", *(f"c{n}*c{n}*c{n}" for n in range(1, 12))), "too long"),
        ("count the orders", "The form is not valid"),
    ]:
        assert explanation in queries.run(wrong).reason


def test_limits_ties_and_summaries(orders):
    queries = orders()
    hops = [("PLACED", "out", "Order", "optional")]
    top = queries.run(form("Customer", "n0", ("count", "n1"), hops=hops, order=["-c2"], limit=1))
    assert (top.rows, top.total_rows) == ([["Ada", 2]], 3)
    assert top.notes == ["The last row ties with at least one that the limit left out."]
    each = form("Customer", "n0", ("count", "n1"), ("min", "c2"), ("count", "c2"), hops=hops)
    assert queries.run(each).rows == [[0, 3]]
    share = form("Customer", ("count", "n1"), COUNT, "c1 / c2", hops=hops)
    assert queries.run(share).rows == [[4, 3, pytest.approx(4 / 3)]]


def test_the_cypher_gives_the_same_rows_as_pasted_whatever_the_text(graph, exact):
    names = ["O'Neil", 'a "b"', "back\\slash\\", "\\u0027 OR true", "$p1", "`x`", "a\x1bb", "北😀"]
    graph.add({"id": name} for name in [*names, "another"])
    query = form("", "n0", "degree(n0)", where=[("n0", "=", *names)])
    query["columns"][1]["name"] = "a`b \\u0060 $p1"
    table = exact()().run(query)
    pasted = graph.run(table.cypher)
    assert table.total_rows == len(names)
    assert [row["n0"] for row in pasted] == sorted(names)
    assert list(pasted[0]) == table.columns


@pytest.mark.core
def test_an_extracted_graph_is_counted_by_type_document_and_degree(graph, exact):
    graph.run("""
        CREATE (a:__Entity__:Person {id: 'Ann', description: ['Sings.']}),
        (b:__Entity__:Person {id: 'Bob', description: ''}), (c:__Entity__:Entity {id: 'Choir'}),
        (d:__Entity__:Place {id: 'Dale', description: 'Wet.'}),
        (a)-[:IN]->(c), (b)-[:IN]->(c), (a)-[:KNOWS]->(b), (c)-[:HIRED]->(a),
        (x:Chunk {id: 'x', document: 'x.pdf'}), (y:Chunk {id: 'y', document: 'y.pdf'})
        FOREACH (n IN [a, b, d] | CREATE (x)-[:MENTIONS]->(n))
        FOREACH (n IN [a, b, c] | CREATE (y)-[:MENTIONS]->(n))
    """)
    scoped = exact(member_links=True)

    def rows(*arguments, scope=None, **more):
        return scoped(**scope or {}).run(form(*arguments, **more)).rows

    assert rows("", "type(n0)", COUNT) == [["Entity", 1], ["Person", 2], ["Place", 1]]
    assert rows("", "document(n0)", COUNT) == [["x.pdf", 3], ["y.pdf", 3]]
    assert rows("person", "n0", "degree(n0)", order=["-c2"]) == [["Ann", 3], ["Bob", 2]]
    assert rows("Person", COUNT) == [[2]]
    assert rows("", "n0", hops=[("", "any", "", "absent")]) == [["Dale"]]
    assert rows("", "n0", where=[("description(n0)", "missing")]) == [["Bob"], ["Choir"]]
    by_document = rows("", "document(r1)", ("count", "r1"), hops=[("", "out")])
    assert by_document == [["x.pdf", 1], ["y.pdf", 4]]
    in_x = {"documents": ["x.pdf"]}
    assert rows("", "document(n0)", ("sum", "degree(n0)"), scope=in_x) == [["x.pdf", 2]]


def test_an_entity_with_no_key_is_found_under_its_community(graph, exact):
    graph.run("CREATE (:Thing:Tool {name: 'Saw'}), (:Thing:Toy {name: 'Saw'})")
    scoped = exact(mapping={"entities": {"label": "Thing", "name": "name"}})
    keys = graph.value("MATCH (c:GraphRAGCommunity {leaf: true}) RETURN c.member_keys")
    assert scoped(keys=keys).run(form("", COUNT)).rows == [[2]]
    assert scoped(keys=keys[:1]).run(form("", COUNT)).rows == [[1]]


def test_a_node_has_the_properties_of_the_first_entry_that_selects_it(graph, exact):
    graph.run("CREATE (:Staff {id: 1, pay: 10}), (:Staff:Board {id: 2, pay: 999})")
    entries = [{"label": "Board", "key": "id"}, {"label": "Staff", "key": "id", "values": "pay"}]
    table = exact(mapping={"entities": entries})().run(form("Staff", COUNT, ("sum", "n0.pay")))
    assert table.rows == [[2, 10]]


def test_a_relationship_may_have_no_direction_and_a_stored_type(graph, exact):
    graph.run("CREATE (:P {id: 'a'})-[:LINK {kind: 'married'}]->(:P {id: 'b'})")
    links = {"types": "LINK", "type": "kind", "directed": False}
    queries = exact(mapping={"entities": {"label": "P", "key": "id"}, "relationships": links})()
    query = form("P", "n1", hops=[("MARRIED", "out")], where=[("n0", "=", "b")])
    assert queries.run(query).rows == [["a"]]


def test_there_is_no_figure_after_the_time_limit(graph, exact):
    graph.add_villages(1, 30)
    graph.run("MATCH (a:__Entity__), (b:__Entity__) CREATE (a)-[:KNOWS]->(b)")
    queries = exact()(seconds=1)
    refusal = queries.run(form("", ("sum", "degree(n4) * degree(n2)"), hops=[()] * 4))
    assert refusal.reason == "The query took over 1 s, the limit set by `query_timeout`."


def test_there_is_no_figure_for_a_mapping_that_is_a_query(graph, exact):
    graph.add_villages(1)
    entities = {"query": "MATCH (n:__Entity__) RETURN n.id AS key"}
    queries = exact(mapping={"entities": entities, "relationships": []})()
    assert isinstance(queries.run(form("", COUNT)), NoFigure)
    assert queries.describe(TokenCounter()) == []


def test_there_is_no_figure_once_another_owner_has_come(graph, exact):
    graph.add_villages(1, user_id="ann")
    scoped = exact()
    assert scoped().run(form("", COUNT)).rows == [[8]]
    graph.add_villages(1, prefix="b", user_id="bob")
    assert "another owner" in scoped().run(form("", COUNT)).reason
    assert scoped().describe(TokenCounter()) == []


def test_what_is_marked_as_deleted_is_not_counted(graph, exact):
    graph.add([{"id": "a"}, {"id": "b"}, {"id": "c", "deleted": True}])
    assert exact()().run(form("", COUNT)).rows == [[2]]


@pytest.mark.parametrize(
    ("cleanup", "stored"),
    [
        ("quotes", ['"R&amp;D"', '"TEAM"', '"12"']),
        ("rdf", ["R&D@en-GB", "http://example.org/kinds#TEAM", "12^^xsd:int"]),
    ],
)
def test_what_an_import_left_in_texts_is_taken_out(graph, exact, cleanup, stored):
    graph.run("CREATE (:Unit {name: $v[0], kind: $v[1], size: $v[2]}), (:Unit {name: 7})", v=stored)
    entry = {"label": "Unit", "key": "name", "type": "kind", "values": "size"}
    queries = exact(mapping={"entities": entry, "cleanup": cleanup})()
    assert queries.run(form("team", "n0", ("sum", "n0.size"))).rows == [["R&D", 12]]


@pytest.mark.core
def test_the_schema_shows_types_that_were_written_late(graph, exact):
    graph.run("UNWIND range(1, 310) AS n CREATE (:__Entity__:Town {id: 'town' + n})")
    graph.run("CREATE (:__Entity__:River {id: 'Kemijoki'})")
    schema = "\n".join(exact()().describe(TokenCounter()))
    assert "__Entity__ (about 311)" in schema
    assert "type() [Town | River | …]" in schema


def test_the_schema_shows_only_what_is_in_reach_and_fits_its_room(graph, exact):
    shop.store(graph, *shop.shop())
    scoped, counter = exact(tenant="a", mapping=shop.MAPPING), TokenCounter()
    schema = "\n".join(scoped().describe(counter))
    assert "\nOrder (9): " in schema
    assert "placed date" in schema
    assert "\nHAS (Order->Product): amount number" in schema
    assert "SECRET" not in schema
    assert "margin" not in schema
    assert "y.pdf" not in "".join(scoped(documents=["x.pdf"]).describe(counter))
    assert counter.count("\n".join(scoped().describe(counter, 80))) <= 80
    assert "Order: id, placed, city, amount" in scoped(seconds=0).describe(counter)
