"""What models really send, and what is made of it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.errors import UnusableReplyError
from neo4j_graphrag_ext.llm.failures import Garbled
from neo4j_graphrag_ext.llm.replies import Statement, parse_points, parse_report
from tests.llm.caller import in_turn, refusing
from tests.scripted_model import Reply

REPORT = {
    "title": "The mill",
    "summary": "Ada runs it.",
    "rating": 7,
    "rating_reason": "It feeds the town.",
    "findings": [
        {"text": 'Ada calls it "the {old} mill".', "evidence": ["e1", "r2"]},
        {"text": "Her key findings: [rot in the wheel.", "evidence": ["e2"]},
    ],
}
JSON = json.dumps(REPORT)
DRAFT = json.dumps(REPORT | {"title": "A draft"})


def report_with(**fields):
    return parse_report(json.dumps(REPORT | fields))


@pytest.mark.parametrize(
    "content",
    [
        JSON,
        f"Sure! Here is the report:\n{JSON}\nTell me if you need more.",
        f'The 12" wheel matters [1] {{most}}. My findings:\n\n{JSON}',
        f"```json\n{json.dumps(REPORT, indent=2)}\n```",
        f"Here it is:\n```\n{JSON}\n```\nThe findings: two.",
        f"<think>Perhaps {DRAFT}?</think>\n{JSON}",
        f"Perhaps {DRAFT}, with no opening tag.</think>{JSON}",
        f"A first try: {DRAFT}\nBetter: {JSON}",
        json.dumps({"report": REPORT}),
        f"[{JSON}]",
        JSON.replace('"title"', '"Title"').replace('"text"', '"Text"'),
        JSON.replace("]}]}", "]},],}"),
        f"\ufeff{JSON}",
    ],
)
def test_json_is_found_in_whatever_surrounds_it(content, model, caller):
    model.script = in_turn(Reply(content))
    report = caller().report()
    assert (report.title, report.rating, len(model.calls)) == ("The mill", 7, 1)
    assert [(f.text, list(f.evidence)) for f in report.findings] == [
        (finding["text"], finding["evidence"]) for finding in REPORT["findings"]
    ]


@pytest.mark.parametrize(
    ("given", "rating"),
    [("7.5", 7.5), ("7,5", 7.5), ("8/10", 8), ("High", 8), (85, 10), (-1, 0), (None, 5)],
)
def test_a_rating_in_any_form(given, rating):
    assert report_with(rating=given).rating == rating


@pytest.mark.parametrize(
    ("finding", "evidence"),
    [
        ("Ada runs it.", ()),
        ("Ada runs it [e1, r2].", ("e1", "r2")),
        ({"text": "Ada runs it.", "evidence": "[E1], r2"}, ("e1", "r2")),
        ({"text": "Ada runs it.", "evidence": None}, ()),
        ({"summary": "Ada", "explanation": "runs it.", "evidence": ["[e1]", 4]}, ("e1", "4")),
    ],
)
def test_a_finding_in_any_form(finding, evidence):
    [found] = report_with(findings=[finding]).findings
    assert (found.text, found.evidence) == ("Ada runs it.", evidence)


def test_no_points_is_a_reply_and_no_text_is_not():
    assert parse_points('{"points": []}') == ()
    point = '{"points": [{"text": "Yes.", "score": "80", "evidence": ["f1"]}]}'
    assert parse_points(point) == (Statement("Yes.", ("f1",), 80),)
    for content in ("", "Nothing here.", '{"points": [{}]}', '{"points": ['):
        with pytest.raises(Garbled):
            parse_points(content)


@pytest.mark.parametrize("text", ["Ada was", "Ada, who", 'Ada said "no", {so} [e1] it'])
def test_a_reply_that_ends_within_a_field_after_its_list_is_cut_off(text):
    start, last = JSON[:-1], f', "summary": {json.dumps(text)}'
    for end in range(1, len(last)):
        with pytest.raises(Garbled, match="cut off"):
            parse_report(start + last[:end])
    assert parse_report(start + last).summary.startswith("Ada")
    assert parse_report(start + ', "summary": "A 12" pipe"}').summary.startswith("A 12")


def test_no_start_of_a_reply_passes_for_the_whole():
    for end in range(len(JSON) - 1):
        with pytest.raises(Garbled):
            parse_report(JSON[:end])


@pytest.mark.parametrize(
    "content",
    [
        JSON[:-1],
        JSON.replace("rot in the wheel", 'rot in the 40" wheel'),
        json.dumps(REPORT | {"findings": json.dumps(REPORT["findings"])}),
        JSON.replace('"rating": 7,', '"rating": 7'),
        repr(REPORT),
    ],
)
def test_broken_json_that_lost_nothing_is_repaired(content):
    report = parse_report(content)
    assert [finding.evidence for finding in report.findings] == [("e1", "r2"), ("e2",)]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["text", "evidence"]), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(list(REPORT)), values))
def test_any_value_in_any_field_is_stored_clean_or_asked_again(fields):
    try:
        report = report_with(**fields)
    except Garbled:
        return
    assert 0 <= report.rating <= 10
    for text in (report.title, report.summary, *(finding.text for finding in report.findings)):
        assert b"\n" not in text.encode()


def test_findings_without_a_title_are_kept():
    report = report_with(title="", summary="")
    assert report.title == report.findings[0].text


UNUSABLE = {
    "empty": Reply(""),
    "prose": Reply("I could not decide."),
    "only reasoning": Reply(f"<think>{JSON}"),
    "cut off": Reply(JSON, finish_reason="length"),
    "cut off unannounced": Reply(JSON[:-30]),
}


@pytest.mark.parametrize("reply", UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_reply_is_asked_again_twice_and_paid_for(reply, model, caller):
    model.script = in_turn(reply, reply, None, reply, reply, reply)
    run = caller()
    assert run.report().title.startswith("About")
    with pytest.raises(UnusableReplyError, match="3 times"):
        run.report()
    assert run.meter.usage.calls == len(model.calls) == 6
    assert run.meter.usage.prompt_tokens == sum(call.prompt_tokens for call in model.calls)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(refusal="I cannot help."),
        Reply("", finish_reason="content_filter"),
        refusing(400, "The response was filtered. " * 20, code="content_filter"),
    ],
)
@pytest.mark.parametrize("task", ["report", "answer"])
def test_a_refusal_is_not_asked_again(reply, task, model, caller):
    model.script = lambda call: reply
    with pytest.raises(UnusableReplyError, match="refused"):
        getattr(caller(), task)()
    assert len(model.calls) == 1


def test_content_in_parts_and_a_reply_without_usage(model, caller):
    parts = [{"type": "thinking", "thinking": DRAFT}, {"type": "text", "text": JSON}]
    model.script = in_turn(Reply(body={"choices": [{"message": {"content": parts}}]}))
    run = caller()
    assert run.report().title == "The mill"
    assert run.meter.usage.prompt_tokens > 300
    assert run.meter.usage.output_tokens > 50


@pytest.mark.parametrize(
    ("reply", "is_whole"),
    [
        (Reply(pieces=["Ada ", "does."]), True),
        (Reply(pieces=["Ada ", "does."], finish_reason="length"), False),
        (Reply(pieces=["Ada ", "does."], disconnect=True), False),
    ],
)
def test_an_answer_that_was_shown_is_never_begun_again(reply, is_whole, model, caller):
    model.script = in_turn(reply)
    run = caller(retry_seconds=0)
    assert run.answer() == is_whole
    assert (run.shown, len(model.calls), run.meter.usage.calls) == ("Ada does.", 1, 1)


def test_an_answer_that_was_not_shown_is(model, caller):
    model.script = in_turn(Reply(""), Reply(pieces=["<think>Hm"], disconnect=True), Reply("Ada."))
    run = caller()
    assert run.answer()
    assert (run.shown, run.meter.usage.calls) == ("Ada.", 3)


@pytest.mark.parametrize("vectors", [[[1.0]], [[0.0], [1.0]], [[float("nan")], [1.0]]])
def test_vectors_that_cannot_be_searched_are_not_taken(vectors, model, caller):
    model.embed = lambda texts: vectors
    with pytest.raises(UnusableReplyError, match="a vector for each"):
        caller().embed()
