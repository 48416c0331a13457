"""The real values nearest to one that a filter names. All are from within reach."""

from collections import Counter

from neo4j_graphrag_ext.ask.exact.reach import Reach
from neo4j_graphrag_ext.text import close_to, one_line

_SAMPLE = 5000
_FEW = 40
_LENGTH = 80


def spellings(
    reach: Reach, match: str, items: str, operator: str, values: list[str]
) -> dict[str, list[str]]:
    """For each value that occurs, how it is spelt, in whatever case. `items` is a list of texts."""
    if operator != "=":
        test = f"any(word IN {items} WHERE toLower(word) {operator} toLower($value))"
        statement = f"{match} AND {test} RETURN 1 LIMIT 1"
        return {value: [value] for value in values if reach.read(statement, value=value)}
    rows = reach.read(
        f"{match} UNWIND {items} AS word "
        "WITH word WHERE any(value IN $values WHERE toLower(value) = toLower(word)) "
        "WITH DISTINCT word UNWIND $values AS value "
        "WITH value, word WHERE toLower(value) = toLower(word) "
        "RETURN value, collect(DISTINCT word) AS words",
        values=values,
    )
    return {row["value"]: sorted(row["words"]) for row in rows}


def real_values(reach: Reach, match: str, items: str, value: str) -> str:
    """A sentence for whoever tries again.

    A translation is near to nothing, so where values repeat it also gives the commonest.
    """
    words = (
        f"{match} UNWIND {items} AS whole WITH left(whole, {_LENGTH}) AS word "
        "WHERE word IS NOT NULL"
    )
    [row] = reach.read(f"{words} WITH word LIMIT {_SAMPLE} RETURN collect(word) AS words")
    uses: Counter[str] = Counter(row["words"])
    if uses.total() < _SAMPLE and len(uses) <= _FEW:
        ordered = close_to(value, uses, _FEW, 0.6)
        return f"The real values are: {_quoted([*ordered, *sorted(uses)])}."
    lowered = value.lower()[:_LENGTH]
    size = 3 if len(lowered) > 5 else 2
    pieces = {lowered[at : at + size] for at in range(max(1, len(lowered) - size + 1))}
    rows = reach.read(
        f"{words} WITH word, toLower(word) AS lowered "
        "WITH word, size([piece IN $pieces WHERE lowered CONTAINS piece]) AS shared "
        "WHERE shared > 0 RETURN DISTINCT word, shared "
        "ORDER BY shared DESC, size(word), word LIMIT 100",
        pieces=sorted(pieces),
    )
    sharing = [row["word"] for row in rows]
    nearest = [*close_to(value, sharing, 5, 0.6), *sharing[:5]]
    common = [word for word, count in uses.most_common(_FEW // 2) if count > 2]
    sentences = [f"The nearest real values are: {_quoted(nearest)}."] if nearest else []
    if common or not nearest:
        sentences.append(f"Some real values are: {_quoted(common or list(uses)[:5])}.")
    return " ".join(sentences)


def _quoted(words: list[str]) -> str:
    return ", ".join(repr(one_line(word)) for word in dict.fromkeys(words)) or "none"
