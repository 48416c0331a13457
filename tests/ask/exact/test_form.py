"""The pure parts: the form's schema, the calendar, and how a table reads."""

import re
from datetime import UTC, date, datetime

from hypothesis import example, given
from hypothesis import strategies as st

from neo4j_graphrag_ext.ask.exact.conversions import DATE, kind_of, with_literals
from neo4j_graphrag_ext.ask.exact.form import Query, query_schema
from neo4j_graphrag_ext.results.tables import Table


def test_the_schema_keeps_to_what_strict_modes_take():
    def visit(part):
        assert part.keys() <= {
            "type", "enum", "items", "properties", "required", "additionalProperties",
        }  # fmt: skip
        assert isinstance(part["type"], str)
        if part["type"] == "object":
            assert part["required"] == list(part["properties"])
            assert part["additionalProperties"] is False
        children = [*part.get("properties", {}).values(), *filter(None, [part.get("items")])]
        return 1 + max(map(visit, children), default=0)

    assert visit(query_schema()) <= 5
    assert query_schema()["required"] == list(Query.model_fields)


def test_a_form_may_be_loosely_typed():
    filters = [{"field": "n0.a", "values": 3}, {"field": "n0.b", "values": [True]}]
    query = Query.model_validate({"hops": None, "filters": filters, "columns": [{"field": "n0"}]})
    assert [filter.values for filter in query.filters] == [["3"], ["true"]]


@given(st.integers(1, 9999), st.integers(0, 13), st.sampled_from([0, 1, 15, 28, 29, 30, 31, 32]))
@example(1900, 2, 29)
@example(2000, 2, 29)
@example(2024, 2, 29)
def test_the_date_pattern_knows_the_calendar(year, month, day):
    try:
        exists = bool(date(year, month, day))
    except ValueError:
        exists = False
    assert bool(re.fullmatch(DATE, f"{year:04}-{month:02}-{day:02}")) == exists


def test_a_property_is_of_the_kind_of_most_of_its_values():
    assert kind_of(["1.5", "NULL", "NULL", "NULL", 2, "soon"]) == "number"
    assert kind_of(["12209", "69004", "05021"]) == "text"
    assert kind_of(["1996-07-04 00:00:00.000", ""]) == "date"
    assert kind_of(["NULL", None]) is None


def test_only_parameters_become_literals():
    statement = "RETURN $p1, $p10, '$p1', n.`$p1` // it's $p1\n, $p1"
    assert with_literals(statement, {"p1": "it's", "p10": [1.5, None]}) == (
        "RETURN 'it\\'s', [1.5, null], '$p1', n.`$p1` // it's $p1\n, 'it\\'s'"
    )


def test_a_table_says_when_rows_are_left_out():
    table = Table(
        title="Towns",
        computed="c1 = n0",
        columns=["Town", "People"],
        rows=[["Cork", 222_333], ["Köln", None]],
        total_rows=2,
        cypher="RETURN 1",
        computed_at=datetime(2027, 1, 5, tzinfo=UTC),
        seconds=0.1,
    )
    assert "All 2 rows: (Cork | 222333) (Köln | none)." in table.line()
    assert "The first 1 of 2 rows: (Cork | 222333)." in table.line(1)
    assert str(table).endswith("at 2027-01-05 00:00:00 UTC with:\nRETURN 1")
