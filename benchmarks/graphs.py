"""The benchmark graphs by name. Each is seeded, built on first use and kept as a folder."""

import itertools
import random
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import sources
from benchmarks.folder import Graph, Row, relationship

LINK = ("SEE_ALSO", "is related to")


def graph_folder(name: str, data: Path) -> Path:
    """The folder of a named graph. Any other name is taken as the path of a folder."""
    if name not in NAMES:
        if not (Path(name) / "nodes.jsonl").exists():
            raise SystemExit(f"{name} is neither a graph folder nor one of: {', '.join(NAMES)}")
        return Path(name).resolve()
    if not (data / name).exists():
        if name in SOURCES:
            graph = SOURCES[name]()
        else:
            graph = FROM_WORDNET[name](Graph.read(graph_folder("wordnet", data)))
        graph.write(data / f"{name}.partial")
        (data / f"{name}.partial").rename(data / name)
    return data / name


def breadth_first(adjacent: dict[str, set[str]], start: str) -> Iterator[str]:
    seen, queue = {start}, deque([start])
    while queue:
        yield queue[0]
        found = sorted(adjacent[queue.popleft()] - seen)
        seen.update(found)
        queue.extend(found)


def around_music(wordnet: Graph, size: int) -> Graph:
    start = next(node["id"] for node in wordnet.nodes if node["name"] == "music.n.1")
    part = wordnet.among(set(itertools.islice(breadth_first(wordnet.neighbours(), start), size)))
    return Graph(part.nodes, [row | {"id": n} for n, row in enumerate(part.relationships)])


def million(wordnet: Graph, copies: int = 9, links: int = 25_000) -> Graph:
    """Copies with their own sense numbers, and links between random entities of two copies."""
    rng, phrases = random.Random(1), dict(sources.POINTERS.values())
    parts: list[list[Row]] = []
    rows: list[Row] = []
    for copy in range(1, copies + 1):
        nodes = {
            node["id"]: node | {"id": f"{node['id']}-{copy}", "name": f"{node['name']}{copy}"}
            for node in wordnet.nodes
        }
        parts.append(list(nodes.values()))
        for row in wordnet.relationships:
            ends = nodes[row["source"]], nodes[row["target"]]
            rows.append(relationship(len(rows), *ends, row["type"], phrases[row["type"]]))
    for _ in range(links):
        one, other = rng.sample(parts, 2)
        rows.append(relationship(len(rows), rng.choice(one), rng.choice(other), *LINK))
    return Graph([node for part in parts for node in part], rows)


def star(wordnet: Graph) -> Graph:
    hub, *spokes = wordnet.nodes[:20_001]
    rows = [relationship(n, spoke, hub, *LINK) for n, spoke in enumerate(spokes)]
    return Graph([hub, *spokes], rows)


def dense(wordnet: Graph) -> Graph:
    """500 entities, with half of all pairs related."""
    rng = random.Random(1)
    nodes = rng.sample(wordnet.nodes, 500)
    pairs = [pair for pair in itertools.combinations(nodes, 2) if rng.random() < 0.5]
    return Graph(nodes, [relationship(n, *pair, *LINK) for n, pair in enumerate(pairs)])


def sparse(wordnet: Graph) -> Graph:
    """5,000 entities with a third of their relationships, as thin as an extracted graph."""
    part = around_music(wordnet, 5_000)
    kept = random.Random(1).sample(part.relationships, len(part.relationships) // 3)
    return Graph(part.nodes, kept)


def tenants(wordnet: Graph, count: int = 500, size: int = 20) -> Graph:
    """Connected pieces of WordNet, one for each tenant, with no relationship between two."""
    rng, adjacent = random.Random(1), wordnet.neighbours()
    owner: dict[str, str] = {}
    for start in rng.sample(sorted(adjacent), len(adjacent)):
        members = list(itertools.islice(breadth_first(adjacent, start), size))
        if len(members) == size and owner.keys().isdisjoint(members):
            owner |= dict.fromkeys(members, f"tenant-{len(owner) // size:03}")
        if len(owner) == count * size:
            break
    part = wordnet.among(set(owner))
    return Graph(
        [node | {"tenant": owner[node["id"]]} for node in part.nodes],
        [row for row in part.relationships if owner[row["source"]] == owner[row["target"]]],
    )


def small_edit(graph: Graph, share: float = 0.001) -> tuple[list[Row], list[Row]]:
    """Relationships to remove, and as many to add."""
    if not graph.relationships:
        return [], []
    rng, rows = random.Random(1), graph.relationships
    count = max(1, round(share / 2 * len(rows)))
    return [rows[at] for at in rng.sample(range(len(rows)), count)], new_links(graph, count, rng)


def new_links(graph: Graph, count: int, rng: random.Random | None = None) -> list[Row]:
    """Relationships between entities two hops apart."""
    rng, adjacent, rows = rng or random.Random(1), graph.neighbours(), graph.relationships
    nodes, linked = {node["id"]: node for node in graph.nodes}, sorted(adjacent)
    added: list[Row] = []
    first_id = max(row["id"] for row in rows) + 1
    for _ in range(1000 * count):  # a clique has no such pair
        source = rng.choice(linked)
        target = rng.choice(sorted(adjacent[rng.choice(sorted(adjacent[source]))]))
        if target != source and target not in adjacent[source]:
            adjacent[source].add(target)
            adjacent[target].add(source)
            added.append(relationship(first_id + len(added), nodes[source], nodes[target], *LINK))
        if len(added) == count:
            break
    return added


SOURCES = {"wordnet": sources.wordnet, "debian": sources.debian}
FROM_WORDNET: dict[str, Callable[[Graph], Graph]] = {
    "wordnet-2k": lambda wordnet: around_music(wordnet, 2_000),
    "wordnet-20k": lambda wordnet: around_music(wordnet, 20_000),
    "million": million,
    "star": star,
    "dense": dense,
    "sparse": sparse,
    "isolated": lambda wordnet: Graph(wordnet.nodes[:100_000], []),
    "tenants": tenants,
}
NAMES = [*SOURCES, *FROM_WORDNET]
