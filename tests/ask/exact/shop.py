"""An untidy shop with two tenants. Each value is kept as it is stored and as it is meant."""

import random
from dataclasses import dataclass, field
from datetime import date

MAPPING = {
    "entities": [
        {
            "label": "Customer",
            "key": "id",
            "description": "note",
            "description_where": "n.private IS NULL",
            "properties": "city",
            "values": "amount",
            "documents": "files",
        },
        {
            "label": "Order",
            "key": "id",
            "properties": ["placed", "city"],
            "values": "amount",
            "documents": "files",
            # Its variables are those that the compiler would choose.
            "where": "NOT EXISTS { (n)-[r1:CANCELLED]->(n1) }",
        },
        {"label": "Product", "key": "id", "properties": ["amount", "city"], "documents": "files"},
    ],
    "relationships": [
        {"types": "HAS", "values": "amount", "where": "r.void IS NULL AND b.id <> a.id"},
        {"types": ["PLACED", "KNOWS"]},
    ],
    "tenant_property": "shop",
}
TYPES = {"PLACED": ("Customer", "Order"), "HAS": ("Order", "Product"), "KNOWS": ("Customer",) * 2}
SIZES = {"Customer": 6, "Order": 9, "Product": 4}


class Unusable(str):
    """A value that is there, and cannot be converted."""


AMOUNTS = [
    *[("12.5", 12.5), (3, 3), (" 7 ", 7), (-2.25, -2.25), ("0", 0), (40, 40), ("3", 3)] * 2,
    *[("NULL", None), (None, None), ("30d", Unusable("30d")), ("1,5", Unusable("1,5"))],
]
DATES = [
    *[
        ("2024-02-29 00:00:00.000", date(2024, 2, 29)),
        (date(2023, 12, 31), date(2023, 12, 31)),
        ("2024-03-01", date(2024, 3, 1)),
    ]
    * 2,
    *[("NULL", None), ("2023-02-29", Unusable("2023-02-29"))],
]
CITIES = [("Köln", "Köln"), ("Cork ", "Cork"), ("O'Fallon", "O'Fallon"), ("NULL", None)]


@dataclass(eq=False)
class Thing:
    """A node or a relationship."""

    label: str
    stored: dict
    meant: dict = field(default_factory=dict)
    ends: tuple = ()
    is_visible: bool = True


def shop():
    """All that the tenant `a` must not see has SECRET in its text, or 999 as its amount."""
    rng, nodes, links = random.Random(4), [], []

    def thing(label, is_visible, stored, ends=()):
        made = Thing(label, stored | {"margin": "SECRET margin"}, {}, ends, is_visible)
        for name, options in (("amount", AMOUNTS), ("placed", DATES), ("city", CITIES)):
            hidden = (999 if name == "amount" else "SECRET city", None)
            made.stored[name], made.meant[name] = rng.choice(options) if is_visible else hidden
        return made

    for label, size in SIZES.items():
        for number in range(size + 3):
            is_visible = number < size
            files = rng.sample(["x.pdf", "y.pdf", "z.pdf"], rng.randint(1, 2))
            id = f"{label[0]}{number}" if is_visible else f"SECRET {label}{number}"
            owner = "a" if is_visible else "b" if number > size else None
            node = thing(label, is_visible, {"id": id, "shop": owner, "files": "<SEP>".join(files)})
            note = rng.choice(["Pays late.", "", None, "SECRET note"])
            node.stored |= {"note": note, "private": note == "SECRET note" or None}
            node.meant |= {
                "id": id,
                "files": files,
                "note": (note == "Pays late." and note) or None,
            }
            nodes.append(node)
    cancelled = thing("Order", False, {"id": "SECRET cancelled", "shop": "a"})
    nodes.append(cancelled)
    for type, labels in (*TYPES.items(), ("SECRET_TYPE", ("Customer", "Product"))):
        for _ in range(30):
            ends = tuple(rng.choice([n for n in nodes if n.label == label]) for label in labels)
            void = type == "HAS" and rng.random() < 0.15
            theirs = rng.random() < 0.1
            is_mapped = type in TYPES and not void and not theirs
            stored = {"void": void or None, "shop": "b" if theirs else None}
            links.append(thing(type, is_mapped and all(n.is_visible for n in ends), stored, ends))
    links.append(thing("CANCELLED", False, {}, (cancelled, nodes[0])))
    return nodes, links


def store(graph, nodes, links):
    for label in SIZES:
        rows = [node.stored for node in nodes if node.label == label]
        graph.run(f"UNWIND $rows AS row CREATE (n:{label}) SET n = row", rows=rows)
    for type in {link.label for link in links}:
        graph.run(
            "UNWIND $rows AS row MATCH (a {id: row[0]}), (b {id: row[1]}) "
            f"CREATE (a)-[r:{type}]->(b) SET r = row[2]",
            rows=[
                [*(end.stored["id"] for end in link.ends), link.stored]
                for link in links
                if link.label == type
            ],
        )
