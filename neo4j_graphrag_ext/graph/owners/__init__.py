"""Finding whose data a graph holds, so that no index mixes two owners.

An owner is a property or label that nearly every entity has, whose values next to no relationship
joins, and that its name or a writer's convention marks as one. This runs at every refresh, so
names and a sample come first, and the whole graph is counted only for what they leave.
"""

import re

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import EntityMapping, Mapping
from neo4j_graphrag_ext.graph.owners.search import (
    LIGHTRAG,
    OwnerSearch,
    owner_patterns,
    workspace_labels,
)
from neo4j_graphrag_ext.graph.owners.unclear import ONE_EACH, UnclearOwnerError
from neo4j_graphrag_ext.graph.shapes import convention_of
from neo4j_graphrag_ext.graph.split import Split
from neo4j_graphrag_ext.graph.validation import labels_in, properties_in
from neo4j_graphrag_ext.graph.words import Ownership, ownership
from neo4j_graphrag_ext.text import listed

__all__ = ["UnclearOwnerError", "find_split", "has_new_owners", "is_chosen", "workspace_labels"]

_STRING_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*"|`[^`]*`)|//[^\n]*|/\*.*?\*/""", re.DOTALL)


def find_split(database: Database, mapping: Mapping, convention: Split) -> Split:
    """The mapping's own split if that keeps all owners apart, and otherwise one that does.

    `convention` is how the graph's writer is known to mark them.
    """
    if any(part.query for part in mapping.entities):
        _require_one_owner(database, mapping)
        return mapping.split
    split = OwnerSearch(database, mapping, convention).split()
    if split and mapping.queries:
        raise _unsplittable(split)
    return split


def is_chosen(mapping: Mapping, shape: str) -> bool:
    """Whether the user said how to split a stored mapping, so that no owner is looked for."""
    by = mapping.split_by
    return by == "choice" or (not by and mapping.split != convention_of(shape))


def has_new_owners(database: Database, mapping: Mapping, shape: str) -> bool:
    """Whether an owner that a stored mapping does not keep apart has come since it was refreshed.

    Unless some name in the database suggests an owner, no node is looked at.
    """
    if is_chosen(mapping, shape):
        return False
    names = set(properties_in(database)) - set(mapping.split.properties)
    by_label = not mapping.tenant_labels and (
        names >= LIGHTRAG or owner_patterns(labels_in(database))
    )
    if not (by_label or any(ownership(name) >= Ownership.POSSIBLE for name in names)):
        return False
    try:
        return find_split(database, mapping, convention_of(shape)) != mapping.split
    except UnclearOwnerError:
        return True


def _require_one_owner(database: Database, mapping: Mapping) -> None:
    """A query cannot be split, so each has to name the owner of the labels that are read."""
    labels = labels_in(database)

    def read_by(cypher: str) -> set[str]:
        return {one for one in labels if re.search(rf"[:|&]\s*`?{re.escape(one)}(?!\w)", cypher)}

    named = read_by("\n".join(mapping.queries))
    for part in mapping.entities:
        named.update((read_by(part.query) or labels) if part.query else [part.label])
    if not (entries := [EntityMapping(label=label, key="id") for label in sorted(named)]):
        return
    try:
        split = OwnerSearch(database, Mapping(entities=tuple(entries)), Split()).split()
    except UnclearOwnerError as error:
        split = error.apart if isinstance(error.apart, Split) else Split()
    selections = [text for part in mapping.entities for text in _selections(part)]
    tenants = [
        label
        for label in filter(split.names, labels)
        if any(_has_word(text, label) for text in selections)
    ]
    if (split.labels and len(tenants) != 1) or not all(
        _has_word(text, name) for text in selections for name in (*split.properties, *tenants)
    ):
        raise _unsplittable(split)


def _selections(part: EntityMapping) -> list[str]:
    """The text that chooses the nodes. Returning the owner's id, as a key, selects nobody."""
    cypher = _STRING_OR_COMMENT.sub(r"\1", part.query or f"`{part.label}` {part.where}")
    branches = re.split(r"(?i)\sUNION\s+(?=ALL|MATCH|OPTIONAL|CALL|WITH|UNWIND)", cypher)
    return [re.sub(r"(?is)^(.*)\bRETURN\b.*", r"\1", branch) for branch in branches]


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _unsplittable(split: Split) -> UnclearOwnerError:
    marks = listed((*split.properties, *split.labels))
    doubt = f"The nodes differ by {marks}, and a mapping with a `query` cannot be split."
    return UnclearOwnerError(doubt, ONE_EACH, Split())
