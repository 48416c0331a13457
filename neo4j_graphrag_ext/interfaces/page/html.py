"""The page as one HTML file, with its scripts and styles inline."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

from pydantic_core import to_jsonable_python

# Joined in this order into one module, so each file sees the names of those before it.
_SCRIPTS = (
    "dom", "data", "routes", "server", "file", "colours", "reading", "treemap", "map", "tree",
    "markdown", "evidence", "report", "entity", "search", "changes", "status", "answer",
    "conversation", "composer", "main",
)  # fmt: skip
_STYLES = ("page", "map", "panel", "chat")


def render_page(snapshot: object = None) -> str:
    """With a snapshot it may load nothing. Without one, it loads from its own server alone."""
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    style = "\n".join(_asset(f"{name}.css") for name in _STYLES)
    return Template(_asset("page.html")).substitute(
        script=script,
        script_hash=_policy_hash(script),
        style=style,
        style_hash=_policy_hash(style),
        connect="'self'" if snapshot is None else "'none'",
        snapshot=as_json(snapshot),
    )


def as_json(value: object) -> str:
    """ASCII on one line. Without "<", no text can close its script element or open a comment."""
    plain = to_jsonable_python(value, inf_nan_mode="null")
    return json.dumps(plain, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _policy_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
