import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.ask.citations import CheckedStream, check_citations
from neo4j_graphrag_ext.ask.material import Item, Scored
from tests.ask.parts import prompts_for

FINDING, ENTITY = Item("a", "finding", ""), Item("b", "entity", "")
POINTS = [Scored("One", 9, (FINDING,)), Scored("Two", 9, (ENTITY, FINDING))]
PROMPT, _ = prompts_for().for_reduce(POINTS)
TICKETS, _ = prompts_for().for_reduce([Scored("Outage, P1. Typo, p2.", 9, (ENTITY,)), POINTS[0]])
FORMS = [
    "[{}]", "[ID: {}]", "(ID: {})", "[**{}**]", "【{}†L1-L2】", "[Source: {}]", "\\[{}\\]",
    "[^{}]", "[[{}]]", "[{}](#)", "［{}］", "[Quelle: {}]", "(see {})", "[Data: Points ({})]",
    "[来源：{}]",
]  # fmt: skip


@pytest.mark.parametrize(
    ("reply", "text", "invalid"),
    [
        ("A [p1]. B [p2].", "A [f1]. B [e1][f1].", 0),
        ("A [p1][p2].", "A [f1][e1].", 0),
        ("A [p1, p9]. B [p7].", "A [f1]. B.", 2),
        ("A [P1-P2]. B 【p1】. C (p1).", "A [f1][e1]. B [f1]. C [f1].", 0),
        ("A [e1]. B [grf-0123456789ab-01234567].", "A. B.", 2),
        ("A [f[p9]1].", "A [f 1].", 1),
        (
            "A （p1）. B [p 1]. C [p1، p2]. D [p1 und p2].",
            "A [f1]. B [f1]. C [f1][e1]. D [f1][e1].",
            0,
        ),
        ("Slow (p95), see a[1] and [this].", "Slow (p95), see a[1] and [this].", 0),
        ("<think>[p2]</think>A\x1b[2J [p1]", "A [2J [f1]", 0),
    ],
)
def test_citations_are_resolved_or_removed(reply, text, invalid):
    cited = check_citations(reply, PROMPT)
    assert (cited.text, cited.invalid) == (text, invalid)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_resolved_and_an_invented_id_in_it_is_counted(form):
    cited = check_citations(f"A {form.format('p1')}. B {form.format('p99')}.", PROMPT)
    assert (cited.text, cited.invalid) == ("A [f1]. B.", 1)


@pytest.mark.parametrize(
    "text",
    [
        "It has top priority (P1) and (severity: P2).",
        "The ticket [P1] is open, as is the typo (p2).",
        "Sales rose [Q3], in version [v2], on road (A1), by (p1.5).",
        "He said [that the p1 figure was wrong], (in p1 terms), see [the map](maps/p1).",
    ],
)
def test_an_answers_own_words_stay(text):
    cited = check_citations(text, TICKETS)
    assert (cited.text, cited.invalid, cited.markers.of) == (text, 0, {})


@given(
    st.lists(
        st.sampled_from(
            ["Word", " ", ".", "\n", "[p2, p8]", "[e99]", "(p1)", "[so", "NO"]
            + [form.format("p1") for form in FORMS]
        )
    ),
    st.sampled_from(["", "<think>[p2] hm</think>"]),
    st.integers(1, 7),
)
def test_a_stream_shows_just_the_checked_text_wherever_it_breaks(parts, reasoning, step):
    reply, shown = reasoning + "".join(parts), []
    stream = CheckedStream(PROMPT, shown.append, may_search=True)
    for end in range(step, len(reply) + step, step):
        stream.update(reply[:end])
    assert stream.finish().text == "".join(shown) == check_citations(reply, PROMPT).text
