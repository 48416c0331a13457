"""Writes dumps.json.gz: whole databases as the release with format 1 left them.

Run it from the root of a checkout of commit a6ede42: `PYTHONPATH=. python PATH/TO/write.py`.
"""

import gzip
import json
from contextlib import suppress
from pathlib import Path

import neo4j

from neo4j_graphrag_ext import GraphRAGError, GraphRAGIndex, Settings
from neo4j_graphrag_ext.embedded import EmbeddedServer
from tests.graphs import Graph
from tests.scripted_model import Reply, ScriptedModel, hashed_embeddings

ODDITIES = """
MATCH (a {id: 'v1p1'}), (b {id: 'v1p2'}), (c {id: 'v4p3'})
CREATE (a)-[:RELATED {description: 'Lends twin1x.'}]->(b),
       (a)-[:RELATED {description: 'Lends twin1x.'}]->(b),
       (a)-[:RELATED {description: 'Owes third1x.'}]->(b),
       (a)<-[:ABOUT]-(:__Claim__ {id: 'c1', description: 'Is said to cheat, claim1x.'}),
       (:Chunk {id: 'chunk', document: 'diary'})-[:MENTIONS]->(a),
       (c)<-[:RELATED]-(:__Entity__ {id: '行者', description: '取经的人 han1x'})
SET a.name = 'Alex', b.name = 'Alex',
    c.description = reduce(text = 'Tells long1x', n IN range(1, 700) | text + ' tale' + n) + '.'"""


def dump(graph):
    def plain(properties):
        return {
            name: {"datetime": value.iso_format()} if hasattr(value, "iso_format") else value
            for name, value in properties.items()
        }

    nodes = graph.column("MATCH (n) RETURN [elementId(n), labels(n), properties(n)]")
    number = {id: at for at, (id, *_) in enumerate(nodes)}
    links = graph.column(
        "MATCH (a)-[r]->(b) RETURN [elementId(a), type(r), elementId(b), properties(r)]"
    )
    return {
        "nodes": [[labels, plain(properties)] for _, labels, properties in nodes],
        "relationships": [[number[a], type, number[b], values] for a, type, b, values in links],
        "schema": graph.column(
            "SHOW INDEXES YIELD name, createStatement WHERE name STARTS WITH 'graphrag_' "
            "RETURN createStatement"
        ),
    }


def scenarios(graph, model):
    def refresh(script=None, rebuild=False, **values):
        model.reset()
        model.script = script
        settings = Settings(
            openai_base_url=model.url,
            model="scripted",
            embedding_model="hashed",
            encoding="estimate",
            concurrency=1,
            **{"leaf_tokens": 600} | values,
        )
        with GraphRAGIndex(settings, driver=graph.driver) as index, suppress(GraphRAGError):
            index.refresh(rebuild=rebuild)

    def after(reports):
        def script(call):
            is_late = call.kind == "report" and len(model.calls_of("report")) > reports
            return Reply(status=401) if is_late else None

        return script

    def refusing(call):
        return Reply(refusal="No.") if call.kind == "report" and "v2p3x" in call.data else None

    graph.add_villages()
    graph.run(ODDITIES)
    refresh(refusing, member_links=True)
    refresh(refusing)
    yield "finished"

    for tenant in ("ann", "bob"):
        graph.add_villages(5, prefix=tenant, owner=tenant)
    refresh(tenant_property="owner")
    for village in (0, 2, 4):
        graph.run("MATCH (n {id: $id}) SET n.description = 'Is new1x.'", id=f"bobv{village}p1")
    refresh(after(2), tenant_property="owner")
    yield "tenants"

    graph.add_villages()
    refresh(after(3))
    yield "first build"

    graph.add_villages()
    refresh()
    refresh(after(3), rebuild=True, leaf_tokens=300)
    yield "rebuild"


with (
    EmbeddedServer() as server,
    neo4j.GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as driver,
    ScriptedModel(embed=lambda texts: hashed_embeddings(texts, 8)) as model,
):
    graph, dumps = Graph(driver), {}
    for name in scenarios(graph, model):
        dumps[name] = dump(graph)
        graph.clear()
    packed = gzip.compress(json.dumps(dumps).encode(), mtime=0)
    Path(__file__).with_name("dumps.json.gz").write_bytes(packed)
