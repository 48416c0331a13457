"""Checking an answer's citations, whole or as it streams, and numbering what they point to."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from neo4j_graphrag_ext.ask.material import Item
from neo4j_graphrag_ext.ask.prompts import Scored
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.replies import without_reasoning
from neo4j_graphrag_ext.text import printable

_ID = r"(?:gr[cfpr]-[0-9a-f-]+|[a-z]\d+)"
_JOINER = r"(?:\s*(?:[,;，、&–-]|and)\s*|\s+)"
_CITATION = re.compile(
    rf"([ \t]*)(?:[\[【]\^?\s*({_ID}(?:{_JOINER}{_ID})*)\s*[\]】]|\((p\d+(?:{_JOINER}p\d+)*)\))",
    re.IGNORECASE,
)
_JOINS = re.compile(r"[a-zA-Z\d\]]")
_RANGE = re.compile(r"\bp(\d{1,3})\s*[–-]\s*p(\d{1,3})\b")
# The end of a streamed text that may yet turn out to be a citation or the start of reasoning.
_UNDECIDED = re.compile(r"(?:[\[【(][\w\s,;，、&–^-]{0,400}|^\s*<[a-zA-Z]{0,9})\Z")


class Markers:
    """Numbers findings and records in the order in which they are first cited."""

    def __init__(self) -> None:
        self.of: dict[Item, str] = {}
        self._numbers: Counter[str] = Counter()

    def mark(self, item: Item) -> str:
        if item not in self.of:
            self._numbers[item.kind] += 1
            self.of[item] = f"{item.kind[0]}{self._numbers[item.kind]}"
        return self.of[item]

    def bracketed(self, items: Iterable[Item]) -> str:
        return "".join(f"[{self.mark(item)}]" for item in dict.fromkeys(items))


@dataclass(frozen=True)
class CitedText:
    text: str
    markers: Markers
    invalid: int = 0


def check_citations(reply: str, prompt: Prompt[Scored]) -> CitedText:
    """Put what a point cites in place of its id, and remove ids that the prompt did not hold."""
    markers, invalid = Markers(), 0
    last_end, in_this_run = -1, set[Item]()

    def resolve(found: re.Match[str]) -> str:
        nonlocal invalid, last_end
        listed = _RANGE.sub(_spelt_out, (found[2] or found[3]).lower())
        points, unknown = prompt.sources(re.findall(_ID, listed))
        if found[3] and not points:
            return found[0]  # such as "(p95)", which is prose
        if found.start() != last_end:
            in_this_run.clear()
        items = [item for point in points for item in point.items if item not in in_this_run]
        in_this_run.update(items)
        invalid, last_end = invalid + unknown, found.end()
        if items:
            return found[1] + markers.bracketed(items)
        # What stood on both sides must not join into a new id.
        return " " if _JOINS.match(found.string, found.end()) else ""

    text = _CITATION.sub(resolve, printable(without_reasoning(reply)))
    return CitedText(text.strip(), markers, invalid)


def _spelt_out(span: re.Match[str]) -> str:
    return " ".join(f"p{number}" for number in range(int(span[1]), int(span[2]) + 1)) or span[0]


class CheckedStream:
    """Passes on a reply's text once no later text can change it."""

    def __init__(self, prompt: Prompt[Scored], on_text: Callable[[str], object] | None) -> None:
        self._prompt = prompt
        self._on_text = on_text
        self._reply = self._shown = ""

    def update(self, reply: str) -> bool:
        """Takes the whole reply so far. Returns whether there is an answer in it yet."""
        self._reply = reply
        if self._on_text is None:
            return bool(without_reasoning(reply).strip())
        self._show(check_citations(_UNDECIDED.sub("", reply), self._prompt).text)
        return bool(self._shown)

    def finish(self) -> CitedText:
        cited = check_citations(self._reply, self._prompt)
        self._show(cited.text)
        return cited

    def _show(self, text: str) -> None:
        # Reasoning that had no opening tag is known only once it ends.
        new = text[len(self._shown) :] if text.startswith(self._shown) else f"\n\n{text}"
        self._shown = text
        if new and self._on_text:
            self._on_text(new)
