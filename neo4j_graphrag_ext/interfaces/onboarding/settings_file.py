"""The commented TOML that `init` writes."""

import textwrap
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.items import AoT, Table

from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.proposing.proposal import Proposal, ProposedEntry
from neo4j_graphrag_ext.graph.split import Split
from neo4j_graphrag_ext.results.onboarding import reasons
from neo4j_graphrag_ext.text import one_line, printable

_WIDTH = 96
_HEADING = (
    "Settings for graphrag-ext. Only the properties named in the mapping are read and sent to the "
    "model. `graphrag-ext check` shows them as the model will see them. Keep passwords and keys "
    "in the environment or in .env."
)
# Each with what it does and an example. One that has no value yet is written as a comment.
_SHOWN: dict[str, tuple[str, Any]] = {
    "member_links": (
        "Link each leaf community to its entities with GRAPHRAG_HAS_MEMBER. Handy in Neo4j "
        "Browser, but the links add to your nodes' degrees, turn up in untyped traversals and "
        "make a plain DELETE fail. Everything works without them.",
        True,
    ),
    "excerpts": (
        "Quote up to two sentences of its chunks for an entity with no description.",
        True,
    ),
    "tenant_property": (
        "One index for each value of this property. A node without it is in no index.",
        "tenant",
    ),
    "language": ("The language of reports and answers. Unset, that of the data.", "English"),
    "instructions": ("Your domain and audience, for the model.", "The readers are auditors."),
}
_FIELDS = (
    "`key` identifies a node, `name` stands for it, `description` is prose, and `properties` are "
    "shown to the model as name: value. `values` are searched and computed on but kept out of "
    "reports, so that changing one costs nothing. Add a `where` to filter: Cypher on the node n, "
    "or on the relationship r from a to b. Delete an entry to leave it out."
)
_CLEANUP = {
    "quotes": "quotation marks around texts",
    "nulls": "NULL written as text",
    "rdf": "language tags, and all but the end of a URI",
}


def for_shape(shape: str, mapping: Mapping, values: dict[str, Any], owners: str) -> str:
    document = _start(values, owners)
    _explain(document, "The graph's shape is a known one.")
    document["shape"] = shape
    _explain(document, "To filter it or read more, remove `shape` and uncomment its mapping.")
    return tomlkit.dumps(document) + textwrap.indent(_toml_of(mapping), "# ")


def for_mapping(mapping: Mapping, values: dict[str, Any], owners: str) -> str:
    document = _start(values, owners)
    _explain(document, f"The mapping that the index was built with. {_FIELDS}")
    return tomlkit.dumps(document) + _toml_of(mapping.with_split(Split()))


def for_proposal(proposal: Proposal, values: dict[str, Any], owners: str) -> str:
    document = _start(values, owners)
    if proposal.left_out:
        _explain(document, "Left out. These are guesses, so read the mapping before you refresh.")
        for reason in reasons(proposal.left_out):
            document.add(tomlkit.comment(f"  {reason}"))
    _explain(document, _FIELDS)
    mapping = tomlkit.table(is_super_table=bool(proposal.relationships and not proposal.cleanup))
    if proposal.cleanup:
        mapping["cleanup"] = proposal.cleanup
        mapping["cleanup"].comment(
            "Takes out " + "; ".join(map(_CLEANUP.__getitem__, proposal.cleanup))
        )
    if not proposal.relationships:
        mapping["relationships"] = []
    for name in ("entities", "relationships"):
        if entries := getattr(proposal, name):
            mapping[name] = AoT(list(map(_table, entries)))
    if proposal.sources:
        mapping["sources"] = _table(proposal.sources)
    document["mapping"] = mapping
    return tomlkit.dumps(document)


def _start(values: dict[str, Any], owners: str) -> TOMLDocument:
    """`owners` says how the graph will be split, or what has to be settled."""
    values = {"member_links": False} | values
    document = tomlkit.document()
    _explain(document, _HEADING)
    if owners:
        _explain(document, owners)
    if others := {name: value for name, value in values.items() if name not in _SHOWN}:
        document.add(tomlkit.nl())
        document.update(others)
    for name, (purpose, example) in _SHOWN.items():
        if name in values:
            _explain(document, purpose)
            document[name] = values[name]
        elif not (name == "tenant_property" and owners):
            _explain(document, purpose)
            document.add(tomlkit.comment(tomlkit.dumps({name: example}).strip()))
    return document


def _explain(document: TOMLDocument, text: str) -> None:
    if document.body:
        document.add(tomlkit.nl())
    for paragraph in text.splitlines():
        for line in textwrap.wrap(printable(paragraph), _WIDTH):
            document.add(tomlkit.comment(line))


def _table(entry: ProposedEntry) -> Table:
    table = tomlkit.table()
    table.comment(one_line(entry.note))
    for name, value in entry.fields.items():
        table[name] = value
        if isinstance(value, list) and len(repr(value)) > _WIDTH - len(name):
            table[name] = tomlkit.array().multiline(True)
            table[name].extend(value)
    return table


def _toml_of(mapping: Mapping) -> str:
    return tomlkit.dumps({"mapping": mapping.model_dump(mode="json", exclude_defaults=True)})
