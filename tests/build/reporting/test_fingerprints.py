import random
from dataclasses import replace

import pytest

from neo4j_graphrag_ext.build.reporting.fingerprints import Head
from tests.build.planning.sketches import Link, Sketch, leaf_with, villages
from tests.build.reporting.writing import FINGERPRINTER, written

LAND = villages(30)
BEFORE = written(LAND)
ROOT = BEFORE.tree.root
HEADS = [Head.of(BEFORE.reports[child]) for child in ROOT.children]


def fingerprints(result):
    return {report.fingerprint: community for community, report in result.reports.items()}


def test_the_same_graph_in_another_order_keeps_every_fingerprint():
    after = written(LAND.shuffled(random.Random(1)), before=BEFORE)
    assert fingerprints(after).keys() == fingerprints(BEFORE).keys()


def test_one_new_relationship_makes_its_leaf_and_the_ancestors_stale():
    after = written(LAND + Sketch(links=[Link("v7-1", "v7-4")]), before=BEFORE)
    stale = [c for key, c in fingerprints(after).items() if key not in fingerprints(BEFORE)]
    leaf = leaf_with(after.tree, "v7-1")
    assert stale == [leaf, *leaf.ancestors()]
    assert leaf.level > 1


@pytest.mark.parametrize(
    "change", [{"language": "Dutch"}, {"instructions": "Rhyme."}, {"epoch": 1}]
)
def test_a_new_language_new_instructions_and_a_rebuild_make_a_leaf_stale(change):
    leaf = ROOT.leaves()[0]
    assert replace(FINGERPRINTER, **change)(leaf) != FINGERPRINTER(leaf)


def test_token_counts_and_the_order_of_children_do_not_count():
    assert FINGERPRINTER(replace(ROOT, tokens=1), HEADS[::-1]) == BEFORE.reports[ROOT].fingerprint


@pytest.mark.parametrize(
    ("change", "is_stale"),
    [
        ({"title": "Other"}, True),
        ({"summary": "Other."}, True),
        ({"findings": []}, True),
        ({"kind": "model"}, True),
        ({"model": "newer", "prompt_version": 99, "tokens": 1}, False),
    ],
)
def test_a_parent_depends_on_what_its_children_say(change, is_stale):
    other = Head.of(BEFORE.reports[ROOT.children[0]].model_copy(update=change))
    assert (FINGERPRINTER(ROOT, [other, *HEADS[1:]]) != FINGERPRINTER(ROOT, HEADS)) == is_stale
