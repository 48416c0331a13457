"""How texts are put in order. By the alphabet, "$900" would be more than "$1,200"."""

import re
from dataclasses import replace

from neo4j_graphrag_ext.ask.exact.fields import Fields, Term
from neo4j_graphrag_ext.ask.exact.form import FormError

_SAMPLE = 200
_PLAIN = re.compile(r"[-+]?(?![0-9]{16})([0-9]+\.?[0-9]*|\.[0-9]+)")
# A code, a date that starts with its year, or a time of day.
_ALPHABETICAL = re.compile(
    r"[^\W\d_]+[-_]?[0-9][-\w]*|[0-9]{4}[-/]([0-9]{2}|[QW][0-9]+)([-/][0-9]{2}.*)?"
    r"|[0-9]{2}(:[0-9]{2})+"
)


class Ranks:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self.notes: list[str] = []

    def is_numeric(self, term: Term) -> bool:
        """Whether it is a text that ranks as a number. Raises FormError if it has no true order."""
        if term.kind in ("number", "date") or term.like or len(term.places) != 1:
            return False
        sample = self._sample(term)
        if 2 * sum(bool(_PLAIN.fullmatch(text)) for text in sample) > len(sample):
            return True
        figures = [text for text in sample if _is_figure(text)]
        if 2 * len(figures) > len(sample):
            raise FormError(
                f"{term.written} is text such as {figures[0]!r}, which is no plain number or ISO "
                "date, so it cannot be ranked or compared by size."
            )
        if any(character.isdigit() for text in sample for character in text):
            self.notes.append(f"{term.written} is text, so it was ranked by the alphabet.")
        return False

    def as_number(self, term: Term) -> Term:
        """A text that `is_numeric`."""
        if term.kind == "list":
            raise FormError(f"{term.written} is a list, so it cannot be compared by size.")
        cypher = term.cypher if term.is_stored else self._fields.text(term)
        return replace(term, cypher=cypher, kind="number", is_stored=True)

    def _sample(self, term: Term) -> list[str]:
        path = self._fields.path
        match = path.alone(path.places[min(term.places)])
        rows = path.reach.read(
            f"{match} UNWIND {self._fields.texts(term)} AS word "
            f"WITH word WHERE word IS NOT NULL RETURN left(word, 40) AS word LIMIT {_SAMPLE}"
        )
        return [row["word"] for row in rows]


def _is_figure(text: str) -> bool:
    digits, letters = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
    return digits >= max(letters, 1) and not _ALPHABETICAL.fullmatch(text)
