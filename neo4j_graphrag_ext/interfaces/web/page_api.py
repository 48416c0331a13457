"""What the page asks of its server. These routes are not a public interface."""

from collections.abc import AsyncIterator, Callable

from pydantic import BaseModel, ConfigDict
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.index.reader import IndexReader
from neo4j_graphrag_ext.interfaces.page import views
from neo4j_graphrag_ext.interfaces.page.html import as_json
from neo4j_graphrag_ext.interfaces.page.parts import Data, answer_data, index_data
from neo4j_graphrag_ext.interfaces.served import Served
from neo4j_graphrag_ext.interfaces.web.asking import Askers, Tell
from neo4j_graphrag_ext.interfaces.web.replies import Refusal, body_of, json_response, refusal_of
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.results.questions import Plan
from neo4j_graphrag_ext.text import listed

_RUNS = 10
_VIEWS: dict[str, Callable[[IndexReader, QueryParams], Data]] = {
    "index": lambda reader, given: {},
    "area": lambda reader, given: views.area(reader, given.get("id", "")),
    "report": lambda reader, given: views.report(reader, given.get("id", "")),
    "evidence": lambda reader, given: views.evidence(reader, given.getlist("id")),
    "record": lambda reader, given: views.record(reader, given.get("id", "")),
    "chunks": lambda reader, given: views.chunks(reader, given.get("id", "")),
    "entity": lambda reader, given: views.entity(reader, given.get("key", "")),
    "search": lambda reader, given: views.search(
        reader, given.get("text", ""), given.getlist("term")
    ),
    "changes": lambda reader, given: views.changes(reader, given.get("since", "7d")),
    "scopes": lambda reader, given: views.scopes(reader),
    "left-out": lambda reader, given: views.left_out(reader),
}


class _Question(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt scope must not widen the question

    question: str
    history: list[tuple[str, str]] = []
    documents: list[str] = []
    labels: list[str] = []
    under: str | None = None


class PageApi:
    def __init__(self, served: Served, askers: Askers) -> None:
        self._served = served
        self._askers = askers
        self.routes = [
            Route("/api/server", self._server),
            Route("/api/status", self._status),
            Route("/api/ask", self._ask, methods=["POST"]),
            Route("/api/{view}", self._view),
        ]

    def _server(self, request: Request) -> Response:
        names = self._served.names
        asked = request.query_params.get("index") or names[0]
        if asked not in names:
            raise Refusal(404, "not_found", f"The indexes served here are: {listed(names)}.")
        return json_response(
            {"index": asked, "indexes": names, "no_model": missing_model(self._served)}
        )

    def _status(self, request: Request) -> Response:
        cap = self._served.cap
        questions = {"spent": cap.spent, "cap": cap.tokens}
        # A refresh's error is for its operator, and may name another index.
        hidden = {"runs": {"__all__": {"error"}}}
        indexes = [status.model_dump(exclude=hidden) for status in self._served.statuses(_RUNS)]
        return json_response({"indexes": indexes, "questions": questions})

    def _view(self, request: Request) -> Response:
        given = request.query_params
        if not (view := _VIEWS.get(request.path_params["view"])):
            raise Refusal(404, "no_route", f"The page's views are: {listed(_VIEWS)}.")

        def load(reader: IndexReader) -> Data:
            return view(reader, given) | {"index": index_data(reader.state)}

        return json_response(self._served.read(given.get("index", ""), load))

    async def _ask(self, request: Request) -> Response:
        """A line of JSON for each event."""
        body, name = await body_of(request, _Question), request.query_params.get("index", "")

        def ask(stop: Stop, tell: Tell) -> Data:
            answer = self._served.ask(
                index=name,
                control=Control(stop, on_plan=lambda plan: tell("stage", _stage(plan))),
                on_text=lambda text: tell("text", text),
                **dict(body),
            )
            return self._served.read(name, lambda reader: answer_data(reader, answer))

        async def lines() -> AsyncIterator[str]:
            try:
                async for event in events:
                    yield as_json({event.kind: event.value}) + "\n"
            except Exception as error:
                yield as_json(refusal_of(error).body) + "\n"

        events = await self._askers.start(request, ask)
        return StreamingResponse(lines(), media_type="application/x-ndjson")


def missing_model(served: Served) -> str:
    """Why no question could be sent, or nothing."""
    endpoint = served.graph.services.endpoint
    try:
        if not served.graph.settings.extractive:
            endpoint.require(endpoint.question_model)
    except SettingsError as error:
        return str(error)
    return ""


def _stage(plan: Plan) -> str:
    searches = ", ".join(plan.searches[:5]) + (" and more" if len(plan.searches) > 5 else "")
    return f"Reading about {searches}" if searches else "Reading"
