"""How long each way into the product takes on a built index, with an instant model."""

import json
import sys
from pathlib import Path
from statistics import median

from benchmarks.bench import QUESTION, open_bench
from benchmarks.model import benchmark_model
from benchmarks.process import measure
from benchmarks.table import Table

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
                (bench.directory / "x.html").unlink(missing_ok=True)
            table.add(folder.name, f"`{command[0]}`", median(times), "seconds")
        # In a process of its own, so that it does not share an interpreter with the model.
        command = [sys.executable, "-m", "benchmarks.in_process"]
        environment = bench.environment | {"PYTHONPATH": str(CHECKOUT)}
        output = measure(command, environment, bench.directory).output
        for name, seconds in json.loads(output).items():
            table.add(folder.name, name, seconds, "seconds")
        table.add(folder.name, "`drop`", bench.run("drop", "--yes").seconds, "seconds")
