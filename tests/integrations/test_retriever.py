"""The retriever in the real neo4j-graphrag package."""

import json
import re

import pytest
from neo4j_graphrag.generation import GraphRAG
from neo4j_graphrag.llm import OpenAILLM
from neo4j_graphrag.llm.types import ToolCall, ToolCallResponse
from neo4j_graphrag.retrievers import ToolsRetriever
from neo4j_graphrag.types import RetrieverResultItem

from neo4j_graphrag_ext import GraphRAGError, GraphRAGIndex
from neo4j_graphrag_ext.integrations.retriever import CITING_TEMPLATE, CommunityRetriever
from neo4j_graphrag_ext.llm.tokens import load_counter
from tests.scripted_model import Reply

QUESTION = "Who keeps ledger v1p2x?"
CITED_ID = re.compile(r"\[(gr[fp]-[0-9a-f-]+)\]")


@pytest.fixture
def index(graph, model, open_index):
    graph.add_villages()
    built = open_index(leaf_tokens=600)
    built.refresh()
    model.reset()
    return built


def rag_over(retriever):
    return GraphRAG(retriever, OpenAILLM("scripted"), CITING_TEMPLATE)


def points_reply(points):
    """A script under which the map gives `points(call)`."""
    return lambda call: Reply(json.dumps({"points": points(call)})) if call.kind == "map" else None


def test_their_one_call_is_the_reduce_and_its_citations_resolve(index, model):
    result = rag_over(CommunityRetriever(index)).search(QUESTION, return_context=True)
    [reduce] = model.calls_of("reduce")
    items = result.retriever_result.items
    assert result.answer == reduce.content
    assert "v1p2x" in items[0].content
    assert all(item.content in reduce.prompt for item in items)
    scores = [item.metadata["score"] for item in items]
    assert scores == sorted(scores, reverse=True)
    for item in items:
        sources = item.metadata["sources"]
        assert sources and CITED_ID.findall(item.content) == [source["id"] for source in sources]
        assert all(source["text"] in str(index.show(source["id"])) for source in sources)
    receipt = result.retriever_result.metadata["receipt"]
    assert receipt["usage"]["calls"] == 1 + len(model.calls_of("map"))


def test_the_budget_covers_their_call_with_all_its_ids(index, model):
    model.script = points_reply(
        lambda call: [
            {"text": f"Point {n}.", "score": 90 - n, "evidence": call.ids[n : n + 12]}
            for n in range(16)
        ]
    )
    result = rag_over(CommunityRetriever(index, budget=4000)).search(QUESTION, return_context=True)
    found = result.retriever_result
    count = load_counter("estimate").count
    assert count(model.calls[-1].prompt) + sum(c.prompt_tokens for c in model.calls[:-1]) <= 4000
    assert 1 < len(found.items) < 16
    assert found.metadata["receipt"]["points_dropped"] == 16 - len(found.items)


def test_as_a_tool(index, driver):
    tool = CommunityRetriever(index).convert_to_tool("graph", "Questions about the whole graph")
    parameters = tool.get_parameters()
    types = {name: schema["type"] for name, schema in parameters["properties"].items()}
    assert types == {"query_text": "string", "top_k": "integer"}
    assert parameters["required"] == ["query_text"]

    class Chooser:
        def invoke_with_tools(self, input, **_):
            call = ToolCall(name="graph", arguments={"query_text": input, "top_k": 2})
            return ToolCallResponse(tool_calls=[call])

    best, _ = ToolsRetriever(driver, Chooser(), [tool]).search(query_text=QUESTION).items
    assert "v1p2x" in best.content
    with pytest.raises(GraphRAGError, match="top_k"):
        tool.execute(query_text=QUESTION, top_k=0)


def test_nothing_relevant_gives_their_fallback_but_a_failure_does_not(index, model, caplog):
    rag = rag_over(CommunityRetriever(index))
    options = {"response_fallback": "Unknown.", "return_context": False}
    model.script = points_reply(lambda call: [])
    assert rag.search(QUESTION, **options).answer == "Unknown."
    assert model.calls_of("reduce") == []
    model.script = lambda call: Reply(status=401)
    with pytest.raises(GraphRAGError):
        rag.search(QUESTION, **options)
    assert "The retriever failed" in caplog.text


def test_one_tenant_a_level_and_a_formatter(graph, model, open_index):
    graph.add_villages(2, prefix="north", tenant="north")
    graph.add_villages(2, prefix="south", tenant="south")
    index = open_index(tenant_property="tenant", leaf_tokens=600)
    index.refresh()
    found = CommunityRetriever(
        index,
        index_name="north",
        level=0,
        result_formatter=lambda record: RetrieverResultItem(content=record["text"]),
    ).search("Who keeps ledger southv1p2x?")
    text = " ".join(item.content for item in found.items)
    assert "north" in text and "south" not in text and "[gr" not in text
    assert found.metadata["receipt"]["reports_read"] == 1


def test_extracts_are_labelled(index, model, open_index):
    items = CommunityRetriever(open_index(extractive=True)).search(QUESTION).items
    assert items and all(item.content.startswith("(extract) ") for item in items)
    assert model.calls == []


def test_the_users_driver_is_left_alone(driver):
    agent = driver._pool.pool_config.user_agent = "the user's own"
    CommunityRetriever(GraphRAGIndex(driver=driver))
    assert driver._pool.pool_config.user_agent == agent
    with pytest.raises(GraphRAGError, match=r"GraphRAGIndex\(driver=driver\)"):
        CommunityRetriever(driver)
