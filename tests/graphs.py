"""The user's side of a test: writing a graph, and looking at the database."""

import random
from pathlib import Path

from neo4j_graphrag_ext.graph.database import Database, quote
from neo4j_graphrag_ext.interfaces import demo
from neo4j_graphrag_ext.interfaces.demo.folder import load_folder

DEMO = Path(demo.__file__).with_name("graph")
IS_OURS = "any(label IN labels(n) WHERE label STARTS WITH 'GraphRAG')"


class Graph:
    def __init__(self, driver):
        self.driver = driver

    def run(self, query, **parameters):
        """The rows, as dicts."""
        return [record.data() for record in self.driver.execute_query(query, parameters).records]

    def column(self, query, **parameters):
        return [record[0] for record in self.driver.execute_query(query, parameters).records]

    def value(self, query, **parameters):
        [found] = self.column(query, **parameters)
        return found

    def clear(self, our_schema=False):
        """Our shared schema is slow to make, so it stays unless asked."""
        self.run("MATCH (n) DETACH DELETE n")
        for kind in ("CONSTRAINT", "INDEX"):
            for row in self.run(f"SHOW {kind} YIELD name, type"):
                is_shared = row["name"].startswith("graphrag_") and row["type"] != "VECTOR"
                if row["type"] != "LOOKUP" and (our_schema or not is_shared):
                    self.run(f"DROP {kind} {quote(row['name'])} IF EXISTS")

    def add(self, entities, relationships=()):
        """In the default shape. Entities are property maps; a relationship's has both ends' ids."""
        self.run("UNWIND $rows AS row CREATE (n:__Entity__) SET n = row", rows=list(entities))
        element_ids = dict(self.column("MATCH (n:__Entity__) RETURN [n.id, elementId(n)]"))
        self.run(
            "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row[0] "
            "MATCH (b) WHERE elementId(b) = row[1] CREATE (a)-[r:RELATED]->(b) SET r = row[2]",
            rows=[
                [element_ids[link.pop("source")], element_ids[link.pop("target")], link]
                for link in map(dict, relationships)
            ],
        )

    def add_villages(self, villages=6, people=8, prefix="", **properties):
        """Seeded clusters. At `leaf_tokens=600` each village is about one leaf."""
        rng = random.Random(1)
        ids = [[f"{prefix}v{v}p{p}" for p in range(people)] for v in range(villages)]
        pairs = [(row[p], rng.choice(row[:p])) for row in ids for p in range(1, people)]
        pairs += [(row[p], row[p - 2]) for row in ids for p in range(2, people, 2)]
        pairs += [(ids[v][0], ids[v - 1][0]) for v in range(1, villages)]
        self.add(
            [
                {"id": id, "description": f"A villager who keeps ledger {id}x.", **properties}
                for row in ids
                for id in row
            ],
            [
                {"source": a, "target": b, "description": f"Trades under {prefix}deal{n}x."}
                for n, (a, b) in enumerate(pairs)
            ],
        )

    def add_demo(self):
        load_folder(Database(self.driver, None), DEMO)

    def our_text(self):
        """Every property of every node of ours."""
        return repr(self.column(f"MATCH (n) WHERE {IS_OURS} RETURN properties(n)"))

    def snapshot(self):
        """All nodes, relationships and schema, in a form to compare."""
        queries = [
            "MATCH (n) RETURN elementId(n) AS id, labels(n), properties(n) ORDER BY id",
            "MATCH (a)-[r]->(b) RETURN elementId(r) AS id, elementId(a), elementId(b), type(r), "
            "properties(r) ORDER BY id",
            "SHOW INDEXES YIELD name, createStatement ORDER BY name",
            "SHOW CONSTRAINTS YIELD name, createStatement ORDER BY name",
        ]
        return [self.run(query) for query in queries]
