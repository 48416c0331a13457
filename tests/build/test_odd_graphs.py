"""Graphs at the edges build, answer, and are found unchanged."""

import pytest

from neo4j_graphrag_ext.llm.tokens import estimate
from tests.build.invariants import assert_fresh, marks_in

WEIGHTS = [0, -3, float("nan"), float("inf"), 1e300, 1e-300, "heavy", "2", True, [1, 2], None]


def people(count, description="Keeps llamas."):
    return [{"id": f"p{n}", "description": f"{description} own{n}x"} for n in range(count)]


def link(source, target, **properties):
    return {"source": f"p{source}", "target": f"p{target}", **properties}


GRAPHS = {
    "one node": (people(1), []),
    "no relationships": (people(120), []),
    "self-loops": (people(60), [link(n, n) for n in range(60)]),
    "parallel edges": (
        people(2),
        [link(n % 2, 1 - n % 2, description="Again.") for n in range(99)],
    ),
    "odd weights": (people(67), [link(n, n // 2, weight=WEIGHTS[n % 11]) for n in range(1, 67)]),
    "100 KB": (people(2, "Keeps llamas. " * 7500), [link(0, 1, description="y" * 100_000)]),
    "special tokens": (people(2, "<|endoftext|> llamas"), [link(0, 1, description="<|im_end|>")]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_it_builds_and_answers(graph, model, open_index, name):
    graph.add(*GRAPHS[name])
    index = open_index()
    index.refresh()
    if name == "100 KB":
        assert index.status().indexes[0].records_left_out == 3
        assert {"own0x", "own1x"} <= marks_in(graph.our_text())
    else:
        assert_fresh(graph)
    assert index.ask("Who keeps llamas?").sources
    assert max(estimate(call.prompt) for call in model.calls) <= 8000
    assert index.refresh().runs[0].outcome == "unchanged"
