"""The two context rules. Here a line costs its words and one more."""

from types import SimpleNamespace

from neo4j_graphrag_ext.build.planning.tree import Community
from neo4j_graphrag_ext.build.reporting.context import POOL_NOTE, leaf_context, parent_context
from neo4j_graphrag_ext.results.reports import Finding
from tests.build.planning.sketches import WORDS, Link, Sketch

# Degrees: A 4, B 3, C 2, D 2, E 1.
TOWN = Sketch(
    dict.fromkeys("ABCDE", ""),
    [Link(*ends, "x") for ends in ("AE", "CB", "AB", "BD", "AC", "AD")],
    [("E", "", "late"), ("B", "", "early")],
)


def texts(context):
    return [line.text for line in context.lines]


def test_a_leaf_shows_source_target_relationship_and_claims_by_combined_degree():
    shown = texts(leaf_context(list(TOWN.graph()), 1000, WORDS))
    assert shown[:4] == ["A", "B", "A -> B: x", "Claim about B: early"]
    assert sorted([shown[4:6], shown[6:8]]) == [["C", "A -> C: x"], ["D", "A -> D: x"]]
    at = shown.index("E")
    assert shown[at : at + 3] == ["E", "A -> E: x", "Claim about E: late"]
    assert len(shown) == len(set(shown)) == 13


def test_under_a_tight_limit_the_lowest_ranks_are_left_out_and_listed():
    records = list(TOWN.graph())
    everything = texts(leaf_context(records, 1000, WORDS))
    context = leaf_context(records, 42, WORDS)
    assert 8 < len(context.lines) < 13
    assert texts(context) + [record.text for record in context.left_out] == everything
    assert context.tokens <= 42 < context.tokens + context.left_out[0].tokens
    assert not context.shortened


def test_what_no_relationship_brought_in_follows_under_a_note():
    apart = Sketch({"Z": ""}, claims=[("a stranger", "", "lost"), ("Z", "", "alone")])
    shown = texts(leaf_context(list((TOWN + apart).graph()), 1000, WORDS))
    assert shown[0] == POOL_NOTE
    assert shown[-3:] == ["Z", "Claim about Z: alone", "Claim about a stranger: lost"]


def test_an_end_in_another_leaf_appears_by_name_only():
    records = [r for r in TOWN.graph() if r.text in ("E", "C", "A -> E: x", "A -> C: x")]
    assert texts(leaf_context(records, 1000, WORDS)) == ["C", "A -> C: x", "E", "A -> E: x"]


def test_one_long_record_is_shortened_and_crowds_out_nothing():
    context = leaf_context(list((TOWN + Sketch({"A": "word " * 5000})).graph()), 500, WORDS)
    assert [record.key for record in context.shortened] == ["A"]
    assert texts(context)[0].endswith("…")
    assert 400 < WORDS.line(texts(context)[0]) <= context.tokens <= 500
    assert not context.left_out


def child(name, tokens):
    """A leaf whose one entity takes so many tokens."""
    records = Sketch({name: "word " * (tokens - 2)}).graph().entities
    return Community(name, records=records, tokens=tokens)


def report(name, findings=4, summary="Short."):
    """4 tokens of heading, and 4 for each finding."""
    return SimpleNamespace(
        title=name,
        summary=summary,
        findings=[
            Finding(id=f"{name}{at}", text=f"{name} finding {at}", evidence=[], record_ids=[])
            for at in range(findings)
        ],
    )


CHILDREN = [child("mid", 100), child("small", 50), child("large", 200)]
REPORTS = {community: report(community.id) for community in CHILDREN}


def parent(room, links=(), children=CHILDREN, reports=REPORTS):
    context = parent_context(children, reports, links, room, WORDS)
    assert context.tokens == sum(map(WORDS.line, texts(context))) <= room
    return context


def shown_whole(context):
    return {line.source.key for line in context.lines if line.letter == "e"}


def findings(context):
    return [line.source.id for line in context.lines if line.letter == "f"]


def test_a_parent_whose_elements_fit_is_summarised_directly():
    context = parent(350)
    assert shown_whole(context) == {"large", "mid", "small"}
    assert len(context.lines) == 3


def test_reports_replace_elements_largest_first_and_only_as_needed():
    rooms = {349: {"mid", "small"}, 170: {"mid", "small"}, 169: {"small"}, 90: {"small"}, 89: set()}
    for room, whole in rooms.items():
        context = parent(room)
        assert shown_whole(context) == whole
        assert len(findings(context)) == 4 * (3 - len(whole))
        assert context.findings_left_out == 0


def test_elements_that_are_shorter_than_their_report_stay():
    wordy = REPORTS | {CHILDREN[0]: report("mid", findings=30)}
    assert shown_whole(parent(145, reports=wordy)) == {"mid"}


def test_sizes_saved_by_another_counter_cost_no_findings():
    stale = [Community(c.id, records=c.records, tokens=c.tokens // 2) for c in CHILDREN]
    context = parent(100, children=stale, reports={c: report(c.id) for c in stale})
    assert shown_whole(context) == {"small"}
    assert len(findings(context)) == 8


def test_reports_that_overflow_are_trimmed_evenly_and_the_cut_is_counted():
    context = parent(12 + 7 * 4)
    assert findings(context) == ["large0", "large1", "large2", "mid0", "mid1", "small0", "small1"]
    assert context.findings_left_out == 5


def test_one_long_summary_does_not_take_the_room_of_all_findings():
    wordy = {c: report(c.id, summary="word " * 500) for c in CHILDREN}
    assert len(findings(parent(100, reports=wordy))) == 12


def test_room_left_over_goes_to_the_best_ranked_links_between_children():
    links = TOWN.graph().relationships
    context = parent(60 + 5 + 3 * 5, links)
    assert texts(context)[-4:-2] == ["Relationships between the parts:", "A -> B: x"]
    assert set(texts(context)[-2:]) == {"A -> C: x", "A -> D: x"}
    assert (context.links_left_out, context.findings_left_out) == (3, 0)


def test_a_link_is_shown_once():
    graph = Sketch({"A": "", "B": ""}, [Link("A", "B")]).graph()
    (a, b), links = graph.entities, graph.relationships
    children = [
        Community("a", records=[a, *links], tokens=7),
        Community("b", records=[b], tokens=2),
    ]
    context = parent(100, links, children, {c: report(c.id) for c in children})
    assert texts(context) == ["A", "B", "A -> B: knows"]
