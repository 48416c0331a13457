"""What particular providers send, by their own documentation."""

import json

import pytest

from neo4j_graphrag_ext.errors import ModelError, ModelOutageError, UnusableReplyError
from tests.llm.caller import in_turn, refusing
from tests.scripted_model import Reply, default_content


def gemini_quota(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "0.4s"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Reply(status=429, body=[{"error": error}])


def behind_openrouter(status, raw):
    return refusing(status, "Provider returned error", code=status, metadata={"raw": raw})


@pytest.mark.parametrize(
    "reply",
    [
        gemini_quota("GenerateContentInputTokensPerModelPerMinute"),
        Reply(status=402, error={"message": "Too much in flight."}, headers={"Retry-After": "0.4"}),
    ],
)
def test_a_limit_that_passes_is_waited_out_for_as_long_as_it_says(reply, model, caller):
    model.script = in_turn(reply)
    assert caller(tries=1).report().findings
    assert model.calls[1].start >= model.calls[0].end + 0.4


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (gemini_quota("GenerateRequestsPerDayPerProject"), ModelOutageError, "daily quota"),
        (refusing(422, "Team at 12 of 10.", type="budget_exceeded"), ModelError, "Add credit"),
        (refusing(429, "Over budget.", type="budget_exceeded"), ModelError, "Add credit"),
        (refusing(400, "Please pass a valid API key"), ModelError, "OPENAI_API_KEY"),
        (Reply(body={"error": {"code": 402, "message": "Empty."}}), ModelError, "Add credit"),
        (behind_openrouter(400, "prompt is too long: 9000"), ModelError, r"(?s)PROMPT_TOK.*9000"),
        (
            refusing(403, "Flagged.", metadata={"reasons": ["hate"], "flagged_input": "billing_"}),
            UnusableReplyError,
            "content filter",
        ),
    ],
)
def test_a_lasting_error_is_named_at_once(reply, kind, words, model, caller):
    model.script = lambda call: reply
    with pytest.raises(ModelError, match=words) as stop:
        caller().report()
    assert (type(stop.value), len(model.calls)) == (kind, 1)


def test_flagged_input_costs_one_community_its_report(graph, model, open_index):
    graph.add_villages()
    graph.run("MATCH (n:__Entity__) WITH n LIMIT 1 SET n.description = 'Started a brawl.'")
    flagged = refusing(403, "Your input was flagged.", metadata={"reasons": ["violence"]})
    model.script = lambda call: flagged if "brawl" in call.data else None
    [run] = open_index(leaf_tokens=600).refresh().runs
    assert (run.outcome, run.stand_ins) == ("published", 1)


@pytest.mark.parametrize("raw", ['{"error": "response_format is not supported"}', "Bad input."])
def test_a_schema_that_is_refused_behind_a_gateway_steps_down(raw, model, caller):
    model.script = lambda call: "json_schema" in str(call.body) and behind_openrouter(400, raw)
    run = caller()
    run.report(), run.report()
    assert [call.status for call in model.calls] == [400, 200, 200]


def test_a_rejection_quotes_the_provider_and_teaches_nothing(model, caller):
    model.script = in_turn(*[refusing(400, "thinking_budget is required.")] * 3)
    run = caller()
    with pytest.raises(UnusableReplyError, match=r"(?s)`extra_body`.*thinking_budget is required"):
        run.report()
    run.report()
    assert model.calls[-1].body == model.calls[0].body


def test_a_model_that_only_streams_is_streamed_unless_extra_body_settles_it(model, caller):
    only_streams = refusing(400, "parameter.enable_thinking must be off for non-streaming calls")
    model.script = lambda call: (
        not call.body.get("stream") and call.body.get("enable_thinking", True) and only_streams
    )
    run = caller()
    assert run.report().findings and run.report().findings and run.answer()
    assert [call.status for call in model.calls] == [400, 200, 200, 200]
    assert run.meter.usage.prompt_tokens == sum(call.prompt_tokens for call in model.calls[1:])

    model.reset()
    caller(extra_body={"enable_thinking": False}).report()
    assert [call.body.get("stream") for call in model.calls] == [None]


def test_json_that_is_filed_as_reasoning_is_taken_but_a_draft_is_not(model, caller):
    def thinking(lead):
        def script(call):
            message = {"content": "", "reasoning_content": lead + default_content(call)}
            return Reply(body={"choices": [{"message": message, "finish_reason": "stop"}]})

        return script

    model.script = thinking("")
    assert caller().report().findings
    assert len(model.calls) == 1
    model.script = thinking("Perhaps this: ")
    with pytest.raises(UnusableReplyError):
        caller().report()


@pytest.mark.parametrize(
    "reason", ["abort", "repetition", "error", "tool_calls", "content_filter: RECITATION", "new"]
)
def test_only_a_known_ending_is_complete(reason, model, caller):
    model.script = lambda call: Reply(finish_reason=reason)
    assert not caller().answer()
    with pytest.raises(UnusableReplyError, match="refused" if "filter" in reason else "broken off"):
        caller().report()


@pytest.mark.parametrize("reason", ["stop", "STOP", "end_turn", "eos"])
def test_these_endings_are(reason, model, caller):
    model.script = lambda call: Reply(finish_reason=reason)
    assert caller().answer()


def test_embeddings_are_asked_for_in_the_form_that_every_gateway_takes(model, caller):
    assert len(caller().embed()) == 2
    assert model.calls[0].body.keys() == {"model", "input"}


def test_embeddings_neither_wait_for_the_chat_rate_nor_use_it(model, caller):
    run = caller(tokens_per_minute=1)
    run.embed(), run.report(), run.embed()  # either wait would take minutes
    assert len(model.calls) == 3


def test_what_was_learnt_is_taken_up_again_for_that_host_and_model_only(model, caller):
    def script(call):
        if "max_tokens" in call.body or "json_schema" in json.dumps(call.body):
            return refusing(400, "No.", param="max_tokens" if "max_tokens" in call.body else None)

    def calls_with(stored, **values):
        model.reset()
        run = caller(**values)
        run.connection.dialects.load(stored)
        run.report()
        return len(model.calls), run.connection.dialects.dump()

    model.script = script
    calls, stored = calls_with("")
    assert (calls, calls_with(stored)) == (3, (1, stored))
    assert calls_with(stored, model="another")[0] == 3
    assert calls_with(stored.replace("127.0.0.1", "elsewhere.test"))[0] == 3

    changed = refusing(400, "Unknown field max_completion_tokens")
    model.script = lambda call: "max_completion_tokens" in call.body and changed
    assert calls_with(stored)[0] == 2
