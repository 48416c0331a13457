import numpy as np

from neo4j_graphrag_ext.build.clustering.edges import Edges, components
from neo4j_graphrag_ext.build.clustering.grouping import group, members_of, merge, refine, split
from tests.build.planning.sketches import neighbourhoods


def edges(*triples):
    return Edges.of(*zip(*triples, strict=True))


def test_parallel_edges_add_up_and_loops_go():
    joined = edges((0, 1, 1), (1, 0, 2), (2, 2, 5), (1, 3, 1)).among([3, 1, 0], 4)
    assert list(joined) == [(0, 1, 1), (1, 2, 3)]


def test_components_are_named_after_their_lowest_item():
    assert components(edges((4, 3, 1), (3, 1, 1), (0, 5, 1)), 6) == [0, 1, 2, 1, 1, 0]


def test_scarce_room_goes_to_the_most_ties_for_the_size():
    ties = edges((0, 1, 1), (0, 2, 5))
    assert members_of(merge(np.arange(3), np.array([6, 2, 4]), ties, 10)) == [[0, 2], [1]]


def test_an_item_moves_to_the_group_that_it_is_more_tied_to_if_there_is_room():
    groups, sizes = np.array([0, 0, 0, 1, 1]), np.ones(5, int)
    ties = edges((0, 1, 9), (1, 2, 1), (2, 3, 2), (3, 4, 9))
    assert refine(groups, sizes, ties, 3).tolist() == [0, 0, 1, 1, 1]
    assert refine(groups, sizes, ties, 2).tolist() == [0, 0, 0, 1, 1]


def test_one_call_splits_all_groups_of_a_depth():
    calls = []

    def leiden(part, gamma):
        calls.append((round(part.weights.sum(), 6), gamma))
        return neighbourhoods(part, gamma)

    ties = edges((0, 1, 9), (1, 2, 1), (2, 3, 9), (3, 4, 1), (4, 5, 90), (5, 6, 1), (6, 7, 90))
    parts = split(np.repeat([0, 1], 4), np.ones(8, int), ties, 2, leiden)
    assert members_of(parts) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert calls == [(2, 2)]


def test_leiden_gets_no_two_equal_weights_and_the_same_ones_each_time():
    seen = []

    def leiden(part, gamma):
        seen.append(part.weights.tolist())
        return neighbourhoods(part, gamma)

    pairs = edges(*((at, at + 1, 1) for at in range(0, 100, 2)))
    for _ in range(2):
        split(np.zeros(100, int), np.ones(100, int), pairs, 2, leiden)
    first, second = seen
    assert first == second
    assert len(set(first)) == 50


def test_no_group_spans_two_origins():
    within = np.array([0, 1, 0, 1])
    groups = group(np.ones(4, int), edges((0, 1, 9)), 10, neighbourhoods, within)
    assert sorted(members_of(groups)) == [[0, 2], [1, 3]]
