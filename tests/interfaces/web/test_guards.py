"""Who is let in, and the command that starts the server."""

import os
import re
import signal
import subprocess

import httpx2
import pytest
from starlette.datastructures import Headers

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.interfaces.web.app import listening_socket
from neo4j_graphrag_ext.interfaces.web.guard import Access
from neo4j_graphrag_ext.interfaces.web.replies import Refusal
from tests.conftest import COMMAND

LOCAL = Access("127.0.0.1")
SHARED = Access("0.0.0.0", "sesame")
PROXIED = Access("127.0.0.1", "sesame", ("Graph.example",))
TOKEN = {"authorization": "bearer sesame"}


@pytest.mark.parametrize(
    ("access", "headers", "status"),
    [
        (LOCAL, {"host": "localhost:8400", "origin": "http://localhost:8400"}, 200),
        (LOCAL, {"host": "[::1]:8400", "authorization": "Bearer unused"}, 200),
        (LOCAL, {}, 403),
        (LOCAL, {"host": "other.example:8400"}, 403),
        (LOCAL, {"host": "localhost.other.example"}, 403),
        (LOCAL, {"host": "other.example@localhost"}, 403),
        (LOCAL, {"host": "[::1"}, 403),
        (LOCAL, {"host": "localhost:8400", "origin": "http://localhost:3000"}, 403),
        (LOCAL, {"host": "localhost:8400", "origin": "null"}, 403),
        (LOCAL, {"host": "localhost:8400", "sec-fetch-site": "cross-site"}, 403),
        (SHARED, {"host": "web:8400", **TOKEN}, 200),
        (SHARED, {"host": "localhost:8400"}, 401),
        (SHARED, {"host": "web", "authorization": "Bearer sésame"}, 401),
        (SHARED, {"host": "web", "authorization": "Basic sesame"}, 401),
        (SHARED, {"host": "web", "origin": "https://other.example", **TOKEN}, 403),
        (PROXIED, {"host": "graph.example", **TOKEN}, 200),
        (PROXIED, {"host": "127.0.0.1:8400", "origin": "https://graph.example", **TOKEN}, 200),
        (PROXIED, {"host": "other.example", **TOKEN}, 403),
    ],
)
def test_hosts_origins_and_tokens(access, headers, status):
    try:
        access.check(Headers(headers), for_data=True)
    except Refusal as refusal:
        assert refusal.status == status
    else:
        assert status == 200


@pytest.mark.parametrize(
    "given", [("0.0.0.0",), ("",), ("::",), ("localhost", "", ("graph.example",)), ("::1", "é")]
)
def test_it_does_not_start_open_to_others(given):
    with pytest.raises(SettingsError, match="GRAPHRAG_EXT_SERVE_TOKEN"):
        Access(*given)


def test_a_port_in_use_is_explained():
    with listening_socket("127.0.0.1", 0) as taken, pytest.raises(SettingsError, match="--port"):
        listening_socket(*taken.getsockname())


def test_every_route_is_guarded_and_shows_one_tenant(graph, open_index, serve):
    for tenant in ("north", "south"):
        graph.add_villages(1, prefix=tenant, tenant=tenant)
    index = open_index(tenant_property="tenant")
    index.refresh()
    south = index.entity("southv0p1", index="south").entities[0]
    asked = {"id": [south.findings[0].id, south.record.id], "key": "southv0p1"}
    asked |= {"text": "southv0p1", "term": "southv0p1"}
    views = "server status index area report evidence record chunks entity search changes left-out"
    views += " scopes"
    with httpx2.Client(base_url=serve("north", token="sesame")) as client:
        assert "north" not in client.get("/").raise_for_status().text
        for path in ("/v1/models", *(f"/api/{view}" for view in views.split())):
            assert client.get(path).status_code == 401
            for foreign in ({"host": "other.example"}, {"origin": "http://other.example"}):
                assert client.get(path, headers=TOKEN | foreign).status_code == 403
            for more in ({}, {"index": "default/south"}, {"id": south.leaf.id}):
                reply = client.get(path, params=asked | more, headers=TOKEN)
                assert reply.status_code in (200, 404) and "south" not in reply.text
        for path in ("/api/ask", "/v1/chat/completions"):
            assert client.post(path).status_code == 401
            assert client.post(path, headers=TOKEN, content="{").status_code == 400
            endless = (b" " * 100_000 for _ in range(11))
            assert client.post(path, headers=TOKEN, content=endless).status_code == 413


def test_the_command_browses_with_no_model_and_ends_on_a_signal(villages):
    without = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI_")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "serve", "--port", "0"], env=without, **pipes) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            found = httpx2.get(f"{url}/api/search?text=v1p2x&term=v1p2x", timeout=30).json()
            assert found["records"][0]["name"] == "v1p2"
            refused = httpx2.post(f"{url}/api/ask", json={"question": "Who?"}, timeout=30)
            assert refused.status_code == 400 and "OPENAI_API_KEY" in refused.text
        finally:
            process.send_signal(signal.SIGTERM)
        log = process.stderr.read()
    assert process.returncode == 143
    assert "Only browsing and search" in log and "Traceback" not in log and "v1p2x" not in log
