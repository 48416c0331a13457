"""Exact queries on one index: what can be asked, and the tables that come of it."""

import json
import logging
import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

from pydantic import ValidationError

from neo4j_graphrag_ext.ask.exact import description
from neo4j_graphrag_ext.ask.exact.computing import Computation
from neo4j_graphrag_ext.ask.exact.form import MOST_QUERIES, FormError, Query
from neo4j_graphrag_ext.ask.exact.reach import QueryBounds, Reach
from neo4j_graphrag_ext.errors import GraphRAGError, QueryTimeoutError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.mapping import Mapping
from neo4j_graphrag_ext.graph.owners import has_new_owners
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.results.tables import NoFigure, Table
from neo4j_graphrag_ext.text import one_line, shorten

logger = logging.getLogger(__name__)

type AskAgain = Callable[[list[str]], list[Any]]
"""Given some lines on what was wrong, returns forms."""

_SECONDS_TO_DESCRIBE = 10
_OWN_QUERY = (
    "This index is read by a `query` of the mapping, and exact queries need labels and properties."
)

_NEW_OWNER = (
    "The graph may have gained another owner's data since the last refresh, and a figure must not "
    "mix two owners. Run `graphrag-ext refresh`."
)


class ExactQueries:
    """They read the live graph. Having a reader shows that the index is not withheld."""

    def __init__(
        self,
        reader: IndexReader,
        documents: Iterable[str] = (),
        labels: Iterable[str] = (),
        keys: Iterable[str] | None = None,
        seconds: float = 30,
    ) -> None:
        self._database = reader.database
        self._mapping = reader.state.recipe.mapping
        self._version = reader.state.version, reader.state.published_at
        self._shape = reader.state.recipe.shape
        under = None if keys is None else frozenset(keys)
        self._bounds = QueryBounds(reader.state.tenant, tuple(documents), tuple(labels), under)
        self._seconds = seconds

    @cached_property
    def obstacle(self) -> str:
        """Why no query can be run, if none can."""
        if self._mapping.queries:
            return _OWN_QUERY
        return _NEW_OWNER if has_new_owners(self._database, self._mapping, self._shape) else ""

    def describe(self, counter: TokenCounter, most_tokens: int = 1200) -> list[str]:
        """The schema for the plan's prompt. It is empty where no query can be run."""
        if self.obstacle:
            return []
        seconds = min(self._seconds, _SECONDS_TO_DESCRIBE)
        try:
            schema = _sampled(self._database, self._mapping, self._bounds, seconds, self._version)
        except GraphRAGError as error:
            logger.debug("The graph could not be sampled. %s", error.message)
            schema = description.from_mapping(self._mapping)
        most = description.MOST_GROUPS
        for examples, groups in ((3, most), (1, most), *((0, most >> n) for n in range(5))):
            lines = [f"Today is {date.today()}.", *schema.lines(examples, groups)]
            if counter.count("\n".join(lines)) <= most_tokens:
                return lines
        return [shorten(line, max(1, most_tokens // len(lines))) for line in lines]

    def run(self, form: Query | Any) -> Table | NoFigure:
        return self._try(form)[0]

    def answer(
        self, forms: list[Any], ask_again: AskAgain | None = None, unknown_documents: str = ""
    ) -> list[Table | NoFigure]:
        """Run a model's forms, and give it one more try at those that were wrong.

        `unknown_documents` says which of those that the forms were meant for do not exist. A form
        must then choose real ones itself, or it would count the whole graph in their name.
        """
        tries = [self._try(form, unknown_documents) for form in forms[:MOST_QUERIES]]
        reason = f"A question runs at most {MOST_QUERIES} queries."
        unrun = [NoFigure(title=_title(form), reason=reason) for form in forms[MOST_QUERIES:][:8]]
        wrong = {at: problem for at, (_, problem) in enumerate(tries) if problem}
        results = [result for result, _ in tries]
        if not (wrong and ask_again):
            return [*results, *unrun]
        lines = [f"You wrote {_as_json(forms[at])} but: {problem}" for at, problem in wrong.items()]
        lines.append(
            "Give `queries` again with only these, mended. Replace a value only by a real one "
            "that means the same. Leave out a query that cannot be mended."
        )
        again = [self._try(form, unknown_documents)[0] for form in ask_again(lines)[:MOST_QUERIES]]
        # A model may well repeat the queries that were right.
        done = {result.computed for result in results if isinstance(result, Table)}
        again = [r for r in again if not (isinstance(r, Table) and r.computed in done)]
        if sum(isinstance(result, Table) for result in again) >= len(wrong):
            results = [result for at, result in enumerate(results) if at not in wrong]
        else:  # which were mended is unknown, so none of the reasons is dropped
            again = [result for result in again if isinstance(result, Table)]
        return [*results, *again, *unrun]

    def _try(self, form: Query | Any, unknown_documents: str = "") -> tuple[Table | NoFigure, str]:
        """The result, and what another try could mend."""
        title = _title(form)
        if self.obstacle:
            return NoFigure(title=title, reason=self.obstacle), ""
        reach = Reach(self._database, self._mapping, self._bounds, self._seconds)
        try:
            query = _validated(form)
            if unknown_documents and not _chooses_documents(query):
                raise FormError(f"{unknown_documents} Name a real one in a filter on document(n0).")
            computation = Computation(reach, query)
            return computation.table(), " ".join(computation.unknown_values)
        except FormError as error:
            return NoFigure(title=title, reason=one_line(str(error))), one_line(str(error))
        except QueryTimeoutError:
            reason = f"The query took over {self._seconds:g} s, the limit set by `query_timeout`."
        except GraphRAGError as error:
            logger.debug("An exact query failed. %s", error)
            reason = f"The query failed. {error.message}"
        return NoFigure(title=title, reason=reason), ""


@lru_cache(maxsize=16)
def _sampled(
    database: Database, mapping: Mapping, bounds: QueryBounds, seconds: float, version: object
) -> description.Description:
    """Every question needs it, so a running process keeps it until the next refresh."""
    return description.from_sample(Reach(database, mapping, bounds, seconds))


def _validated(form: Query | Any) -> Query:
    try:
        return Query.model_validate(form)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'query'}: {problem['msg']}"
            for problem in error.errors()[:3]
        )
        raise FormError(f"The form is not valid. {'; '.join(problems)}.") from None


def _chooses_documents(query: Query) -> bool:
    columns = {f"c{number}": column.field for number, column in enumerate(query.columns, 1)}
    fields = (f.field for f in query.filters if f.op in ("=", "contains", "starts"))
    return any(re.search(r"^document\(|\.document$", columns.get(f, f)) for f in fields)


def _title(form: Query | Any) -> str:
    title = form.get("title") if isinstance(form, dict) else getattr(form, "title", "")
    return shorten(one_line(title), 200) if title and isinstance(title, str) else "this query"


def _as_json(form: Any) -> str:
    return shorten(json.dumps(form, ensure_ascii=False, separators=(",", ":"), default=str), 2000)
