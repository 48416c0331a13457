"""All that a provider may bill is counted, and nothing is paid for twice."""

import select
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from neo4j_graphrag_ext.errors import ModelOutageError, SpendingError, UnusableReplyError
from neo4j_graphrag_ext.llm.usage import Allowance
from neo4j_graphrag_ext.parallel import Stopped
from tests.llm.caller import in_turn, prompt_of, refusing
from tests.scripted_model import Reply, default_content


def thinking_for(tokens):
    return lambda call: (
        call.body["max_tokens"] < tokens
        and Reply("", finish_reason="length", completion_tokens=call.body["max_tokens"])
    )


def limits(model):
    return [call.body["max_tokens"] for call in model.calls]


def with_usage(**usage):
    def script(call):
        choice = {"message": {"content": default_content(call)}, "finish_reason": "stop"}
        return Reply(body={"choices": [choice], "usage": usage})

    return script


@pytest.mark.parametrize(
    ("thought", "sent"), [(6000, [4000, 8000, 8000]), (20_000, [4000, 8000, 32_000, 32_000])]
)
def test_the_room_that_thinking_needs_is_learnt_once(thought, sent, model, caller):
    model.script = thinking_for(thought)
    run = caller()
    run.report(), run.report()
    assert limits(model) == sent


def test_it_is_the_most_that_the_model_allows(model, caller):
    too_large = refusing(400, "max_tokens must be at most 16384.")
    model.script = lambda call: (
        too_large if call.body["max_tokens"] > 16_384 else thinking_for(12_000)(call)
    )
    run = caller()
    run.report(), run.report()
    assert limits(model) == [4000, 8000, 32_000, 16_000, 16_000]


def test_a_model_that_runs_on_is_not_given_ever_more(model, caller):
    model.script = lambda call: Reply("and " * call.body["max_tokens"], finish_reason="length")
    with pytest.raises(UnusableReplyError, match="cut off"):
        caller().report()
    assert limits(model) == [4000, 8000, 8000]


def test_thinking_that_shows_only_in_the_total_is_output(model, caller):
    model.script = with_usage(prompt_tokens=600, completion_tokens=100, total_tokens=2700)
    run = caller()
    run.report()
    assert (run.meter.usage.prompt_tokens, run.meter.usage.output_tokens) == (600, 2100)


def test_cache_writes_cost_a_quarter_more_and_are_then_turned_off(model, caller):
    written = {"cache_write_tokens": 400}
    model.script = with_usage(prompt_tokens=600, completion_tokens=1, prompt_tokens_details=written)
    run = caller(input_price=1e6, output_price=0)
    run.report()
    assert (run.meter.usage.cost, run.meter.usage.of("report").tokens) == (700, 601)

    model.script = lambda call: call.number == 2 and refusing(400, "prompt_cache_options?")
    run.report(), run.report(), caller(model="gpt-6-luna").report()
    off = {"mode": "explicit"}
    sent = [call.body.get("prompt_cache_options") for call in model.calls]
    assert sent == [None, off, off, None, off]


@pytest.mark.parametrize("task", ["report", "answer", "embed"])
@pytest.mark.parametrize(
    "reply",
    [Reply(delay=3), Reply(status=504), Reply(status=408), Reply(body='{"choices": [{"mess')],
)
def test_a_call_that_timed_out_or_could_not_be_read_is_counted(
    reply, task, model, caller, short_pauses
):
    model.script = lambda call: reply
    run = caller(timeout=0.3, tries=2)
    with pytest.raises(ModelOutageError):
        getattr(run, task)()
    [used] = run.meter.usage.stages.values()
    assert used.calls == 2
    assert used.prompt_tokens > 0
    assert used.output_tokens == (0 if task == "embed" else 1400)


@pytest.mark.parametrize(("delay", "calls"), [(0, 1), (1.2, 2)])
def test_a_hang_up_is_counted_unless_it_comes_at_once(delay, calls, model, caller, short_pauses):
    model.script = in_turn(Reply(delay=delay, disconnect=True))
    run = caller()
    run.report()
    assert run.meter.usage.calls == calls


def test_so_timeouts_end_at_the_cap(model, caller, short_pauses):
    model.latency = 3
    cap = Allowance("daily_token_cap", 2 * (prompt_of().tokens + 700), 0)
    with pytest.raises(SpendingError):
        caller(timeout=0.2, tries=30, allowances={"report": cap}).report()
    assert cap.left == 0


def test_an_answer_that_is_stopped_ends_and_is_counted(model, caller):
    run = caller()

    def pieces():
        yield "Ada "
        while not run.shown:
            time.sleep(0.01)
        run.stop.set()
        yield from ["and "] * 50

    model.script = in_turn(Reply(pieces=pieces()))
    with pytest.raises(Stopped):
        run.answer()
    assert run.shown.count("and") <= 1
    assert run.meter.usage.calls == 1


class KeepingAlive(BaseHTTPRequestHandler):
    """Sends a sign of life until the client hangs up, as OpenRouter and DeepSeek do."""

    def do_POST(self):
        is_stream = b'"stream"' in self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        try:
            for _ in range(1000):
                self.wfile.write(b": working\n\n" if is_stream else b"\n")
                time.sleep(0.02)
        except ConnectionError:
            pass


@pytest.mark.parametrize("task", ["report", "answer", "embed"])
def test_keep_alive_bytes_do_not_put_off_the_timeout(task, caller):
    with ThreadingHTTPServer(("127.0.0.1", 0), KeepingAlive) as server:
        threading.Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        run = caller(openai_base_url=url, timeout=0.5, tries=1)
        with pytest.raises(ModelOutageError, match="within `timeout`"):
            getattr(run, task)()


class FallingSilent(BaseHTTPRequestHandler):
    """Sends a sign of life late in the call, and another only if the client goes on waiting."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()
        time.sleep(2.5)
        self.wfile.write(b"\n")
        self.server.was_left = bool(select.select([self.connection], [], [], 2)[0])


def test_nor_does_a_late_one_start_it_again(caller):
    with ThreadingHTTPServer(("127.0.0.1", 0), FallingSilent) as server:
        server.daemon_threads = False  # so that closing waits for the handler
        threading.Thread(target=server.handle_request).start()
        run = caller(
            openai_base_url=f"http://127.0.0.1:{server.server_port}/v1", timeout=3, tries=1
        )
        with pytest.raises(ModelOutageError, match="within `timeout`"):
            run.report()
    assert server.was_left


def test_the_index_keeps_what_its_model_needs(graph, model, open_index):
    no_schema = refusing(400, "No json_schema here.")
    model.script = lambda call: (
        no_schema if "json_schema" in str(call.body) else thinking_for(6000)(call)
    )
    graph.add_villages()
    open_index(leaf_tokens=600, concurrency=1).refresh()
    assert limits(model).count(4000) == 2

    graph.run("CREATE (:__Entity__ {id: 'Newcomer', description: 'Trades in salt.'})")
    model.reset()
    assert open_index(leaf_tokens=600).refresh().usage.calls
    assert open_index().ask("Who trades?").sources
    assert {(call.status, call.body["max_tokens"]) for call in model.calls} == {(200, 8000)}
