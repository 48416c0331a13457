"""Times calls in a running process, set up by the environment. Prints their medians as JSON."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import neo4j
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from neo4j_graphrag_ext import GraphRAGIndex, Settings
from neo4j_graphrag_ext.integrations.retriever import CommunityRetriever
from tests.cypher.files import NAMES, load_query

QUESTIONS = [
    "What are the main themes in this data?",
    "Which musical instruments and dances are mentioned?",
    "Who works for whom, and how are they paid?",
    "What food and drink is served at a feast?",
    "How are illness and death described?",
    "Which cities and buildings matter most?",
    "What is said about children and their families?",
]

Timings = Iterator[tuple[str, float]]


def median_seconds(call: Callable[[str], object]) -> float:
    """Every question is new to the call, so that no cache answers it."""
    call("Which animals appear?")  # opens the connections
    times = []
    for question in QUESTIONS:
        start = time.perf_counter()
        call(question)
        times.append(time.perf_counter() - start)
    return median(times)


def time_python(index: GraphRAGIndex) -> Timings:
    yield "Python `ask` in a running process", median_seconds(index.ask)
    yield "Retriever `search`", median_seconds(CommunityRetriever(index).search)


def time_mcp_tools(index: GraphRAGIndex) -> Timings:
    """Through the SDK's client, to the real command."""
    root = index.tree(depth=0).communities[0]
    finding = index.show(root.id).findings[0]
    command = str(Path(sys.executable).with_name("graphrag-ext"))
    server = StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def call(tool: str, question: str) -> None:
            arguments = {"ask": {"question": question}, "trace_citation": {"id": finding.id}}
            result = portal.call(client.call_tool, tool, arguments.get(tool, {}))
            assert not result.is_error, result.content

        for tool in portal.call(client.list_tools).tools:
            yield f"MCP `{tool.name}`", median_seconds(partial(call, tool.name))


def time_queries(index: GraphRAGIndex, driver: neo4j.Driver) -> Timings:
    """With each file's own parameters, but for those that name something in the demo's graph."""
    given = {"index": index.tree(depth=0).index}
    members = load_query("community-members", driver)
    [member, *_] = driver.execute_query(members.statement, members.parameters | given).records

    def run(statement: str, parameters: dict[str, object], question: str) -> None:
        driver.execute_query(statement, parameters | given, entity=member["key"], words=question)

    for name in NAMES:
        query = load_query(name, driver)
        yield f"`{name}.cypher`", median_seconds(partial(run, query.statement, query.parameters))


if __name__ == "__main__":
    settings = Settings()
    login = settings.neo4j_username, settings.neo4j_password.get_secret_value()
    with (
        GraphRAGIndex(settings) as index,
        neo4j.GraphDatabase.driver(
            settings.neo4j_uri, auth=login, notifications_min_severity="OFF"
        ) as driver,
    ):
        timings = [*time_python(index), *time_mcp_tools(index), *time_queries(index, driver)]
    print(json.dumps(dict(timings)))
