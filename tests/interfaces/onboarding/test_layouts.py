"""Business graphs and other tools' layouts are read as their users would expect."""

import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.build.family import find_family
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.reader import read_graph

HASH = "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
SHOP = """
UNWIND range(1, 3) AS i
CREATE (c:Customer {customerID: 'C' + i, companyName: 'Firm ' + i, contactName: 'Clerk ' + i,
    region: 'NULL', logo: 'logos/' + i + '.png', updated_at: datetime(), pagerank: 0.15 * i}),
  (p:Product {sku: 'S' + i, name: 'Pan ' + i, unitsInStock: i, price: '9.50', year: 2020,
    views: i, louvainId: i, access_count: i, _etag: 'x', created_at: 1760000000000, version: 3})
WITH i, c, p UNWIND range(1, 2) AS j
CREATE (c)-[:PLACED]->(:Order {id: randomUUID(), order_no: 100 * i + j, shipName: 'Firm ' + i,
    createdAt: datetime('2024-01-0' + j), lastModified: timestamp()})
  -[:HAS {quantity: j, synced_at: timestamp()}]->(p)"""


@pytest.fixture
def read(graph, init):
    """The shape and the records of a graph, with the file that `init` writes for it."""

    def records(cypher, survey=False):
        graph.run(cypher)
        init(survey=survey, force=True)
        database = Database(graph.driver, None)
        family = find_family(database, Settings())
        scopes = [target.scope for target in family.targets(database)]
        graphs = [read_graph(database, family.recipe.mapping, scope) for scope in scopes]
        return family.recipe.shape, {record.text: record for one in graphs for record in one}

    return records


def test_a_shop_is_named_well_and_what_moves_is_kept_out_of_its_text(read):
    _, records = read(SHOP)
    assert {
        "Firm 1 (Customer): contactName: Clerk 1": "",
        "Pan 1 (Product): year: 2020": "price: 9.50; unitsInStock: 1; views: 1",
        "102 (Order): shipName: Firm 1": "createdAt: 2024-01-02T00:00:00+00:00",
        "Firm 1 -PLACED-> 102": "",
        "102 -HAS-> Pan 1": "quantity: 2",
    }.items() <= {text: record.values for text, record in records.items()}.items()


def test_moving_figures_and_bookkeeping_cost_no_call(graph, model, init, open_index):
    graph.run(SHOP)
    init()
    open_index().refresh()
    model.reset()
    graph.run("MATCH (n:Customer) SET n.updated_at = datetime(), n.pagerank = rand()")
    assert open_index().refresh().runs[0].outcome == "unchanged"
    graph.run("MATCH (p:Product) SET p.unitsInStock = 0, p.price = '11.00', p.views = 99")
    open_index().refresh()
    assert model.calls == []


def test_a_hash_is_no_name_where_a_node_says_anything_else(read):
    _, records = read(f"""UNWIND ['Too loud.', 'Fine.'] AS text
        CREATE (:Review {{id: randomUUID(), name: 'entity-{HASH}', text: text, stars: 3}})""")
    assert set(records) == {"Too loud. (Review)", "Fine. (Review)"}


COGNEE = """
CREATE (k:__Node__:DocumentChunk {id: 'k1', text: 'Ines keeps the Mill.'}),
  (k)-[:is_part_of]->(:__Node__:TextDocument {id: randomUUID(), name: 'mill', mime_type: 'text'}),
  (:__Node__:TextSummary {id: randomUUID(), text: 'A mill.'})-[:made_from]->(k),
  (a:__Node__:Entity {id: randomUUID(), name: 'ines', type: 'Entity', updated_at: 1}),
  (b:__Node__:Entity {id: randomUUID(), name: 'mill', type: 'Entity', updated_at: 1}),
  (a)-[:is_a]->(:__Node__:EntityType {id: randomUUID(), name: 'person'}),
  (a)-[:keeps {relationship_name: 'keeps', source_node_id: a.id}]->(b),
  (k)-[:contains]->(a), (k)-[:contains]->(b)"""


def test_cognee(read):
    shape, records = read(COGNEE)
    assert (shape, set(records)) == ("cognee", {"ines (person)", "mill", "ines -keeps-> mill"})
    assert {(r.chunks, r.documents) for r in records.values()} == {(("k1",), ("mill",))}


def test_a_survey_finds_chunks_whatever_their_links_are_called(read):
    _, records = read(COGNEE, survey=True)
    names = {record.name for record in records.values() if record.kind == "entity"}
    assert names == {"ines", "mill", "person"}
    assert records["ines -keeps-> mill"].documents == ("mill",)


def test_a_document_that_points_to_its_passages_is_cited(read):
    _, records = read("""CREATE (:File {filename: 'mill.pdf'})-[:SPLIT_INTO]->
        (:Passage {uid: 'p1', content: 'Ines keeps it.'})<-[:SEEN_IN]-(:Person {name: 'Ines'})""")
    assert [(r.text, r.chunks, r.documents) for r in records.values()] == [
        ("Ines (Person)", ("p1",), ("mill.pdf",))
    ]


@pytest.mark.parametrize(
    ("name", "prose"),
    [
        ("rdfs__label", "rdfs__comment"),
        ("skos__prefLabel", "skos__definition"),
        ("`http://www.w3.org/2000/01/rdf-schema#label`", "`http://schema.org/description`"),
    ],
)
def test_rdf_goes_by_its_labels(name, prose, read):
    _, records = read(f"""CREATE (:_GraphConfig {{_handleVocabUris: 0}}),
        (:Resource {{uri: 'http://example.org/C1', {name}: ['Ferry@en'], {prose}: 'A boat.@en'}})
        -[:`http://example.org/broader`]->(:Resource {{uri: 'http://example.org/v#Vessel'}})""")
    assert set(records) == {
        "Ferry (Resource): A boat.",
        "Vessel (Resource)",
        "Ferry -broader-> Vessel",
    }


@pytest.mark.parametrize(
    ("shape", "node", "type"),
    [
        ("lightrag-graphml", "SET n:$(type), n.id = name, n.displayName = name", "keeps"),
        ("lightrag-named-labels", "SET n:$(btrim(name, '\"'))", "DIRECTED"),
        ("lightrag-typed-labels", "SET n:$(type), n.entity_id = name", "DIRECTED"),
        ("lightrag-quoted", "SET n:base, n.entity_id = name", "DIRECTED"),
        (
            "nano-graphrag",
            "SET n:a__chunk_entity_relation:$(btrim(type, '\"')), n.id = name",
            "RELATED",
        ),
    ],
)
def test_lightrags_older_forms(shape, node, type, read):
    found, records = read(f"""
        UNWIND [['"INES"', '"PERSON"', '"Tall."<SEP>"Of Rud &amp; Sons."'],
                ['"MILL"', '"GEO"', '"Old."']] AS row
        WITH row[0] AS name, row[1] AS type, row[2] AS text
        CREATE (n {{entity_type: type, description: text, source_id: 'chunk-{HASH}'}}) {node}
        WITH collect(n) AS ends WITH ends[0] AS a, ends[1] AS b
        CREATE (a)-[:{type} {{description: '"Hers."', keywords: '"keeps"'}}]->(b)""")
    assert found == shape
    assert set(records) == {
        "INES (PERSON): Tall. Of Rud & Sons.",
        "MILL (GEO): Old.",
        "INES -keeps- MILL: Hers.",
    }
    assert {record.chunks for record in records.values()} == {(f"chunk-{HASH}",)}
