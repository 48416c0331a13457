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
    """A query cannot be split, so it has to name the owner of the labels that it reads."""
    cypher = "\n".join(mapping.queries)
    named = {part.label for part in mapping.entities} | {
        label
        for label in labels_in(database)
        if re.search(rf"[:|&]\s*`?{re.escape(label)}(?!\w)", cypher)
    }
    if not (entries := [EntityMapping(label=label, key="id") for label in sorted(named - {""})]):
        return
    try:
        split = OwnerSearch(database, Mapping(entities=tuple(entries)), Split()).split()
    except UnclearOwnerError as error:
        split = error.apart if isinstance(error.apart, Split) else Split()
    # Returning the owner's id, as a key for instance, selects nobody.
    selecting = "\n".join(query.rpartition("RETURN")[0] or query for query in mapping.queries)
    if split and not any(name in selecting for name in split.properties):
        raise _unsplittable(split)


def _unsplittable(split: Split) -> UnclearOwnerError:
    marks = listed((*split.properties, *split.labels))
    doubt = f"The nodes differ by {marks}, and a mapping with a `query` cannot be split."
    return UnclearOwnerError(doubt, ONE_EACH, Split())
