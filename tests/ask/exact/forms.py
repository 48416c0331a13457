"""A short way to write forms."""


def form(label, *columns, hops=(), where=(), **more):
    """A column is a field or (aggregate, field). A hop and a filter are tuples in field order."""
    return {
        "label": label,
        "hops": [
            dict(zip(("type", "direction", "label", "mode", "source"), hop, strict=False))
            for hop in hops
        ],
        "filters": [{"field": field, "op": op, "values": values} for field, op, *values in where],
        "columns": [
            {"field": c} if isinstance(c, str) else {"aggregate": c[0], "field": c[1]}
            for c in columns
        ],
        **more,
    }
