"""The form of a request, and how it gives way to a server's refusals."""

import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.errors import ModelError, UnusableReplyError
from neo4j_graphrag_ext.llm.dialect import Dialect
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from tests.llm.caller import in_turn, prompt_of, refusing
from tests.scripted_model import Reply

CUT_OFF = Reply("", finish_reason="length")
NOT_MAX_TOKENS = refusing(
    400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
)


def formats(model):
    return [call.body.get("response_format", {}).get("type") for call in model.calls]


def limits(model):
    return [call.body["max_tokens"] for call in model.calls]


@pytest.mark.parametrize("task", ["report", "map"])
def test_the_schema_is_flat_and_strict(task):
    def check(schema):
        assert schema.keys() <= {"type", "properties", "required", "additionalProperties", "items"}
        if schema["type"] == "object":
            assert schema["required"] == list(schema["properties"])
            assert schema["additionalProperties"] is False
            for part in schema["properties"].values():
                check(part)
        elif schema["type"] == "array":
            check(schema["items"])

    wanted = prompt_of(task).schema
    assert wanted["strict"] is True
    check(wanted["schema"])


def test_sampling_is_sent_only_when_set(model, caller):
    caller().report()
    caller(temperature=0, reasoning_effort="low").report()
    plain, tuned = (call.body for call in model.calls)
    assert plain.keys() == {"model", "messages", "response_format", "max_tokens"}
    assert tuned == plain | {"temperature": 0, "reasoning_effort": "low"}


@pytest.mark.parametrize(("setting", "value"), [("temperature", 0), ("reasoning_effort", "low")])
def test_a_refused_setting_is_named(setting, value, model, caller):
    model.script = lambda call: refusing(400, "Unsupported value.", param=setting)
    with pytest.raises(ModelError, match=f"`{setting}`. Unset"):
        caller(**{setting: value}).report()
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        refusing(400, "'response_format' of type 'json_schema' is not supported with this model."),
        refusing(422, "Input should be 'text' or 'json_object'", param="response_format"),
        refusing(500, "Failed to parse grammar"),
    ],
)
def test_a_refused_schema_steps_down_once(refusal, model, caller):
    model.script = in_turn(refusal)
    run = caller()
    run.report(), run.report()
    assert formats(model) == ["json_schema", "json_object", "json_object"]
    assert "JSON" in model.calls[1].prompt  # OpenAI's JSON mode demands the word
    assert run.meter.usage.calls == 2


def test_calls_refused_together_step_down_one_step(model, caller):
    model.latency = 0.05
    model.script = lambda call: (
        refusing(400, "No json_schema here.") if "json_schema" in str(call.body) else None
    )
    caller(concurrency=4).reports(12)
    assert formats(model).count("json_object") == 12
    assert len(model.calls) <= 12 + 4


def test_with_no_json_mode_the_instructions_ask_for_it(model, caller):
    model.script = in_turn(*[refusing(400, "response_format is unknown")] * 2)
    assert caller().report().findings
    assert formats(model) == ["json_schema", "json_object", None]


@pytest.mark.parametrize(
    ("url", "field"),
    [
        (None, "max_completion_tokens"),
        ("https://acme.openai.azure.com/openai/v1/", "max_completion_tokens"),
        ("http://localhost:11434/v1", "max_tokens"),
    ],
)
def test_the_limit_goes_in_the_field_that_the_host_reads(url, field):
    request = Dialect(Endpoint(Settings(openai_base_url=url)), "any").request(
        prompt_of(), 99, set()
    )
    assert {name: request[name] for name in request if "max" in name} == {field: 99}


def test_a_reasoning_model_behind_a_gateway_gets_the_newer_field(model, caller):
    model.script = lambda call: NOT_MAX_TOKENS if "max_tokens" in call.body else None
    run = caller()
    run.report(), run.answer()
    assert [call.body.get("max_completion_tokens") for call in model.calls] == [None, 4000, 4000]
    with pytest.raises(ModelError, match="`output_limit_field`"):
        caller(output_limit_field="max_tokens").report()


@pytest.mark.parametrize("task", ["report", "answer"])
def test_a_cut_off_reply_gets_more_room_unless_the_limit_is_set(task, model, caller):
    model.script = in_turn(CUT_OFF, None, None, CUT_OFF)
    run = getattr(caller(), task)
    run(), run(), getattr(caller(max_output_tokens=900), task)()
    assert limits(model) == [4000, 8000, 8000, 900, 900]


def test_a_limit_used_up_by_reasoning_is_a_cut_off_though_sent_as_an_error(model, caller):
    words = "Could not finish the message because max_tokens or model output limit was reached."
    model.script = in_turn(refusing(400, words))
    caller().report()
    assert limits(model) == [4000, 8000]


@pytest.mark.parametrize(
    "words", ["max_tokens is too large: 8000.", "This model's maximum context length is 12000."]
)
def test_room_that_the_model_lacks_costs_one_prompt_not_the_run(words, model, caller):
    model.script = lambda call: refusing(400, words) if call.body["max_tokens"] > 4096 else CUT_OFF
    with pytest.raises(UnusableReplyError, match="`max_output_tokens`"):
        caller().report()
    assert limits(model) == [4000, 8000, 4000, 4000]


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
        ("stream", "Your organization must be verified to stream this model."),
    ],
)
def test_an_answer_comes_however_the_server_will_give_it(field, words, model, caller):
    model.script = lambda call: refusing(400, words) if field in call.body else Reply("Ada.")
    run = caller()
    assert run.answer()
    assert (run.shown, run.meter.usage.calls) == ("Ada.", 1)
    assert run.meter.usage.output_tokens > 0
