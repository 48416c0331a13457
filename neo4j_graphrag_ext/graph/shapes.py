"""The known shapes, and telling which one a database has."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.split import Split
from neo4j_graphrag_ext.text import did_you_mean


@cache
def _shapes() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("shapes.toml").read_text("utf-8"))


def mapping_of(shape: str) -> Mapping:
    if shape not in _shapes():
        raise SettingsError(f"There is no shape {shape!r}. {did_you_mean(shape, _shapes())}")
    own = _shapes()[shape]
    fields = _shapes().get(own.get("like", ""), {}) | own
    return Mapping.model_validate({k: v for k, v in fields.items() if k not in ("detect", "like")})


def convention_of(shape: str) -> Split:
    """How a writer marks owners. A user's own mapping has no convention."""
    return mapping_of(shape).split if shape in _shapes() else Split()


def detect_shape(database: Database) -> str | None:
    return next((name for name, shape in _shapes().items() if database.read(shape["detect"])), None)
