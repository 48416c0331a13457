"""docs/schema.md says what the database holds, and no more."""

import re
from fnmatch import fnmatch

from neo4j.time import DateTime

from neo4j_graphrag_ext.index.ids import LABELS, RELATIONSHIP_TYPES
from neo4j_graphrag_ext.index.indexes import FORMAT
from tests.cypher.files import NAMES
from tests.docs.pages import ROOT, blocks, code_in, prose, sections, table_rows

PAGE = ROOT / "docs/schema.md"
SECTIONS = sections(PAGE)
TYPES = {
    "string": [str],
    "integer": [int],
    "number": [int, float],
    "boolean": [bool],
    "list": [list],
    "datetime": [DateTime],
}


def test_it_names_every_label_query_and_the_format():
    assert {*SECTIONS, *code_in(SECTIONS["Working nodes"])} >= set(LABELS)
    assert sorted(re.findall(r"\| \[([\w-]+)\]", SECTIONS["Ready-made queries"])) == NAMES
    assert f"format {FORMAT}," in prose(PAGE)


def test_it_matches_a_database_with_every_feature_in_use(graph, open_index):
    graph.add_demo()
    index = open_index(
        leaf_tokens=1000, member_links=True, embedding_model="hashed", input_price=1, output_price=1
    )
    index.refresh()
    graph.run("MATCH (n:__Entity__ {id: 'The Lid'}) SET n.tenant = 'one', n.description = 'Fog.'")
    index.refresh()
    open_index(index="split", tenant_property="tenant", extractive=True).refresh()
    graph.run("CREATE (:Item {name: 'Lamp', stock: 1})")
    stocked = {"entities": [{"label": "Item", "key": "name", "values": ["stock"]}]}
    open_index(index="items", mapping=stocked, extractive=True).refresh()

    for label in SECTIONS.keys() & set(LABELS):
        nodes = graph.column(f"MATCH (n:{label}) RETURN properties(n)")
        assert_properties_match(label, nodes)

    [diagram] = blocks(PAGE, "mermaid")
    drawn = set(re.findall(r"(\w+) -- (\w+) --> (\w+)", diagram.text))
    stored = graph.column(
        "MATCH (a)-[r]->(b) WHERE labels(a)[0] IN $ours OR labels(b)[0] IN $ours "
        "RETURN DISTINCT [labels(a)[0], type(r), "
        "CASE WHEN b:__Entity__ THEN 'Entity' ELSE labels(b)[0] END] + keys(r)",
        ours=LABELS,
    )
    assert drawn == set(map(tuple, stored))
    assert {kind for _, kind, _ in drawn} == set(RELATIONSHIP_TYPES)
    for label, name in re.findall(r"(\w+) -\. (\w+) \.->", diagram.text):
        assert name in documented_types(label)

    names = graph.column(
        "SHOW INDEXES YIELD name, labelsOrTypes WHERE labelsOrTypes[0] STARTS WITH 'GraphRAG'"
    )
    rows = table_rows(SECTIONS["Constraints and indexes"])
    patterns = [pattern for row in rows for pattern in code_in(row[0])]
    assert unmatched(names, patterns) == []
    assert all(any(fnmatch(name, pattern) for name in names) for pattern in patterns)


def documented_types(label):
    return {name: row[1] for row in table_rows(SECTIONS[label]) for name in code_in(row[0])}


def unmatched(names, patterns):
    return sorted(name for name in names if not any(fnmatch(name, one) for one in patterns))


def assert_properties_match(label, nodes):
    types = documented_types(label)
    internal = code_in(SECTIONS[label].partition("\nInternal:")[2].partition("\n\n")[0])
    assert unmatched({name for node in nodes for name in node}, [*types, *internal]) == [], label
    for name, kind in types.items():
        values = [node[name] for node in nodes if name in node]
        assert values and (kind.endswith("?") or len(values) == len(nodes)), (label, name)
        assert {type(value) for value in values} <= set(TYPES[kind.rstrip("?")]), (label, name)
