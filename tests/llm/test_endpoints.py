"""Which server, models and key are used. No test here sends anything but to the scripted server."""

import logging
from typing import get_args

import openai
import pytest
from openai.types import ChatModel, EmbeddingModel

from neo4j_graphrag_ext import GraphRAGIndex, Settings
from neo4j_graphrag_ext.errors import ModelError, SettingsError
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from tests.llm.caller import KEY, refusing
from tests.scripted_model import Reply


def endpoint(**values):
    return Endpoint(Settings(**values))


def azure(model, **login):
    address = model.url.removesuffix("/v1")
    return openai.AzureOpenAI(azure_endpoint=address, api_version="2024-10-21", **login)


def echoing_the_key(status):
    def script(call):
        sent = call.headers.get("api-key") or call.headers["authorization"]
        return refusing(status, f"You sent {sent}.")

    return script


def test_the_defaults_are_models_that_the_sdk_lists():
    default = endpoint(openai_api_key=KEY)
    assert default.is_openai
    assert default.report_model == default.question_model
    assert default.report_model in get_args(ChatModel)
    assert default.embedding_model("") in get_args(EmbeddingModel)
    assert default.embedding_model("None") == ""


def test_another_server_gets_no_default_model():
    local = endpoint(openai_base_url="http://localhost:11434/v1")
    local.require("any")  # and needs no key
    assert local.embedding_model("") == ""
    with pytest.raises(SettingsError, match="GRAPHRAG_EXT_MODEL"):
        _ = local.report_model


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "Set OPENAI_API_KEY"),
        ({"openai_base_url": "https://acme.openai.azure.com/openai/v1/"}, "Set OPENAI_API_KEY"),
        ({"openai_api_key": "“sk-curly”"}, "Paste it again"),
        ({"openai_base_url": "localhost:11434/v1"}, "not a web address"),
        ({"openai_base_url": "http://localhost:port/v1"}, "not a web address"),
    ],
)
def test_what_could_not_be_sent_fails_before_any_work(values, words):
    with pytest.raises(SettingsError, match=words):
        endpoint(**values).require("any")


def test_azure_by_base_url(model, caller):
    url = model.url.replace("/v1", "/openai/v1/")
    caller(openai_base_url=url, openai_api_key=f" {KEY}\n", model="my-deployment").report()
    [call] = model.calls
    assert (call.path, call.body["model"]) == ("/openai/v1/chat/completions", "my-deployment")
    assert call.headers["authorization"] == f"Bearer {KEY}"


def test_the_callers_azure_client_and_a_model_for_each_job(graph, model, environment):
    graph.add_villages(villages=2)
    settings = Settings(model="writer", question_model="reader", embedding_model="embedder")
    with azure(model, api_key=KEY) as client:
        with GraphRAGIndex(settings, client=client) as index:
            index.refresh()
            assert index.ask("Who trades?").sources
        assert not client.is_closed()
        assert client.max_retries == 2
    path = "/openai/deployments/{}?api-version=2024-10-21".format
    assert {(call.kind, call.path) for call in model.calls} == {
        ("report", path("writer/chat/completions")),
        ("plan", path("reader/chat/completions")),
        ("map", path("reader/chat/completions")),
        ("reduce", path("reader/chat/completions")),
        ("embed", path("embedder/embeddings")),
    }
    assert {call.headers["api-key"] for call in model.calls} == {KEY}
    assert not any("authorization" in call.headers for call in model.calls)
    assert graph.column("MATCH (r:GraphRAGReport) RETURN DISTINCT r.model") == ["writer"]


def test_the_sdk_adds_no_retries_to_ours(model, caller, short_pauses):
    model.script = lambda call: Reply(status=503)
    with pytest.raises(ModelError):
        caller(client=openai.OpenAI(base_url=model.url, api_key=KEY), tries=2).report()
    assert len(model.calls) == 2


def test_a_client_of_another_kind_is_named(model, caller):
    with pytest.raises(SettingsError, match="not AsyncOpenAI"):
        caller(client=openai.AsyncOpenAI(base_url=model.url, api_key=KEY)).report()


@pytest.mark.parametrize("status", [400, 401, 503])
@pytest.mark.parametrize(
    "client",
    [
        lambda model: None,
        lambda model: openai.OpenAI(base_url=model.url, api_key=lambda: KEY),
        lambda model: azure(model, api_key=KEY),
        lambda model: azure(model, api_key="other", default_headers={"api-key": KEY}),
        lambda model: azure(model, azure_ad_token_provider=lambda: f"eyJhbGci.{KEY}.sig"),
    ],
)
def test_a_key_that_the_server_repeats_is_masked(client, status, model, caller, caplog):
    model.script = echoing_the_key(status)
    caplog.set_level(logging.DEBUG)
    with pytest.raises(ModelError, match=r"You sent (Bearer )?\*\*\*") as stop:
        caller(client=client(model), tries=1).report()
    assert KEY not in str(stop.value) + caplog.text


def test_no_key_reaches_the_terminal_a_node_or_a_prompt(graph, model, command, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    graph.add_villages(villages=2)
    model.script = echoing_the_key(401)
    runs = [command("refresh", "--json")]
    model.script = lambda call: echoing_the_key(503)(call) if call.number == 1 else None
    runs += [command("refresh"), command("status", "--json")]
    assert [run.returncode for run in runs] == [4, 0, 0]
    assert "You sent" in runs[0].stderr
    seen = [run.stdout + run.stderr for run in runs] + [call.prompt for call in model.calls]
    assert KEY not in "".join(seen) + graph.our_text()
