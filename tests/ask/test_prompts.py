from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.ask.material import Item, Match, Material
from neo4j_graphrag_ext.ask.prompts import Prompts, Scored
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.reports import Finding, Report

lengths = st.lists(st.integers(1, 900), max_size=25)
limits = st.integers(1000, 4000)


def report(number, finding_lengths):
    findings = [
        Finding(id=f"grf-{number}-{at}", text="word " * length, evidence=[], record_ids=[])
        for at, length in enumerate(finding_lengths)
    ]
    return Report.model_construct(title="T", summary="S", kind="model", findings=findings)


def ids_in(prompts):
    return sorted(line.source.id for prompt in prompts for line in prompt.lines.values())


@given(st.lists(lengths, min_size=1, max_size=5), limits)
def test_every_finding_is_in_one_prompt_and_no_prompt_is_too_long(reports, limit):
    material = Material([], [report(*pair) for pair in enumerate(reports)], [], [], "none")
    prompts, _ = Prompts("Why?", TokenCounter(), limit, "", "").for_material(material, None)
    assert ids_in(prompts) == sorted(f.id for one in material.reports for f in one.findings)
    assert max(prompt.tokens for prompt in prompts) <= limit


@given(lengths, lengths, limits, st.integers(2000, 12000))
def test_map_and_reduce_together_keep_to_the_budget(records, points, limit, budget):
    depth = [
        Match(Item(str(at), "entity", "word " * length, "", ()), 1)
        for at, length in enumerate(records)
    ]
    prompts = Prompts("Why?", TokenCounter(), limit, "", "")
    batches, kept = prompts.for_material(Material([], [report(0, [])], depth, [], "text"), budget)
    assert ids_in(batches) == sorted(match.item.id for match in kept.depth)
    assert len(kept.depth) + len(kept.unread) == len(depth)
    left = budget - sum(prompt.tokens for prompt in batches)
    reduce = prompts.for_reduce([Scored("word " * length, 1, ()) for length in points], left)
    assert reduce.tokens <= min(left, limit)
    assert bool(reduce.lines) == bool(points)
