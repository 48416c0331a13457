"""Nothing outside a question's scope reaches a prompt."""

import re

import pytest

from neo4j_graphrag_ext.errors import NotFoundError, SettingsError
from neo4j_graphrag_ext.integrations.retriever import CommunityRetriever
from tests.ask.parts import planning, shown

QUESTION = "Tell me everything about av0p0: which villager trades?"


@pytest.fixture
def index(graph, model, open_index):
    """Villages a and b have a document each. Each has one smith, and the two trade."""
    for prefix in "ab":
        graph.add_villages(4, prefix=prefix, files=[f"{prefix}.txt"], kind="Farmer")
    graph.run("MATCH (n:__Entity__) WHERE n.id ENDS WITH 'v0p0' SET n.kind = 'Smith'")
    graph.add([], [{"source": "av0p0", "target": "bv0p0", "description": "Swaps iron."}])
    entities = {"label": "__Entity__", "key": "id", "name": "id", "description": "description"}
    mapping = {
        "entities": entities | {"type": "kind", "documents": "files"},
        "relationships": {"description": "description"},
    }
    index = open_index(mapping=mapping, leaf_tokens=600, embedding_model="hashed")
    index.refresh()
    model.reset()
    return index


def people(model):
    return set(re.findall(r"\b[ab]v\dp\d", shown(model)))


@pytest.mark.core
def test_a_document_or_a_label_bounds_every_prompt(index, model):
    for kind in ("overview", "topic"):
        model.script = planning(kind, ["ledger", "iron"], entities=["bv0p0", "av1p1"])
        model.reset()
        receipt = index.ask(QUESTION, documents="A.TXT").receipt
        assert {name[0] for name in people(model)} == {"a"}
        assert "iron." not in shown(model)
        assert (receipt.entities, receipt.scope.documents) == (32, ["a.txt"])
        assert bool(receipt.reports_read) == (kind == "overview")

        model.reset()
        receipt = index.ask(QUESTION, labels=["smith"]).receipt
        assert people(model) == {"av0p0", "bv0p0"}
        assert (receipt.records_read, receipt.records, receipt.reports_read) == (3, 3, 0)

    model.script = None
    assert index.ask("What are the main themes?", labels="Smith", documents="b.txt").read.records
    found = CommunityRetriever(index).search("villager", filters={"labels": {"$in": ["Smith"]}})
    assert {
        source["records"][0]["type"] for i in found.items for source in i.metadata["sources"]
    } <= {"Smith", "RELATED"}
    assert {r.name for r in index.search("villager", labels="Smith").records} == {"av0p0", "bv0p0"}

    model.script = planning("topic", ["villager"], documents=["b"])
    assert index.ask("What does b say?").receipt.scope.documents == ["b.txt"]


def test_a_community_bounds_every_prompt(index, model):
    leaf = index.entity("av2p5").entities[0].leaf
    answer = index.ask("Which villager trades?", under=leaf.id)
    assert answer.read.reports == [leaf.id]
    assert {index.show(id).community_id for id in answer.read.records} == {leaf.id}
    assert {name[0] for name in people(model)} == {"a"}
    assert index.ask("Who?", under=leaf.id, level=0).read.reports == [leaf.id]


def test_a_scope_that_names_nothing_is_refused_before_any_call(index, model):
    for scope, error, words in [
        ({"documents": ["a.text"]}, NotFoundError, "Did you mean 'a.txt'"),
        ({"labels": ["Smith", "Baker"]}, NotFoundError, "label 'Baker'"),
        ({"under": "grc-000000000000"}, NotFoundError, "no community"),
        ({"documents": [" "]}, SettingsError, "empty"),
        ({"labels": "Smith", "level": 1}, SettingsError, "spans more"),
    ]:
        with pytest.raises(error, match=words):
            index.ask(QUESTION, **scope)
    with pytest.raises(SettingsError, match="Cannot filter by 'year'"):
        CommunityRetriever(index).search("villager", filters={"year": 2020})
    assert model.calls == []


def test_a_count_is_for_the_plans_documents_or_is_refused(index, model):
    def counting(document, *filters):
        query = {"filters": list(filters), "columns": [{"aggregate": "count", "field": "n0"}]}
        return planning("fact", documents=[document], queries=[query])

    model.script = counting("b")
    assert index.ask("How many in b?", documents=["a.txt", "b.txt"]).tables[0].rows == [[32]]

    model.script = counting("b.text")
    answer = index.ask("How many in b.text?")
    assert answer.tables == []
    assert "Did you mean 'b.txt'?" in answer.receipt.no_figures[0].reason
    assert "not limited to the documents named" in model.calls[-1].data

    mended = counting("b.text", {"field": "document(n0)", "values": ["b.txt"]})
    model.script = lambda call: (mended if "You wrote" in call.data else counting("b.text"))(call)
    assert index.ask("How many in b.text?").tables[0].rows == [[32]]


def test_an_empty_filter_is_refused_but_an_empty_argument_is_no_scope(index, model):
    for filters in ({"documents": {"$in": []}}, {"labels": ()}, {"under": None}):
        with pytest.raises(SettingsError, match="is empty"):
            CommunityRetriever(index).search("villager", filters=filters)
    assert model.calls == []
    assert index.ask("Which villager trades?", documents=[]).receipt.entities == 64


def test_what_lies_outside_the_scope_is_not_denied(index, model, graph, monkeypatch):
    model.script = planning("fact", entities=["av0p0"])
    index.ask(QUESTION, labels="Smith", documents="a.txt")
    assert "av0p0 has no relationships in this scope." in shown(model)

    graph.run("MATCH (n:__Entity__) WHERE n.id STARTS WITH 'bv1' SET n.description = 'Moved.'")
    index.refresh()
    monkeypatch.setattr("neo4j_graphrag_ext.index.changes._MOST_LISTED", 1)
    model.script = None
    assert "not looked at" in index.ask("What changed this week?", documents="a.txt").answer
