"""Planned questions on a real index: what is searched for, read, and owned up to."""

import json
import re

import pytest

from neo4j_graphrag_ext.errors import SettingsError, SpendingError
from neo4j_graphrag_ext.integrations.retriever import CommunityRetriever
from neo4j_graphrag_ext.interfaces.cli.conversation import converse
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from tests.ask.parts import planning, shown
from tests.scripted_model import Reply

HERMIT = "Hermit: Lives alone and breeds llamas."


@pytest.fixture
def index(graph, model, open_index):
    graph.add_villages(30)
    orders = [{"id": f"Order {n}", "description": "Goods."} for n in range(120)]
    ends = [("Acme", f"Order {n}") if n % 2 else (f"Order {n}", "Acme") for n in range(120)]
    graph.add(
        [{"id": "Hermit", "description": HERMIT[8:]}, {"id": "Acme"}, *orders],
        [
            {"source": a, "target": b, "description": "Bought for the spring fair. " * 6}
            for a, b in ends
        ],
    )
    index = open_index(leaf_tokens=600)
    index.refresh()
    model.reset()
    return index


def kinds(model):
    return [call.kind for call in model.calls]


@pytest.mark.core
def test_a_plan_finds_what_the_question_does_not_name_in_two_calls(index, model, open_index):
    question = "Who has animals?"
    assert index.context(question).read.records == []
    model.script = planning("topic", ["llamas"])
    answer = index.ask(question)
    assert kinds(model) == ["plan", "reduce"]
    assert HERMIT in [source.text for source in answer.sources]
    assert (answer.plan.searches, answer.receipt.planning) == (["llamas"], "planned")
    assert index.tree().communities[0].title in model.calls[0].data

    model.reset()
    assert HERMIT in index.points(question).points[0].text
    assert kinds(model) == ["plan", "map"]

    model.reset()
    model.script = planning("topic", ["llamas", "villager", "spring fair"])
    open_index(question_prompt_tokens=2500).ask(question)
    assert kinds(model).count("map") > 1
    assert max(call.prompt_tokens for call in model.calls) <= 2500


def test_a_failed_plan_leaves_the_questions_own_words(index, model):
    model.script = lambda call: Reply("Hm.") if call.kind == "plan" else None
    answer = index.ask("Who breeds llamas?")
    assert HERMIT in shown(model)
    assert (answer.plan, answer.exit_status) == (None, 0)
    assert "the plan FAILED" in str(answer.receipt)


def test_the_model_may_find_nothing_or_ask_for_one_more_search(index, model):
    def replying(*replies):
        left, plan = list(replies), planning("fact")
        return lambda call: plan(call) or Reply(left.pop(0))

    pieces = []
    model.script = replying("SEARCH: llamas", "SEARCH: again, says the sign [e1].")
    answer = index.ask("What does a villager eat?", on_text=pieces.append)
    assert [HERMIT in call.data for call in model.calls] == [False, False, True]
    assert "".join(pieces) == answer.answer == "SEARCH: again, says the sign [e1]."
    assert answer.receipt.usage.prompt_tokens <= 24000

    model.script = replying("NOTHING")
    answer = index.ask("What does a villager eat?")
    assert (answer.outcome, answer.receipt.uncited) == ("nothing relevant", False)
    assert "NOTHING" not in answer.answer


def test_advice_on_the_budget_is_given_just_where_more_would_be_read(index, model):
    advised = set()
    for kind, question, budget in [
        ("fact", "Which villager trades?", 24000),
        ("fact", "Which villager trades?", 5000),
        ("topic", "Who breeds llamas?", 6000),
        ("topic", "Which villager trades?", 6000),
        ("overview", "What are the main themes?", 6000),
        ("overview", "What are the main themes?", 90000),
    ]:
        model.script = planning(kind)
        less, more = (index.ask(question, budget=tokens) for tokens in (budget, 3 * budget))
        read = [sum(len(ids) for _, ids in answer.read) for answer in (less, more)]
        assert less.receipt.larger_budget_would_help == (read[1] > read[0]), (kind, budget)
        assert less.receipt.usage.prompt_tokens <= (min(8000, budget) if kind == "fact" else budget)
        assert index.estimate(question, budget=budget).usage.calls >= less.receipt.usage.calls
        advised.add(less.receipt.larger_budget_would_help)
    assert advised == {True, False}


def test_everything_about_an_entity_is_read_or_counted(index, model):
    model.script = planning("fact")
    receipt = index.ask("Tell me everything about Acme").receipt
    assert len(set(re.findall(r"(?:> |\] )Order (\d+)(?: ->|: Bought)", shown(model)))) == 120
    assert "Acme has 120 relationships and claims, of which all were read" in shown(model)
    assert not receipt.relationships_unread
    assert index.ask("Everything about v1p1, a villager").receipt.usage.prompt_tokens <= 8000

    model.reset()
    receipt = index.ask("Tell me everything about Acme", budget=2200).receipt
    read = len(re.findall(r"\[r\d+\] .*Bought for", shown(model)))
    assert 0 < read == 120 - receipt.relationships_unread["Acme"] < 120
    assert f"{read} were read and {120 - read} were not" in model.calls[-1].data
    assert "You have a sample" in model.calls[-1].data
    assert f"{120 - read} relationships of Acme left unread" in str(receipt)


def test_the_receipt_separates_what_was_read_from_what_was_summarised(index, model):
    receipt = index.ask("Who breeds llamas?", budget=5000).receipt
    assert (receipt.records_read, receipt.entities_read) == (1, 1)
    assert receipt.entities_summarised == receipt.entities - 1 == 361
    assert re.match(r"Read 1 of 811 records; .*361 entities only summarised", str(receipt))


def test_the_paths_between_two_entities_are_read(index, model):
    model.script = planning("fact")
    index.ask("How are v3p0 and v7p0 connected?")
    for step in range(4, 8):
        assert f"] v{step}p0 -> v{step - 1}p0: Trades" in shown(model)
    assert "the shortest of 4 relationships" in shown(model)
    index.ask("How is the Hermit connected to Acme?")
    assert "No path of up to 6 relationships was found between Hermit and Acme." in shown(model)


def test_a_follow_up_has_the_earlier_turns(index, model):
    first = index.ask("Who breeds llamas?")
    messages = [{"role": "user", "content": first.question}, {"role": "assistant", "content": "Hm"}]
    for history in ([first], [(first.question, first.answer)], messages):
        model.reset()
        index.ask("And with whom?", history=history)
        assert "Earlier question: Who breeds llamas?" in model.calls[0].data
        assert f"[e1] {HERMIT}" in shown(model)
        assert not re.search(r"Earlier answer:.*[\[‹][ef]\d", shown(model))

    model.script = planning("fact", question="What does Acme buy?")
    model.reset()
    index.ask("And that firm?", history=[("x " * 50_000, "y " * 50_000)] * 100)
    assert "That is: What does Acme buy?" in model.calls[1].data
    assert "Bought for the spring fair" in model.calls[1].data
    assert sum(call.prompt_tokens for call in model.calls) <= 8000
    with pytest.raises(SettingsError, match="history"):
        index.ask("And then?", history=["Who breeds llamas?"])


def test_a_conversation_goes_on_after_a_question_that_fails(monkeypatch, capsys):
    typed, asked = iter(["One?", "", "???", "new", "Two?", "exit", "Never?"]), []
    monkeypatch.setattr("builtins.input", lambda _: next(typed))

    def answer_to(text):
        if text == "???":
            raise SettingsError("The question is empty.")
        asked.append(text)
        return 0

    assert converse(answer_to, lambda: asked.append("forgotten")) == 0
    assert asked == ["One?", "forgotten", "Two?"]
    assert "The question is empty." in capsys.readouterr().err


def test_a_table_is_cited_after_one_more_try_and_a_missing_one_is_said(index, model):
    def counting(name):
        filters = [{"field": "name(n0)", "values": [name]}]
        columns = [{"aggregate": "count", "field": "n1"}]
        return planning("fact", queries=[{"hops": [{}], "filters": filters, "columns": columns}])

    model.script = lambda call: counting("Acme" if call.number else "Acmee")(call)
    answer = index.ask("How many orders has Acme?")
    assert kinds(model) == ["plan", "plan", "reduce"]
    assert [table.rows for table in answer.tables] == [[[120]]]
    assert (answer.sources[0].marker, answer.sources[0].table) == ("t1", answer.tables[0])
    assert answer.tables[0].cypher.splitlines()[0] in str(answer)

    model.script = planning("fact", no_figure="Moods are not recorded.")
    answer = index.ask("How many villagers are happy?")
    assert "There is no exact figure" in model.calls[-1].data
    assert "Moods are not recorded." in str(answer.receipt)


def test_a_very_long_report_is_read_in_part(graph, model, open_index):
    findings = [{"text": f"Fact {n}. " + "word " * 300, "evidence": ["e1"]} for n in range(100)]
    report = {"title": "T", "summary": "long " * 3000, "rating": 5, "findings": findings}
    model.script = lambda call: Reply(json.dumps(report)) if call.kind == "report" else None
    graph.add_villages(1)
    index = open_index()
    index.refresh()
    answer = index.ask("What are the main themes?")
    assert answer.sources
    assert answer.receipt.usage.prompt_tokens <= 24000
    assert 0 < answer.receipt.findings_unread < 100
    assert index.ask("What are the main themes?", level=0).sources


def test_changes_and_stale_reports_are_told(graph, model, open_index):
    graph.add_villages(4)
    index = open_index(leaf_tokens=600)
    index.refresh()
    model.reset()
    assert index.ask("What changed this week?").answer.startswith("No refresh has found a change")
    assert kinds(model) == ["plan"]

    graph.add([], [{"source": "v0p1", "target": "v0p5", "description": "Lends a goat."}])
    graph.run("MATCH (n {id: 'v3p7'}) DETACH DELETE n")
    with pytest.raises(SpendingError):
        open_index(leaf_tokens=600, daily_token_cap=0).refresh()
    model.reset()
    answer = index.ask("What changed this week?")
    assert [text for id, text in model.calls[-1].records.items() if id[0] != "f"] == [
        "v0p1 -> v0p5: Lends a goat."
    ]
    assert "Removed, with no text kept: 1 entity" in model.calls[-1].data
    assert "goat" in open_index(extractive=True).ask("What is new?").answer

    model.reset()
    answer = index.ask("What are the main themes?")
    assert (answer.receipt.reports_behind, answer.receipt.reports_void) == (1, 1)
    assert "(behind: it has not seen 1 newer record)" in shown(model)
    assert "(void: an extract" in shown(model)
    assert "1 report behind the graph; 1 void report" in str(answer.receipt)
    sources = index.context("What are the main themes?").sources
    assert {source.freshness for source in sources} == {"current", "behind", "void"}


def test_a_plan_needs_no_searches(index, model):
    for searches in ({}, {"searches": None}):
        reply = Reply(json.dumps({"kind": "fact", "entities": ["Hermit"], **searches}))
        model.script = lambda call, reply=reply: reply if call.kind == "plan" else None
        plan = index.ask("Who lives alone?").plan
        assert (plan.searches, plan.entities) == ([], ["Hermit"])


def test_every_try_at_a_plan_comes_out_of_the_budget(index, model):
    plan = planning("topic", ["villager", "spring fair"])
    model.script = lambda call: Reply("Hm.") if call.number < 2 else plan(call)
    receipt = index.ask("Which villager trades?", budget=12000).receipt
    assert kinds(model).count("plan") == 3
    assert receipt.usage.prompt_tokens <= 12000


def test_long_tables_and_reasons_are_cut_to_the_prompt_limit(index, model, open_index):
    long = {"columns": [{"field": "n0"}, *[{"field": "description(n0)"}] * 8], "order": ["-c2"]}
    wrong = {
        "columns": long["columns"],
        "filters": [{"field": "n0", "values": [f"{n} " + "no " * 150 for n in range(40)]}],
    }
    model.script = planning("fact", queries=[long, wrong])
    small = open_index(question_prompt_tokens=3000)
    answer = small.ask("List the villagers.")
    assert answer.tables and answer.receipt.no_figures
    assert max(call.prompt_tokens for call in model.calls) <= 3000
    table, reason, *_ = items = CommunityRetriever(small).search("List the villagers.").items
    assert len(table.metadata["table"]["rows"]) == 100
    assert reason.content.startswith("There is no exact figure")
    assert sum(TokenCounter().count(item.content) for item in items) <= 3000


def test_namesakes_that_were_not_looked_up_are_owned_up_to(graph, model, open_index):
    graph.run("UNWIND range(1, 7) AS n CREATE (:P {id: n, name: 'Kim'})-[:OWNS]->(:P {id: -n})")
    index = open_index(mapping={"entities": {"label": "P", "key": "id", "name": "name"}})
    index.refresh()
    model.script = planning("fact", everything_about=["Kim"])
    index.ask("Tell me everything about Kim")
    assert "Only some of the entities called Kim were looked up" in shown(model)
    assert "of which all were read" not in shown(model)
