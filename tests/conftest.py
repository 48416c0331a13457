"""One real Neo4j for the whole run, a scripted model for each test, and the product set on both."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import neo4j
import pytest
from hypothesis import settings as hypothesis_settings

from neo4j_graphrag_ext import GraphRAGIndex, Settings
from neo4j_graphrag_ext.embedded import EmbeddedServer, home
from neo4j_graphrag_ext.embedded.releases import RELEASES
from tests.graphs import Graph
from tests.scripted_model import ScriptedModel

COMMAND = str(Path(sys.executable).with_name("graphrag-ext"))
ABOUT_THE_MACHINE = {"GRAPHRAG_EXT_CACHE_DIR", "GRAPHRAG_EXT_MAVEN_URL"}

# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--neo4j", default="5.26", choices=RELEASES, help="The release to test on.")


def pytest_collection_modifyitems(items):
    for item in items:
        if "server" in item.fixturenames:
            item.add_marker("neo4j")


@pytest.fixture(autouse=True)
def own_settings_only(monkeypatch, tmp_path):
    """No test reads the developer's keys, server or settings files."""
    for name in os.environ.keys() - ABOUT_THE_MACHINE:
        if name.upper().startswith(("NEO4J_", "OPENAI_", "AZURE_OPENAI_", "GRAPHRAG_EXT_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def quick_to_compile():
    """Java's optimising compiler would take a third of a test server's time, and not repay it."""
    usual = home.java_arguments
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(home, "java_arguments", lambda *a: ["-XX:TieredStopAtLevel=1", *usual(*a)])
        yield


@pytest.fixture(scope="session")
def server(request):
    # Not the default database name, so that nothing can rely on it.
    with EmbeddedServer(request.config.getoption("--neo4j"), database="knowledge") as started:
        yield started


@pytest.fixture(scope="session")
def gds_server(request, server):
    """A second server, where the release under test has no GDS."""
    if RELEASES[request.config.getoption("--neo4j")].gds_version:
        yield server
    else:
        with EmbeddedServer(heap="512m") as second:
            yield second


@pytest.fixture
def gds_graph(gds_server):
    with neo4j.GraphDatabase.driver(gds_server.uri, auth=("neo4j", gds_server.password)) as opened:
        yield Graph(opened)


@pytest.fixture(scope="session")
def driver(server):
    with neo4j.GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as opened:
        yield opened


@pytest.fixture
def graph(driver):
    """An empty database. Our own shared schema may be left over; `clear` can remove it."""
    graph = Graph(driver)
    graph.clear()
    return graph


@pytest.fixture
def model():
    with ScriptedModel() as started:
        yield started


@pytest.fixture
def environment(own_settings_only, monkeypatch, server, gds_server, graph, model):
    """Points the product, in this process and in children, at the server and the model."""
    variables = {
        "NEO4J_URI": server.uri,
        "NEO4J_USERNAME": server.username,
        "NEO4J_PASSWORD": server.password,
        "OPENAI_BASE_URL": model.url,
        "OPENAI_API_KEY": "sk-scripted-secret",
        "GRAPHRAG_EXT_MODEL": "scripted",
        "GRAPHRAG_EXT_ENCODING": "estimate",  # tiktoken would need a download
    }
    if gds_server is not server:
        variables["GRAPHRAG_EXT_GDS_URI"] = gds_server.uri
        variables["GRAPHRAG_EXT_GDS_PASSWORD"] = gds_server.password
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


@pytest.fixture
def open_index(environment):
    """`open_index(leaf_tokens=300)` is the Python API with further settings."""
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(GraphRAGIndex(Settings(**values)))


@pytest.fixture
def command(environment):
    """`command("refresh", leaf_tokens=300)` runs the real command, which must show no traceback."""

    def run(*arguments, **settings):
        variables = {f"GRAPHRAG_EXT_{name.upper()}": str(value) for name, value in settings.items()}
        finished = subprocess.run(
            [COMMAND, *arguments],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in finished.stderr, finished.stderr
        return finished

    return run
