"""The rows of each query in cypher/, on indexes that have no member links."""

import re

import pytest

from tests.cypher.files import FOLDER, NAMES, PARAM_LINE
from tests.scripted_model import Reply


@pytest.fixture
def demo(graph, open_index):
    """The demo's index, beside another of the same graph that must never show through."""
    graph.add_demo()
    open_index(index="other", extractive=True, leaf_tokens=2500).refresh()
    index = open_index(index="default", leaf_tokens=1000)
    index.refresh()
    assert graph.value("MATCH (:GraphRAGCommunity)--(n:__Entity__) RETURN count(n)") == 0
    return index


def column(rows, name):
    return [row[name] for row in rows]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_one_commented_statement_with_its_parameters(name):
    text = (FOLDER / f"{name}.cypher").read_text("utf-8")
    [declared] = PARAM_LINE.findall(text)
    statement = re.sub(r"^ *//.*\n", "", PARAM_LINE.sub("", text), flags=re.MULTILINE)
    assert text.startswith("// ")
    assert "//" not in statement
    assert statement.count(";") == 1 and statement.endswith(";\n")
    assert set(re.findall(r"\$(\w+)", statement)) == set(re.findall(r"(\w+):", declared))


@pytest.mark.core
def test_browsing_the_tree_and_its_reports(graph, demo, query):
    tree = demo.tree(depth=9)
    root, *below = tree.communities
    indexes = query("indexes")
    assert column(indexes, "index") == ["default", "other"]
    assert (indexes[0]["entities"], indexes[0]["reports"]) == (152, len(tree.communities))
    assert column(query("indexes", family="other"), "index") == ["other"]

    outline = query("tree", depth=9)
    assert column(outline, "community") == re.findall(r"grc-\w+", str(tree))
    titles = {community.id: community.title for community in tree.communities}
    assert all(row["title"] == ". " * row["level"] + titles[row["community"]] for row in outline)
    assert len(query("tree", depth=1)) == 1 + root.child_count

    ratings = sorted((community.rating for community in tree.communities), reverse=True)
    assert column(query("top-reports"), "rating") == ratings[:10]
    # Neo4j Browser sends every number as a float.
    assert column(query("top-reports", level=1.0, most=2.0), "level") == [1, 1]

    for given, community in [(None, root), (below[-1].id, below[-1])]:
        [row], report = query("report-with-findings", community=given), demo.show(community.id)
        assert (row["title"], row["summary"]) == (report.title, report.summary)
        assert column(row["findings"], "id") == [finding.id for finding in report.findings]
        members = query("community-members", community=given)
        assert len(set(column(members, "key"))) == community.entity_count
    assert query("report-with-findings", index="other", community=root.id) == []
    assert query("community-members", index="other", community=root.id) == []
    keys = graph.column("MATCH (n:__Entity__) RETURN n.id")
    assert sorted(column(query("community-members"), "key")) == sorted(keys)

    leaf = demo.entity("Dusk Sensor").entities[0].leaf
    above = query("reports-above-entity", entity="dusk SENSOR")
    assert column(above, "community") == [leaf.id, leaf.parent_id, root.id]
    assert query("reports-above-entity", entity="Dusk") == []


def test_what_findings_cite_and_what_they_do_not(graph, demo, query):
    reports = [demo.show(community.id) for community in demo.tree(depth=9).communities]
    fields = {"kind", "key", "text", "chunks", "documents"}
    for finding in [*reports[0].findings, *reports[-1].findings]:
        rows = {row.pop("record"): row for row in query("finding-to-sources", finding=finding.id)}
        assert rows == {
            record.id: record.model_dump(include=fields) | {"finding": finding.id}
            for record in demo.show(finding.id).records
        }
    rows = query("finding-to-sources")
    assert set(column(rows, "finding")) == {reports[0].findings[0].id}
    documents = {name for row in rows for name in row["documents"]}
    assert documents and documents <= set(graph.column("MATCH (c:Chunk) RETURN c.document"))
    assert query("finding-to-sources", index="other", finding=finding.id) == []

    # The other index has larger leaves, so its findings miss some entities.
    reports = [demo.show(c.id, index="other") for c in demo.tree(index="other").communities]
    cited = {id for report in reports for f in report.findings for id in f.evidence}
    records = [demo.show(id, index="other") for id in cited if id.startswith("grp-")]
    heard_of = {key for record in records for key in (record.key, record.source, record.target)}
    unheard = set(graph.column("MATCH (n:__Entity__) RETURN n.id")) - heard_of
    rows = query("uncited-entities", index="other", most=999)
    assert unheard and sorted(column(rows, "key")) == sorted(unheard)


def test_search_in_reports(graph, demo, query):
    ours = {community.id for community in demo.tree(depth=9).communities}
    expected = graph.column(
        "MATCH (f:GraphRAGFinding {index: 'default'}) WHERE f.text =~ $pattern RETURN f.id",
        pattern=r"(?i).*\bcheeses?\b.*",
    )
    rows = query("search-reports", words="Cheeses", most=99)
    assert expected and {f["id"] for row in rows for f in row["findings"]} == set(expected)
    assert set(column(rows, "community")) <= ours
    assert query("search-reports")
    for words in ['cheese" OR scope:*', "(cheese\\", "cheese AND NOT  ~ ["]:
        found = set(column(query("search-reports", words=words, most=99), "community"))
        assert {row["community"] for row in rows if row["findings"]} <= found <= ours
    for words in ["", " ", "zeppelin", '"', "*"]:
        assert query("search-reports", words=words) == []
    assert query("search-reports", words="these records BEGIN")[0]["in_heading"]


def test_what_did_not_fit(graph, open_index, query):
    graph.add_villages(2)
    graph.add([{"id": "Chatterbox", "description": "Talks on and on. " * 600}])
    index = open_index(prompt_tokens=2000)
    index.refresh()
    [place] = index.entity("Chatterbox").entities
    worst, *others = query("left-out")
    assert (worst["community"], worst["shortened"]) == (place.leaf.id, 1)
    assert worst["examples"][0].startswith("Chatterbox: Talks on")
    for row in [worst, *others]:
        counts = index.show(row["community"]).left_out.model_dump(exclude={"record_ids"})
        assert any(counts.values()) and counts.items() <= row.items()


def test_changes_and_runs(graph, model, open_index, query):
    graph.add_villages()
    index = open_index(leaf_tokens=600, input_price=1, output_price=2)
    index.refresh()
    model.reset()
    graph.run("MATCH (n {id: 'v2p3'}) SET n.description = 'Breeds llamas.'")
    index.refresh()
    index.refresh()

    [changed] = query("last-changes")
    path = column(query("reports-above-entity", entity="v2p3"), "community")
    assert column(changed["reports"], "community") == path[::-1]
    assert (changed["version"], changed["reports_written"]) == (4, len(path))
    assert changed["edited"]["entities_edited"] == 1
    assert not any({**changed["added"], **changed["removed"]}.values())

    runs = query("run-history")
    assert column(runs, "outcome") == ["unchanged", "published", "published"]
    assert column(runs, "calls")[:2] == [0, len(model.calls)]
    assert runs[1]["prompt_tokens"] == sum(call.prompt_tokens for call in model.calls)
    assert runs[1]["cost"] > 0
    assert query("run-history", index="other") == []


def test_stand_in_reports(graph, model, open_index, query):
    graph.add_villages()
    model.script = lambda call: Reply(refusal="No.") if call.number == 0 else None
    index = open_index(leaf_tokens=600, concurrency=1)
    index.refresh()
    failed = [c.id for c in index.tree(depth=9).communities if c.kind == "stand-in"]
    assert failed and column(query("stand-in-reports"), "community") == failed
    index.refresh(retry_failed=True)
    assert query("stand-in-reports") == []
