"""What a form means, computed by loops over the shop. It shares no code with the compiler."""

import operator
import re
import statistics
from collections import defaultdict
from datetime import date

from tests.ask.exact.shop import Thing, Unusable

COMPARE = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt,
    "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
AGGREGATE = {"mean": statistics.mean, "median": statistics.median, "min": min, "max": max}


def places_in(text):
    return sorted(set(re.findall(r"\b[nr]\d\b", text)))


def usable(value):
    return None if isinstance(value, Unusable) else value


class Plain:
    def __init__(self, nodes, links, form):
        self.nodes, self.form = nodes, form
        self.links = [link for link in links if all(end in nodes for end in link.ends)]
        self.hops = dict(enumerate(form["hops"], 1))
        # Each hop belongs to the nearest optional or absent hop on its way from the start.
        self.block = {0: 0}
        for number, hop in self.hops.items():
            self.block[number] = self.block[hop["source"]] if hop["mode"] == "required" else number

    def value(self, field, match):
        if " * " in field:
            factors = [usable(self.value(part, match)) for part in field.split(" * ")]
            return None if None in factors else factors[0] * factors[1]
        [place] = places_in(field)
        if (thing := match.get(place)) is None:
            return 0 if field.startswith("degree") else None
        if field == place:
            return thing
        if field.startswith("degree"):
            return sum(thing in link.ends for link in self.links)
        if field.startswith("type"):
            return thing.label
        if field.startswith(("year", "month")):
            day = usable(thing.meant["placed"])
            return day and (day.year if field.startswith("year") else f"{day:%Y-%m}")
        return thing.meant[field.partition(".")[2]]

    def passes(self, filter, match):
        value, op = self.value(filter["field"], match), filter["op"]
        if op in ("missing", "present"):
            return (value is None) == (op == "missing")
        if usable(value) is None:
            return False
        if op == "contains":
            return any(part.lower() in value.lower() for part in filter["values"])

        def sides(written):
            if places_in(written):
                return value, usable(self.value(written, match))
            if isinstance(value, date):
                return value.isoformat()[: len(written)], written
            text = value.meant["id"] if isinstance(value, Thing) else value
            return (
                (text.lower(), written.lower()) if isinstance(text, str) else (text, float(written))
            )

        results = [b is not None and COMPARE[op](a, b) for a, b in map(sides, filter["values"])]
        return all(results) if op == "!=" else any(results)

    def steps(self, hop, node):
        for link in self.links:
            ways = {"out": [link.ends], "in": [link.ends[::-1]]}
            ways["any"] = set(ways["out"] + ways["in"])
            for near, far in ways[hop["direction"]]:
                fits = hop["type"] in ("", link.label) and hop["label"] in ("", far.label)
                if fits and near is node:
                    yield link, far

    def extend(self, block, matches):
        """The ways to match one block, and then the optional and absent ones under it."""
        own = [number for number in self.hops if self.block[number] == block]
        for number in own:
            hop = self.hops[number]
            matches = [
                match | {f"r{number}": link, f"n{number}": far}
                for match in matches
                for link, far in self.steps(hop, match.get(f"n{hop['source']}"))
                if link not in [match.get(f"r{other}") for other in own]
            ]
        for filter in self.form["filters"]:
            places = places_in(" ".join([filter["field"], *filter["values"]]))
            if places and max(self.block[int(place[1])] for place in places) == block:
                matches = [match for match in matches if self.passes(filter, match)]
        for number, hop in self.hops.items():
            if hop["mode"] == "absent" and self.block[hop["source"]] == block:
                matches = [match for match in matches if not self.extend(number, [match])]
        return matches

    def matches(self):
        starts = [{"n0": node} for node in self.nodes if self.form["label"] in ("", node.label)]
        matches = self.extend(0, starts)
        for number, hop in self.hops.items():
            if hop["mode"] == "optional":
                matches = [m for match in matches for m in self.extend(number, [match]) or [match]]
        return matches

    def rows(self):
        columns, groups = self.form["columns"], defaultdict(list)
        keys = [column["field"] for column in columns if column["aggregate"] == "none"]
        if len(keys) == len(columns):
            keys += places_in(" ".join(keys))
        for match in self.matches():
            groups[tuple(self.value(key, match) for key in keys)].append(match)
        rows = [
            [self.cell(column, matches) for column in columns]
            for matches in (groups.values() if keys else [groups[()]])
        ]
        for filter in self.form["filters"]:
            if re.fullmatch(r"c\d", filter["field"]):
                at, compare = int(filter["field"][1]) - 1, COMPARE[filter["op"]]
                bound = float(filter["values"][0])
                rows = [row for row in rows if row[at] is not None and compare(row[at], bound)]
        return rows

    def cell(self, column, matches):
        field, aggregate = column["field"], column["aggregate"]
        once = {tuple(map(match.get, places_in(field))): match for match in matches}
        values = [v for match in once.values() if (v := self.value(field, match)) is not None]
        if aggregate == "count":
            return len(set(values))
        if aggregate != "none":
            values = [value for value in values if usable(value) is not None]
            if aggregate == "sum":
                return sum(values)
            values = values and [AGGREGATE[aggregate](values)]
        value = values[0] if values else None
        if isinstance(value, Thing):
            return value.meant["id"]
        return value.isoformat() if isinstance(value, date) else value
