"""Waiting, pacing and giving up. Times are only ever checked from below."""

import socket
import time
from email.utils import formatdate

import pytest

from neo4j_graphrag_ext.errors import ModelError, ModelOutageError, UnusableReplyError
from tests.llm.caller import in_turn, prompt_of, refusing
from tests.scripted_model import Reply

FATAL = {
    "OPENAI_API_KEY": refusing(401, "Incorrect API key provided."),
    "refused the key": refusing(403, "This project has no access."),
    "no .* model": refusing(404, "Nothing here.", code="DeploymentNotFound"),
    "ends in /v1": refusing(400, "model 'scripted' not found"),
    "OPENAI_BASE_URL": refusing(501, "This server does not support that."),
    "quota": refusing(429, "Check your plan.", code="insufficient_quota"),
    "Add credit": refusing(402, "Payment required"),
    "web page": Reply(body="<html>Sign in</html>", headers={"Content-Type": "text/html"}),
}


@pytest.mark.parametrize("task", ["report", "answer", "embed"])
@pytest.mark.parametrize("words", FATAL)
def test_what_waiting_cannot_cure_stops_at_once(words, task, model, caller):
    model.script = lambda call: FATAL[words]
    run = caller()
    with pytest.raises(ModelError, match=words) as stop:
        getattr(run, task)()
    assert type(stop.value) is ModelError
    assert (len(model.calls), run.meter.usage.stages) == (1, {})


def test_a_bad_key_stops_the_calls_that_wait(model, caller):
    model.script = lambda call: Reply(status=401)
    with pytest.raises(ModelError):
        caller(concurrency=4).reports(50)
    assert len(model.calls) <= 4


@pytest.mark.parametrize("task", ["report", "answer", "embed"])
def test_passing_failures_are_waited_out_and_not_counted(task, model, caller, short_pauses):
    model.script = in_turn(
        refusing(429, "Too many tokens, please wait before trying again."),
        Reply(status=500),
        Reply(status=503, body="<html>Overloaded</html>"),
        Reply(status=409),
        Reply(disconnect=True),
    )
    run = caller()
    assert getattr(run, task)()
    assert len(model.calls) == 6
    assert [used.calls for used in run.meter.usage.stages.values()] == [1]


def test_so_is_a_failure_under_status_200(model, caller, short_pauses):
    model.script = in_turn(*[Reply(body={"error": {"message": "Upstream is down."}})] * 4)
    run = caller()
    assert run.report().findings
    assert run.meter.usage.calls == 1


@pytest.mark.parametrize(
    "header",
    [
        lambda: {"Retry-After": "1"},
        lambda: {"retry-after-ms": "1000", "Retry-After": "9999"},
        lambda: {"Retry-After": formatdate(time.time() + 2.1, usegmt=True)},
    ],
)
def test_one_retry_after_holds_all_calls_back(header, model, caller):
    model.script = lambda call: (
        Reply(status=429, headers=header()) if call.number == 0 else Reply(delay=0.3)
    )
    caller(concurrency=4).reports(6)
    refused, later = model.calls[0], model.calls[4:]
    assert len(later) == 3
    assert min(call.start for call in later) >= refused.end + 1


def test_a_wait_beyond_the_bound_is_not_begun(model, caller):
    model.script = lambda call: Reply(status=429, headers={"Retry-After": "3600"})
    with pytest.raises(ModelOutageError, match=r"wait 3,600 s.*`tokens_per_minute`"):
        caller().report()
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    "reply", [Reply(status=503), Reply(status=429, headers={"Retry-After": 0})]
)
def test_the_back_off_is_shared_and_bounded(reply, model, caller):
    model.script = lambda call: reply
    with pytest.raises(ModelOutageError, match="`retry_seconds`"):
        caller(retry_seconds=1).reports(100)
    assert len(model.calls) < 3 * 16


def test_a_lone_call_has_its_tries_or_the_time_that_was_set(model, caller, short_pauses):
    model.script = in_turn(*[Reply(status=503)] * 9)
    with pytest.raises(ModelOutageError):
        caller(tries=3).report()
    assert len(model.calls) == 3
    assert caller(tries=3, retry_seconds=60).report().findings


def test_an_address_that_never_answered_is_soon_given_up(caller, monkeypatch):
    monkeypatch.setattr("neo4j_graphrag_ext.llm.gate._SECONDS_FOR_A_WRONG_ADDRESS", 0)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        with pytest.raises(ModelOutageError, match=r"could not be reached.*OPENAI_BASE_URL"):
            caller(openai_base_url=url, tries=30).report()


def test_concurrency_falls_to_what_the_server_takes_and_recovers(model, caller):
    model.latency = 0.03
    busy = Reply(status=429, headers={"retry-after-ms": 10})
    model.script = lambda call: busy if model.in_flight > 4 else None
    run = caller()
    assert len(run.reports(80)) == 80
    assert sum(call.status == 429 for call in model.calls) < 80

    model.script, model.latency = None, 0.2
    model.reset()
    run.reports(60)
    assert 8 <= model.peak_in_flight <= 16


@pytest.mark.parametrize(
    "limit",
    [{"requests_per_minute": 600}, {"tokens_per_minute": 600 * (prompt_of().tokens + 4000)}],
)
def test_rate_limits_space_the_calls(limit, model, caller):
    started = time.monotonic()
    caller(**limit).reports(6)
    assert all(call.start >= started + 0.1 * call.number for call in model.calls)


@pytest.mark.parametrize("task", ["report", "answer", "embed"])
def test_every_call_has_a_timeout(task, model, caller, short_pauses):
    model.latency = 5
    with pytest.raises(ModelOutageError, match="`timeout`"):
        getattr(caller(timeout=0.1, tries=2), task)()


def test_a_stream_that_stalls_ends_as_cut_off(model, caller):
    def stalling():
        yield "Ada "
        time.sleep(5)
        yield "does."

    model.script = in_turn(Reply(pieces=stalling()))
    run = caller(timeout=1.5)
    assert not run.answer()
    assert run.shown == "Ada "


def test_a_prompt_that_crashes_a_sound_server_is_not_an_outage(model, caller, short_pauses):
    model.script = lambda call: Reply(status=500) if "ledger" in call.data else None
    with pytest.raises(UnusableReplyError, match="though not on others"):
        caller().report()
    assert [call.status for call in model.calls] == [500] * 5 + [200, 500]

    model.script = lambda call: Reply(status=500)
    with pytest.raises(ModelOutageError):
        caller().report()
