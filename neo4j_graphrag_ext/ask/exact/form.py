"""The form of an exact query, which a model or a caller fills in."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_QUERIES = 4
MOST_HOPS = 4
MOST_ROWS = 100

Operator = Literal["=", "!=", "<", "<=", ">", ">=", "contains", "starts", "missing", "present"]
Aggregate = Literal["none", "count", "sum", "mean", "median", "min", "max"]

INSTRUCTIONS = f"""\
The database computes each query exactly, over the whole graph. A query starts at n0, the \
entities of one `label` or type ("" for all). Hop 1 goes over relationship r1 to n1, hop 2 over \
r2 to n2, up to {MOST_HOPS}. A hop leaves from the node numbered `source`, and its `type` and \
`label` may be "". Its `mode` is `required`, `optional` (keeps zeros) or `absent` (keeps what \
has no such hop, with the hop's filters and the hops that leave from it).
A field is an entity (n0), a property (n0.price, r1.`unit cost`), name(n0), type(n0), \
description(n0), document(n0), degree(n0), year(), quarter(), month(), day() or weekday() of a \
date, an earlier column (c1, c2), or arithmetic on these with + - * /. A date minus a date gives \
days. Text is converted to numbers and dates for you.
A filter passes if any of its `values` fits. A value is a text, a number, a date (2024, 2024-03, \
2024-03-31) or another field. A filter on a column (c2) filters the result.
Columns whose aggregate is `none` group the others; to list or group entities use n0, not its \
name. `count` counts distinct entities, relationships or values, and no aggregate takes an entity \
or relationship twice. An aggregate of an aggregated column sums the table up in one row. \
`order` lists columns, with - for descending ("-c2"). `limit` is 0 for \
all rows, of which {MOST_ROWS} are shown and the rest counted."""


class _Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        coerce_numbers_to_str=True,
        str_max_length=500,
        str_strip_whitespace=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class Hop(_Part):
    source: int | None = None
    """The number of the node that it leaves from. Without it, the node before."""
    type: str = ""
    direction: Literal["out", "in", "any"] = "any"
    label: str = ""
    mode: Literal["required", "optional", "absent"] = "required"


class Filter(_Part):
    field: str
    op: Operator = "="
    values: list[str] = Field([], max_length=100)

    @model_validator(mode="before")
    @classmethod
    def _values_as_texts(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and (values := fields.get("values")) is not None:
            values = values if isinstance(values, list) else [values]
            return fields | {"values": [str(v).lower() if type(v) is bool else v for v in values]}
        return fields


class Column(_Part):
    name: str = ""
    aggregate: Aggregate = "none"
    field: str


class Query(_Part):
    title: str = ""
    label: str = ""
    hops: list[Hop] = Field([], max_length=MOST_HOPS)
    filters: list[Filter] = Field([], max_length=12)
    columns: list[Column] = Field(min_length=1, max_length=12)
    order: list[str] = Field([], max_length=12)
    limit: int = Field(0, ge=0)


class FormError(Exception):
    """A query cannot be computed as it was filled in. The message says what would mend it."""


def query_schema() -> dict[str, Any]:
    """One query's JSON schema, in the subset that every provider's strict mode takes.

    That subset has no unions, references, bounds or optional fields.
    """
    schema = Query.model_json_schema()

    def strict(part: dict[str, Any]) -> dict[str, Any]:
        part = part.get("anyOf", [part])[0]
        if "$ref" in part:
            part = schema["$defs"][part["$ref"].rpartition("/")[2]]
        if part["type"] == "array":
            return {"type": "array", "items": strict(part["items"])}
        if part["type"] != "object":
            return {key: part[key] for key in ("type", "enum") if key in part}
        return {
            "type": "object",
            "properties": {name: strict(field) for name, field in part["properties"].items()},
            "required": list(part["properties"]),
            "additionalProperties": False,
        }

    return strict(schema)
