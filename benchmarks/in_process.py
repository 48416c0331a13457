"""Times calls in a running process, set up by the environment. Prints their medians as JSON."""

import json
import time
from collections.abc import Callable
from statistics import median

from neo4j_graphrag_ext import GraphRAGIndex, Settings

QUESTIONS = [
    "What are the main themes in this data?",
    "Which musical instruments and dances are mentioned?",
    "Who works for whom, and how are they paid?",
    "What food and drink is served at a feast?",
    "How are illness and death described?",
    "Which cities and buildings matter most?",
    "What is said about children and their families?",
]


def median_seconds(call: Callable[[str], object]) -> float:
    """Every question is new to the call, so that no cache answers it."""
    call("Which animals appear?")  # opens the connections
    times = []
    for question in QUESTIONS:
        start = time.perf_counter()
        call(question)
        times.append(time.perf_counter() - start)
    return median(times)


if __name__ == "__main__":
    with GraphRAGIndex(Settings()) as index:
        print(json.dumps({"Python `ask` in a running process": median_seconds(index.ask)}))
