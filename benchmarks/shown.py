"""Which of a graph's records stand whole, on a line of their own, in some prompt.

The expected lines are spelled out here and not taken from the product, so that a fault in its
rendering shows as lost coverage. A quotation inside a finding does not count.
"""

import re
from collections.abc import Iterable

from benchmarks.folder import Row

RAW_RECORD = re.compile(r"\[[er]\d+\] (.*)")
SHORT_ID = re.compile(r"\[([a-z]\d+)\]")


class Shown:
    def __init__(self, prompt_lines: Iterable[str]) -> None:
        records = filter(None, map(RAW_RECORD.match, prompt_lines))
        self._hashes = {hash(record[1].strip()) for record in records}  # text would take gigabytes

    def entity(self, node: Row) -> bool:
        return self._any([f"{node['name']} ({node['label']})", node["name"]], node)

    def relationship(self, row: Row, names: dict[str, str]) -> bool:
        source, target = names[row["source"]], names[row["target"]]
        kind = "" if row["type"] == "RELATED" else row["type"]
        arrows = [f"-{kind}->"] if kind else ["->", "-->", "-RELATED->"]
        heads = [f"{source} {arrow} {target}" for arrow in arrows]
        description = _tidy(row["description"]).casefold()
        if all(_tidy(name).casefold() in description for name in (source, target)):
            heads.insert(0, kind)
        return self._any(heads, row)

    def _any(self, heads: list[str], record: Row) -> bool:
        description = _tidy(record["description"])
        lines = (": ".join(filter(None, (_tidy(head), description))) for head in heads)
        return any(hash(line) in self._hashes for line in lines)


def _tidy(text: str | None) -> str:
    return SHORT_ID.sub(r"‹\1›", " ".join((text or "").split()))
