"""Telling an edit that only appends, and so takes nothing back, from any other."""

import re
from os.path import commonprefix

from neo4j_graphrag_ext.graph.records import Record
from neo4j_graphrag_ext.index.passages import CONTINUED

_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’」)]*$""")


def text_of(lines: list[str], like: str) -> str:
    """A record's old text, from its stored lines. `like` shows where a cut fell on a space."""
    text = lines[0]
    for line in lines[1:]:
        piece = line.partition(CONTINUED)[2]
        text += piece if like.startswith(piece, len(text)) else f" {piece}"
    return text


def keeps_all(old: str, record: Record) -> bool:
    """Whether it is its old text, at most with whole sentences or list items added in one place."""
    if old == record.text:  # as for a claim whose subject has since become an entity
        return True
    new, grown = record.text, len(record.text) - len(old)
    at = len(commonprefix([old, new]))  # noqa: RUF071 (text, not paths)
    if grown <= 0 or not old or new[at + grown :] != old[at:]:
        return False
    # The same characters can often be read as put in a little earlier.
    while not _is_whole(old[max(0, at - 8) : at], new[at : at + grown], old[at : at + 2], record):
        if at == 0 or old[at - 1] != new[at - 1 + grown]:
            return new.startswith(old) and _is_first_description(old, new[len(old) :])
        at -= 1
    return True


def _is_whole(before: str, added: str, after: str, record: Record) -> bool:
    ends_prose, ends_fact = after in ("", " ("), after in ("", ")", "; ")
    if _SENTENCE_END.search(before) and ends_prose:
        return added.startswith(" ") or not before.isascii()
    if record.has_items and (ends_prose or ends_fact):
        return added.startswith((", ", " "))
    is_new_fact = added.startswith("; ") and after == ")"
    return is_new_fact or (added.startswith(", ") and after == "; ")


def _is_first_description(old: str, added: str) -> bool:
    return ": " not in old and added.startswith(": ")
