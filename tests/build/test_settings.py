"""Which changes of settings outdate reports and vectors, and which do not."""

import pytest

from neo4j_graphrag_ext.errors import ModelError, SettingsError
from neo4j_graphrag_ext.llm.client import Connection
from tests.build.invariants import assert_fresh, published, state_of
from tests.scripted_model import Reply, hashed_embeddings


@pytest.mark.parametrize("setting", [{"language": "Welsh"}, {"instructions": "Mind the llamas."}])
def test_language_and_instructions_outdate_all_and_are_kept(
    graph, model, index, open_index, setting
):
    communities, changed = published(graph).keys(), open_index(**setting)
    assert changed.status(check=True).indexes[0].stale
    [run], [text] = changed.refresh().runs, setting.values()
    assert run.reports_written == len(communities) == len(model.calls)
    assert all(text in call.prompt for call in model.calls)
    assert published(graph).keys() == communities
    assert index.refresh().runs[0].outcome == "unchanged"


def test_another_model_or_limit_spends_nothing(model, index, open_index):
    open_index(model="newer", leaf_tokens=200, prompt_tokens=2000).refresh()
    assert model.calls == []


def test_a_model_replaces_extracts_and_extracts_spare_its_reports(graph, model, open_index):
    graph.add_villages()
    extractive, kinds = open_index(extractive=True), "MATCH (r:GraphRAGReport) RETURN r.kind"
    extractive.refresh()
    assert (set(graph.column(kinds)), model.calls) == ({"extract"}, [])
    open_index().refresh()
    assert set(graph.column(kinds)) == {"model"}
    graph.run("MATCH (n {id: 'v1p1'}) SET n.description = 'new1x'")
    extractive.refresh()
    assert graph.column(kinds).count("extract") == 2
    assert open_index().refresh().usage.calls == 2
    assert_fresh(graph)


def test_only_changed_passages_are_embedded(graph, model, index, open_index):
    open_index(embedding_model="hashed").refresh()
    assert {call.kind for call in model.calls} == {"embed"}
    assert_fresh(graph)
    model.reset()
    index.refresh()
    assert model.calls == []

    graph.run("MATCH (n {id: 'v1p1'}) SET n.description = 'Now keeps another ledger, new1x.'")
    index.refresh()
    [call] = model.calls_of("embed")
    assert "new1x" in call.prompt
    assert len(call.body["input"]) <= 2
    assert_fresh(graph)


def test_the_old_vectors_answer_until_a_new_model_has_all_of_its_own(
    graph, model, index, open_index
):
    open_index(embedding_model="short").refresh()
    passages = graph.value("MATCH (p:GraphRAGPassage) RETURN count(p)")
    changed = open_index(embedding_model="long", embedding_batch=1, concurrency=1)
    model.reset()
    model.embed = lambda texts: hashed_embeddings(texts, 512)
    model.script = lambda call: Reply(status=401) if call.number >= 3 else None
    with pytest.raises(ModelError):
        changed.refresh()

    model.script, model.embed = None, hashed_embeddings
    assert index.context("Who keeps ledgers?").receipt.search == "text and vectors"
    assert model.calls[-1].body["model"] == "short"

    model.embed = lambda texts: hashed_embeddings(texts, 512)
    assert changed.refresh().usage.of("embedding").calls == passages - 3
    assert state_of(graph)["vector_model"] == "long"
    assert index.context("Who keeps ledgers?").receipt.search == "text and vectors"
    assert_fresh(graph)

    open_index(embedding_model="none").refresh()
    assert state_of(graph)["vector_property"] == ""
    assert model.calls_of("report") == []
    assert_fresh(graph)


def test_vectors_of_another_length_under_the_same_name_are_refused(graph, model, index, open_index):
    open_index(embedding_model="hashed").refresh()
    graph.run("MATCH (n {id: 'v1p1'}) SET n.description = 'new1x'")
    model.embed = lambda texts: hashed_embeddings(texts, 64)
    with pytest.raises(ModelError, match="another length"):
        index.refresh()
    open_index(embedding_model="none").refresh()
    open_index(embedding_model="hashed").refresh()
    assert_fresh(graph)


def test_a_failed_rebuild_leaves_the_old_version_and_is_resumed(graph, model, index, open_index):
    before, smaller = published(graph), open_index(leaf_tokens=200, concurrency=1)
    model.script = lambda call: Reply(status=401) if call.number >= 3 else None
    with pytest.raises(ModelError):
        smaller.refresh(rebuild=True)
    model.script = None
    assert published(graph) == before
    assert index.ask("Who keeps ledgers?").receipt.version == 2

    [run] = smaller.refresh().runs
    assert (run.reports_reused, run.version) == (3, 3)
    assert len(published(graph)) > len(before)
    assert_fresh(graph)
    assert smaller.refresh(rebuild=True).runs[0].reports_reused == 0


def test_an_interrupted_rebuild_keeps_drafts_that_gained_and_purges_the_void(
    graph, model, index, open_index
):
    smaller = open_index(leaf_tokens=300, concurrency=1)
    model.script = lambda call: Reply(status=401) if call.number >= 3 else None
    with pytest.raises(ModelError):
        smaller.refresh(rebuild=True)
    gone, grown = (call.records["e1"].partition(":")[0] for call in model.calls[:2])
    graph.run("MATCH (n {id: $id}) SET n.description = 'Gone.'", id=gone)
    graph.run("MATCH (n {id: $id}) SET n.description = n.description + ' Sings.'", id=grown)
    with pytest.raises(ModelError):
        smaller.refresh()
    assert f"{gone}x" not in graph.our_text()
    model.script = None
    model.reset()
    smaller.refresh()
    assert len(model.calls_of("amendment")) == 1
    assert len(model.calls_of("report")) == len(published(graph)) - 2
    assert_fresh(graph)


def test_text_deleted_between_two_tries_leaves_the_drafts(graph, model, open_index):
    graph.add_villages()
    index = open_index(concurrency=1)
    model.script = lambda call: Reply(status=401) if call.number >= 4 else None
    with pytest.raises(ModelError):
        index.refresh()
    model.script = None
    graph.run(
        "MATCH (n:__Entity__) WHERE $text CONTAINS n.description WITH n LIMIT 1 "
        "SET n.description = 'Gone.'",
        text=model.calls[0].content,
    )
    assert index.refresh().runs[0].reports_reused == 3
    assert_fresh(graph)


def test_a_run_that_misses_its_server_does_not_turn_to_openai(
    graph, index, open_index, monkeypatch
):
    monkeypatch.setattr(Connection, "client", lambda _: pytest.fail("It tried to connect."))
    lost = open_index(openai_base_url=None, model=None)
    for send in (lost.refresh, lambda: lost.ask("Who keeps ledgers?")):
        with pytest.raises(SettingsError, match=r"written through 127\.0\.0\.1"):
            send()


def test_vectors_stay_until_they_are_turned_off(graph, index, open_index):
    open_index(embedding_model="hashed").refresh()
    graph.run("MATCH (i:GraphRAGIndex) SET i.embedding_model = ''")  # as OpenAI's default leaves it
    index.refresh()
    assert state_of(graph)["vector_model"] == "hashed"
    open_index(embedding_model="").refresh()
    assert state_of(graph)["vector_model"] == ""
