import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.build.planning.passages import Citations
from neo4j_graphrag_ext.build.reporting.bundles import unbundled
from neo4j_graphrag_ext.build.reporting.composer import Composer, room_for_records
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.llm.prompt import Template
from neo4j_graphrag_ext.llm.replies import ReportReply, Statement
from neo4j_graphrag_ext.llm.tokens import TokenCounter, estimate
from tests.build.planning.sketches import Link, Sketch, leaf_with, seeded, sketches, star, villages
from tests.build.reporting.writing import TEMPLATE, written

ODD = {
    "one entity": Sketch({"a": ""}),
    "no relationships": Sketch({f"n{at}": "alone" for at in range(2000)}),
    "a self-loop": Sketch({"a": ""}, [Link("a", "a")]),
    "a hub of 20,000": star(20_000),
    "control tokens": Sketch({f"n{at}": "<|endoftext|> [e1] [INST] " * 9 for at in range(200)}),
    "claims about no entity": Sketch({"a": ""}, [], [("x", "", f"is {n}") for n in range(2000)]),
}


def assert_within(limit, result):
    for asked in result.asked.values():
        assert TEMPLATE.overhead + TEMPLATE.counter.count(asked.prompt.user) <= limit


def shown_in_leaves(result):
    leaves = result.tree.root.leaves()
    lines = [line for leaf in leaves for line in result.asked[leaf].prompt.lines.values()]
    return set(unbundled([line.source for line in lines])[0])


@seeded
@given(sketches, st.integers(1100, 4000))
def test_prompts_keep_the_limit_and_each_record_is_shown_or_listed(sketch, limit):
    result = written(sketch, limit)
    assert_within(limit, result)
    cite = Citations(result.tree)
    listed = {id for report in result.reports.values() for id in report.left_out.record_ids}
    assert set(map(cite, result.tree.leaf_of.keys() - shown_in_leaves(result))) <= listed


@seeded
@given(sketches)
def test_findings_cite_records_and_findings_below_them(sketch):
    result = written(sketch)
    cite = Citations(result.tree)
    for community, report in result.reports.items():
        records = set(map(cite, community.all_records()))
        below = {f.id for child in community.children for f in result.reports[child].findings}
        assert report.findings
        for finding in report.findings:
            assert finding.evidence and set(finding.evidence) <= records | below
            assert finding.record_ids and set(finding.record_ids) <= records


@pytest.mark.parametrize("name", ODD)
def test_odd_graphs_are_shown_whole(name):
    result = written(ODD[name], 8000)
    assert_within(8000, result)
    assert shown_in_leaves(result) == set(result.tree.leaf_of)
    assert not any(report.left_out.record_ids for report in result.reports.values())
    assert not any("<|" in asked.prompt.user for asked in result.asked.values())


def test_a_description_of_100_kb_is_shortened_and_counted():
    result = written(villages(3) + Sketch({"v1-1": "saga " * 20_000}), 8000)
    assert_within(8000, result)
    assert shown_in_leaves(result) == set(result.tree.leaf_of)
    left_out = result.reports[leaf_with(result.tree, "v1-1")].left_out
    assert (left_out.shortened, len(left_out.record_ids)) == (1, 1)


def test_all_relationships_between_two_hubs_reach_a_prompt():
    links = [Link("a", "b", f"call {at}") for at in range(300)]
    result = written(Sketch({"a": "", "b": ""}, links, [("a", "", "x"), ("b", "", "x")]))
    assert_within(1200, result)
    assert sum(record.kind == "relationship" for record in shown_in_leaves(result)) == 300
    assert not any(report.left_out.record_ids for report in result.reports.values())


def test_the_limit_holds_where_a_prompt_costs_more_than_its_lines():
    template = Template(
        "report", TokenCounter(lambda text: estimate(text) + 90 * text.count("\n["))
    )
    tree = written(villages(12)).tree
    leaf = max(tree.root.leaves(), key=lambda leaf: leaf.tokens)
    asked = Composer(tree, template, 1200).prompt(leaf, {})
    assert asked.prompt.tokens <= 1200
    assert asked.context.lines and asked.context.left_out


def test_a_child_with_no_report_is_left_out_with_its_links():
    result = written(villages(12), 1500)
    parent = result.tree.root.leaves()[0].parent
    absent, *others = parent.children
    asked = result.composer.prompt(parent, {c: result.reports[c] for c in others})
    hidden = [*absent.all_records(), *result.reports[absent].findings]
    assert any(line.source in hidden for line in result.asked[parent].context.lines)
    assert asked.context.lines
    assert not any(line.source in hidden for line in asked.context.lines)


def test_unknown_citations_are_dropped_and_counted():
    result = written(Sketch({"a": ""}))
    asked = result.asked[result.tree.root]
    reply = ReportReply("T", "S", 1, "R", (Statement("Fact.", ("e1", "e2", "f9")),))
    report = result.composer.report(asked, reply)
    assert report.findings[0].evidence == list(map(Citations(result.tree), result.tree.leaf_of))
    assert report.invalid_citations == 2


def test_instructions_that_fill_the_prompt_are_refused():
    template = Template("report", TokenCounter(), instructions="Be thorough. " * 3000)
    with pytest.raises(SettingsError, match="Shorten `instructions`"):
        room_for_records(template, 8000)
