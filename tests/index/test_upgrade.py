"""Databases that the release with format 1 really wrote: see format_1/write.py."""

import gzip
import itertools
import json
from datetime import datetime
from pathlib import Path

import pytest

from neo4j_graphrag_ext.errors import DatabaseError, ExitStatus, SettingsError
from neo4j_graphrag_ext.graph.database import Database
from tests.build.invariants import assert_fresh, assert_whole, state_of, users_graph
from tests.scripted_model import hashed_embeddings

DUMPS = json.loads(gzip.decompress((Path(__file__).parent / "format_1/dumps.json.gz").read_bytes()))
KEPT = [
    "MATCH (r:GraphRAGReport) RETURN r {.id, .title, .summary, .kind, .version, .written_at, "
    ".left_out_record_ids}",
    "MATCH (r)-[:GRAPHRAG_HAS_FINDING]->(f) RETURN f {.id, .text, .evidence, .record_ids, "
    ".position, report: r.id, cites: COUNT { (f)-[:GRAPHRAG_CITES]->() }}",
    "MATCH (p:GraphRAGPassage) RETURN p {.id, .text, .keys, "
    "vectors: [name IN keys(p) WHERE name STARTS WITH 'vector_' | p[name]]}",
    "MATCH (r:GraphRAGRun) RETURN r {.id, .outcome, .prompt_tokens}",
]


@pytest.fixture
def load(graph, model, open_index):
    def load(name, **settings):
        dump = DUMPS[name]
        times = [
            datetime.fromisoformat(value["datetime"])
            for _, properties in dump["nodes"]
            for value in properties.values()
            if isinstance(value, dict)
        ]
        since = datetime.now(times[0].tzinfo) - max(times)  # as if it were written just now
        graph.clear()
        nodes = [
            {
                name: datetime.fromisoformat(value["datetime"]) + since
                if isinstance(value, dict)
                else value
                for name, value in properties.items()
            }
            for _, properties in dump["nodes"]
        ]
        ids = graph.column(
            "UNWIND $rows AS row CREATE (n:$(row[0])) SET n = row[1] RETURN elementId(n)",
            rows=[[labels, node] for (labels, _), node in zip(dump["nodes"], nodes, strict=True)],
        )
        graph.run(
            "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row[0] "
            "MATCH (b) WHERE elementId(b) = row[2] CREATE (a)-[r:$(row[1])]->(b) SET r = row[3]",
            rows=[[ids[a], type, ids[b], values] for a, type, b, values in dump["relationships"]],
        )
        model.embed = lambda texts: hashed_embeddings(texts, 8)
        return open_index(**{"leaf_tokens": 600} | settings)

    return load


def paid_for(graph):
    return {json.dumps(row, default=str, sort_keys=True) for q in KEPT for row in graph.column(q)}


def drafted(graph):
    reports = map(json.loads, graph.column("MATCH (d:GraphRAGDraft) RETURN d.report"))
    return {finding["id"] for report in reports for finding in report["findings"]}


def finding_ids(graph):
    return set(graph.column("MATCH (f:GraphRAGFinding) RETURN f.id"))


@pytest.mark.core
def test_a_refresh_upgrades_it_with_no_call_and_keeps_everything(graph, model, load):
    graph.clear(our_schema=True)
    index = load("finished")
    for statement in DUMPS["finished"]["schema"]:
        graph.run(statement)
    before, own, whole = paid_for(graph), users_graph(graph), graph.snapshot()
    with pytest.raises(SettingsError, match="refresh"):
        index.ask("Who keeps ledgers?")
    assert index.status(check=True).exit_status == ExitStatus.STALE
    assert index.refresh(dry_run=True).usage.stages == {}
    assert graph.snapshot() == whole

    result = index.refresh()
    assert (result.runs[0].stand_ins, result.runs[0].changes.total, model.calls) == (1, 0, [])
    assert before < paid_for(graph)
    assert (state_of(graph)["format"], users_graph(graph)) == (2, own)
    assert_fresh(graph)
    assert index.refresh().runs[0].outcome == "unchanged"
    assert index.entity("行者").entities
    assert index.context("Who keeps ledgers?").receipt.search == "text and vectors"

    graph.run("MATCH ()-[r {description: 'Owes third1x.'}]->() DELETE r")
    index.refresh()
    assert_fresh(graph)


def test_what_changed_before_the_upgrade_is_judged_as_ever(graph, model, load):
    index = load("finished")
    graph.run("MATCH (n {id: 'v0p3'}) SET n.description = n.description + ' Also more1x.'")
    graph.run("MATCH (n {id: 'v4p3'}) SET n.description = replace(n.description, 'tale699', '')")
    [run] = index.refresh().runs
    assert str(run.changes) == "edited 2 entities"
    assert any("more1x" in call.data for call in model.calls_of("amendment"))
    assert "tale699" not in graph.our_text()
    assert_fresh(graph)


def test_an_interrupted_upgrade_loses_nothing(graph, model, load, monkeypatch):
    index, write = load("finished"), Database.write
    before = paid_for(graph)
    for last in itertools.count(1):
        writes = itertools.count(1)

        def write_or_fail(*arguments, last=last, writes=writes, **parameters):
            if next(writes) > last:
                raise DatabaseError("Gone.")
            return write(*arguments, **parameters)

        with monkeypatch.context() as patched:
            patched.setattr(Database, "write", write_or_fail)
            try:
                index.refresh()
                break
            except DatabaseError:
                graph.run("MATCH (i:GraphRAGIndex) SET i.lease_until = null")
        assert before <= paid_for(graph)
    assert (last > 5, model.calls) == (True, [])
    assert_fresh(graph)


def test_tenants_and_the_drafts_of_an_unfinished_refresh(graph, model, load):
    index = load("tenants")
    paid, anns = drafted(graph), {row for row in paid_for(graph) if "annv" in row}
    embedded = {passage["text"] for passage in graph.column(KEPT[2]) if passage["vectors"]}
    ann, bob = index.refresh().runs
    assert (ann.usage.stages, anns <= paid_for(graph)) == ({}, True)
    assert paid and paid <= finding_ids(graph)
    assert bob.reports_written == 2  # a leaf, and the root
    assert embedded.isdisjoint(t for call in model.calls_of("embed") for t in call.body["input"])
    assert "bobv0p1x" not in graph.our_text()


def test_a_first_build_that_never_published_is_purged_with_no_model(graph, load):
    index = load("first build", model=None)
    graph.run("MATCH (n:__Entity__) SET n.description = 'Gone.'")
    with pytest.raises(SettingsError):
        index.refresh()
    assert "ledger" not in graph.our_text()


@pytest.mark.parametrize("name", ["first build", "rebuild"])
def test_an_unfinished_build_goes_on(graph, model, load, name):
    index = load(name, leaf_tokens=300 if name == "rebuild" else 600)
    paid = drafted(graph)
    if name == "rebuild":
        old = finding_ids(graph)
        with pytest.raises(SettingsError):
            load(name, leaf_tokens=300, model=None).refresh()
        assert (state_of(graph)["format"], finding_ids(graph)) == (2, old)
        assert_whole(graph)
    index.refresh()
    assert paid and paid <= finding_ids(graph)
    assert len(model.calls_of("report")) == state_of(graph)["report_count"] - 3
    assert_fresh(graph)
