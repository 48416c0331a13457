import threading

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.llm import tokens
from neo4j_graphrag_ext.llm.tokens import TokenCounter, estimate, load_counter

# With their counts in o200k_base.
COUNTED = {
    "The harbour master closed the northern pier after the storm of 12 March, "
    "and the ferries now leave from the old coal quay.": 27,
    "THE HARBOUR MASTER CLOSED THE NORTHERN PIER AFTER THE STORM OF 12 MARCH.": 22,
    "[r12] DEPENDS: libgtk-3-0 depends on libglib2.0-0": 21,
    "风暴过后，港务长关闭了北码头，渡船现在从旧煤码头出发。": 25,
    "После шторма начальник порта закрыл северный причал.": 15,
    "Satamakapteeni sulki pohjoisen laiturin myrskyn jälkeen.": 18,
    "ከማዕበሉ በኋላ የወደቡ ኃላፊ ሰሜናዊውን መርከብ ማቆሚያ ዘጋው።": 73,
    "ຫຼັງຈາກພາຍຸ ນາຍທ່າເຮືອໄດ້ປິດທ່າເຮືອທາງເໜືອ": 77,
    "ଝଡ଼ ପରେ ବନ୍ଦର ଅଧିକାରୀ ଉତ୍ତର ଘାଟ ବନ୍ଦ କରିଦେଲେ।": 45,
    "Invoice 480213 (amount: 7141.29; date: 2021-03-14)": 23,
}


@pytest.fixture
def vocabulary(monkeypatch):
    """Call it with what tiktoken should do in place of its download."""
    monkeypatch.setattr(tokens, "_load_counter", tokens.cache(tokens._load_counter.__wrapped__))
    return lambda load: monkeypatch.setattr(tiktoken, "get_encoding", load)


@pytest.mark.parametrize(("text", "exact"), COUNTED.items(), ids=range(len(COUNTED)))
def test_the_estimate_is_high_but_not_by_much(text, exact):
    assert exact <= estimate(text) <= 1.4 * exact


@given(st.lists(st.text(), max_size=30))
def test_estimated_lines_add_up_to_at_least_their_prompt(texts):
    counter = TokenCounter()
    prompt = "\n".join(f"[e{at}] {text}" for at, text in enumerate(texts))
    assert counter.count(prompt) <= max(1, sum(map(counter.line, texts)))


@given(st.text(max_size=300), st.integers(10, 200))
def test_a_clipped_text_fits_and_is_marked(text, most):
    counter = TokenCounter()
    clipped = counter.clip(text, most)
    assert counter.line(clipped) <= most
    if counter.line(text) <= most:
        assert clipped == text
    else:
        assert clipped.endswith("…") and text.startswith(clipped[:-1])


def test_tiktoken_counts_special_tokens_and_long_runs_as_plain_text(vocabulary):
    by_byte = tiktoken.Encoding(
        "bytes",
        pat_str=r"\S+|\s+",
        mergeable_ranks={bytes([byte]): byte for byte in range(256)},
        special_tokens={"<|endoftext|>": 256},
    )
    vocabulary(lambda name: by_byte)
    counter = load_counter("o200k_base")
    assert counter.exact
    assert counter.count("<|endoftext|>") == 13
    assert counter.count("x" * 1_000_001) == 1_000_001


def test_with_no_vocabulary_tokens_are_estimated_and_that_is_said_once(vocabulary, caplog):
    def offline(name):
        raise ConnectionError

    vocabulary(offline)
    assert not load_counter("o200k_base").exact
    assert not load_counter("o200k_base").exact
    assert caplog.text.count("tokens are estimated") == 1


def test_a_download_that_hangs_is_not_waited_for(vocabulary, monkeypatch):
    released = threading.Event()
    vocabulary(lambda name: released.wait(30))
    monkeypatch.setattr(tokens, "_VOCABULARY_WAIT_SECONDS", 0.01)
    assert not load_counter("o200k_base").exact
    released.set()


def test_an_unknown_encoding_is_named_with_the_nearest_one():
    with pytest.raises(SettingsError, match="Did you mean 'o200k_base'"):
        load_counter("o200k")
