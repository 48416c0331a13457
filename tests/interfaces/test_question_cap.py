from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.errors import SpendingError
from neo4j_graphrag_ext.interfaces.question_cap import QuestionCap
from neo4j_graphrag_ext.parallel import Stop, Stopped

HOUR = 3600


def spend(cap, tokens, most=100):
    with cap.admitting(most, lambda: tokens, Stop()):
        pass


def test_spending_leaves_the_count_after_24_hours():
    now = 0
    cap = QuestionCap(100, lambda: now)
    spend(cap, 60)
    now = 10 * HOUR
    spend(cap, 60)
    with pytest.raises(SpendingError, match="Ask again in 14 h"):
        spend(cap, 1)
    now = 24 * HOUR
    spend(cap, 1)
    assert cap.spent == 61


def test_a_question_that_fails_is_counted():
    cap = QuestionCap(100)
    with suppress(OSError), cap.admitting(100, lambda: 30, Stop()):
        raise OSError
    assert cap.spent == 30


def test_the_last_question_goes_alone_and_one_that_waits_can_be_stopped():
    cap, stop = QuestionCap(150), Stop()
    stop.set()
    with (
        cap.admitting(100, lambda: 0, Stop()),
        pytest.raises(Stopped),
        cap.admitting(100, lambda: 0, stop),
    ):
        pass


@given(st.integers(0, 1000), st.lists(st.integers(0, 100), max_size=30))
def test_a_crowd_passes_the_cap_by_less_than_one_question(tokens, costs):
    cap = QuestionCap(tokens)
    with ThreadPoolExecutor(8) as pool:
        asked = [pool.submit(spend, cap, cost) for cost in costs]
    paid = [cost for cost, one in zip(costs, asked, strict=True) if not one.exception()]
    assert cap.spent == sum(paid) < tokens + 100
    assert len(paid) == len(costs) or cap.spent >= tokens
