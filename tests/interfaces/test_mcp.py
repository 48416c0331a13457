"""The MCP server, through the SDK's client."""

import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters

from neo4j_graphrag_ext import GraphRAGError
from neo4j_graphrag_ext.interfaces import mcp_server
from neo4j_graphrag_ext.interfaces.mcp_server import build_server
from tests.conftest import COMMAND
from tests.scripted_model import Reply

QUESTION = "Who keeps ledger v1p2x?"


class Caller:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def __call__(self, tool, fails=False, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        [content] = result.content
        assert result.is_error == fails, content.text
        return content.text


@pytest.fixture
def connect():
    with start_blocking_portal() as portal, ExitStack() as stack:
        yield lambda server: Caller(
            portal, stack.enter_context(portal.wrap_async_context_manager(Client(server)))
        )


@pytest.fixture
def index(graph, model, open_index):
    graph.add_villages()
    built = open_index(leaf_tokens=600, budget=4000)
    built.refresh()
    model.reset()
    return built


@pytest.fixture
def tenants(graph, open_index):
    for tenant in ("north", "south", "123"):
        graph.add_villages(1, prefix=tenant, tenant=tenant)
    built = open_index(tenant_property="tenant")
    built.refresh()
    return built


def test_the_command_serves_every_tool_and_writes_nothing(graph, index, connect):
    before = graph.snapshot()
    arguments = ["mcp", "--budget", "5000"]
    call = connect(StdioServerParameters(command=COMMAND, args=arguments, env=dict(os.environ)))
    tools = call.tools()
    assert set(tools) >= {
        "ask",
        "search",
        "entity",
        "list_indexes",
        "browse_tree",
        "read_report",
        "trace_citation",
    }
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools.values())
    assert tools["ask"].input_schema["properties"]["budget"]["maximum"] == 5000

    assert "48 entities" in call("list_indexes")
    root, child, *_ = re.findall(r"grc-\w+", call("browse_tree"))
    assert call("browse_tree", community_id=child) == str(index.tree(child, depth=1))
    assert call("read_report") == str(index.show(root))
    assert call("read_report", community_id=child) == str(index.show(child))
    answer = call("ask", question=QUESTION)
    assert "v1p2x" in answer and re.search(r"Read \d+ of \d+ records", answer)
    cited = re.search(r"gr[fp]-[0-9a-f-]+", answer)[0]
    assert call("trace_citation", id=cited) == str(index.show(cited))
    assert graph.snapshot() == before


def test_a_caller_can_lower_the_budget_but_not_raise_it(index, model, connect):
    call = connect(build_server(index))

    def spent(**arguments):
        model.reset()
        call("ask", question=QUESTION, **arguments)
        return sum(one.prompt_tokens for one in model.calls)

    assert "level" not in call.tools()["ask"].input_schema["properties"]
    assert 0 < spent(budget=3000) < spent() <= 4000
    assert spent(level=9) == spent()
    for budget in (4001, 0, -1, None, "lots"):
        assert spent(budget=budget, fails=True) == 0


def test_lookups_need_no_model_and_errors_name_arguments(index, model, connect):
    call = connect(build_server(index))
    model.reset()
    assert call("search", query="ledger v1p2x").startswith("Records:\n- v1p2: A villager")
    about = call("entity", name="V1P0", most=2)
    assert "-> v1p0: Trades" in about or "v1p0 -> " in about
    assert re.search(r"\d+ more are not listed", about)
    assert "No refresh" in call("changes", since="2d")
    assert model.calls == []
    for tool, arguments, word in [
        ("ask", {"question": QUESTION, "budget": 100}, "`budget`"),
        ("ask", {"question": QUESTION, "under": "nowhere"}, "`under`"),
        ("search", {"query": "x", "labels": [""]}, "`labels`"),
        ("trace_citation", {"id": "v1p0"}, "`entity` tool"),
    ]:
        error = call(tool, **arguments, fails=True)
        assert word in error and "--" not in error
    assert "--" not in call("ask", question="Who trades?", budget=3000)
    call("ask", question="And then?", history=[{"question": "Who?", "answer": "Ada."}])
    assert "Earlier answer: Ada." in model.calls[-1].data


def test_only_the_named_indexes_are_served(tenants, model, connect):
    call = connect(build_server(tenants, ["north", "default/123"]))
    listing = call("list_indexes")
    assert "default/north" in listing and "default/123" in listing and "south" not in listing
    assert "northv0" in call("ask", question="Who trades?", index="default/north")

    model.reset()
    report = tenants.show(tenants.tree(index="south").communities[0].id, index="south")
    tools = {
        "ask": {"question": "Who trades?"},
        "browse_tree": {"community_id": report.community_id},
        "read_report": {"community_id": report.community_id},
        "trace_citation": {"id": report.findings[0].id},
    }
    for tool, arguments in tools.items():
        for name in ("default/south", "south", "default", ""):
            assert "south" not in call(tool, fails=True, index=name, **arguments)
        if tool != "ask":
            assert "south" not in call(tool, fails=True, index="default/north", **arguments)
    assert model.calls == []


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "several indexes"), (["default"], "in full.*default/north"), (["nort"], "no index")],
)
def test_an_unclear_choice_of_indexes_does_not_start(tenants, names, message):
    with pytest.raises(GraphRAGError, match=message):
        build_server(tenants, names)


def test_the_name_of_a_dropped_index_does_not_pass_to_another(graph, open_index, connect):
    graph.add_villages(1, tenant="north")
    open_index(index="north").refresh()
    call = connect(build_server(open_index()))
    open_index(index="north").drop()
    open_index(index="private", tenant_property="tenant").refresh()
    assert "dropped" in call("read_report", fails=True)
    assert "private" not in call("list_indexes")


def test_failures_are_explained_and_the_server_goes_on(index, model, connect):
    call = connect(build_server(index))
    assert "empty" in call("ask", fails=True, question=" ")
    assert "grf-" in call("trace_citation", fails=True, id="f1")
    assert "nothing with the id" in call("read_report", fails=True, community_id="' OR 1=1")
    model.script = lambda _: Reply(status=401)
    refusal = call("ask", fails=True, question=QUESTION)
    assert "OPENAI_API_KEY" in refusal and "sk-scripted-secret" not in refusal
    model.script = None
    assert "v1p2x" in call("ask", question=QUESTION)


def test_questions_stop_at_the_daily_cap_and_browsing_goes_on(index, open_index, model, connect):
    call = connect(build_server(open_index(daily_question_tokens=100)))
    call("ask", question=QUESTION)
    model.reset()
    assert "daily_question_tokens" in call("ask", fails=True, question=QUESTION)
    assert model.calls == []
    assert "grc-" in call("browse_tree")


def test_a_huge_request_is_refused(index, connect):
    call = connect(build_server(index))
    with pytest.raises(MCPError, match="larger than"):
        call("trace_citation", id="x" * 1_000_001)
    assert "grc-" in call("browse_tree")


def test_a_slow_question_holds_up_no_other_tool(index, model, connect):
    call, asked, browsed = connect(build_server(index)), threading.Event(), threading.Event()

    def wait(_):
        asked.set()
        assert browsed.wait(30)

    model.script = wait
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(call, "ask", question=QUESTION)
        assert asked.wait(30)
        call("browse_tree")
        browsed.set()
    assert "v1p2x" in answer.result()


def test_a_long_trace_is_cut_and_says_so(graph, open_index, connect, monkeypatch):
    graph.add_villages()
    index = open_index(leaf_tokens=600, prompt_tokens=2000)
    index.refresh()
    monkeypatch.setattr(mcp_server, "_MOST_TRACED", 1)
    traces = [index.show(f.id) for f in index.show(index.tree().communities[0].id).findings]
    trace = max(traces, key=lambda trace: len(trace.records))
    text = connect(build_server(index))("trace_citation", id=trace.finding.id)
    assert f"of {len(trace.records)} records" in text
    assert all(id in text for id in trace.finding.evidence)


def test_the_command_without_an_index_says_what_to_do(command):
    finished = command("mcp")
    assert (finished.returncode, finished.stdout) == (5, "")
    assert "graphrag-ext refresh" in finished.stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_while_stdin_is_open(index, stop):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([COMMAND, "mcp"], text=True, **pipes) as process:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
        assert '"id":1' in process.stdout.readline()
        process.send_signal(stop)
        assert process.wait(20) == -stop
        assert "Traceback" not in process.stderr.read()


def test_query_takes_the_form_and_calls_no_model(index, model, connect):
    call = connect(build_server(index))
    count = {"columns": [{"name": "Villagers", "aggregate": "count", "field": "n0"}]}
    assert "__Entity__ (48)" in call("schema")
    assert re.search(r"Villagers\n +48\n.*computed by the database", call("query", form=count))
    leaf = index.entity("v1p2").entities[0].leaf
    assert f" {leaf.entity_count}\n" in call("query", form=count, under=leaf.id)
    unknown = count | {"filters": [{"field": "n0", "values": ["v1p22"]}]}
    assert "'v1p2'" in call("query", fails=True, form=unknown)
    assert model.calls == []
