"""Random edits, caps, model faults and kills, with the invariants checked after each refresh."""

import itertools
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from neo4j_graphrag_ext.errors import ExitStatus, ModelError, SpendingError
from neo4j_graphrag_ext.graph.database import Database
from tests.build.invariants import assert_fresh, assert_synced, freshness, marks_in, users_graph
from tests.build.processes import lapse_leases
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
    "append": "SET a.description = coalesce(a.description, 'Is here.') + ' Also ' + $mark + '.'",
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
troubles = st.tuples(
    st.sampled_from(["none", "paced", "paced", "cap", "fault", "refusal", "kill", "kill"]),
    st.integers(0, 12),
)


class Killed(BaseException):
    """From here on no write reaches the database, as after SIGKILL."""


def telling_all(call):
    """A model that repeats every mark that it is shown, so that none can linger unnoticed."""
    if call.kind not in ("report", "amendment"):
        return None
    new = [id for id in call.ids if id[0] != "k"]
    findings = [
        {
            "text": " ".join(["On", *sorted(marks_in(call.data))]),
            "evidence": new[:1],
            "replaces": "k1",
        },
        {"text": f"Of {len(call.data)}.", "evidence": new[-1:], "replaces": None},
    ]
    return Reply(json.dumps({"title": "T", "summary": "S", "findings": findings}))


@pytest.mark.slow
@settings(
    max_examples=8,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(edits, troubles), min_size=6, max_size=8), st.booleans())
def test_invariants_hold_after_each_refresh(graph, model, open_index, rounds, extras):
    graph.clear()
    graph.add_villages(5, secret="hush")
    more = {"member_links": True, "embedding_model": "hashed"} if extras else {}
    usual = {"leaf_tokens": 250, "prompt_tokens": 3000, **more}
    index, marks = open_index(**usual), (f"mark{n}x" for n in itertools.count())
    model.script = telling_all
    index.refresh()

    for batch, (trouble, number) in rounds:
        for name, a, b in batch:
            graph.run(PICK + EDITS[name], a=a, b=b, mark=next(marks))
        own = users_graph(graph)
        model.reset()
        if trouble == "kill":
            refresh_until_killed(graph, index, model, number)
        bad = {"fault": Reply(status=401), "refusal": Reply(refusal="No.")}.get(trouble)
        model.script = lambda call, bad=bad, n=number: (
            (call.number % 4 == n % 4 and bad) or telling_all(call)
        )
        spent = graph.value("MATCH (r:GraphRAGRun) RETURN sum(r.prompt_tokens + r.output_tokens)")
        capped = open_index(**usual, daily_token_cap=spent + 700 * number)
        with suppress(ModelError, SpendingError):
            (capped if trouble == "cap" else index).refresh(
                accept_deletions=True, paced=trouble == "paced"
            )
        model.script = telling_all

        assert_synced(graph)
        assert_answers(index)
        assert users_graph(graph) == own
        sent = "\n".join(call.prompt for call in model.calls)
        assert "hush" not in sent + graph.our_text()
        assert marks_in(sent) <= marks_in(repr(own))

    assert index.refresh(retry_failed=True).exit_status == ExitStatus.OK
    assert_fresh(graph)
    assert freshness(graph).keys() == {"current"}
    assert not index.status(check=True).indexes[0].stale


def refresh_until_killed(graph, index, model, last):
    """The old version answers or the new one, and a saved reply is not bought again."""
    write, writes = Database.write, itertools.count()

    def write_or_die(database, statement, /, **parameters):
        is_own_work = "GraphRAGRun" not in statement and "rows" in parameters
        if write_or_die.is_dead or (is_own_work and next(writes) >= last // 2):
            write_or_die.is_dead = True
            raise Killed
        return write(database, statement, **parameters)

    write_or_die.is_dead = False
    with pytest.MonkeyPatch.context() as patched, suppress(Killed):
        patched.setattr(Database, "write", write_or_die)
        index.refresh(accept_deletions=True)
    lapse_leases(graph)
    assert_answers(index)
    drafts = map(json.loads, graph.column("MATCH (d:GraphRAGDraft) RETURN coalesce(d.draft, '{}')"))
    saved = sum(map(bool, drafts))
    if saved:
        paid, due = len(model.calls), index.refresh(dry_run=True, accept_deletions=True)
        index.refresh(accept_deletions=True)
        assert len(model.calls) - paid <= due.runs[0].reports_written
        prompts = [call.prompt for call in model.calls if call.kind != "embed"]
        assert len(set(prompts[:paid]) - set(prompts[paid:])) >= saved


def assert_answers(index):
    """The tree is whole, and each citation of the root leads to records."""
    root, *below = index.tree(depth=9).communities
    leaves = [community for community in (root, *below) if not community.child_count]
    assert sum(leaf.entity_count for leaf in leaves) == root.entity_count
    assert all(index.show(finding.id).records for finding in index.show(root.id).findings[:2])
