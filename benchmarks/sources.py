"""Graphs with real text, from data that Debian ships: WordNet 3.0 and the package list."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.folder import Graph, Row, relationship

WORDNET = Path("/usr/share/wordnet")
# WordNet stores most pointers in both directions; only one direction is listed.
POINTERS = {
    "@": ("KIND_OF", "is a kind of"),
    "@i": ("INSTANCE_OF", "is an instance of"),
    "#m": ("MEMBER_OF", "is a member of"),
    "#s": ("SUBSTANCE_OF", "is a substance of"),
    "#p": ("PART_OF", "is a part of"),
    ";c": ("TOPIC", "belongs to the topic"),
    ";r": ("REGION", "is used in the region"),
    ";u": ("USAGE", "has the usage"),
    "*": ("ENTAILS", "entails"),
    ">": ("CAUSES", "causes"),
    "<": ("PARTICIPLE_OF", "is a participle of"),
    "\\": ("PERTAINS_TO", "pertains to"),
    "!": ("OPPOSITE_OF", "is the opposite of"),
    "=": ("ATTRIBUTE", "shares an attribute with"),
    "+": ("RELATED_FORM", "shares a word root with"),
    "^": ("SEE_ALSO", "is related to"),
    "$": ("VERB_GROUP", "is close in sense to"),
    "&": ("SIMILAR_TO", "is similar to"),
}
SYMMETRIC = set("!=+^$&")
PACKAGE_FIELDS = {
    "Pre-Depends": ("DEPENDS", "depends on"),
    "Depends": ("DEPENDS", "depends on"),
    "Recommends": ("RECOMMENDS", "recommends"),
}


def wordnet() -> Graph:
    if not (WORDNET / "data.noun").exists():
        raise SystemExit(f"WordNet is not in {WORDNET}. Run: apt-get install wordnet-base")
    nodes: dict[str, Row] = {}
    pointers: list[tuple[str, str, str]] = []
    uses: Counter[str] = Counter()
    for letter, part in (("n", "noun"), ("v", "verb"), ("a", "adj"), ("r", "adv")):
        for line in (WORDNET / f"data.{part}").read_text("utf-8").splitlines():
            if line.startswith(" "):  # licence header
                continue
            head, _, gloss = line.partition(" | ")
            fields = head.split()
            end = 4 + 2 * int(fields[3], 16)
            words = [re.sub(r"\(\w+\)$", "", word).replace("_", " ") for word in fields[4:end:2]]
            key, stem = letter + fields[0], f"{words[0].lower()}.{letter}"
            uses[stem] += 1  # numbered in file order, not by WordNet's sense rank
            nodes[key] = {
                "id": key,
                "label": part.title(),
                "name": f"{stem}.{uses[stem]}",
                "description": f"{', '.join(words)}: {gloss.strip()}",
            }
            for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
                symbol, offset, target_letter = fields[at : at + 3]
                pointers.append((key, target_letter.replace("s", "a") + offset, symbol))
    rows: list[Row] = []
    seen = set()
    for source, target, symbol in pointers:
        ends = tuple(sorted((source, target))) if symbol in SYMMETRIC else (source, target)
        if symbol in POINTERS and source != target and (ends, symbol) not in seen:
            seen.add((ends, symbol))
            rows.append(relationship(len(rows), nodes[source], nodes[target], *POINTERS[symbol]))
    return Graph(list(nodes.values()), rows)


def debian() -> Graph:
    listing = b""
    if shutil.which("apt-cache"):
        listing = subprocess.run(["apt-cache", "dumpavail"], capture_output=True, check=True).stdout
    packages: dict[str, dict[str, str]] = {}
    for stanza in listing.decode().split("\n\n"):
        fields = dict(re.findall(r"^([\w-]+): (.*)$", stanza, re.MULTILINE))
        if "Package" in fields:
            packages.setdefault(fields["Package"], fields)
    if not packages:
        raise SystemExit("The debian graph needs apt's package list. Run: apt-get update")
    nodes = {
        name: {
            "id": name,
            "label": "Package",
            "name": name,
            "description": f"{fields.get('Description', '')} "
            f"(section {fields.get('Section', '?')})",
        }
        for name, fields in packages.items()
    }
    rows: list[Row] = []
    for name, fields in packages.items():
        seen = {name}
        for field, wording in PACKAGE_FIELDS.items():
            for clause in re.split(r"[,|]", fields.get(field, "")):
                target = re.split(r"[ :(]", clause.strip())[0]
                if target in nodes and target not in seen:  # virtual packages are skipped
                    seen.add(target)
                    rows.append(relationship(len(rows), nodes[name], nodes[target], *wording))
    return Graph(list(nodes.values()), rows)
