"""How long the web page takes in Chromium, and how large the file of `explore` is."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from benchmarks.bench import open_bench
from benchmarks.folder import read_rows
from benchmarks.model import benchmark_model
from benchmarks.table import Table
from tests.interfaces.web.conftest import NO_BACKGROUND_NETWORKING

REPEATS = 9
COMMAND = str(Path(sys.executable).with_name("graphrag-ext"))
# From a change of address to the first frame after its view is drawn.
_VISIT = """async (address) => {
  const start = performance.now();
  await new Promise((drawn) => {
    new MutationObserver(drawn).observe(document.getElementById("panel"), { childList: true });
    location.hash = address;
  });
  await new Promise(requestAnimationFrame);
  if (document.querySelector("#panel .bad")) throw new Error(address);
  return performance.now() - start;
}"""


def measure_serving(table: Table, folder: Path) -> None:
    with benchmark_model(keep_prompts=False) as model, open_bench(folder, model) as bench:
        bench.run("refresh", "--extractive")
        for name, seconds in page_times(folder, bench.environment).items():
            table.add(folder.name, f"{name}: median", median(seconds), "seconds")
            table.add(folder.name, f"{name}: slowest", max(seconds), "seconds")
        bench.run("explore", "--output", "x.html")
        size = (bench.directory / "x.html").stat().st_size
        table.add(folder.name, "The file of `explore`", size / 1e6, "MB")


def page_times(folder: Path, environment: dict[str, str]) -> dict[str, list[float]]:
    """Each round has a new tab and another entity, so that nothing is answered twice."""
    times: dict[str, list[float]] = {}
    nodes = islice(read_rows(folder / "nodes.jsonl"), 0, 1000 * REPEATS, 1000)
    command = [COMMAND, "serve", "--extractive", "--port", "0"]
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=NO_BACKGROUND_NETWORKING
            )
            for node in nodes:
                with browser.new_page() as tab:
                    for name, milliseconds in _round(tab, url, node):
                        times.setdefault(name, []).append(milliseconds / 1000)
        finally:
            server.terminate()
    return times


def _round(tab, url: str, node: dict) -> Iterator[tuple[str, float]]:
    tab.goto(url)
    tab.wait_for_selector(".tile")
    yield "First view", tab.evaluate("new Promise(requestAnimationFrame)")
    words = " ".join(node["description"].split()[:4])
    for name, view, text in [
        ("Search for a name", "search", node["name"]),
        ("Search for four words", "search", words),
        ("An entity", "entity", node["id"]),
    ]:
        yield name, tab.evaluate(_VISIT, f"#/{view}/{quote(text, safe='')}")
