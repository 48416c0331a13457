"""Questions on a real index."""

import json
import re
import threading

import pytest

from neo4j_graphrag_ext.ask import question
from neo4j_graphrag_ext.errors import SettingsError, SpendingError
from tests.scripted_model import Reply

LLAMAS = "Who breeds llamas?"


@pytest.fixture
def index(graph, model, open_index):
    graph.add_villages(40)
    graph.add([{"id": "Hermit", "description": "Lives alone and breeds llamas."}])
    model.report_tokens = 300
    index = open_index(leaf_tokens=600)
    index.refresh()
    model.reset()
    return index


def mapped(model):
    return "\n".join(call.data for call in model.calls_of("map"))


@pytest.mark.core
def test_a_question_keeps_to_its_budget_and_a_larger_one_reads_more(index, model):
    receipts = []
    for budget in (3000, 14000, None):
        model.reset()
        receipts.append(receipt := index.ask("Which villager trades?", budget=budget).receipt)
        assert sum(call.prompt_tokens for call in model.calls) <= (budget or 24000) * 1.02
        assert receipt.usage.prompt_tokens == sum(call.prompt_tokens for call in model.calls)
        assert receipt.entities_covered == receipt.entities == 321
        assert len(model.calls_of("reduce")) == 1
    small, medium, large = receipts
    assert small.reports_read < medium.reports_read < large.reports_read
    assert 0 < small.records_read < medium.records_read < large.records_read
    assert "larger --budget" in str(small)


def test_map_calls_are_one_concurrent_round(index, model):
    batches = len(index.context(LLAMAS).batches)
    together = threading.Barrier(batches, timeout=20)
    model.script = lambda call: call.kind == "map" and together.wait() and None
    assert index.ask(LLAMAS).receipt.batches == len(model.calls_of("map")) == batches > 1


def test_a_minor_fact_is_read_raw_and_resolves_to_its_entity(index, model):
    answer = index.ask("Does anybody take up llama breeding alone?", budget=3000)
    assert "] Hermit: Lives alone and breeds llamas.\n" in mapped(model) + "\n"
    assert "Hermit" in {record.key for source in answer.sources for record in source.records}
    assert set(re.findall(r"\[(\w+)\]", answer.answer)) == {s.marker for s in answer.sources}
    for source in answer.sources:
        assert source.text in str(index.show(source.id))


def test_the_answer_streams_with_false_citations_removed(index, model):
    arrived, shown = threading.Event(), []

    def pieces():
        yield "The hermit [p"
        assert arrived.wait(20)
        yield from ["1] and a ghost [p9", "99]."]

    def show(piece):
        shown.append(piece)
        arrived.set()

    model.script = lambda call: Reply(pieces=pieces()) if call.kind == "reduce" else None
    answer = index.ask(LLAMAS, on_text=show)
    assert shown[0] == "The hermit"
    assert "".join(shown) == answer.answer
    assert re.fullmatch(r"The hermit \[\w1\] and a ghost\.", answer.answer)
    assert answer.receipt.invalid_citations == 1


def test_no_points_is_said_plainly_without_a_reduce(index, model):
    useless = {"points": [{"text": "Paris is in France.", "score": 0, "evidence": []}]}
    model.script = lambda call: Reply(json.dumps(useless))
    answer = index.ask("What is the capital of France?")
    assert (answer.outcome, answer.exit_status, answer.sources) == ("nothing relevant", 0, [])
    assert "Paris" not in answer.answer
    assert not model.calls_of("reduce")


def test_points_that_do_not_fit_the_reduce_are_counted(index, model):
    many = [{"text": f"Point {n}. " * 40, "score": n, "evidence": ["f1"]} for n in range(1, 41)]
    model.script = lambda call: call.kind == "map" and Reply(json.dumps({"points": many}))
    receipt = index.ask(LLAMAS, budget=6000).receipt
    [reduce] = model.calls_of("reduce")
    assert reduce.records["p1"].startswith("Point 40.")
    assert receipt.points_dropped == receipt.points - len(reduce.ids) > 0


def test_a_level_reads_each_report_once_and_reduces_in_stages(index, open_index, graph, model):
    answer = open_index(prompt_tokens=1400).ask(LLAMAS, level=9)
    leaves = graph.column("MATCH (c:GraphRAGCommunity {leaf: true}) RETURN c.id")
    assert sorted(answer.read.reports) == sorted(leaves)
    assert mapped(model).count("\nReport: ") == len(leaves)
    assert any("p1" in call.ids for call in model.calls_of("map"))
    assert max(call.prompt_tokens for call in model.calls) <= 1400
    assert answer.sources
    assert answer.receipt.points_dropped == 0


def test_a_dear_level_needs_a_yes(index, model, monkeypatch):
    monkeypatch.setattr(question, "_TOKENS_THAT_NEED_A_YES", 1000)
    with pytest.raises(SpendingError, match="--yes"):
        index.ask(LLAMAS, level=2)
    assert model.calls == []
    assert index.ask(LLAMAS, level=2, confirm=lambda cost: cost.usage.calls > 1).sources


def test_context_and_points_stop_early(index, model):
    context = index.context(LLAMAS)
    assert model.calls == []
    points = index.points(LLAMAS)
    assert sorted(call.data for call in model.calls_of("map")) == sorted(context.batches)
    assert "llamas" in points.points[0].text
    assert {s.id for p in points.points for s in p.sources} <= {s.id for s in context.sources}


def test_odd_questions(index, model):
    for syntax in ['llamas AND (NOT "x', "scope:* llamas~ \\", "/llamas/ [a TO", "llamas^ || -"]:
        assert "Hermit: Lives" in "".join(index.context(syntax, budget=3000).batches)
    assert index.context("the of and").receipt.records_read == 0
    assert index.context(" ".join(f"w{n}" for n in range(230))).receipt.entities_covered
    for bad, words in [("  ", "empty"), ("why " * 2000, "longer"), ("x" * 10**7, "longer")]:
        with pytest.raises(SettingsError, match=words):
            index.ask(bad)
    with pytest.raises(SettingsError, match=r"--budget (\d+) or more") as refusal:
        index.ask(LLAMAS, budget=500)
    assert model.calls == []
    least = int(re.search(r"--budget (\d+)", str(refusal.value))[1])
    assert index.ask(LLAMAS, budget=least).receipt.usage.prompt_tokens <= least
