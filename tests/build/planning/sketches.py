"""Small graphs written as plain values, and planning them with no server."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from neo4j_graphrag_ext.build.planning.difference import compare
from neo4j_graphrag_ext.build.planning.limits import Limits
from neo4j_graphrag_ext.build.planning.planner import Rules, plan_tree
from neo4j_graphrag_ext.build.planning.units import edges_of
from neo4j_graphrag_ext.build.reporting.context import measure
from neo4j_graphrag_ext.graph import records
from neo4j_graphrag_ext.graph.namesakes import tag_namesakes, tagged_text
from neo4j_graphrag_ext.index.plan import PlannedCommunity, manifest_of
from neo4j_graphrag_ext.llm.tokens import TokenCounter

seeded = settings(max_examples=40)
WORDS = TokenCounter(lambda text: len(text.split()))
"""A line costs its words and one more."""
LIMITS = Limits(leaf=120, leaf_most=150, children=4, children_most=5)


@dataclass(frozen=True)
class Link:
    source: str
    target: str
    text: str = "knows"
    weight: object = 1
    type: str = "RELATED"


@dataclass
class Sketch:
    entities: dict = field(default_factory=dict)  # descriptions, by key
    links: list = field(default_factory=list)
    claims: list = field(default_factory=list)  # subject, object, text
    names: dict = field(default_factory=dict)  # where they differ from the key
    labels: dict = field(default_factory=dict)
    chunks: dict = field(default_factory=dict)

    def __add__(self, other):
        return Sketch(
            self.entities | other.entities,
            self.links + other.links,
            self.claims + other.claims,
            self.names | other.names,
            self.labels | other.labels,
            self.chunks | other.chunks,
        )

    def without(self, keys):
        return replace(
            self,
            entities={key: text for key, text in self.entities.items() if key not in keys},
            links=[k for k in self.links if k.source not in keys and k.target not in keys],
        )

    def merged(self, gone, kept):
        """As an entity resolver leaves it."""
        to = {gone: kept}
        links = [
            replace(k, source=to.get(k.source, k.source), target=to.get(k.target, k.target))
            for k in self.links
        ]
        return replace(self, links=links).without({gone})

    def shuffled(self, rng):
        def mixed(items):
            return rng.sample(list(items), len(items))

        entities = dict(mixed(self.entities.items()))
        return replace(self, entities=entities, links=mixed(self.links), claims=mixed(self.claims))

    def graph(self):
        by_key = {
            key: records.entity(key, self.names.get(key, key), self.labels.get(key, ""), text)
            for key, text in self.entities.items()
        }
        for key, record in by_key.items():
            record.chunks = self.chunks.get(key, ())
        links = [
            records.relationship(by_key[k.source], by_key[k.target], k.type, k.text, k.weight)
            for k in self.links
        ]
        claims = [
            records.claim("", by_key.get(subject, subject), by_key.get(object, object), "", text)
            for subject, object, text in self.claims
        ]
        for link in links:
            for end in link.ends:
                end.degree += link.source is not link.target
        graph = records.assemble(list(by_key.values()), links, claims)
        tag_namesakes(graph.entities)
        return graph


def village(name, size=6):
    """A ring of entities. Six take 78 words, so that two villages do not share a leaf."""
    keys = [f"{name}-{at}" for at in range(size)]
    links = [Link(key, keys[at - 1]) for at, key in enumerate(keys)]
    return Sketch(dict.fromkeys(keys, "lives in a village by itself"), links)


def villages(count, name="v"):
    """In a row, with one weak link from each to the one before."""
    roads = [Link(f"{name}{at}-0", f"{name}{at - 1}-3", "visits", 0.1) for at in range(1, count)]
    return sum((village(f"{name}{at}") for at in range(count)), Sketch(links=roads))


def star(spokes):
    keys = [f"spoke-{at}" for at in range(spokes)]
    return Sketch(dict.fromkeys(["hub", *keys], ""), [Link(key, "hub") for key in keys])


def scattered(rng, size, prefix="n", known=()):
    """Hubs, chains, loners, loops, parallel links, odd weights and claims, all at random."""
    keys = [f"{prefix}{at}" for at in range(size)]
    anyone = [*known, *keys]

    def text(most):
        return "word " * rng.randrange(most) + str(rng.randrange(10))

    def partner(at):
        near = keys[max(0, at - 3) : at + 1]
        return rng.choice(rng.choice([near, near, anyone[:2], anyone]))

    weights = [1, 1, 1, 7, 0, -2, None, "heavy", float("nan"), float("inf")]
    links = [
        Link(key, partner(at), text(6), rng.choice(weights))
        for at, key in enumerate(keys)
        for _ in range(rng.choice([0, 1, 1, 3]))
    ]
    ends = [*anyone, "", "a stranger"]
    claims = [(rng.choice(ends), rng.choice(ends), text(8)) for _ in range(size // 4)]
    return Sketch({key: text(20) for key in keys}, links, claims)


rngs = st.integers(0, 2**32).map(random.Random)
sketches = st.builds(scattered, rngs, st.integers(1, 150))


def neighbourhoods(edges, gamma):
    """Stands where Leiden would: each item takes the label that it is most tied to."""
    ties = defaultdict(list)
    for source, target, weight in edges:
        assert source != target and 0 < weight < np.inf, "GDS could not take this edge"
        ties[source].append((target, weight))
        ties[target].append((source, weight))
    labels = {item: item for item in sorted(ties)}
    for item in [*labels] * 3:
        votes = Counter()
        for other, weight in ties[item]:
            votes[labels[other]] += weight
        labels[item] = max(votes, key=lambda label: (votes[label], label))
    return np.array(list(labels)), np.array(list(labels.values()))


def manifest(community):
    return manifest_of(sorted((record.id, record.digest) for record in community.records))


def plan_of(tree):
    return {
        c.id: PlannedCommunity(
            community_id=c.id,
            parent_id=c.parent and c.parent.id,
            tokens=c.tokens,
            manifest=manifest(c),
        )
        for c in tree.root.bottom_up()
    }


def planned(sketch, before=None, limits=LIMITS, counter=WORDS, **rules):
    graph, plan = sketch.graph(), plan_of(before) if before else {}
    rules = Rules("test", limits, partial(measure, counter=counter), neighbourhoods, **rules)
    return plan_tree(graph, edges_of(graph), plan, compare(graph, plan), rules)


def leaf_with(tree, key):
    [leaf] = [leaf for record, leaf in tree.leaf_of.items() if record.key == key]
    return leaf


def members(leaf):
    return {record.key for record in leaf.records if record.kind == "entity"}


def assert_sound(tree, sketch, limits=LIMITS, counter=WORDS):
    """The hierarchy is a tree, each record is in one leaf, and nothing is too large."""
    communities = list(tree.root.bottom_up())
    assert tree.root.parent is None
    assert len({community.id for community in communities}) == len(communities)
    for parent in (community for community in communities if community.children):
        assert 2 <= len(parent.children) <= limits.children_most
        assert all(child.parent is parent for child in parent.children)
        assert not parent.records
    graph = sketch.graph()
    assert Counter(r.id for r in tree.root.all_records()) == Counter(r.id for r in graph)
    renamed = {record for record in tree.leaf_of if record.key in sketch.names}
    about = Counter()
    for record in tree.leaf_of:
        for one in {record, record.source, record.target}:
            about[one] += counter.line(tagged_text(record))
    for leaf in tree.root.leaves():
        assert leaf.records
        # An untouched leaf is not measured again when a namesake elsewhere gives its members tags.
        slack = 2 * sum(bool({r, r.source, r.target} & renamed) for r in leaf.records)
        measured = sum(counter.line(tagged_text(record)) for record in leaf.records)
        assert abs(leaf.tokens - measured) <= slack
        assert leaf.tokens <= limits.leaf_most or len(leaf.records) == 1
        for record in leaf.records:
            assert tree.leaf_of[record] is leaf
            ends = [end for end in (record.source, record.target) if end]
            owners = ends[:1] if record.kind == "claim" else ends
            if owners and leaf not in [tree.leaf_of[owner] for owner in owners]:
                assert max(about[owner] for owner in owners) > limits.leaf // 2
    difference = compare(graph, plan_of(tree))
    assert not (difference.changed_leaves or difference.added)
