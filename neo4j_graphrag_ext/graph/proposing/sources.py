"""Finding the text that a graph was extracted from: it is cited, and is no entity."""

from dataclasses import dataclass
from typing import Any

from neo4j_graphrag_ext.graph.proposing import roles
from neo4j_graphrag_ext.graph.proposing.survey import Kind, Survey
from neo4j_graphrag_ext.graph.words import folded, words_of

_CHUNK_WORDS = frozenset(["chunk", "chunks", "passage", "snippet", "textunit", "episodic"])
# These are often what a graph is about, so only the type of a link makes them sources.
_TEXT_WORDS = frozenset(["document", "doc", "paragraph", "sentence", "segment", "section", "page"])
_MENTIONS = {
    "mentions", "mention", "mentionedin", "hasentity", "containsentity", "fromchunk",
    "extractedfrom", "appearsin", "foundin",
}  # fmt: skip
_DOCUMENT_WORDS = frozenset(["document", "doc", "file", "source", "pdf"])
_DOCUMENT_LINKS = frozenset(
    ["partof", "ispartof", "partofdocument", "fromdocument", "haschunk", "chunkof", "firstchunk"]
)
_TEXTS = ("text", "content", "pagecontent", "chunktext", "body")
_DOCUMENT_NAMES = ("source", "filename", "document", "path", "filepath", "title", "name", "url")


@dataclass(frozen=True)
class Sources:
    chunks: Kind
    fields: dict[str, Any]
    labels: set[str]
    """The chunks', their documents', and those of what was made from them alone."""


def find_sources(survey: Survey) -> Sources | None:
    """Chunks have a text, and a link to what was extracted from it."""
    texts = [label for label in survey.labels.values() if _first_of(_TEXTS, label)]
    chunks = [one for one in texts if _CHUNK_WORDS & {*words_of(one.name), folded(one.name)}]
    others = [one for one in texts if _TEXT_WORDS & {*words_of(one.name)} and one not in chunks]
    for label in (*chunks, *others):
        around = _neighbours(survey, label.name)
        documents = {
            (type, name): survey.labels[name]
            for type, labels in around
            for name in sorted(labels)
            if _DOCUMENT_WORDS & {*words_of(name)[-1:]} and folded(type) not in _MENTIONS
            if folded(type) in _DOCUMENT_LINKS or (label in chunks and "__Entity__" not in labels)
        }
        lexical = {label.name, *(one.name for one in chunks), *(name for _, name in documents)}
        lexical |= {
            one.name
            for one in texts
            if not roles.is_named(one) and (near := _neighbours(survey, one.name))
            if all(labels & lexical and folded(type) not in _MENTIONS for type, labels in near)
        }
        links = {type for type, labels in around if lexical.isdisjoint(labels)}
        # Beside a link that says so, the others lead to tags or authors.
        links = {t for t in links if folded(t) in _MENTIONS} or (
            links if label in chunks else set()
        )
        if links:
            return Sources(label, _fields(label, sorted(links), documents), lexical)
    return None


def _fields(
    label: Kind, links: list[str], documents: dict[tuple[str, str], Kind]
) -> dict[str, Any]:
    fields = {
        "label": label.name,
        "links": links,
        "key": _first_of(("id", "chunkid", "uuid", "uid", "index", "chunkindex"), label),
        "text": _first_of(_TEXTS, label),
        "document": _first_of(_DOCUMENT_NAMES, label),
    }
    # Of a document's links, the one to its first chunk reaches no other.
    for type, name in sorted(documents, key=lambda pair: ("first" not in words_of(pair[0]), pair)):
        if title := _first_of(_DOCUMENT_NAMES, documents[type, name]):
            fields |= {"document_links": type, "document_name": title}
    return {name: value for name, value in fields.items() if value}


def _neighbours(survey: Survey, label: str) -> list[tuple[str, frozenset[str]]]:
    """The type and the far end's own labels of each link to another kind of node."""
    ends = ((link, link.start, link.end) for link in survey.links)
    return [
        (link.type, end - start if label in start else start - end)
        for link, start, end in ends
        if label in start ^ end
    ]


def _first_of(names: tuple[str, ...], label: Kind) -> str:
    safe = (name for name, one in label.properties.items() if not one.holds_secret)
    return next(roles.called(names, safe), "")
