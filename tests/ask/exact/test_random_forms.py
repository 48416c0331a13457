"""Random forms on a real Neo4j, against plain Python that sees only what the tenant may."""

import os
import random
import re
from collections import Counter

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from neo4j_graphrag_ext.results.tables import NoFigure
from tests.ask.exact import shop
from tests.ask.exact.plain import COMPARE, Plain, places_in, usable
from tests.ask.exact.shop import MAPPING, SIZES, TYPES, Unusable

EXAMPLES = int(os.environ.get("RANDOM_FORMS", 30))
UNMAPPED = ["margin", "shop", "private", "void"]


def random_path(rng):
    labels, hops, is_absent = [rng.choice([*SIZES, *SIZES, ""])], [], [False]
    for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3, 4])):
        source = rng.randrange(len(labels))
        ways = [(t, "out", b) for t, (a, b) in TYPES.items() if labels[source] in (a, "")]
        ways += [(t, "in", a) for t, (a, b) in TYPES.items() if labels[source] in (b, "")]
        type, direction, label = rng.choice(ways)
        modes = ["required"] * 4 + ["absent"] + ["optional"] * (not is_absent[source])
        hop = {"source": source, "type": type, "direction": direction, "label": label}
        loosened = rng.choice([{}, {}, {}, {"direction": "any"}, {"type": ""}, {"label": ""}])
        hops.append(hop | loosened | {"mode": rng.choice(modes)})
        labels.append(hops[-1]["label"])
        is_absent.append(is_absent[source] or hops[-1]["mode"] == "absent")
    return labels, hops, is_absent


def random_form(rng):
    labels, hops, is_absent = random_path(rng)

    def fields(number):
        n, label = f"n{number}", labels[number]
        numbers = [f"{n}.amount", f"degree({n})"]
        if number and hops[number - 1]["type"] == "HAS":
            numbers += [f"r{number}.amount", f"r{number}.amount * {n}.amount"]
        texts = [f"{n}.city", f"type({n})"] + [f"{n}.note"] * (label == "Customer")
        return numbers, texts, [f"{n}.placed"] * (label == "Order")

    def filter():
        number = rng.randrange(len(labels))
        numbers, texts, dates = fields(number)
        order, equal = rng.choice(list(COMPARE)), rng.choice(["=", "=", "!="])
        cities = rng.sample(["köln", "Cork", "O'Fallon", "SECRET city"], rng.randint(1, 2))
        options = [
            (rng.choice(numbers), order, [rng.choice(["0", "3", "7.5", "999"])]),
            (rng.choice(numbers), order, ["n0.amount"]),
            (texts[0], equal, cities),
            (texts[0], "contains", [rng.choice(["OR", "'", "SECR"])]),
            (rng.choice([*texts[::2], numbers[0]]), rng.choice(["missing", "present"]), []),
            (f"n{number}", equal, [f"{(labels[number] or 'C')[0]}{n}" for n in range(3)]),
            *[(d, order, [rng.choice(["2024", "2024-02", "2024-02-29"])]) for d in dates * 2],
        ]
        return dict(zip(("field", "op", "values"), rng.choice(options), strict=True))

    def column(is_key):
        number = rng.choice([n for n, absent in enumerate(is_absent) if not absent])
        numbers, texts, dates = fields(number)
        if is_key:
            periods = [f"{unit}({d})" for d in dates for unit in ("year", "month")]
            options = [("none", f) for f in (*[f"n{number}"] * 3, *numbers, *texts, *periods)]
        else:
            options = [("count", f) for f in (f"n{number}", f"n{number}", texts[0])]
            options += [("count", f"r{number}")] * bool(number)
            options += [(a, rng.choice(numbers)) for a in ("sum", "sum", "mean", "median", "max")]
            options += [("min", d) for d in dates]
        return dict(zip(("aggregate", "field"), rng.choice(options), strict=True))

    keys, measures = rng.choice([(0, 1), (0, 2), (1, 1), (1, 1), (1, 2), (2, 1), (1, 0), (2, 0)])
    columns = [column(at < keys) for at in range(keys + measures)]
    filters = [filter() for _ in range(rng.choice([0, 0, 1, 1, 2]))]
    form = {"label": labels[0], "hops": hops, "filters": filters, "columns": columns}
    if keys and measures and columns[-1]["aggregate"] != "min":
        last = f"c{len(columns)}"
        filters += [{"field": last, "op": ">=", "values": ["2"]}] * (rng.random() < 0.3)
        form |= {"order": [rng.choice([last, f"-{last}"])], "limit": rng.choice([0, 3])}
    return form


def random_scope(rng, nodes):
    """The scope's arguments, and the nodes inside it."""
    some = rng.sample(nodes, 15)
    return rng.choice(
        [
            *[({}, nodes)] * 4,
            ({"documents": ["x.pdf"]}, [n for n in nodes if "x.pdf" in n.meant["files"]]),
            ({"labels": ["Order", "Customer"]}, [n for n in nodes if n.label != "Product"]),
            ({"keys": [f"{n.label}:{n.meant['id']}" for n in some]}, some),
        ]
    )


def lineage(plain, block):
    """An optional or absent hop, and those that it hangs from."""
    return [block, *lineage(plain, plain.block[plain.hops[block]["source"]])] if block else []


def may_be_refused(plain):
    """Whether the form names what nothing in reach has, or has a filter that changes nothing."""
    form = plain.form
    labels = [form["label"], *(hop["label"] for hop in form["hops"])]
    found = {
        f"n{number}": [node for node in plain.nodes if label in ("", node.label)]
        for number, label in enumerate(labels)
    }
    for number, hop in plain.hops.items():
        steps = [step for node in found[f"n{hop['source']}"] for step in plain.steps(hop, node)]
        found[f"r{number}"] = [link for link, _ in steps]
    if not all(found.values()):
        return True
    for place, name in re.findall(r"(\w+)\.(amount|placed)", str(form)):
        if all(usable(thing.meant[name]) is None for thing in found[place]):
            return True
    shown = {plain.block[int(place[1])] for place in places_in(str(form["columns"]))}
    shown = {above for block in shown for above in lineage(plain, block)}
    for filter in form["filters"]:
        places = places_in(str(filter))
        block = max((plain.block[int(place[1])] for place in places), default=0)
        optional = {b for b in lineage(plain, block) if plain.hops[b]["mode"] == "optional"}
        if optional - shown:
            return True
        if block in optional and filter["op"] == "missing":
            [place] = places
            if not any(plain.passes(filter, {place: thing}) for thing in found[place]):
                return True
        if filter["op"] in ("=", "!=", "contains") and re.search(r"city|^n\d$", filter["field"]):
            [place] = places_in(filter["field"])
            positive = filter | {"op": filter["op"].removeprefix("!")}
            if not any(plain.passes(positive, {place: thing}) for thing in found[place]):
                return True
    return False


def comparable(rows):
    return Counter(
        tuple(round(cell, 6) if isinstance(cell, float) else cell for cell in row) for row in rows
    )


def check(table, plain):
    form, expected = plain.form, plain.rows()
    assert table.total_rows == len(expected)
    assert len(table.rows) == min(len(expected), form.get("limit") or 100)
    assert comparable(table.rows) <= comparable(expected)
    if order := form.get("order"):
        measured = sorted((r[-1] for r in expected if r[-1] is not None), reverse="-" in order[0])
        top = [*measured, *[None] * len(expected)][: len(table.rows)]
        assert [comparable([row[-1:]]) for row in table.rows] == [comparable([[v]]) for v in top]
    for column in form["columns"] if not form["filters"] else []:
        field = column["field"]
        if column["aggregate"] not in ("none", "count") and re.fullmatch(r"\w+\.\w+", field):
            matches = plain.matches()
            lost = {m[field[:2]] for m in matches if isinstance(plain.value(field, m), Unusable)}
            notes = [note for note in table.notes if f"a value for {field} that is not" in note]
            assert [int(re.search(r"\d+", note)[0]) for note in notes] == [len(lost)] * bool(lost)


def test_a_table_is_what_plain_python_computes_from_the_tenants_mapped_data(graph, exact):
    nodes, links = shop.shop()
    shop.store(graph, nodes, links)
    queries, outcomes = exact(tenant="a", mapping=MAPPING), Counter()
    nodes, links = ([thing for thing in part if thing.is_visible] for part in (nodes, links))

    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.integers())
    def compare(seed):
        rng = random.Random(seed)
        form, (scope, inside) = random_form(rng), random_scope(rng, nodes)
        plain, result = Plain(inside, links, form), queries(**scope).run(form)
        outcomes[type(result).__name__] += 1
        assert "SECRET" not in re.sub(r"(equal to|=|or) '?SECRET city", "", repr_of(result))
        if isinstance(result, NoFigure):
            assert may_be_refused(plain), (form, result)
            return
        check(result, plain)
        place = rng.choice(places_in(str(form["columns"])))
        column = {"aggregate": "max", "field": f"{place}.{rng.choice(UNMAPPED)}"}
        refusal = queries(**scope).run(form | {"columns": [column], "filters": [], "order": []})
        assert "The mapping gives no" in refusal.reason

    compare()
    assert outcomes["Table"] > 0.6 * outcomes.total()


def repr_of(result):
    return result.reason if isinstance(result, NoFigure) else f"{result.line()} {result.cypher}"
