"""The demo starts a server of its own."""

import os
import re
import signal
import subprocess

import httpx2
import neo4j
import pytest

from neo4j_graphrag_ext.interfaces.demo.folder import first_question
from tests.conftest import COMMAND
from tests.graphs import DEMO

RECORDS = ("nodes", "relationships", "claims", "chunks")
pytestmark = pytest.mark.slow


def test_with_a_model_it_leaves_the_users_server_alone(graph, model, command):
    graph.add_villages(1)
    before = graph.snapshot()
    finished = command("demo", index="mine", tenant_property="org", neo4j_database="knowledge")
    assert finished.returncode == 0
    assert "extract" not in finished.stdout
    assert {call.kind for call in model.calls} == {"report", "plan", "map", "reduce"}
    assert "villager" not in "".join(call.data for call in model.calls)
    assert graph.snapshot() == before


def test_with_no_key_it_labels_extracts_and_can_stay_up():
    environment = os.environ | {"GRAPHRAG_EXT_ENCODING": "estimate"}
    with subprocess.Popen(
        [COMMAND, "demo", "--keep", "--serve"], env=environment, stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            output = ""
            while "Serving default" not in output:
                output += (line := demo.stdout.readline())
                assert line, output
            login = dict(re.findall(r"NEO4J_(\w+)=(\S+)", output))
            auth = login["USERNAME"], login["PASSWORD"]
            with neo4j.GraphDatabase.driver(login["URI"], auth=auth) as driver:
                links = driver.execute_query("MATCH ()-[l:GRAPHRAG_HAS_MEMBER]->() RETURN l")
            url = re.search(r"http://127\.0\.0\.1:\d+", output)[0]
            assert httpx2.get(f"{url}/api/index", timeout=30).json()["index"]["entities"] == 152
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert len(links.records) == 152
    assert re.search(r"^│  ├─ .* \[extract, no model\]", output, re.MULTILINE)
    extracts, _, figure = output.partition("Extracts, made with no model")[2].partition("How many")
    assert "entity grp-" in extracts
    assert "written in advance" in figure
    assert re.search(r"^Observatory newsletter +8$", figure, re.MULTILINE)


def test_its_graph_is_not_worded_to_suit_its_question():
    records = "".join((DEMO / f"{name}.jsonl").read_text("utf-8") for name in RECORDS)
    assert "risk" in first_question(DEMO)
    assert not re.search("risk|spoil", records, re.IGNORECASE)
