"""`/v1`, through the real `openai` client."""

import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.scripted_model import Reply

QUESTION = "Who keeps ledger v1p2x?"


def client_of(url, key="unused"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key)


def ask(client, content=QUESTION, model="default", before=(), **options):
    messages = [*before, {"role": "user", "content": content}]
    return client.chat.completions.create(model=model, messages=messages, **options)


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def spent(model):
    return sum(call.prompt_tokens + call.completion_tokens for call in model.calls)


def test_a_conversation_whole_and_streamed_writes_nothing(graph, villages, model, serve):
    before, client = graph.snapshot(), client_of(serve())
    assert [card.id for card in client.models.list()] == ["default"]
    reply = ask(client)
    content, details = reply.choices[0].message.content, reply.graphrag
    assert "v1p2x" in details["answer"] and content.startswith(details["answer"])
    assert details["sources"] and all(source["id"] in content for source in details["sources"])
    assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("stop", spent(model))

    chunks = list(ask(client, stream=True, stream_options={"include_usage": True}))
    assert text_of(chunks).partition("Sources:")[0] == content.partition("Sources:")[0]
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage) == ("stop", reply.usage)

    model.reset()
    earlier = [
        {"role": "system", "content": "Talk like a pirate."},
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": content},
    ]
    ask(client, [{"type": "text", "text": "And who trades with them?"}], before=earlier)
    plan = model.calls[0].prompt
    assert QUESTION in plan and "who trades with them" in plan
    assert "pirate" not in plan and "Sources:" not in plan

    leaf = villages.entity("v1p2").entities[0].leaf.id
    scoped = ask(client, extra_body={"under": leaf}).graphrag
    assert {source["community_id"] for source in scoped["sources"]} == {leaf}
    assert graph.snapshot() == before


def test_each_failure_has_its_status_and_its_cause(villages, model, serve):
    client = client_of(serve())
    for status, cause, options in [
        (404, "default", {"model": "gpt-5"}),
        (400, "empty", {"content": " ", "stream": True}),
        (400, "response_format", {"response_format": {"type": "json_object"}}),
        (400, "content", {"content": 7}),
        (413, "1,000,000 bytes", {"content": "word " * 250_000}),
    ]:
        with pytest.raises(openai.APIStatusError, match=cause) as raised:
            ask(client, **options)
        assert raised.value.status_code == status
    with pytest.raises(openai.BadRequestError, match="user's question"):
        client.chat.completions.create(
            model="default", messages=[{"role": "assistant", "content": "Hello"}]
        )
    assert model.calls == []

    model.script = lambda _: Reply(status=401, error={"message": "Wrong key sk-scr...ret"})
    with pytest.raises(openai.InternalServerError, match="OPENAI_API_KEY") as raised:
        ask(client, stream=True)
    assert "sk-scr" not in str(raised.value)
    model.script = None
    assert ask(client).choices


def test_only_the_named_indexes_are_served(graph, open_index, model, serve):
    for tenant in ("north", "south"):
        graph.add_villages(1, prefix=tenant, tenant=tenant)
    open_index(tenant_property="tenant").refresh()
    client = client_of(serve("north"))
    assert [card.id for card in client.models.list()] == ["default/north"]
    assert client.models.retrieve("default/north").id == "default/north"
    assert "northv0" in ask(client, "Who trades?", "default/north").choices[0].message.content
    for name in ("default/south", "south", "default"):
        with pytest.raises(openai.NotFoundError) as raised:
            ask(client, model=name)
        assert "south" not in str(raised.value)


def test_a_crowd_stops_at_the_daily_cap(villages, model, serve):
    villages.ask(QUESTION)
    one = spent(model)
    model.reset()
    client = client_of(serve(daily_question_tokens=2 * one + 1))
    with ThreadPoolExecutor(8) as pool:
        failures = [asked.exception() for asked in [pool.submit(ask, client) for _ in range(8)]]
    refused = list(filter(None, failures))
    assert (len(refused), spent(model)) == (5, 3 * one)
    assert all(e.status_code == 429 and "daily_question_tokens" in str(e) for e in refused)


def test_twenty_askers_and_a_refresh_under_them(graph, villages, serve):
    client, answered, refreshed = client_of(serve()), threading.Event(), threading.Event()

    def keep_asking(number):
        versions = set()
        while True:
            is_last = refreshed.is_set()
            reply = list(ask(client, stream=True))[-1] if number % 2 else ask(client)
            assert reply.graphrag["sources"]
            versions.add(reply.graphrag["receipt"]["version"])
            answered.set()
            if is_last:
                return versions
            refreshed.wait(0.5)

    with ThreadPoolExecutor(20) as pool:
        askers = pool.map(keep_asking, range(20))
        try:
            assert answered.wait(60)
            graph.run("MATCH (n:__Entity__) SET n.description = 'Now: ' + n.description")
            villages.refresh()
        finally:
            refreshed.set()
        assert len(set().union(*askers)) > 1
