import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.ask.citations import CheckedStream, check_citations
from neo4j_graphrag_ext.ask.material import Item
from neo4j_graphrag_ext.ask.prompts import Prompts, Scored
from neo4j_graphrag_ext.llm.tokens import TokenCounter

FINDING, ENTITY = Item("a", "finding", "", "", ()), Item("b", "entity", "", "", ())
POINTS = [Scored("One", 9, (FINDING,)), Scored("Two", 9, (ENTITY, FINDING))]
PROMPT = Prompts("Why?", TokenCounter(), 8000, "", "").for_reduce(POINTS)


@pytest.mark.parametrize(
    ("reply", "text", "invalid"),
    [
        ("A [p1]. B [p2].", "A [f1]. B [e1][f1].", 0),
        ("A [p1][p2].", "A [f1][e1].", 0),
        ("A [p1, p9]. B [p7].", "A [f1]. B.", 2),
        ("A [P1-P2]. B 【p1】. C (p1).", "A [f1][e1]. B [f1]. C [f1].", 0),
        ("A [e1]. B [grf-0123456789ab-01234567].", "A. B.", 2),
        ("A [f[x9]1].", "A [f 1].", 1),
        ("Slow (p95), see a[1] and [this].", "Slow (p95), see a[1] and [this].", 0),
        ("<think>[p2]</think>A\x1b[2J [p1]", "A [2J [f1]", 0),
    ],
)
def test_citations_are_resolved_or_removed(reply, text, invalid):
    cited = check_citations(reply, PROMPT)
    assert (cited.text, cited.invalid) == (text, invalid)


@given(
    st.lists(st.sampled_from(["Word", " ", ".", "\n", "[p1]", "[p2, p8]", "[e99]", "(p1)", "[so"])),
    st.sampled_from(["", "<think>[p2] hm</think>"]),
    st.integers(1, 7),
)
def test_a_stream_shows_just_the_checked_text_wherever_it_breaks(parts, reasoning, step):
    reply, shown = reasoning + "".join(parts), []
    stream = CheckedStream(PROMPT, shown.append)
    for end in range(step, len(reply) + step, step):
        stream.update(reply[:end])
    assert stream.finish().text == "".join(shown) == check_citations(reply, PROMPT).text
