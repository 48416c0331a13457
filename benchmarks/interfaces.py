"""How long each way into the product takes on a built index, with an instant model."""

import json
import shutil
import sys
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.bench import QUESTION, open_bench
from benchmarks.model import benchmark_model
from benchmarks.process import measure
from benchmarks.table import Table
from tests.interfaces.web.conftest import NO_BACKGROUND_NETWORKING

REPEATS = 5
CHECKOUT = Path(__file__).parents[1]
COMMANDS = [["--help"], ["status"], ["show"], ["ask", QUESTION], ["explore", "--output", "x.html"]]


def measure_interfaces(table: Table, folder: Path) -> None:
    with benchmark_model(keep_prompts=False) as model, open_bench(folder, model) as bench:
        bench.run("refresh")
        for command in COMMANDS:
            times = []
            for _ in range(REPEATS):
                times.append(bench.run(*command).seconds)
            table.add(folder.name, f"`{command[0]}`", median(times), "seconds")
        table.add(folder.name, "Opening the page", _opening(bench.directory / "x.html"), "seconds")
        # In a process of its own, so that it does not share an interpreter with the model.
        command = [sys.executable, "-m", "benchmarks.in_process"]
        environment = bench.environment | {"PYTHONPATH": str(CHECKOUT)}
        output = measure(command, environment, bench.directory).output
        for name, seconds in json.loads(output).items():
            table.add(folder.name, name, seconds, "seconds")
        table.add(folder.name, "`drop`", bench.run("drop", "--yes").seconds, "seconds")


def _opening(page: Path) -> float | None:
    """In Chromium, from navigation to the first frame with the map drawn."""
    if not (chromium := shutil.which("chromium")):
        return None
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=NO_BACKGROUND_NETWORKING
        )
        for _ in range(REPEATS):
            tab = browser.new_page(offline=True)
            tab.goto(page.as_uri())
            tab.wait_for_selector(".tile")
            times.append(tab.evaluate("new Promise(requestAnimationFrame)") / 1000)
            tab.close()
    return median(times)
