"""Random edit sequences, with every invariant checked after each refresh."""

import itertools

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from neo4j_graphrag_ext.errors import ExitStatus, ModelError
from tests.build.invariants import assert_fresh, assert_whole, marks_in, published, users_graph
from tests.scripted_model import Reply

# Each edit starts from two entities, `a` and `b`, and has a word, `$mark`, that is new.
PICK = (
    "MATCH (n:__Entity__) WITH n ORDER BY n.id WITH collect(n) AS everyone "
    "WITH everyone[$a % size(everyone)] AS a, everyone[$b % size(everyone)] AS b "
)
EDITS = {
    "add": "CREATE (a)-[:RELATED {description: $mark}]->(:__Entity__ {id: $mark, secret: 'hush'})",
    "add isolated": "CREATE (:__Entity__ {id: $mark})",
    "add region": "UNWIND range(1, 30) AS i CREATE (n:__Entity__ {id: 'r' + i + $mark}) "
    "WITH collect(n) AS new UNWIND range(1, 29) AS i WITH new[i] AS x, new[i / 3] AS y "
    "CREATE (x)-[:RELATED {description: $mark}]->(y)",
    "link": "CREATE (a)-[:RELATED {description: $mark}]->(b)",
    "loop": "CREATE (a)-[:RELATED {description: $mark}]->(a)",
    "duplicate": "MATCH (a)-[r:RELATED]->(c) CREATE (a)-[copy:RELATED]->(c) SET copy = r",
    "claim": "CREATE (a)<-[:ABOUT]-(:__Claim__ {id: $mark, description: $mark})-[:OBJECT]->(b)",
    "describe": "SET a.description = $mark",
    "swell": "SET a.description = reduce(text = $mark, i IN range(1, 150) | text + ' word')",
    "redescribe links": "MATCH (a)-[r:RELATED]->() SET r.description = $mark",
    "rename": "SET a.name = $mark",
    "rekey": "SET a.id = $mark",
    "unlink": "MATCH (a)-[r:RELATED]-() DELETE r",
    "retract": "MATCH (c:__Claim__) WITH c ORDER BY c.id LIMIT 1 DETACH DELETE c",
    "delete": "DETACH DELETE a",
    "delete around": "MATCH (a)-[:RELATED*0..2]-(n) WHERE n <> b DETACH DELETE n",
    "merge": "WITH a, b WHERE a <> b CALL (a, b) { MATCH (b)-[r:RELATED]-(c) WHERE c <> b "
    "CREATE (a)-[moved:RELATED]->(c) SET moved = r } CALL (a, b) { "
    "MATCH (c)-[:GRAPHRAG_HAS_MEMBER]->(b) CREATE (c)-[:GRAPHRAG_HAS_MEMBER]->(a) } "
    "DETACH DELETE b",
}
place = st.integers(0, 200)
edits = st.lists(st.tuples(st.sampled_from(list(EDITS)), place, place), min_size=1, max_size=4)
fails_after = st.none() | st.integers(0, 2)


@pytest.mark.slow
@settings(
    max_examples=8,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(edits, fails_after), min_size=4, max_size=6), st.booleans())
def test_invariants_hold_after_each_refresh(graph, model, open_index, rounds, extras):
    graph.clear()
    graph.add_villages(5, secret="hush")
    more = {"member_links": True, "embedding_model": "hashed"} if extras else {}
    index = open_index(leaf_tokens=250, prompt_tokens=3000, **more)
    index.refresh()
    marks = (f"mark{n}x" for n in itertools.count())

    for batch, calls in rounds:
        for name, a, b in batch:
            graph.run(PICK + EDITS[name], a=a, b=b, mark=next(marks))
        before, own = published(graph), users_graph(graph)
        model.reset()
        if calls is not None and fails(index, model, calls):
            assert published(graph) == before
            assert_whole(graph)
            continue
        assert index.refresh(accept_deletions=True).exit_status == ExitStatus.OK
        assert_fresh(graph)
        assert users_graph(graph) == own
        sent = "\n".join(call.prompt for call in model.calls)
        assert "hush" not in sent + graph.our_text()
        assert marks_in(sent) <= marks_in(repr(own))
        assert not index.status(check=True).indexes[0].stale


def fails(index, model, calls):
    model.script = lambda call: Reply(status=401) if call.number >= calls else None
    try:
        index.refresh(accept_deletions=True)
    except ModelError:
        return True
    finally:
        model.script = None
    return False
