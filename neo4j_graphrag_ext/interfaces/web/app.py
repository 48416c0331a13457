"""The server: its routes behind their guard, on a socket."""

import socket

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.interfaces.page.html import render_page
from neo4j_graphrag_ext.interfaces.served import MOST_REQUEST_BYTES, Served
from neo4j_graphrag_ext.interfaces.web.asking import Askers
from neo4j_graphrag_ext.interfaces.web.chat_api import ChatApi
from neo4j_graphrag_ext.interfaces.web.guard import Access, Guard
from neo4j_graphrag_ext.interfaces.web.page_api import PageApi
from neo4j_graphrag_ext.interfaces.web.replies import EXPECTED, error_response

_GRACE_SECONDS = 5  # for answers under way. Container runtimes allow ten.


def listening_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=512)
    except (OSError, TypeError) as error:
        raise SettingsError(
            f"Cannot listen on port {port} of {host}. Pass another --port or --host.", str(error)
        ) from None


def build_server(served: Served, access: Access) -> uvicorn.Server:
    page, askers = render_page(), Askers()

    async def show_page(request: Request) -> Response:
        return HTMLResponse(page)

    async def refuse(request: Request, error: Exception) -> Response:
        return error_response(error)

    app = Starlette(
        routes=[
            Route("/", show_page),
            *PageApi(served, askers).routes,
            *ChatApi(served, askers).routes,
        ],
        middleware=[
            Middleware(Guard, access),
            Middleware(RequestBodyLimitMiddleware, MOST_REQUEST_BYTES),
        ],
        exception_handlers=dict.fromkeys((*EXPECTED, Exception), refuse),
    )
    # Uvicorn's log would hold what people search for.
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="critical",
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)
