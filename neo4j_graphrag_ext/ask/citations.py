"""Checking an answer's citations, whole or as it streams, and numbering what they point to."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from neo4j_graphrag_ext.ask.material import Item, Scored
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.replies import without_reasoning
from neo4j_graphrag_ext.text import printable

NOTHING, SEARCH = "NOTHING", "SEARCH:"
"""What the model may write in place of an answer."""

_INSIDE = r"[^\[\]【】［］〔〕\n]{1,400}"
_BRACKETS = re.compile(
    rf"(?P<space>[ \t]*)(?:(?:\\?[\[【［〔]){{1,2}}(?P<square>{_INSIDE}?)(?:\\?[\]】］〕]){{1,2}}"
    r"(?P<link>\((?:#[^\s)]*|[cefprt]\d+)?\))?"
    r"|[(（](?P<round>[^()（）\[\]【】\n]{1,400})[)）])"
)
_ID = re.compile(
    r"(?<![a-z\d])(?:gr[cfpr]-[0-9a-f-]+|[cefprt][ _]?\d+(?![a-z\d]|[.,]\d))", re.IGNORECASE
)
_RANGE = re.compile(r"\b([cefprt])(\d{1,3})\s*[–—-]\s*\1?(\d{1,3})\b", re.IGNORECASE)
_LOCATION = re.compile(r"†[^,;]*")  # as in 【p1†L1-L2】
_LABEL = re.compile(
    r"\W*(?:(?:ids?|sources?|refs?|references?|evidence|points?|records?|data|cite|see)\b|cf\.)",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+")
_JOINS = re.compile(r"[a-zA-Z\d\]]")
_MOST_LABEL_WORDS = 2
# The end of a streamed text that may yet turn out to be a citation or the start of reasoning.
_UNDECIDED = re.compile(
    rf"(?:(?:\\?[\[【［〔]){{1,2}}(?:{_INSIDE})?(?:[\]】］〕]{{1,2}}(?:\([^\s)]{{0,80}})?)?"
    r"|[(（][^()（）\[\]【】\n]{0,400}|^\s*<[a-zA-Z]{0,9}|)\\?\Z"
)


class Markers:
    """Numbers findings, records and tables in the order in which they are first cited."""

    def __init__(self) -> None:
        self.of: dict[Item, str] = {}
        self._numbers: Counter[str] = Counter()

    def mark(self, item: Item) -> str:
        if item not in self.of:
            self._numbers[item.kind] += 1
            self.of[item] = f"{item.letter}{self._numbers[item.kind]}"
        return self.of[item]

    def bracketed(self, items: Iterable[Item]) -> str:
        return "".join(f"[{self.mark(item)}]" for item in dict.fromkeys(items))


@dataclass(frozen=True)
class CitedText:
    text: str
    markers: Markers
    invalid: int = 0


def check_citations(reply: str, prompt: Prompt[Scored]) -> CitedText:
    """Put what a line cites in place of its id, and remove ids that the prompt did not hold."""
    markers, invalid = Markers(), 0
    last_end, in_this_run = -1, set[Item]()

    def resolve(found: re.Match[str]) -> str:
        nonlocal invalid, last_end
        if not (ids := _cited(found, prompt)):
            return found[0]
        points, unknown = prompt.sources(ids)
        if found.start() != last_end:
            in_this_run.clear()
        items = [item for point in points for item in point.items if item not in in_this_run]
        in_this_run.update(items)
        invalid, last_end = invalid + unknown, found.end()
        if items:
            return found["space"] + markers.bracketed(items)
        # What stood on both sides must not join into a new id.
        return " " if _JOINS.match(found.string, found.end()) else ""

    text = _BRACKETS.sub(resolve, printable(without_reasoning(reply)))
    return CitedText(text.strip(), markers, invalid)


def _cited(found: re.Match[str], prompt: Prompt[Scored]) -> list[str]:
    """The ids in a pair of brackets. None if the brackets hold the answer's own words."""
    inside = _RANGE.sub(_spelt_out, _LOCATION.sub("", found["square"] or found["round"]))
    written = _ID.findall(inside)
    ids = [re.sub("[ _]", "", id.lower()) for id in written]
    others = _WORD.findall(_ID.sub(" ", inside))
    # A label may come first, and a word like "and" between two ids.
    if not ids or len(others) >= _MOST_LABEL_WORDS + len(ids):
        return []
    is_as_shown, own_words = written == ids, _lookalikes(prompt.user)
    if found["square"]:
        return ids if is_as_shown or own_words.isdisjoint(written) else []
    if _LABEL.match(inside) and (is_as_shown or (":" in inside and own_words.isdisjoint(written))):
        return ids
    # Prose has round brackets too, as in "priority (P1)" and "latency (p95)".
    is_prose = len(others) >= len(ids) and not re.match(r"[^:：]+[:：]", inside)
    is_ours = is_as_shown and any(id in prompt.lines for id in ids)
    return ids if is_ours and not is_prose and own_words.isdisjoint(ids) else []


def _spelt_out(span: re.Match[str]) -> str:
    numbers = range(int(span[2]), int(span[3]) + 1)
    return " ".join(f"{span[1]}{number}" for number in numbers) or span[0]


@lru_cache(maxsize=8)
def _lookalikes(data: str) -> frozenset[str]:
    """Words of the material itself, such as a priority P1, that have the form of an id."""
    return frozenset(_ID.findall(re.sub(r"(?m)^\[\w+\] ", "", data)))


class CheckedStream:
    """Passes on a reply's text once no later text can change it."""

    def __init__(
        self, prompt: Prompt[Scored], on_text: Callable[[str], object] | None, may_search: bool
    ) -> None:
        self._prompt = prompt
        self._on_text = on_text
        self._may_search = may_search
        self._reply = self._shown = ""

    @property
    def found_nothing(self) -> bool:
        return self._bare == NOTHING

    @property
    def search(self) -> str | None:
        """What the model wants searched for before it answers."""
        is_search = self._may_search and self._bare.startswith(SEARCH)
        return self._bare.removeprefix(SEARCH) if is_search else None

    def update(self, reply: str) -> bool:
        """Takes the whole reply so far. Returns whether there is an answer in it yet."""
        self._reply = reply
        may_be_signal = any(signal.startswith(self._bare) for signal in (NOTHING, SEARCH))
        if self._on_text is None or may_be_signal or self.search is not None:
            return bool(self._bare)
        self._show(check_citations(_UNDECIDED.sub("", reply, count=1), self._prompt).text)
        return bool(self._shown or self._bare)

    def finish(self) -> CitedText:
        cited = check_citations(self._reply, self._prompt)
        self._show(cited.text)
        return cited

    @property
    def _bare(self) -> str:
        return without_reasoning(self._reply).strip(" \n\t*`.")

    def _show(self, text: str) -> None:
        # Reasoning that had no opening tag is known only once it ends.
        new = text[len(self._shown) :] if text.startswith(self._shown) else f"\n\n{text}"
        self._shown = text
        if new and self._on_text:
            self._on_text(new)
