"""Fetches pinned jars into the user's cache and checks them on every use."""

import hashlib
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
import requests
from filelock import FileLock
from jgo.constants import MAVEN_CENTRAL_URL
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from neo4j_graphrag_ext.embedded.releases import Jar
from neo4j_graphrag_ext.errors import DatabaseError, SettingsError

logger = logging.getLogger(__name__)

THREADS = 8
TIMEOUT_SECONDS = 20.0


def cache_folder() -> Path:
    chosen = os.environ.get("GRAPHRAG_EXT_CACHE_DIR")
    folder = Path(chosen) if chosen else platformdirs.user_cache_path("neo4j-graphrag-ext")
    return folder.expanduser().resolve() / "jars"


def fetch_jars(jars: Sequence[Jar]) -> list[Path]:
    """Return each jar's checked file, downloading those that are missing or damaged."""
    folder = cache_folder()
    try:
        # A complete cache needs no lock, so it may be read-only.
        if wanted := [jar for jar in jars if not _is_intact(folder / jar.path, jar)]:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "download.lock"):
                if wanted := [jar for jar in wanted if not _is_intact(folder / jar.path, jar)]:
                    _download_all(wanted, folder)
    except OSError as error:
        raise SettingsError(
            f"Cannot keep Neo4j's jars in {folder}. "
            "Set GRAPHRAG_EXT_CACHE_DIR to a writable folder with 200 MB free.",
            str(error),
        ) from error
    return [folder / jar.path for jar in jars]


def _is_intact(file: Path, jar: Jar) -> bool:
    return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == jar.sha256


def _download_all(jars: Sequence[Jar], folder: Path) -> None:
    repository = (os.environ.get("GRAPHRAG_EXT_MAVEN_URL") or MAVEN_CENTRAL_URL).rstrip("/")
    logger.info("Downloading %d jars of Neo4j and GDS (GPL-3.0) into %s", len(jars), folder)
    with requests.Session() as session, ThreadPoolExecutor(THREADS) as pool:
        done = pool.map(lambda jar: _download(session, repository, jar, folder / jar.path), jars)
        try:
            for _ in tqdm(
                done, "Downloading Neo4j", len(jars), unit="jar", leave=False, disable=None
            ):
                pass
        finally:
            pool.shutdown(cancel_futures=True)


def _download(session: requests.Session, repository: str, jar: Jar, file: Path) -> None:
    try:
        content = _get(session, f"{repository}/{jar.path}")
    except requests.RequestException as error:
        # The error's own words hold the address, and a mirror's address may hold a password.
        reason = type(error).__name__
        if error.response is not None:
            reason = f"HTTP {error.response.status_code}"
        raise DatabaseError(
            f"Cannot download {jar.coordinates} for the embedded server ({reason}). "
            "Check the network, or set GRAPHRAG_EXT_MAVEN_URL to a Maven mirror's address."
        ) from None
    if hashlib.sha256(content).hexdigest() != jar.sha256:
        raise DatabaseError(
            f"The download of {jar.coordinates} does not match its pinned SHA-256, so it was "
            "discarded. Try again, or set GRAPHRAG_EXT_MAVEN_URL to another Maven mirror."
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(".part")
    partial.write_bytes(content)
    partial.replace(file)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code == 429 or error.response.status_code >= 500
    return isinstance(error, requests.RequestException)


@retry(
    retry=retry_if_exception(_may_pass),
    stop=stop_after_attempt(3),
    wait=wait_exponential(0.25),
    reraise=True,
)
def _get(session: requests.Session, url: str) -> bytes:
    response = session.get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    return response.content
