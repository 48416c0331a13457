"""From a survey of a graph of no known shape to a mapping, with notes on what it leaves out."""

from dataclasses import dataclass
from typing import Any

from neo4j_graphrag_ext.graph.cleanup import NULLS, URI
from neo4j_graphrag_ext.graph.database import quote
from neo4j_graphrag_ext.graph.mapping import ANY_LABEL, Cleanup, Mapping
from neo4j_graphrag_ext.graph.proposing import roles, uses
from neo4j_graphrag_ext.graph.proposing.secrecy import is_secret_name
from neo4j_graphrag_ext.graph.proposing.sources import Sources, find_sources
from neo4j_graphrag_ext.graph.proposing.survey import Kind, Survey
from neo4j_graphrag_ext.graph.words import owner_pattern
from neo4j_graphrag_ext.text import counted, listed

_CHECKPOINTS = frozenset(["Thread", "Checkpoint", "ChannelState", "PendingWrite", "Branch"])
_TOOLS = ("_Bloom", "_Neodash", "__Neo4jMigration", "__Liquibase", "_GraphConfig", "_NsPrefDef")
_SOURCE_TEXT = "source text"
_BARE = ["id", "description"]


@dataclass
class ProposedEntry:
    fields: dict[str, Any]
    note: str


@dataclass
class Proposal:
    entities: list[ProposedEntry]
    relationships: list[ProposedEntry]
    sources: ProposedEntry | None
    cleanup: list[Cleanup]
    left_out: dict[str, str]
    """Why, by label, type or `Label.property`."""

    def mapping(self) -> Mapping:
        return Mapping.model_validate(
            {
                "entities": [entry.fields for entry in self.entities],
                "relationships": [entry.fields for entry in self.relationships],
                "sources": self.sources and self.sources.fields,
                "cleanup": self.cleanup,
            }
        )


def propose(survey: Survey) -> Proposal:
    sources = find_sources(survey)
    barred = _not_entities(survey, sources)
    labels = _entity_labels(survey, barred)
    left_out = dict(barred)
    entities = []
    for label in labels:
        fields = roles.entity_fields(label)
        if not fields:
            left_out[label.name] = "it has no property that could be shown"
            continue
        left_out |= _unread(label, fields)
        shared = {other for one in survey.label_sets if label.name in one for other in one}
        if excluded := sorted(shared.intersection(barred)):
            fields["where"] = f"NOT n:{'|'.join(map(quote, excluded))}"
        entities.append(
            ProposedEntry({"label": label.name, **fields}, counted(label.count, "node"))
        )
    mapped = [survey.labels[entry.fields["label"]] for entry in entities]
    types = _types_between(survey, {label.name for label in mapped}, set(barred))
    relationships = _relationships(types, left_out)
    if _is_extracted(mapped, types):
        entities, relationships = _whatever_the_label(mapped, types, barred)
    cited = None
    if sources:
        cited = ProposedEntry(
            sources.fields, f"{counted(sources.chunks.count, 'chunk')}, named in citations"
        )
    return Proposal(entities, relationships, cited, _cleanup([*mapped, *types]), left_out)


def _cleanup(kinds: list[Kind]) -> list[Cleanup]:
    usable = [one for kind in kinds for one in uses.usable(kind)]
    keys = [one for kind in kinds for one in kind.properties.values() if one.name in ("uri", "iri")]
    needed: dict[Cleanup, bool] = {
        "quotes": any(one.texts and all(t[0] == t[-1] == '"' for t in one.texts) for one in usable),
        "nulls": any(isinstance(v, str) and v in NULLS for one in usable for v in one.values),
        "rdf": any(URI.fullmatch(text) for one in keys for text in one.texts),
    }
    return [step for step, is_needed in needed.items() if is_needed]


def _not_entities(survey: Survey, sources: Sources | None) -> dict[str, str]:
    barred = {name: "named like a secret" for name in survey.labels if is_secret_name(name)}
    barred |= {name: "another tool's" for name in survey.labels if name.startswith(_TOOLS)}
    if sources:
        barred |= dict.fromkeys(sources.labels, _SOURCE_TEXT)
    for link in survey.links:
        if link.type == "LAST_MESSAGE":
            barred |= dict.fromkeys(link.start | link.end, "chat history")
        if "__Community__" in link.start and link.type == "HAS_FINDING":
            barred |= dict.fromkeys(link.end, "another tool's")
    if "__Community__" in survey.labels:
        barred["__Community__"] = "another tool's"
    if "Checkpoint" in survey.labels and "checkpoint_id" in survey.labels["Checkpoint"].properties:
        barred |= dict.fromkeys(_CHECKPOINTS.intersection(survey.labels), "chat history")
    return dict(sorted(barred.items()))


def _entity_labels(survey: Survey, barred: dict[str, str]) -> list[Kind]:
    """The fewest labels that cover the nodes, the broadest first, unless it cannot name them."""
    uncovered = [labels for labels in survey.label_sets if labels.isdisjoint(barred)]
    # A label that chunks have too says little, and one that names an owner misses the next owner.
    texts = {label for label, why in barred.items() if why == _SOURCE_TEXT}
    vague = {label for one in survey.label_sets if one & texts for label in one}
    vague |= set(filter(owner_pattern, survey.labels))
    chosen = []
    for label in sorted(
        survey.labels.values(), key=lambda k: (not roles.is_named(k), k.name in vague, -k.count)
    ):
        if any(label.name in labels for labels in uncovered):
            chosen.append(label)
            uncovered = [labels for labels in uncovered if label.name not in labels]
    return chosen


def _types_between(survey: Survey, mapped: set[str], barred: set[str]) -> list[Kind]:
    names = {
        link.type
        for link in survey.links
        if link.start & mapped and link.end & mapped and barred.isdisjoint(link.start | link.end)
    }
    return [survey.types[name] for name in sorted(names)]


def _relationships(types: list[Kind], left_out: dict[str, str]) -> list[ProposedEntry]:
    """Types that are read alike share an entry, as each entry is one pass over the graph."""
    alike: dict[str, list[Kind]] = {}
    for type in types:
        fields = roles.relationship_fields(type)
        left_out |= _unread(type, fields)
        alike.setdefault(repr(fields), []).append(type)
    return [
        ProposedEntry(
            {"types": [type.name for type in group], **roles.relationship_fields(group[0])},
            counted(sum(type.count for type in group), "relationship"),
        )
        for group in alike.values()
    ]


def _unread(kind: Kind, fields: dict[str, Any]) -> dict[str, str]:
    used = {name for v in fields.values() for name in (v if isinstance(v, list) else [v])}
    return {f"{kind.name}.{n}": why for n, why in uses.unread(kind).items() if n not in used}


def _is_extracted(labels: list[Kind], types: list[Kind]) -> bool:
    """LangChain without its base label: a name in `id`, and at most a description."""
    properties = [one for kind in (*labels, *types) for one in kind.properties.values()]
    return (
        len(labels) > 1
        and all("id" in label.properties for label in labels)
        and all(one.name in _BARE and one.texts for one in properties)
        and not any(uses.unread(kind) for kind in (*labels, *types))
    )


def _whatever_the_label(
    labels: list[Kind], types: list[Kind], barred: dict[str, str]
) -> tuple[list[ProposedEntry], list[ProposedEntry]]:
    """The next document brings new labels and types, which a list of them would leave out."""

    def described(kinds: list[Kind]) -> dict[str, str]:
        has_any = any("description" in kind.properties for kind in kinds)
        return {"description": "description"} if has_any else {}

    where = f"all(name IN keys(n) WHERE name IN {_BARE})"
    # Chunks have a text, so an extracted `Document` stays. A chat session has only an id.
    if bare := [name for name, why in barred.items() if why != _SOURCE_TEXT]:
        where += f" AND NOT n:{'|'.join(map(quote, bare))}"
    if "Session" not in {*barred, *(label.name for label in labels)}:
        where += " AND NOT 'Session' IN labels(n)"
    note = (
        f"{counted(sum(label.count for label in labels), 'node')} with only an id, whatever "
        f"their label. Now: {listed(label.name for label in labels)}"
    )
    entities = ProposedEntry(
        {"label": ANY_LABEL, "key": "id", **described(labels), "where": where}, note
    )
    return [entities], [ProposedEntry(described(types), "Every relationship between two entities")]
