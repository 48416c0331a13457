"""How a graph is divided among tenants, and what each tenant is called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from neo4j_graphrag_ext.text import listed

ANY_WORKSPACE = "*"
AND = " + "
ESCAPES = (("%", "%25"), ("/", "%2F"))
# So narrow that the fixed part can stand in Cypher as it is.
_PATTERN = re.compile(r"(?P<start>[\w:. -]+)\*|\*(?P<end>[\w:. -]+)")


@dataclass(frozen=True)
class Split:
    properties: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """Each a label, a pattern such as `Tenant_*`, or `*` for a workspace of any name."""

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __str__(self) -> str:
        labels = "workspace" if ANY_WORKSPACE in self.labels else f"label {listed(self.labels)}"
        values = [f"value of {name!r}" for name in self.properties]
        return " and ".join([labels, *values] if self.labels else values)

    def __or__(self, other: Split) -> Split:
        properties = tuple(dict.fromkeys(self.properties + other.properties))
        return Split(properties, tuple(dict.fromkeys(self.labels + other.labels)))

    @classmethod
    def of(cls, tenant_property: str, tenant_labels: Sequence[str]) -> Split:
        return cls(tuple(filter(None, tenant_property.split(AND))), tuple(tenant_labels))

    @property
    def parts(self) -> list[Split]:
        """One for each part of a tenant's name, in its order."""
        by_label = [Split(labels=self.labels)] if self.labels else []
        return by_label + [Split((name,)) for name in self.properties]

    def keeps_apart_all_of(self, other: Split) -> bool:
        return set(self.properties) >= set(other.properties) and (
            bool(self.labels) or not other.labels
        )

    def names(self, label: str) -> bool:
        """Whether a label is listed, or fits a pattern. `*` needs a look at the graph."""
        return label in self.labels or any(
            label.startswith(start) and label.endswith(end)
            for start, end in filter(None, map(affixes, self.labels))
        )

    def settings(self) -> dict[str, str | list[str]]:
        lines: dict[str, str | list[str]] = {}
        if self.labels:
            lines["tenant_labels"] = list(self.labels)
        if self.properties or not self.labels:
            lines["tenant_property"] = AND.join(self.properties)
        return lines


def affixes(label: str) -> tuple[str, str] | None:
    """What a pattern fixes at the start and at the end."""
    match = _PATTERN.fullmatch(label)
    return (match["start"] or "", match["end"] or "") if match else None


def tenant_name(parts: Sequence[str]) -> str:
    """Escaped where there are several parts, so that no two tenants get one name."""
    if len(parts) == 1:
        return parts[0]
    for plain, escaped in ESCAPES:
        parts = [part.replace(plain, escaped) for part in parts]
    return "/".join(parts)
