"""Microsoft GraphRAG's build of the same graph, against the same scripted server."""

import csv
import json
import os
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.folder import read_rows
from benchmarks.model import REPORT_TOKENS, benchmark_model, prompt_tokens, spooled_prompts
from benchmarks.process import measure
from benchmarks.table import Table
from tests.scripted_model import Reply

DRIVER = Path(__file__).with_name("peer_driver.py")
FINDING = {"summary": "A finding", "explanation": "etc" + " etc" * (REPORT_TOKENS // 6)}
# It never puts one report into the prompt of another, so their content does not affect its cost.
REPORT = {
    "title": "A community",
    "summary": "Written by a script.",
    "findings": [FINDING] * 6,
    "rating": 5.0,
    "rating_explanation": "Rated by a script.",
}


def measure_peer(table: Table, folder: Path, python: Path) -> None:
    add = partial(table.add, folder.name, side="peer")
    environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}  # or it downloads prices
    driver, reply = [str(python), "-P", str(DRIVER)], Reply(content=json.dumps(REPORT))
    with benchmark_model(keep_prompts=False) as model, tempfile.TemporaryDirectory() as directory:
        model.script = lambda call: reply
        measure([*driver, "convert", str(folder.resolve())], environment, Path(directory))
        with spooled_prompts(model) as spool:
            build = measure([*driver, "build", model.url], environment, Path(directory))
            spool.seek(0)
            # Its prompts hold CSV tables. Lines are parsed apart, as the prose has stray quotes.
            cells = {cell for line in spool for cell in next(csv.reader([line.decode()]))}
    add("Build: model calls", len(model.calls))
    add("Build: prompt tokens", prompt_tokens(model.calls))
    add("Build: largest prompt, tokens", max(call.prompt_tokens for call in model.calls))
    # Its best case: unlike ours, this time leaves out starting Python and importing.
    add("Build: wall time", float(build.output.split()[-1]), "seconds")
    for kind, file in (("Entities", "nodes.jsonl"), ("Relationships", "relationships.jsonl")):
        descriptions = [(row["description"] or "").strip() for row in read_rows(folder / file)]
        found = [text.partition("\n")[0] in cells for text in descriptions if text]
        add(f"{kind} in some prompt", fmean(found) if found else None, "share")
    add("Peak memory", build.megabytes, "megabytes")
