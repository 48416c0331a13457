from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.ask.material import Match, Material, Scored
from neo4j_graphrag_ext.index.bounds import Bounds
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.reports import CommunitySummary, Finding, Report
from tests.ask.parts import prompts_for, record

lengths = st.lists(st.integers(1, 900), max_size=25)
limits = st.integers(1000, 4000)


def excerpt(number, finding_lengths, limit, most=None):
    findings = [
        Finding(id=f"grf-{number}-{at}", text="word " * length, evidence=[], record_ids=[])
        for at, length in enumerate(finding_lengths)
    ]
    report = Report.model_construct(title="T", summary="S", kind="model", findings=findings)
    community = CommunitySummary.model_construct(report_tokens=10**6, kind="model")
    return prompts_for(limit).excerpt(community, report, most)


def ids_in(prompts):
    return sorted(line.source.id for prompt in prompts for line in prompt.lines.values())


@given(st.lists(lengths, min_size=1, max_size=5), limits)
def test_every_finding_is_in_one_prompt_and_no_prompt_is_too_long(reports, limit):
    material = Material(Bounds(), [excerpt(*pair, limit) for pair in enumerate(reports)])
    prompts, _ = prompts_for(limit).for_mapping(material, None)
    assert len(set(ids_in(prompts))) == len(ids_in(prompts)) == sum(map(len, reports))
    assert max(prompt.tokens for prompt in prompts) <= limit


@given(lengths, st.integers(200, 3000))
def test_a_long_report_is_cut_to_its_room_and_the_rest_counted(findings, most):
    cut = excerpt(0, findings, 8000, most)
    assert sum(TokenCounter().line(line.text) for line in cut.lines) <= most
    assert len(cut.lines) - 1 + cut.findings_left == len(findings)


@given(lengths, lengths, limits, st.integers(2000, 12000))
def test_map_and_reduce_together_keep_to_the_budget(records, points, limit, budget):
    depth = [Match(record("word " * length), f"Search {length % 3}:") for length in records]
    prompts = prompts_for(limit, budget)
    batches, kept = prompts.for_mapping(Material(Bounds(), [excerpt(0, [], limit)], depth), budget)
    assert ids_in(batches) == sorted(match.item.id for match in kept.depth)
    assert len(kept.depth) + len(kept.unread) == len(depth)
    left = budget - sum(prompt.tokens for prompt in batches)
    reduce, fitted = prompts.for_reduce([Scored("word " * n, 1, ()) for n in points], left)
    assert reduce.tokens <= min(left, limit)
    assert len(reduce.lines) == fitted >= bool(points)
