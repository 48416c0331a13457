"""Invented facts planted on entities with one relationship, and a question for each."""

import itertools
import random

from benchmarks.folder import Graph

# Each question names the entity and shares no content word with its fact.
WORDINGS = [
    ("It was first catalogued by Doctor {}.", "Who made the earliest record of {}?"),
    ("Its finest specimen is kept in the town of {}.", "Where can I see the best example of {}?"),
    ("Sailors nickname it the {}.", "What do seafarers call {}?"),
    ("It was outlawed under Queen {}.", "Which monarch banned {}?"),
    ("It is celebrated yearly at the {} fair.", "Which annual festival honours {}?"),
    ("It inspired the ballad {}.", "Which song was written about {}?"),
    ("Research on it is paid for by the {} Trust.", "Who funds the study of {}?"),
    ("It appears on the flag of {}.", "Whose banner shows {}?"),
    ("It was the cause of the {} quarrel.", "Which dispute arose over {}?"),
    ("It is insured by the firm {}.", "Which company underwrites {}?"),
]
SYLLABLES = ["zor", "vek", "qua", "lim", "dro", "xan", "pyr", "ulth"]


def plant(graph: Graph, count: int = 100) -> Graph:
    """Add the facts to the graph's descriptions, and give it their questions."""
    rng, adjacent = random.Random(1), graph.neighbours()
    hosts = rng.sample([node for node in graph.nodes if len(adjacent[node["id"]]) == 1], count)
    words = rng.sample(["".join(parts) for parts in itertools.permutations(SYLLABLES, 3)], count)
    questions = []
    for node, word, (fact, question) in zip(hosts, words, itertools.cycle(WORDINGS)):
        text = fact.format(word.title())
        node["description"] += f". {text}"
        questions.append(
            {
                "id": f"planted-{node['name']}",
                "kind": "planted",
                "question": question.format(node["name"]),
                "assertions": [{"text": text, "entities": [node["id"]], "relationships": []}],
            }
        )
    return Graph(graph.nodes, graph.relationships, questions)
