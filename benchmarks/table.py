"""The figures of a run beside their targets, as a Markdown table."""

import sys
from dataclasses import dataclass, field

FORMATS = {
    "count": "{:,.0f}",
    "share": "{:.1%}",
    "seconds": "{:,.2f} s",
    "megabytes": "{:,.0f} MB",
    "ratio": "{:.2f}×",
}
AT_MOST, AT_LEAST = "≤", "≥"
# By graph and measure. None stands for every graph.
TARGETS = {
    ("wordnet-20k", "Build: model calls"): (AT_MOST, 400),
    ("wordnet-20k", "Build: prompt tokens"): (AT_MOST, 2_200_000),
    (None, "Build: largest prompt, tokens"): (AT_MOST, 8_000),
    ("wordnet-20k", "Relationships in some prompt"): (AT_LEAST, 1),
    ("debian", "Relationships in some prompt"): (AT_LEAST, 1),
    ("wordnet-20k", "Relationships inside one leaf"): (AT_LEAST, 0.73),
    ("debian", "Relationships inside one leaf"): (AT_LEAST, 0.33),
    ("finland", "Coherence"): (AT_LEAST, 0.4),
    ("finland", "Relationships inside one leaf"): (AT_LEAST, 0.65),
    ("finland", "Reports"): (AT_MOST, 80),
    ("wordnet-20k", "Build: times faster than the peer"): (AT_LEAST, 15),
    ("wordnet-20k", "Model slots busy, 16 at 1 s a call"): (AT_LEAST, 0.85),
    (None, "No change: model calls"): (AT_MOST, 0),
    ("wordnet-20k", "No change: share of build time"): (AT_MOST, 1 / 3),
    ("wordnet-20k", "Upkeep: 0.1% of relationships added"): (AT_MOST, 90_000),
    ("wordnet-20k", "Upkeep: 0.1% added and deleted"): (AT_MOST, 250_000),
    ("wordnet-20k", "Upkeep: a paced day of 5 additions a tick"): (AT_MOST, 450_000),
    ("wordnet-20k", "Upkeep: a paced day of one deletion a tick"): (AT_MOST, 900_000),
    (None, "Question: prompt tokens"): (AT_MOST, 24_000),
    ("wordnet", "Peak memory"): (AT_MOST, 750),
    ("million", "Peak memory"): (AT_MOST, 4_096),
    ("million", "Build: times full WordNet's time"): (AT_MOST, 12),
    (None, "`--help`"): (AT_MOST, 0.3),
    ("wordnet", "Python `ask` in a running process"): (AT_MOST, 0.3),
    ("wordnet", "Opening the page"): (AT_MOST, 2),
    (None, "Drift: reports, change from a fresh build"): (AT_MOST, 0.15),
    (None, "Drift: inside one leaf, change from a fresh build"): (AT_MOST, 0.15),
    **{(None, f"{mode}: global"): (AT_LEAST, 0.85) for mode in ("No embeddings", "MiniLM")},
    **{
        (None, f"{mode}: {kind}"): (AT_LEAST, 0.92)
        for mode in ("No embeddings", "MiniLM")
        for kind in ("aggregate", "narrow", "multihop")
    },
}


@dataclass
class Figure:
    unit: str
    ours: float | None = None
    peer: float | None = None


@dataclass
class Table:
    figures: dict[tuple[str, str], Figure] = field(default_factory=dict)

    def add(
        self, graph: str, measure: str, value: float | None, unit: str = "count", side: str = "ours"
    ) -> None:
        setattr(self.figures.setdefault((graph, measure), Figure(unit)), side, value)
        print(f"{graph}, {side}: {measure}: {_text(value, unit)}", file=sys.stderr)

    def get(self, graph: str, measure: str) -> Figure:
        return self.figures.get((graph, measure), Figure("count"))

    def __str__(self) -> str:
        rows = [["Graph", "Measure", "Ours", "Target", "Met", "Microsoft GraphRAG"]]
        graphs = [graph for graph, _ in self.figures]
        for graph, measure in sorted(self.figures, key=lambda key: graphs.index(key[0])):
            figure, target, met = self.figures[graph, measure], "", ""
            if bound := TARGETS.get((graph, measure)) or TARGETS.get((None, measure)):
                sign, limit = bound
                target = f"{sign} {_text(limit, figure.unit)}"
                if figure.ours is not None:
                    within = figure.ours <= limit if sign == AT_MOST else figure.ours >= limit
                    met = "yes" if within else "NO"
            ours, peer = _text(figure.ours, figure.unit), _text(figure.peer, figure.unit)
            rows.append([graph, measure, ours or "not measured", target, met, peer])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        return "\n".join(
            f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows
        )


def _text(value: float | None, unit: str) -> str:
    return "" if value is None else FORMATS[unit].format(value)
