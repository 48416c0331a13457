"""Neo4j as it is operated: Aura, clusters, roles, and connections that are lost."""

import threading
import time
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path

import pytest
from pydantic import SecretStr

from neo4j_graphrag_ext import Progress, Settings
from neo4j_graphrag_ext.errors import DatabaseError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces.onboarding.check import run_checks
from tests.bolt_proxy import NOT_A_LEADER, BoltProxy

PROJECTIONS = "CALL gds.graph.list() YIELD graphName"
NO_GDS = "Neo.ClientError.Statement.SyntaxError", "Unknown function 'gds.version'"
VERSIONLESS = (
    "Neo.ClientError.Procedure.ProcedureCallFailed",
    "Failed to invoke function `gds.version`: Aura Graph Analytics is versionless.",
)
FORBIDDEN = "Neo.ClientError.Security.Forbidden", "Not allowed for user 'ed' with roles [editor]."


@pytest.fixture
def proxy(server):
    """Each call starts another in front of the server."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(BoltProxy(server.uri))


def refusing(words, error):
    return lambda statement, is_write: error if words in statement else None


def checks(**values):
    steps = run_checks(Settings(extractive=True, **values), Progress()).steps
    return {step.name: step for step in steps}


def connect(server, uri, **options):
    return Database.connect(uri, "neo4j", SecretStr(server.password), None, **options)


def test_auradb_clusters_on_the_embedded_server(graph, server, proxy, open_index, monkeypatch):
    started = []

    def embedded(heap):  # to start a second server is tested elsewhere
        started.append(heap)
        return nullcontext(server)

    monkeypatch.setattr("neo4j_graphrag_ext.embedded.EmbeddedServer", embedded)
    aura = proxy()
    aura.refuse = refusing("gds.", VERSIONLESS)
    graph.add_villages()
    uri = f"neo4j://{aura.address}"
    step = checks(neo4j_uri=uri)["GDS"]
    assert (step.outcome, "AuraDB" in step.message, "embedded" in step.message) == ("ok", 1, 1)
    index = open_index(neo4j_uri=uri, leaf_tokens=600)
    assert index.refresh().runs[0].outcome == "published"
    assert index.drop().indexes
    assert started == ["2g", "2g"]


@pytest.mark.parametrize("with_gds", [[0], [2], [0, 1, 2, 3]])
def test_all_gds_work_goes_to_one_member(with_gds, graph, proxy, open_index):
    members = leader, *readers = [proxy() for _ in range(4)]
    for at, member in enumerate(members):
        member.roles = {"ROUTE": members, "READ": readers, "WRITE": [leader]}
        if at not in with_gds:
            member.refuse = refusing("gds.", NO_GDS)
    graph.add_villages()
    index = open_index(neo4j_uri=f"neo4j://{leader.address}", leaf_tokens=600)
    assert index.refresh().runs[0].outcome == "published"
    [worker] = [m for m in members if any("gds.graph" in sent for sent in m.statements)]
    assert any("gds.leiden" in sent for sent in worker.statements)


@pytest.mark.parametrize("cut_in", ["gds.graph.project", "gds.leiden", "gds.graph.drop"])
def test_gds_work_that_is_cut_off_is_done_again(cut_in, graph, proxy, open_index):
    member, cuts = proxy(), iter([True])
    member.cut = lambda statement: cut_in in statement and next(cuts, False)
    graph.add_villages()
    index = open_index(neo4j_uri=f"bolt://{member.address}", leaf_tokens=600)
    assert index.refresh().runs[0].outcome == "published"
    assert (list(cuts), graph.column(PROJECTIONS)) == ([], [])


def test_a_refresh_outlasts_an_election_longer_than_its_lease(graph, model, proxy, open_index):
    member = proxy()

    def elect():
        member.refuse, member.roles["WRITE"] = lambda *_: None, [member]

    def lose_the_leader(call):
        if call.number == 2:
            member.roles["WRITE"] = []
            member.refuse = lambda statement, is_write: is_write and NOT_A_LEADER
            threading.Timer(3, elect).start()

    model.script = lose_the_leader
    graph.add_villages()
    index = open_index(neo4j_uri=f"neo4j://{member.address}", leaf_tokens=600, lease_seconds=1)
    [run] = index.refresh().runs
    assert (run.outcome, run.reports_written) == ("published", len(model.calls))


def test_an_outage_is_waited_for_once(server, proxy):
    member = proxy()
    database = connect(server, f"bolt://{member.address}", retry_seconds=1)
    member.refuse = lambda statement, is_write: is_write and NOT_A_LEADER
    with closing(database.driver):
        for _ in range(2):
            assert database.read("RETURN 2 AS two") == [{"two": 2}]
            member.statements.clear()
            with pytest.raises(DatabaseError, match="NEO4J_RETRY_SECONDS"):
                database.write("RETURN 1")
    assert member.statements.count("RETURN 1") <= 4


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_connections_that_were_dropped_while_idle_are_replaced(scheme, server, proxy, monkeypatch):
    monkeypatch.setattr("neo4j_graphrag_ext.graph.database._SECONDS_TO_CONNECT", 1)
    member = proxy()
    database = connect(server, f"{scheme}://{member.address}")
    with closing(database.driver):
        streams = [database.stream("UNWIND range(1, 2000) AS n RETURN n") for _ in range(50)]
        assert [next(stream) for stream in streams] == [{"n": 1}] * 50
        for stream in streams:
            stream.close()
        member.silence_open_connections()
        time.sleep(1.1)
        assert database.read("RETURN 1 AS one") == [{"one": 1}]


@pytest.mark.parametrize("barred", ["CREATE CONSTRAINT", "CREATE INDEX"])
def test_check_finds_a_user_who_may_write_but_not_index(barred, graph, environment, proxy):
    graph.clear(our_schema=True)
    graph.add_villages(1)
    member = proxy()
    member.refuse = refusing(barred, FORBIDDEN)
    step = checks(neo4j_uri=f"bolt://{member.address}")["write access"]
    assert (step.outcome, "`architect`" in step.message) == ("failed", True)


def test_a_missing_password_is_named_with_the_file_that_may_hold_it(server):
    Path(".env.txt").write_text("NEO4J_PASSWORD=hunter2")
    step = checks(neo4j_uri=server.uri)["connection"]
    assert "No password is set (NEO4J_PASSWORD). .env.txt is not read" in step.message
