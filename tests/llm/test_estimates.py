"""Dry runs, prices, and the record of what was used."""

import json

import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.llm.tokens import estimate
from neo4j_graphrag_ext.llm.usage import Meter

PRICES = {"input_price": 2, "output_price": 10}


@pytest.fixture
def model(model):
    """Counts as the product does here, so that only the forecast can be wrong."""
    model.count_tokens = lambda text: estimate(text.encode(errors="replace").decode())
    return model


def assert_foretold(foretold, calls):
    assert foretold.calls == len(calls)
    schemas = [call.body["response_format"] for call in calls if call.kind != "reduce"]
    sent = sum(call.prompt_tokens for call in calls)
    sent += sum(estimate(json.dumps(schema, separators=(",", ":"))) for schema in schemas)
    assert foretold.prompt_tokens == pytest.approx(sent, rel=0.1)


@pytest.mark.parametrize("report_tokens", [0, 550])
def test_dry_runs_come_within_a_tenth(report_tokens, graph, model, open_index):
    graph.add_demo()
    model.report_tokens = report_tokens
    index = open_index(leaf_tokens=2500, prompt_tokens=4000)
    for _ in ("the build", "an edit"):
        foretold = index.refresh(dry_run=True).usage
        model.reset()
        index.refresh()
        assert_foretold(foretold, model.calls)
        graph.run("MATCH (n:__Entity__) WITH n ORDER BY n.id LIMIT 1 SET n.description = 'Gone.'")

    foretold = index.estimate("What are the main themes?").usage
    model.reset()
    spent = index.ask("What are the main themes?").receipt.usage
    assert spent.calls <= foretold.calls
    assert spent.prompt_tokens <= foretold.prompt_tokens == 24000


def test_they_call_nothing_write_nothing_and_print_money(graph, model, command, open_index):
    def dry_run(*arguments):
        before = graph.snapshot()
        model.reset()
        printed = command(*arguments, "--dry-run", **PRICES, embedding_model="hashed")
        assert (printed.returncode, model.calls, graph.snapshot()) == (0, [], before)
        for words in ("call", "prompt and", "embedded", "cost 0.0", "without embedding"):
            assert words in printed.stdout

    graph.clear(our_schema=True)
    graph.add_villages()
    dry_run("refresh")
    open_index(embedding_model="hashed").refresh()
    dry_run("ask", "Who trades?")


def test_usage_is_stored_by_run_and_stage_and_returned_with_an_answer(
    graph, model, open_index, command
):
    def served(*kinds):
        calls = {kind: model.calls_of("embed" if kind == "embedding" else kind) for kind in kinds}
        return {
            kind: {
                "calls": len(made),
                "prompt_tokens": sum(call.prompt_tokens for call in made),
                "output_tokens": sum(c.completion_tokens for c in made if c.kind != "embed"),
            }
            for kind, made in calls.items()
        }

    graph.add_villages()
    index = open_index(leaf_tokens=600, embedding_model="hashed", **PRICES)
    index.refresh()
    [status] = json.loads(command("status", "--json").stdout)["indexes"]
    stored = status["runs"][0]["usage"]
    assert stored["stages"] == served("report", "embedding")
    cost = (2 * stored["prompt_tokens"] + 10 * stored["output_tokens"]) / 1e6
    assert stored["cost"] == pytest.approx(cost)

    model.reset()
    usage = index.ask("Who trades?").receipt.usage
    assert usage.model_dump()["stages"] == served("plan", "map", "reduce", "embedding")


@pytest.mark.parametrize(
    ("values", "cost", "unpriced"),
    [
        ({}, None, []),
        ({"input_price": 2}, None, []),
        (PRICES, 24, ["embedding"]),
        (PRICES | {"embedding_price": 0.5}, 24.5, []),
        (PRICES | {"question_model": "other"}, 12, ["map", "embedding"]),
        (PRICES | {"question_input_price": 1, "question_output_price": 0}, 13, ["embedding"]),
    ],
)
def test_no_stage_is_priced_at_another_models_rate(values, cost, unpriced):
    meter = Meter(Settings(**values))
    meter.add("report", 10**6, 10**6)
    meter.add("map", 10**6, 10**6)
    meter.add("embedding", 10**6)
    assert (meter.usage.cost, meter.usage.unpriced) == (cost, unpriced)
