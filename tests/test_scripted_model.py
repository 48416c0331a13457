"""The scripted server, seen through the real client: other tests trust what it records."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.scripted_model import Reply, ScriptedModel, estimate_tokens

RECORDS = "\n".join(f"[e{n}] Mill {n} (Place): grinds grain{n}" for n in range(1, 41))


@pytest.fixture
def scripted():
    with ScriptedModel(report_tokens=550) as model:
        yield model


@pytest.fixture
def client(scripted):
    with openai.OpenAI(base_url=scripted.url, api_key="unused", max_retries=0) as client:
        yield client


def chat(client, data=RECORDS, schema=None, system="Instructions", **options):
    if schema:
        options["response_format"] = {"type": "json_schema", "json_schema": {"name": schema}}
    messages = [{"role": "system", "content": system}, {"role": "user", "content": data}]
    return client.chat.completions.create(model="scripted", messages=messages, **options)


def test_report_quotes_what_it_cites_and_is_padded(scripted, client):
    reply = chat(client, schema="report")
    report, [call] = json.loads(reply.choices[0].message.content), scripted.calls_of("report")
    cited = [(i, finding["text"]) for finding in report["findings"] for i in finding["evidence"]]
    assert {"e1", "e40"} <= dict(cited).keys()
    assert all(call.records[short_id] in text for short_id, text in cited)
    texts = [report["title"], report["summary"], *(f["text"] for f in report["findings"])]
    assert estimate_tokens(" ".join(texts)) >= 550
    assert (call.status, call.prompt_tokens) == (200, reply.usage.prompt_tokens)


def test_map_in_json_mode_prefers_the_matching_record(client):
    data, json_mode = f"Question: Who grinds grain17?\n{RECORDS}", {"type": "json_object"}
    reply = chat(client, data, system='Give "points".', response_format=json_mode)
    points = json.loads(reply.choices[0].message.content)["points"]
    assert (len(points), points[0]["evidence"]) == (5, ["e17"])


def test_reduce_streams_citations_and_usage(client):
    *chunks, last = chat(client, "[p1] A mill", stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "A mill [p1]"
    assert last.usage.completion_tokens == estimate_tokens("A mill [p1]")


def test_both_embedding_encodings_agree(client):
    def embed(**options):
        reply = client.embeddings.create(model="e", input=["red mill", "小河"], **options)
        return [row.embedding for row in reply.data]

    assert embed() == embed(encoding_format="float")
    assert embed()[0] != embed()[1]


def test_scripted_failures_reach_the_client(scripted, client):
    replies = [
        Reply(status=429, error={"code": "slow_down"}, headers={"Retry-After": 3}),
        Reply(disconnect=True),
        Reply(pieces=["half"], disconnect=True),
    ]
    scripted.script = lambda call: replies[call.number]
    with pytest.raises(openai.RateLimitError) as raised:
        chat(client)
    assert (raised.value.code, raised.value.response.headers["retry-after"]) == ("slow_down", "3")
    with pytest.raises(openai.APIConnectionError):
        chat(client)
    with pytest.raises(openai.APIConnectionError):
        list(chat(client, stream=True))
    assert [call.status for call in scripted.calls] == [429, 0, 0]


def test_blocked_calls_count_as_in_flight(scripted, client):
    barrier = threading.Barrier(8, timeout=30)

    def hold(call):
        barrier.wait()

    scripted.script = hold
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: chat(client, schema="report"), range(16)))
    assert (scripted.peak_in_flight, scripted.in_flight) == (8, 0)
