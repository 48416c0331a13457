"""Whether leaves have a topic, by an embedding model that the clustering never sees."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.bench import open_bench
from benchmarks.folder import Graph
from benchmarks.model import benchmark_model
from benchmarks.table import Table

LEAVES = "MATCH (leaf:GraphRAGCommunity {leaf: true}) RETURN leaf.member_keys"


def coherence(vectors: NDArray[np.float32], leaves: NDArray[np.int64]) -> float:
    """The share of entities that are nearer, by cosine, to their own leaf's mean than to another's.

    Smaller leaves score higher by chance, so compare only trees with about as many.
    """
    leaves = np.unique(leaves, return_inverse=True)[1]
    means = np.zeros((leaves.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(means, leaves, vectors)
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    return float(((vectors @ means.T).argmax(axis=1) == leaves).mean())


def measure_coherence(table: Table, folder: Path, vector_cache: Path) -> None:
    from benchmarks.minilm import MiniLM

    add, graph = partial(table.add, folder.name), Graph.read(folder)
    with benchmark_model(keep_prompts=False) as model, open_bench(folder, model) as bench:
        bench.run("refresh")
        leaves = bench.driver.execute_query(LEAVES).records
        reports, inside = bench.report_count(), bench.share_inside_leaves(graph.relationships)
    leaf_of = {key: number for number, [keys] in enumerate(leaves) for key in keys}
    texts = [f"{node['name']}: {node.get('description') or ''}" for node in graph.nodes]
    vectors = np.array(MiniLM(vector_cache)(texts), np.float32)
    labels = np.array([leaf_of[node["id"]] for node in graph.nodes])
    add("Coherence", coherence(vectors, labels), "share")
    shuffled = np.random.default_rng(1).permutation(labels)
    add("Coherence of random leaves of the same sizes", coherence(vectors, shuffled), "share")
    add("Relationships inside one leaf", inside, "share")
    add("Leaves", len(leaves))
    add("Reports", reports)
