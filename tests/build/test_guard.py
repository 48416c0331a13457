"""The guard against reloads, as pipelines really run them."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.build.guard import ReloadGuard
from neo4j_graphrag_ext.errors import ExitStatus
from neo4j_graphrag_ext.graph.shapes import mapping_of
from neo4j_graphrag_ext.index.indexes import IndexState, Recipe, Withholding
from neo4j_graphrag_ext.index.phases import Phase
from tests.build.invariants import assert_fresh

NOW = datetime(2027, 1, 1, tzinfo=UTC)
STATE = IndexState(
    name="default",
    family="default",
    recipe=Recipe(shape="default", mapping=mapping_of("default")),
    phase=Phase.READY,
    root_id="grc-0",
    entity_count=1000,
    relationship_count=100,
    claim_count=99,
)
WHOLE = {"entity": 1000, "relationship": 100, "claim": 99}


def withholds(present, removed=None, state=STATE, is_remapped=False, is_paced=False):
    present = WHOLE | present
    removed = Counter(removed) if removed else Counter(WHOLE) - Counter(present)
    return ReloadGuard(state, present, removed, is_remapped, is_paced, NOW).withholds()


def withheld(hours, records, returned_at=None):
    since = NOW - timedelta(hours=hours)
    withholding = Withholding(withheld_at=since, withheld_records=records, returned_at=returned_at)
    return STATE.model_copy(update={"phase": Phase.WITHHELD, "withholding": withholding})


def test_what_counts_as_a_loss():
    assert withholds({"entity": 499}) and withholds({"relationship": 49})
    assert not withholds({"entity": 500, "relationship": 50, "claim": 0})


@given(st.integers(0, 1000))
def test_turnover_is_no_erasure_unless_the_mapping_changed(replaced):
    assert not withholds({}, {"entity": replaced})
    assert withholds({}, {"entity": replaced}, is_remapped=True) == (replaced > 500)


def test_only_a_schedule_waits_through_a_pause_in_a_reload():
    paused = withheld(1, 999, NOW - timedelta(minutes=15))
    assert withholds({"entity": 800}, state=paused, is_paced=True)
    assert not withholds({"entity": 800}, state=paused)


@pytest.mark.parametrize(("hours", "is_remapped", "is_held"), [(71, 0, 1), (72, 0, 0), (999, 1, 1)])
def test_three_days_accept_a_loss_but_not_a_new_mapping(hours, is_remapped, is_held):
    assert withholds({"entity": 1}, state=withheld(hours, 200), is_remapped=is_remapped) == is_held


def test_a_wipe_and_a_reload_in_steps_cost_nothing(graph, model, open_index):
    graph.add_villages(10)
    index = open_index()
    index.refresh()
    model.reset()
    graph.run("MATCH (n:__Entity__) SET n.deleted = true")
    graph.run("MATCH ()-[r:RELATED]->() SET r.deleted = true")
    steps = [
        "RETURN 1",
        "MATCH (n:__Entity__) REMOVE n.deleted",
        "MATCH ()-[r {deleted: true}]->() WITH r LIMIT 70 REMOVE r.deleted",
        "MATCH ()-[r {deleted: true}]->() WITH r LIMIT 25 REMOVE r.deleted",
        "MATCH ()-[r {deleted: true}]->() REMOVE r.deleted",
    ]
    statuses = [(graph.run(step), index.refresh().exit_status)[1] for step in steps]
    assert (statuses, model.calls) == ([ExitStatus.WITHHELD] * 4 + [ExitStatus.OK], [])
    assert_fresh(graph)


def test_a_loss_that_stands_is_purged_with_no_ones_help(graph, index):
    graph.run("MATCH (n:__Entity__) WHERE n.id >= 'v2' DETACH DELETE n")
    assert index.refresh().exit_status == ExitStatus.WITHHELD
    graph.run("MATCH (i:GraphRAGIndex) SET i.withheld_at = i.withheld_at - duration('P3D')")
    assert index.refresh(paced=True).exit_status == ExitStatus.OK
    assert_fresh(graph)


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_new_mapping_is_blamed_only_for_its_own_loss(graph, index, open_index, is_erased):
    if is_erased:
        graph.run("MATCH (n:__Entity__) WHERE n.id >= 'v2' DETACH DELETE n")
    entry = {"label": "__Entity__", "key": "id", "where": "n.id < 'v2'"}
    narrowed = open_index(mapping={"entities": [entry]})
    assert narrowed.refresh().exit_status == ExitStatus.WITHHELD
    graph.run("MATCH (i:GraphRAGIndex) SET i.withheld_at = i.withheld_at - duration('P3D')")
    assert (narrowed.refresh().exit_status == ExitStatus.OK) == is_erased
