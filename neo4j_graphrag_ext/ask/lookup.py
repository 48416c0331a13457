"""Looking things up as a question would, with no model."""

import re
from collections.abc import Iterable

from neo4j_graphrag_ext.ask.material import Item
from neo4j_graphrag_ext.ask.searching import Found
from neo4j_graphrag_ext.ask.subjects import Surroundings
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.index.bounds import bounds_of
from neo4j_graphrag_ext.index.browsing import find_entity
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.index.terms import words_of
from neo4j_graphrag_ext.results.answers import Matches, Neighbourhood
from neo4j_graphrag_ext.results.questions import Scope
from neo4j_graphrag_ext.text import one_line

MOST_LISTED = 1000
_LONGEST_TEXT = 2000
_QUOTED = re.compile('["“„]([^"“”]+)["“”]')


def search(reader: IndexReader, text: str, most: int = 20, scope: Scope | None = None) -> Matches:
    """Up to `most` records, with the entities that the text names first, and a few findings.

    Words in quotation marks must occur as they stand.
    """
    _require_listable(most)
    if not any(character.isalnum() for character in text) or len(text) > _LONGEST_TEXT:
        raise SettingsError(
            f"Give some words to search for, in up to {_LONGEST_TEXT:,} characters."
        )
    bounds, text = bounds_of(reader, scope or Scope()), one_line(text)
    found = Found(reader, bounds, [text], [], 3 * most, None)
    named = [
        *map(Item.of_record, Surroundings(reader, bounds).entities([text])[text]),
        *(item for items in found.pool.named_in(text) for item in items),
    ]
    phrases = [" ".join(words_of(phrase)) for phrase in _QUOTED.findall(text)]

    def quoting(items: Iterable[Item]) -> list[Item]:
        return [i for i in items if all(p in " ".join(words_of(i.text)) for p in phrases)]

    ranked = quoting(dict.fromkeys([*named, *(match.item for match in found.records())]))
    return Matches(
        records=[item.record for item in ranked[:most] if item.record],
        findings=[i.finding for i in quoting(found.findings(1 + most // 4)) if i.finding],
        more=found.more or len(ranked) > most,
    )


def neighbours(reader: IndexReader, name: str, most: int = 100) -> list[Neighbourhood]:
    """One for each entity with that name or key."""
    _require_listable(most)
    entities = [place.record for place in find_entity(reader, name).entities]
    about = Surroundings(reader, bounds_of(reader, Scope())).about([e.key for e in entities], most)
    return [
        Neighbourhood(entity=entity, records=about[entity.key][0], total=about[entity.key][1])
        for entity in entities
    ]


def _require_listable(most: int) -> None:
    if not 1 <= most <= MOST_LISTED:
        raise SettingsError(f"`most` must be from 1 to {MOST_LISTED:,}.")
