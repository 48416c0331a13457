"""JSON in and out, and errors in the form that OpenAI's clients read."""

import logging
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from neo4j_graphrag_ext.errors import ExitStatus, GraphRAGError
from neo4j_graphrag_ext.interfaces.page.html import as_json
from neo4j_graphrag_ext.interfaces.served import TOO_LARGE
from neo4j_graphrag_ext.parallel import Stopped

logger = logging.getLogger(__name__)

_STATUSES = {
    ExitStatus.SETTINGS: (400, "invalid_request"),
    ExitStatus.NOT_FOUND: (404, "not_found"),
    ExitStatus.WITHHELD: (409, "index_withheld"),
    ExitStatus.SPENDING: (429, "insufficient_quota"),
    ExitStatus.MODEL: (502, "model_failed"),
    ExitStatus.DATABASE: (503, "database_failed"),
}


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    @property
    def body(self) -> dict[str, Any]:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        return {"error": {"message": str(self), "type": kind, "param": None, "code": self.code}}


EXPECTED = (Refusal, GraphRAGError, HTTPException, Stopped, ClientDisconnect)


def refusal_of(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case GraphRAGError():
            status, code = _STATUSES.get(error.exit_status, (500, "failed"))
            if status < 500:
                return Refusal(status, code, str(error))
            # Another system's words may hold addresses or a part of a key, so callers get ours.
            logger.error("%s", error)
            return Refusal(status, code, error.message)
        case HTTPException(status_code=413):
            return Refusal(413, "too_large", TOO_LARGE)
        case HTTPException():
            served = "The page is at /, and the API is /v1/models and POST /v1/chat/completions."
            return Refusal(error.status_code, "no_route", f"{error.detail}. {served}")
        case Stopped() | ClientDisconnect():
            return Refusal(503, "stopped", "The question was stopped. Ask it again.")
    logger.error("A request failed.", exc_info=error)
    return Refusal(500, "failed", "The server failed. Its log says why.")


def error_response(error: Exception) -> Response:
    refusal = refusal_of(error)
    response = json_response(refusal.body, refusal.status)
    # We have retried already, and a client that tried twice more would pay three times.
    response.headers["x-should-retry"] = "false"
    if refusal.status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def json_response(value: object, status: int = 200) -> Response:
    return Response(as_json(value), status, media_type="application/json")


async def body_of[Body: BaseModel](request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate_json(await request.body())
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the body"
        raise Refusal(400, "invalid_request", f"Check {where}: {problem['msg']}.") from None
