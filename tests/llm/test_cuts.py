"""Prompts that are too long for the server, whether it says so or not."""

import pytest

from neo4j_graphrag_ext.errors import ModelError, UnusableReplyError
from tests.llm.caller import prompt_of, refusing
from tests.scripted_model import Reply

SETTING = "GRAPHRAG_EXT_PROMPT_TOKENS"


def ollama(context, inflation=1.0, cut_to=None):
    def script(call):
        read = int(call.prompt_tokens * inflation)
        read = read if read <= context else cut_to or context
        return Reply(prompt_tokens=read, fingerprint="fp_ollama")

    return script


@pytest.mark.parametrize(
    "error",
    [
        refusing(400, "Your input exceeds the limit.", code="context_length_exceeded"),
        refusing(400, "'max_tokens' is too large. This model's maximum context length is 8192."),
        refusing(400, "request (9000 tokens) exceeds the available context size (4096 tokens)"),
        refusing(429, "Request too large for gpt-5.4-mini on tokens per min (TPM): Limit 6000."),
        refusing(413, "Entity too large"),
        refusing(500, "Context size has been exceeded."),
    ],
)
def test_a_length_error_stops_at_once_and_names_the_setting(error, model, caller):
    model.script = lambda call: error
    with pytest.raises(ModelError, match=SETTING):
        caller().report()
    assert len(model.calls) == 1


def test_texts_too_long_to_embed_name_another_setting(model, caller):
    model.script = lambda call: refusing(400, "the input length exceeds the context length")
    with pytest.raises(UnusableReplyError, match="`embedding_batch`"):
        caller().embed()


@pytest.mark.parametrize("task", ["report", "answer"])
def test_a_count_far_below_ours_stops_at_once(task, model, caller):
    model.script = lambda call: Reply(prompt_tokens=call.prompt_tokens // 3)
    run = caller()
    with pytest.raises(ModelError, match=f"silently cut.*{SETTING}"):
        getattr(run, task)(prompt_of("reduce" if task == "answer" else task, records=300))
    assert run.meter.usage.calls == len(model.calls) == 1


@pytest.mark.parametrize(
    "script",
    [
        ollama(5120),
        ollama(7168, inflation=1.5),
        ollama(5000),
        ollama(6144, inflation=1.5, cut_to=3074),
        lambda call: Reply(prompt_tokens=min(call.prompt_tokens, 4096)),
    ],
)
def test_a_slight_cut_is_proved_by_a_longer_prompt(script, model, caller):
    model.script = script
    prompt = prompt_of(records=520)
    with pytest.raises(ModelError, match="silently cut"):
        caller().report(prompt)
    assert [call.body["max_tokens"] for call in model.calls] == [4000, 16]


def test_a_whole_prompt_may_land_on_a_context_size(model, caller):
    model.script = lambda call: Reply(
        prompt_tokens=4096 + call.prompt_tokens - model.calls[0].prompt_tokens,
        fingerprint="fp_ollama",
    )
    assert caller().report(prompt_of(records=300)).findings


@pytest.mark.parametrize("share", [0.55, 0.8, 1.6])
def test_another_tokeniser_is_not_a_cut(share, model, caller):
    model.script = lambda call: Reply(prompt_tokens=int(call.prompt_tokens * share))
    run = caller()
    for records in range(1, 500, 50):
        run.report(prompt_of(records=records))
    assert len(model.calls) == 10


def test_nor_is_one_that_knows_a_script_far_better(model, caller):
    """It reads a word of Amharic as a token or two, where OpenAI's takes ten."""
    model.script = lambda call: Reply(prompt_tokens=int(1.6 * len(call.prompt.split())))
    prompt = prompt_of(records=100, text="ከማዕበሉ በኋላ የወደቡ ኃላፊ ሰሜናዊውን መርከብ ማቆሚያ ዘጋው።")
    run = caller()
    assert run.report(prompt).findings
    assert run.meter.usage.prompt_tokens < 0.3 * prompt.message_tokens


def test_no_report_from_a_cut_prompt_is_kept(graph, model, command):
    graph.add_villages(villages=10)
    model.script = ollama(2048)
    stopped = command("refresh")
    assert stopped.returncode == 4
    assert SETTING in stopped.stderr
    assert graph.column("MATCH (n:GraphRAGDraft|GraphRAGReport) RETURN n.kind") == ["extract"]

    assert command("refresh", prompt_tokens=1900).returncode == 0
