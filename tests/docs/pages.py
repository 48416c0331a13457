"""The manual's pages, and the fenced blocks and tables in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_FENCE = re.compile(r"^([ \t]*)```(\w*)[^\n]*\n(.*?)^\1```[ \t]*$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    page: Path
    line: int  # of the opening fence
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks(page, *languages):
    text = page.read_text("utf-8")
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[2], textwrap.dedent(found[3]))
        for found in _FENCE.finditer(text)
        if found[2] in languages
    ]


def all_blocks(*languages):
    return [block for page in PAGES for block in blocks(page, *languages)]


def prose(page):
    return _FENCE.sub("", page.read_text("utf-8"))


def sections(page):
    """The prose under each second-level heading."""
    _, *parts = re.split(r"^## (.*)\n", prose(page), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def table_rows(text):
    """The cells of the rows that start with code."""
    rows = re.findall(r"^\| (`.*)\|$", text, re.MULTILINE)
    return [[cell.strip() for cell in row.split("|")] for row in rows]


def code_in(text):
    return re.findall(r"`([^`]+)`", text)
