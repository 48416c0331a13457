"""The queries in cypher/, read as cypher-shell reads them."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "cypher"
NAMES = sorted(path.stem for path in FOLDER.glob("*.cypher"))
PARAM_LINE = re.compile(r"^:param (\{.*\});?$", re.MULTILINE)


@dataclass
class Query:
    statement: str
    parameters: dict


def parse_query(text, driver):
    """The server evaluates the map on the `:param` line."""
    parameters = {}
    for literal in PARAM_LINE.findall(text):
        parameters |= driver.execute_query(f"RETURN {literal}").records[0][0]
    return Query(PARAM_LINE.sub("", text), parameters)


def load_query(name, driver):
    return parse_query((FOLDER / f"{name}.cypher").read_text("utf-8"), driver)
