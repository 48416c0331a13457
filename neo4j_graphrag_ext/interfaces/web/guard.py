"""Who may talk to the server."""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.interfaces.served import MOST_REQUEST_BYTES, TOO_LARGE
from neo4j_graphrag_ext.interfaces.web.replies import Refusal, error_response
from neo4j_graphrag_ext.settings import variable_of

_HEADERS = {
    "cache-control": "no-store",  # what a refresh erases must not stay on a reader's disk
    "content-security-policy": "frame-ancestors 'none'",  # the page carries the rest
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    """`host` is where the server listens, and `proxies` are further names that lead to it."""

    host: str
    token: str = ""
    proxies: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        setting = f"`serve_token` ({variable_of('serve_token')})"
        if not self.token and (self.proxies or not is_loopback(self.host)):
            option = "--proxy-host" if self.proxies else f"--host {self.host}"
            raise SettingsError(
                f"With {option}, other machines could read the graph and spend your tokens. Set "
                f"{setting} to a long random text, or leave the option out."
            )
        if not (self.token.isascii() and self.token.isprintable()):
            raise SettingsError(f"{setting} cannot be sent in a header. Use ASCII characters.")
        for name in self.proxies:
            if _hostname(f"//{name}") != name.lower():
                raise SettingsError("--proxy-host takes a bare name, such as graph.example.org.")

    def check(self, headers: Headers, for_data: bool) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        proxies = [name.lower() for name in self.proxies]
        # A site can point its own name at 127.0.0.1. Beyond loopback any name may be ours, and
        # the token keeps such a site out.
        name = _hostname(f"//{host}")
        if is_loopback(self.host) and not (is_loopback(name) or name in proxies):
            raise Refusal(
                403,
                "foreign_host",
                "This server answers only as localhost. Behind a proxy, pass --proxy-host.",
            )
        is_own = not origin or origin.partition("://")[2] == host or _hostname(origin) in proxies
        # For an image or a script a browser names no origin, but still tells that it is another.
        if not is_own or (
            for_data and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        ):
            raise Refusal(403, "foreign_origin", "This server takes no requests from other sites.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = secrets.compare_digest(given.strip().encode(), self.token.encode())
        if for_data and self.token and not (is_known and scheme.lower() == "bearer"):
            raise Refusal(
                401, "invalid_api_key", "Send this server's `serve_token` as a bearer token."
            )


def _hostname(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else parts.hostname or ""


class Guard:
    """Stands before every route. Only the page, which holds no data, needs no token."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app, headers = self._app, Headers(scope=scope)
        try:
            self._access.check(headers, for_data=scope["path"] != "/")
            # The library's own refusal names no limit. It is left the bodies of unstated length.
            if int(headers.get("content-length", 0)) > MOST_REQUEST_BYTES:
                raise Refusal(413, "too_large", TOO_LARGE)
        except Refusal as refusal:
            app = error_response(refusal)
        await app(scope, receive, send_with_headers)
