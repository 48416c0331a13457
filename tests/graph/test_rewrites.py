import tomllib

from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.graph import records
from neo4j_graphrag_ext.graph.mapping import EntityMapping
from neo4j_graphrag_ext.graph.rewrites import restless
from neo4j_graphrag_ext.graph.values import as_body

PART = EntityMapping(label="Part", key="id", properties=("size", "left", "tag"), values=("price",))


def part(prose="Holds (mostly).", size=1, left=1, tag=None):
    body = as_body(prose, PART.properties, [size, left, tag])
    record = records.entity("bolt", "bolt", "Part", body)
    record.entry = PART
    return record


def advice_by_refresh(refreshes):
    streaks, said = {}, []
    for edits in refreshes:
        streaks, advice = restless([(old.text, new) for old, new in edits], streaks)
        said.append(advice)
    return streaks, said


def test_a_property_is_named_once_it_keeps_changing_and_its_line_stops_it():
    streaks, said = advice_by_refresh([[(part(left=n), part(left=n + 1))] for n in range(3)])
    assert (streaks, said[:2]) == ({"Part.left": 3}, [[], []])
    [advice] = said[2]
    assert advice.startswith("'left' keeps changing") and "entry for Part:" in advice
    mended = EntityMapping(**PART.model_dump() | tomllib.loads(advice.splitlines()[-1]))
    assert (mended.properties, mended.values) == (("size", "tag"), ("price", "left"))


def test_a_change_to_many_records_is_named_the_second_time():
    _, said = advice_by_refresh([[(part(left=1), part(left=2))] * 5] * 2)
    assert list(map(len, said)) == [0, 1]


def test_edits_of_prose_blame_nothing_and_let_a_streak_fade():
    prose = [(part(), part(prose="Rusts."))] * 9
    streaks, said = advice_by_refresh([[(part(), part(left=2))], prose, prose])
    assert (streaks, said) == ({}, [[], [], []])


values = st.none() | st.integers(0, 2) | st.sampled_from(["a; b", "c: d", "e (f) g"])
fields = st.fixed_dictionaries(dict.fromkeys(PART.properties, values))


@given(fields, fields, st.sampled_from([None, "Holds (mostly)."]))
def test_just_the_properties_that_changed_get_a_streak(old, new, prose):
    streaks, _ = restless([(part(prose, **old).text, part(prose, **new))], {})
    assert set(streaks) == {f"Part.{name}" for name in old if old[name] != new[name]}


def test_a_refresh_names_the_property_and_the_line_ends_the_rewrites(
    graph, model, open_index, caplog
):
    graph.run("UNWIND range(1, 6) AS i CREATE (:Part {id: i, size: i, left: 0})")
    entry = {"label": "Part", "key": "id", "properties": ["size", "left"]}

    def tick(entry):
        graph.run("MATCH (n:Part) SET n.left = n.left + 1")
        model.reset()
        open_index(mapping={"entities": entry}).refresh()

    for _ in range(3):
        assert "keeps changing" not in caplog.text
        tick(entry)
    assert model.calls
    [advice] = [text for text in caplog.messages if "keeps changing" in text]
    for _ in range(2):
        tick(entry | tomllib.loads(advice.splitlines()[-1]))
    assert model.calls == []
