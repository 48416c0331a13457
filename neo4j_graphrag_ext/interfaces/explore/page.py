"""Inline the page's assets and an index's data into one HTML file."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

from neo4j_graphrag_ext.errors import NotFoundError

# Joined in this order into one module, so each file sees the names of those before it.
_SCRIPTS = (
    "dom",
    "data",
    "routes",
    "reading",
    "colours",
    "treemap",
    "map",
    "evidence",
    "left-out",
    "report",
    "answer",
    "search",
    "main",
)
_STYLES = ("page", "map", "panel")


def render_page(data: Mapping[str, Any]) -> str:
    """Return a page that needs no network. Save it as UTF-8.

    `data` holds `index`, `communities`, `records` and, to show one, `answer`; `assets/data.js`
    lists their fields.
    """
    if not data["communities"]:
        raise NotFoundError(
            "The index has no communities to show. Run `graphrag-ext refresh` on a graph that "
            "has entities."
        )
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    style = "\n".join(_asset(f"{name}.css") for name in _STYLES)
    return Template(_asset("page.html")).substitute(
        script=script,
        script_hash=_policy_hash(script),
        style=style,
        style_hash=_policy_hash(style),
        reports=_embedded_json(
            {
                "index": data["index"],
                "communities": data["communities"],
                "answer": data.get("answer"),
            }
        ),
        records=_embedded_json(data["records"]),
    )


def _asset(name: str) -> str:
    return (files("neo4j_graphrag_ext.interfaces.explore") / "assets" / name).read_text(
        encoding="utf-8"
    )


def _policy_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _embedded_json(value: object) -> str:
    # Without "<", no text can close its script element or open a comment.
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
