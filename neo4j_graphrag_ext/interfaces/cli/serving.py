"""The `serve` command, and what it shares with `mcp` and `demo`."""

import logging
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.interfaces.cli import options
from neo4j_graphrag_ext.interfaces.cli.terminal import say

if TYPE_CHECKING:
    from neo4j_graphrag_ext.api import GraphRAGIndex
    from neo4j_graphrag_ext.settings import Settings

logger = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"


@click.command()
@click.option(
    "--host",
    default=LOOPBACK,
    show_default=True,
    help="The address to listen on. Any but loopback needs the setting `serve_token`.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8400,
    show_default=True,
    help="The port. 0 takes a free one.",
)
@click.option(
    "--proxy-host",
    "proxies",
    metavar="NAME",
    multiple=True,
    help="The name under which a reverse proxy offers this server. It needs `serve_token`.",
)
@options.served
def serve(
    host: str, port: int, proxies: tuple[str, ...], names: tuple[str, ...], **given: Any
) -> None:
    """Serve a web page and an OpenAI-compatible API that answer questions, read-only."""
    settings = options.settings_from(**given)
    with (
        WebServer(settings, host, port, proxies) as server,
        open_served(settings, names) as (graph, chosen),
    ):
        server.run(graph, chosen)


@contextmanager
def open_served(
    settings: Settings, names: Sequence[str]
) -> Iterator[tuple[GraphRAGIndex, Sequence[str]]]:
    """A connection that names no index or tenant, and the names of the indexes to serve."""
    from neo4j_graphrag_ext.api import GraphRAGIndex
    from neo4j_graphrag_ext.index.naming import IndexName, one_index

    with GraphRAGIndex(settings.model_copy(update={"index": None, "tenant": None})) as graph:
        names = names or ([settings.index] if settings.index else [])
        if settings.tenant is not None:
            asked = [IndexName(name or None, settings.tenant) for name in names or [""]]
            names = [one_index(graph.services.database, name).name for name in asked]
        yield graph, names


class WebServer:
    """It takes its port at once, so that a mistake shows before any slow work."""

    def __init__(
        self, settings: Settings, host: str = LOOPBACK, port: int = 0, proxies: tuple[str, ...] = ()
    ) -> None:
        try:
            from neo4j_graphrag_ext.interfaces.web.app import listening_socket
            from neo4j_graphrag_ext.interfaces.web.guard import Access
        except ImportError as error:
            raise SettingsError(
                'The web server needs the `web` extra. Run `pip install ".[web]"` in the '
                "project's checkout.",
                str(error),
            ) from None
        token = settings.serve_token.get_secret_value().strip() if settings.serve_token else ""
        self._access = Access(host, token, proxies)
        self._socket = listening_socket(host, port)

    def __enter__(self) -> WebServer:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def run(self, graph: GraphRAGIndex, names: Sequence[str] = ()) -> None:
        """Until Ctrl-C or SIGTERM."""
        from neo4j_graphrag_ext.interfaces.served import Served
        from neo4j_graphrag_ext.interfaces.web.app import build_server
        from neo4j_graphrag_ext.interfaces.web.page_api import missing_model
        from neo4j_graphrag_ext.text import listed

        served = Served(graph, names)
        server = build_server(served, self._access)
        if missing := missing_model(served):
            logger.warning("Only browsing and search will work. %s", missing)
        host, port = self._socket.getsockname()[:2]
        url = f"http://{f'[{host}]' if self._socket.family == socket.AF_INET6 else host}:{port}"
        say(f"Serving {listed(served.names)} at {url} until Ctrl-C. The chat API is under /v1.")
        server.run([self._socket])


COMMANDS = (serve,)
