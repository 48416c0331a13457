"""Servers as users have them: without GDS, read-only, stopped, or behind a wrong login."""

import neo4j
import pytest

from neo4j_graphrag_ext import Progress, Settings
from neo4j_graphrag_ext.build.clustering import gds
from neo4j_graphrag_ext.embedded import EmbeddedServer, home
from neo4j_graphrag_ext.errors import DatabaseError, NotFoundError, QueryTimeoutError, SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces.onboarding.check import run_checks
from tests.graphs import Graph

PROJECTIONS = "CALL gds.graph.list() YIELD graphName"


def failed_checks(**values):
    steps = run_checks(Settings(extractive=True, **values), Progress()).steps
    return {step.name: step.message for step in steps if step.outcome == "failed"}


@pytest.mark.core
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"neo4j_password": "hunter2"}, "Check NEO4J_USERNAME and NEO4J_PASSWORD"),
        ({"neo4j_database": "nowhere"}, "no database 'nowhere'"),
    ],
)
def test_a_wrong_login_spends_nothing(values, message, graph, model, open_index):
    graph.add_villages(villages=1)
    with pytest.raises(DatabaseError, match=message) as raised:
        open_index(**values).refresh()
    assert "hunter2" not in str(raised.value)
    assert model.calls == []


@pytest.mark.parametrize(
    "uri", ["localhost:7687", "http://localhost", "bolt://a:hunter2@localhost"]
)
def test_a_bad_address_is_refused_before_connecting(uri):
    with pytest.raises(SettingsError, match="NEO4J_URI") as raised:
        Database.connect(uri, "neo4j", None, None)
    assert "hunter2" not in str(raised.value)


@pytest.mark.core
def test_the_server_ends_a_read_at_its_time_limit(driver):
    endless = "UNWIND range(1, $n) AS a UNWIND range(1, $n) AS b RETURN sum(a % b) AS sum"
    with pytest.raises(QueryTimeoutError):
        Database(driver, None).read(endless, 0.1, n=1_000_000)
    assert Database(driver, None).read(endless, 60, n=2) == [{"sum": 1}]


def test_asking_before_a_refresh_spends_nothing(graph, model, open_index):
    graph.add_villages(villages=1)
    with pytest.raises(NotFoundError, match="Run `graphrag-ext refresh`"):
        open_index().ask("Who?")
    assert model.calls == []


def test_asking_opens_only_read_sessions(graph, open_index, monkeypatch):
    graph.add_villages(villages=1)
    index = open_index(embedding_model="hashed")
    index.refresh()
    modes, session = set(), neo4j.Driver.session

    def watched(driver, **config):
        modes.add(config.get("default_access_mode"))
        return session(driver, **config)

    monkeypatch.setattr(neo4j.Driver, "session", watched)
    assert index.ask("Who keeps a ledger?").sources
    assert modes == {neo4j.READ_ACCESS}


@pytest.mark.core
def test_only_our_projections_are_dropped_even_after_a_failure(
    graph, gds_graph, open_index, monkeypatch
):
    graph.add_villages()
    gds_graph.run("RETURN gds.graph.project('theirs', 0, 1)")
    try:
        with monkeypatch.context() as patch:
            patch.setattr(gds, "_SEED", "not a number")
            with pytest.raises(DatabaseError, match=r"gds\.leiden"):
                open_index(leaf_tokens=600).refresh()
        assert gds_graph.column(PROJECTIONS) == ["theirs"]
        open_index(leaf_tokens=600).refresh()
        assert gds_graph.column(PROJECTIONS) == ["theirs"]
    finally:
        gds_graph.run("CALL gds.graph.drop('theirs') YIELD graphName")


@pytest.mark.slow
def test_a_server_without_gds_then_read_only_then_stopped(
    server, graph, model, open_index, monkeypatch
):
    """One test, since each start of a server takes seconds."""
    with (
        EmbeddedServer(gds=False, heap="512m") as plain,
        neo4j.GraphDatabase.driver(plain.uri, auth=(plain.username, plain.password)) as driver,
    ):
        there = {"neo4j_uri": plain.uri, "neo4j_password": plain.password, "leaf_tokens": 600}
        theirs = Graph(driver)
        theirs.add_villages()
        before = theirs.snapshot()
        with pytest.raises(DatabaseError, match=r"no Graph Data Science.*GRAPHRAG_EXT_GDS_URI"):
            open_index(**there).refresh()
        with pytest.raises(DatabaseError, match="GRAPHRAG_EXT_GDS_PASSWORD"):
            open_index(**there, gds_uri=server.uri, gds_password="wrong").refresh()
        assert failed_checks(**there).keys() == {"GDS"}
        assert (model.calls, theirs.snapshot()) == ([], before)

        second = {"gds_uri": server.uri, "gds_password": server.password}
        assert failed_checks(**there, **second) == {}
        prompts = []
        for clustering in (second, {"gds_uri": "embedded", "embedded_heap": "512m"}):
            model.reset()
            open_index(**there, **clustering).refresh(rebuild=True)
            prompts.append(sorted(call.data for call in model.calls))
        assert prompts[0] == prompts[1]
        assert len(prompts[0]) > 2
        assert graph.column(PROJECTIONS) == graph.column("MATCH (n) RETURN n") == []

        theirs.run("CREATE (:__Entity__ {id: 'Newcomer'})")
        _restart_read_only(plain, monkeypatch)
        assert open_index(**there).ask("Who keeps a ledger?").sources
        assert failed_checks(**there, **second).keys() == {"write access"}
        model.reset()
        with pytest.raises(DatabaseError, match="need a user who may write"):
            open_index(**there, **second).refresh()

    with pytest.raises(DatabaseError, match=r"Cannot reach Neo4j.*NEO4J_URI"):
        open_index(**there).refresh()
    assert failed_checks(**there).keys() == {"connection"}
    assert model.calls == []


def _restart_read_only(server, monkeypatch):
    write_settings = home.write_settings

    def read_only(folder, **values):
        write_settings(folder, **values)
        with (folder / "conf" / "neo4j.conf").open("a") as file:
            file.write("server.databases.default_to_read_only=true\n")

    monkeypatch.setattr(home, "write_settings", read_only)
    server.restart()
