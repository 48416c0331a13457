"""Whether amending rots reports: `python -m benchmarks.amending FOLDER`. It spends tokens.

One index is built from four fifths of a graph's records, and gets the rest in ten refreshes.
Another is built from all of them at once. A model then judges, blind, which of the assertions in
the folder's questions each index's reports state.
"""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path

import click
import neo4j
from openai import OpenAI

from benchmarks.folder import Row, read_rows
from benchmarks.quality import judge
from benchmarks.quality_methods import Attempt
from neo4j_graphrag_ext import GraphRAGIndex, Settings
from neo4j_graphrag_ext.embedded import EmbeddedServer
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces.demo.folder import load_folder

REFRESHES = 10
_ASSERTIONS_AT_ONCE = 32
# The product does not read what is marked as deleted.
_MARK = """
CALL () { UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id SET n.deleted = $mark }
CALL () { UNWIND $ids AS id MATCH ()-[r]->() WHERE elementId(r) = id SET r.deleted = $mark }"""
_RECORDS = """
MATCH (n:__Entity__|__Claim__) RETURN elementId(n) AS id, [] AS ends, toString(n.id) AS key
UNION ALL
MATCH (a:__Entity__)-[r]->(b:__Entity__)
RETURN elementId(r) AS id, [elementId(a), elementId(b)] AS ends, a.id + b.id + r.id AS key"""


def late_fifth(records: list[Row]) -> list[str]:
    """A random fifth, in an order in which no relationship comes before its ends."""
    records = sorted(records, key=lambda record: record["key"])
    late: list[str] = []
    for record in random.Random(1).sample(records, len(records)):
        ids = [other["id"] for other in records if record["id"] in other["ends"]] + [record["id"]]
        if len(new := [id for id in ids if id not in late]) + len(late) <= len(records) // 5:
            late += new
    return late[::-1]


def grow(folder: Path) -> dict[str, Row]:
    """Each index's reports as one text, with the prompt tokens that it took."""
    with (
        EmbeddedServer() as server,
        neo4j.GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as driver,
    ):

        def refresh(name: str) -> int:
            settings = Settings(index=name, shape="default", embedding_model="none")
            with GraphRAGIndex(settings, driver=driver) as index:
                click.echo(result := index.refresh(), err=True)
            return result.usage.prompt_tokens

        def reports(name: str) -> str:
            with GraphRAGIndex(Settings(index=name), driver=driver) as index:
                found = [index.show(community.id) for community in index.tree(depth=9).communities]
            lines = ([r.title, r.summary, *(f"- {f.text}" for f in r.findings)] for r in found)
            return "\n\n".join(map("\n".join, lines))

        load_folder(Database(driver, None), folder)
        late = late_fifth([row.data() for row in driver.execute_query(_RECORDS).records])
        driver.execute_query(_MARK, ids=late, mark=True)
        start, later = refresh("amended"), 0
        for step in range(REFRESHES):
            ids = late[step * len(late) // REFRESHES : (step + 1) * len(late) // REFRESHES]
            driver.execute_query(_MARK, ids=ids, mark=None)
            later += refresh("amended")
        fresh = refresh("fresh")
        return {
            "amended": {"text": reports("amended"), "build": start, "refreshes": later},
            "fresh": {"text": reports("fresh"), "build": fresh, "refreshes": 0},
        }


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--reports", "file", type=click.Path(path_type=Path), required=True)
@click.option("--judge-model", help="Without it, the reports are only written to their file.")
@click.option("--judge-url", help="The judge's server, if not OPENAI_BASE_URL.")
def main(folder: Path, file: Path, judge_model: str | None, judge_url: str | None) -> None:
    """The model is the one that the product's settings name. --reports keeps what it wrote."""
    if not file.exists():
        file.write_text(json.dumps(grow(folder)), "utf-8")
    if not judge_model:
        return
    indexes, client = json.loads(file.read_text("utf-8")), OpenAI(base_url=judge_url, timeout=3600)
    gold = [one for row in read_rows(folder / "questions.jsonl") for one in row["assertions"]]

    def stated(assertions: tuple[Row, ...]) -> list[int]:
        question = {"id": assertions[0]["text"], "question": "What is in the graph?"}
        attempts = [Attempt("", name, index["text"], 0, 0, 0) for name, index in indexes.items()]
        judge(client, judge_model, question | {"assertions": assertions}, attempts)
        return [len(attempt.stated) for attempt in attempts]

    with ThreadPoolExecutor(8) as threads:
        counts = list(threads.map(stated, batched(gold, _ASSERTIONS_AT_ONCE, strict=False)))
    for (name, index), kept in zip(indexes.items(), zip(*counts, strict=True), strict=True):
        click.echo(
            f"{name}: {sum(kept)} of {len(gold)} assertions ({sum(kept) / len(gold):.1%}); prompt "
            f"tokens: {index['build']:,} for the build, {index['refreshes']:,} for refreshes"
        )


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.amending")
