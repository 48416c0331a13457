import hashlib
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from neo4j_graphrag_ext.embedded import downloads
from neo4j_graphrag_ext.embedded.downloads import fetch_jars
from neo4j_graphrag_ext.embedded.releases import RELEASES, Jar
from neo4j_graphrag_ext.errors import DatabaseError, SettingsError

CONTENT = b"the bytes of a jar"
JAR = Jar("org.example:thing:1.0:linux", hashlib.sha256(CONTENT).hexdigest())
STALL = object()


class Repository(BaseHTTPRequestHandler):
    """Plays the queued replies (a status, a body or a stall), then serves the true content."""

    def do_GET(self):
        self.server.requests.append(self.path)
        reply = self.server.replies.pop(0) if self.server.replies else CONTENT
        if reply is STALL:
            self.server.closing.wait()
        elif isinstance(reply, int):
            self.send_error(reply)
        else:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def repository(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Repository) as server:
        server.requests, server.replies, server.closing = [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://reader:mirror-secret@127.0.0.1:{server.server_port}/maven/"
        monkeypatch.setenv("GRAPHRAG_EXT_MAVEN_URL", address)
        monkeypatch.setenv("GRAPHRAG_EXT_CACHE_DIR", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.closing.set()
        server.shutdown()


def test_a_jar_is_downloaded_once_even_by_several_callers(repository, tmp_path, capsys):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fetch_jars, [[JAR]] * 8))
    path = "org/example/thing/1.0/thing-1.0-linux.jar"
    assert results == [[tmp_path / "jars" / path]] * 8
    assert results[0][0].read_bytes() == CONTENT
    assert repository.requests == [f"/maven/{path}"]
    assert capsys.readouterr() == ("", "")


def test_a_damaged_jar_is_fetched_again():
    (file,) = fetch_jars([JAR])
    file.write_bytes(CONTENT.upper())
    assert fetch_jars([JAR])[0].read_bytes() == CONTENT


def test_a_download_with_the_wrong_checksum_is_not_kept(repository, tmp_path):
    repository.replies = [b"something else"]
    with pytest.raises(DatabaseError, match="does not match its pinned SHA-256"):
        fetch_jars([JAR])
    assert not list(tmp_path.rglob("thing-*"))


def test_passing_failures_are_retried(repository):
    repository.replies = [503, 429]
    assert fetch_jars([JAR])[0].read_bytes() == CONTENT


def test_a_missing_jar_names_the_remedy_but_not_the_mirrors_password(repository):
    repository.replies = [404]
    with pytest.raises(DatabaseError, match=r"HTTP 404.*GRAPHRAG_EXT_MAVEN_URL") as caught:
        fetch_jars([JAR])
    assert "mirror-secret" not in "".join(traceback.format_exception(caught.value))
    assert len(repository.requests) == 1


def test_a_silent_repository_times_out(repository, monkeypatch):
    monkeypatch.setattr(downloads, "TIMEOUT_SECONDS", 0.05)
    repository.replies = [STALL] * 3
    with pytest.raises(DatabaseError, match="Timeout"):
        fetch_jars([JAR])


def test_an_unusable_cache_names_the_setting(tmp_path):
    (tmp_path / "jars").write_text("a file in the folder's place")
    with pytest.raises(SettingsError, match="GRAPHRAG_EXT_CACHE_DIR"):
        fetch_jars([JAR])


@pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)
def test_the_pins_match_the_declared_versions(release):
    pinned = {jar.coordinates for jar in release.jars()}
    assert f"org.neo4j:neo4j:{release.neo4j_version}" in pinned
    for artifact in release.gds_artifacts:
        assert f"org.neo4j.gds:{artifact}:{release.gds_version}" in pinned
