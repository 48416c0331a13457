"""The protocol, against real local servers. Opt-in: docs/models-and-cost.md says how.

Each must serve a model named `smol` with a context of 2,048 tokens. Ollama must also
serve an embedding model named `minilm`.
"""

import json
import math
import os

import pytest

from neo4j_graphrag_ext.errors import ModelError
from tests.llm.caller import prompt_of

pytestmark = pytest.mark.slow


def server_named_by(variable):
    url = os.environ.get(variable)
    return pytest.param(url, id=variable, marks=pytest.mark.skipif(not url, reason="opt-in"))


OLLAMA, LLAMA_CPP = server_named_by("TEST_OLLAMA_URL"), server_named_by("TEST_LLAMA_CPP_URL")


def settings_for(url):
    return {
        "openai_base_url": url,
        "openai_api_key": None,
        "model": "smol",
        "temperature": 0,
        "concurrency": 1,
        "timeout": 600,
        "max_output_tokens": 400,
    }


@pytest.mark.parametrize("url", [OLLAMA])
def test_a_build_and_a_question(url, graph, open_index):
    graph.add(
        [
            {"id": "Ada", "description": "Keeps the lighthouse."},
            {"id": "Ben", "description": "A sailor."},
        ],
        [{"source": "Ben", "target": "Ada", "description": "Ben brings Ada oil."}],
    )
    index = open_index(**settings_for(url), prompt_tokens=1300, embedding_model="minilm")

    [run] = index.refresh().runs
    assert run.usage.of("embedding").prompt_tokens > 0
    assert (run.outcome, run.stand_ins) == ("published", 0)
    report = index.show(index.tree().communities[0].id)
    assert (report.kind, report.model) == ("model", "smol")

    # A model this small cites only what an example shows it.
    example = {"points": [{"text": "Ben brings Ada oil.", "score": 90, "evidence": ["f1", "r1"]}]}
    asking = open_index(**settings_for(url), instructions=f"Example: {json.dumps(example)}")
    answer = asking.ask("Who brings Ada oil?")
    print(report, answer, answer.receipt, sep="\n")
    assert answer.receipt.search == "text and vectors"
    assert answer.receipt.usage.of("reduce").output_tokens > 0


@pytest.mark.parametrize("url", [OLLAMA])
def test_vectors_come_in_the_order_of_their_texts(url, caller):
    run = caller(**settings_for(url))
    texts = ["A ship at sea.", "The rate of income tax.", "A boat on the ocean.", "oil " * 3000]
    ship, tax, boat, _ = run.model.embed("minilm", texts, 20, run.meter)
    assert math.dist(ship, boat) < math.dist(ship, tax)


@pytest.mark.parametrize("url", [OLLAMA, LLAMA_CPP])
def test_too_large_a_limit_stops_the_build(url, graph, open_index):
    graph.add_villages(villages=12)
    index = open_index(**settings_for(url) | {"max_output_tokens": 20})
    with pytest.raises(ModelError, match="GRAPHRAG_EXT_PROMPT_TOKENS") as stop:
        index.refresh()
    print(stop.value)
    assert graph.column("MATCH (n:GraphRAGReport|GraphRAGDraft) RETURN n.kind") == ["extract"]


@pytest.mark.parametrize("url", [OLLAMA])
def test_a_slight_cut_is_caught_too(url, caller):
    prompt = prompt_of(records=170)
    assert 2048 < prompt.message_tokens < 2048 / 0.7  # so the count alone shows no shortfall
    with pytest.raises(ModelError, match="silently cut"):
        caller(**settings_for(url) | {"max_output_tokens": 20}).report(prompt)


@pytest.mark.parametrize("url", [OLLAMA, LLAMA_CPP])
def test_the_output_limit_holds(url, caller):
    run = caller(**settings_for(url) | {"max_output_tokens": 3})
    assert not run.answer()
    assert run.meter.usage.output_tokens == 3
