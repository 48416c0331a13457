"""A question says what the model failed to read, and never passes a failure off as no answer."""

import json

import pytest

from neo4j_graphrag_ext.errors import ModelError
from tests.scripted_model import Reply

QUESTION = "Who keeps a ledger?"
NOTHING = Reply('{"points": []}')
SMALL = {"leaf_tokens": 600, "prompt_tokens": 1500}


@pytest.fixture
def index(graph, model, open_index, short_pauses):
    graph.add_villages()
    index = open_index(**SMALL)
    index.refresh()
    model.reset()
    return index


def first(model):
    return model.calls_of("map")[0].data


def first_batch_gets(reply, model, others=None):
    return lambda call: (
        None if call.kind == "plan" else reply if call.data == first(model) else others
    )


def test_a_batch_that_fails_once_is_read_after_all(index, model):
    model.script = lambda call: {1: Reply(status=503), 2: Reply("Hm.")}.get(call.number)
    answer = index.ask(QUESTION)
    assert (answer.exit_status, answer.receipt.failed_batches) == (0, 0)
    assert len(model.calls_of("map")) == answer.receipt.batches + 2


@pytest.mark.parametrize("reply", [Reply(status=500), Reply("Hm.")])
def test_one_that_keeps_failing_is_counted_as_unread(reply, index, model):
    whole = index.context(QUESTION).receipt
    model.script = first_batch_gets(reply, model)
    answer = index.ask(QUESTION)
    receipt = answer.receipt
    assert sum(call.data == first(model) for call in model.calls) == 3
    assert (answer.outcome, answer.exit_status, receipt.failed_batches) == ("answered", 6, 1)
    assert f"{receipt.tokens_unread:,} tokens went unread" in str(answer)
    assert receipt.tokens_unread > 0
    read = [one.reports_read + one.findings_read + one.records_read for one in (receipt, whole)]
    assert read[0] < read[1]


def test_nothing_in_the_rest_is_not_nothing_relevant(index, model):
    model.script = first_batch_gets(Reply("Hm."), model, others=NOTHING)
    with pytest.raises(ModelError):
        index.ask(QUESTION)


def test_each_outcome_has_its_exit_status(index, model, command):
    def ask(script):
        model.reset()
        model.script = script
        asked = command("ask", QUESTION, "--json", **SMALL)
        return asked.returncode, json.loads(asked.stdout).get("outcome")

    def reduce_gets(reply):
        return lambda call: reply if call.kind == "reduce" else None

    assert ask(lambda call: NOTHING) == (0, "nothing relevant")
    assert not model.calls_of("reduce")
    assert ask(lambda call: Reply("Hm.")) == (4, None)
    assert ask(reduce_gets(Reply(""))) == (4, None)
    assert ask(reduce_gets(Reply("Ada [p1]", finish_reason="length"))) == (6, "answered")
