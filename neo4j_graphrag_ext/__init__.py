"""Cited answers to whole-corpus questions over an existing Neo4j knowledge graph."""

from importlib import import_module
from typing import TYPE_CHECKING

from neo4j_graphrag_ext.errors import GraphRAGError
from neo4j_graphrag_ext.index.ids import SCHEMA_NAMES
from neo4j_graphrag_ext.progress import Progress

if TYPE_CHECKING:
    from neo4j_graphrag_ext.api import GraphRAGIndex
    from neo4j_graphrag_ext.results.answers import Answer
    from neo4j_graphrag_ext.settings import Settings

__all__ = ["SCHEMA_NAMES", "Answer", "GraphRAGError", "GraphRAGIndex", "Progress", "Settings"]

_LOADED_ON_USE = {"GraphRAGIndex": "api", "Answer": "results.answers", "Settings": "settings"}


def __getattr__(name: str) -> object:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LOADED_ON_USE[name]}"), name)


def __dir__() -> list[str]:
    return __all__
