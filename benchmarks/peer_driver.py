"""Drives Microsoft GraphRAG 3.3.0. Runs in its environment, in an empty working directory.

`convert FOLDER` writes its two input tables. `build URL` builds, and prints the seconds taken.
"""

import asyncio
import sys
import time
import tracemalloc
from pathlib import Path


def convert(folder: str) -> None:
    import pandas as pd

    def read(name: str) -> pd.DataFrame:
        rows = pd.read_json(Path(folder, f"{name}.jsonl"), lines=True, dtype=False)
        rows["id"] = rows["id"].astype(str)
        # Its workflows fail without text units, so each record is given one.
        return rows.assign(human_readable_id=rows.index, text_unit_ids=[[i] for i in rows["id"]])

    nodes, relationships = read("nodes"), read("relationships")
    # Its clustering fails on names that are not in upper case.
    nodes = nodes.assign(title=nodes["name"].str.upper(), type=nodes["label"], frequency=1)
    titles = nodes.set_index("id")["title"]
    for end in ("source", "target"):
        relationships[end] = relationships[end].map(titles)
    common = ["id", "human_readable_id", "description", "text_unit_ids"]
    Path("output").mkdir()
    nodes[[*common, "title", "type", "frequency"]].to_parquet("output/entities.parquet")
    columns = [*common, "source", "target", "weight"]
    relationships[columns].to_parquet("output/relationships.parquet")


def build(url: str) -> None:
    from graphrag.api import build_index
    from graphrag.config.models.graph_rag_config import GraphRagConfig

    # It traces memory in every workflow, which makes it many times slower and has no setting.
    tracemalloc.start = lambda *_: None
    model = {"model_provider": "openai", "model": "gpt-4.1", "api_key": "unused", "api_base": url}
    config = GraphRagConfig(
        completion_models={"default_completion_model": model},
        workflows=["finalize_graph", "create_communities", "create_community_reports"],
    )
    start = time.monotonic()
    for result in asyncio.run(build_index(config)):
        if result.error:
            raise result.error
    print(time.monotonic() - start)


if __name__ == "__main__":
    {"convert": convert, "build": build}[sys.argv[1]](sys.argv[2])
