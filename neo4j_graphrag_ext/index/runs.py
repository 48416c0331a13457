"""The record of each refresh, which is also the ledger for the spending caps."""

from collections.abc import Callable
from itertools import count
from typing import Any

from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.index import statements
from neo4j_graphrag_ext.index.ids import index_tag
from neo4j_graphrag_ext.index.indexes import index_id, native
from neo4j_graphrag_ext.results.runs import Changes, Counts, Run, Spending
from neo4j_graphrag_ext.results.usage import Stage, StageUsage, Usage

RUNS_KEPT = 100

_CYPHER = statements.load("runs")


class RunLog:
    """The node of one run. `refresh_id` is shared by the runs of one refresh."""

    def __init__(self, database: Database, index: str, refresh_id: str) -> None:
        self._database = database
        self._index = index
        self._id = _prefix(index) + refresh_id
        self._serials = count(1)

    def save(self, current: Callable[[], Run]) -> None:
        """The serial is drawn before the run is read, so a higher one never holds less."""
        self._database.write(
            _CYPHER["save"],
            index_id=index_id(self._index),
            id=self._id,
            serial=next(self._serials),
            properties=_properties(current()),
        )

    def tidy(self, leased: bool) -> None:
        self._database.write(
            _CYPHER["tidy"],
            prefix=_prefix(self._index),
            id=self._id,
            kept=RUNS_KEPT - 1,
            leased=leased,
        )


def history(database: Database, index: str, most: int) -> list[Run]:
    rows = database.read(
        _CYPHER["history"], index_id=index_id(index), prefix=_prefix(index), most=most
    )
    return [_run(native(row["run"])) for row in rows]


def spending_by_day(database: Database, index: str) -> list[Spending]:
    rows = database.read(_CYPHER["by_day"], prefix=_prefix(index))
    return [Spending(day=row["day"].to_native(), usage=_usage(row)) for row in rows]


def spent_in_a_day(database: Database, except_refresh: str) -> dict[Stage, int]:
    [row] = database.read(_CYPHER["spent"], **{"except": except_refresh})
    return {"report": row["report"], "embedding": row["embedding"]}


def _prefix(index: str) -> str:
    return f"grn-{index_tag(index)}-"


def _properties(run: Run) -> dict[str, Any]:
    embedding = run.usage.of("embedding")
    return {
        **run.model_dump(exclude={"changes", "usage"}),
        **{f"{kind}_{verb}": number for verb, counts in run.changes for kind, number in counts},
        **run.usage.of("report").model_dump(),
        "embedding_calls": embedding.calls,
        "embedding_tokens": embedding.tokens,
        "cost": run.usage.cost,
    }


def _run(stored: dict[str, Any]) -> Run:
    changes = {
        verb: {kind: stored[f"{kind}_{verb}"] for kind in Counts.model_fields}
        for verb in Changes.model_fields
    }
    return Run.model_validate(stored | {"changes": changes, "usage": _usage(stored)})


def _usage(stored: dict[str, Any]) -> Usage:
    stages: dict[Stage, StageUsage] = {
        "report": StageUsage.model_validate(stored),
        "embedding": StageUsage(
            calls=stored["embedding_calls"], prompt_tokens=stored["embedding_tokens"]
        ),
    }
    return Usage(
        stages={s: used for s, used in stages.items() if used.calls}, cost=stored.get("cost")
    )
