"""A user's own mapping: loose data, filters, own Cypher and misspellings."""

import pytest

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph import statements

FILMS = """
CREATE (f:Film {id: 1, title: 'Low Tide', year: 1999}),
  (g:Film {id: 2, title: 'Draft', hidden: true}),
  (p:Person {id: 1, name: 'Ines'}), (q:Person {id: 2, name: 'Olaf'}),
  (p)-[:ACTED_IN {roles: ['Pilot', 'Ghost']}]->(f), (p)-[:ACTED_IN]->(g),
  (q)-[:RATED {stars: 5}]->(f), (p)-[:RATED {stars: 1}]->(f)"""
FILM = {"label": "Film", "key": "id", "name": "title"}
PERSON = {"label": "Person", "key": "id", "name": "name"}


def test_values_of_every_type_become_text(graph, read):
    graph.run("""CREATE (:Site {id: 7, about: ['Damp.', 'Cold.'], opened: date('1999-03-04'),
        at: point({x: 1.5, y: 2}), depth: 2.5, open: false, tags: 'a<SEP>b', sizes: [1, 2],
        seen: datetime('2020-01-02T03:04:05Z'), closed: duration('P2D')})""")
    shown = ["opened", "at", "depth", "open", "tags", "sizes", "seen", "closed"]
    site = {"label": "Site", "key": "id", "description": "about", "properties": shown}
    assert read(mapping={"entities": site}) == {
        "7 (Site): Damp. Cold. (opened: 1999-03-04; at: point(1.5, 2.0); depth: 2.5; open: false; "
        "tags: a, b; sizes: 1, 2; seen: 2020-01-02T03:04:05+00:00; closed: P2D)"
    }


def test_missing_and_duplicate_keys_lose_no_entity(graph, model, open_index):
    twins = [{"id": 1, "name": "Twin"}, {"id": "1", "name": "Twin"}, {"id": 1, "name": "Other"}]
    graph.add([*twins, {"name": "Keyless"}, {"name": "Keyless"}, {"description": "Nameless."}, {}])
    index = open_index()
    index.refresh()
    assert len(model.calls[0].records) == 7
    assert index.refresh().runs[0].outcome == "unchanged"


@pytest.mark.parametrize("name", ["Two words", "Back`tick", "a\\u0060b", "{x} $y 'z\"", "部门"])
def test_any_name_can_be_mapped(name, graph, read):
    quoted = statements.quote(name)
    graph.run(f"CREATE (:{quoted} {{{quoted}: 'a'}})-[:{quoted}]->(:{quoted} {{{quoted}: 'b'}})")
    assert graph.column("MATCH (n) RETURN labels(n) + keys(n)") == [[name, name]] * 2
    mapping = {"entities": {"label": name, "key": name}, "relationships": {"types": name}}
    assert read(mapping=mapping) == {f"a ({name})", f"b ({name})", f"a -{name}-> b"}


def test_keys_of_different_labels_stay_apart(graph, read_all):
    graph.run(FILMS)
    records = read_all(mapping={"entities": [FILM, PERSON]})[None]
    assert [e.key for e in records.entities] == ["Film:1", "Film:2", "Person:1", "Person:2"]


def test_pages_miss_nothing(graph, read, monkeypatch):
    graph.add_villages(villages=2)
    whole = read()
    monkeypatch.setattr(statements, "PAGE", 3)
    assert read() == whole


def test_filters_hold_back_entities_and_relationships(graph, read):
    graph.run(FILMS)
    mapping = {
        "entities": [FILM | {"where": "n.hidden IS NULL // or a draft"}, PERSON],
        "relationships": [
            {"types": "RATED", "where": "r.stars > 3 OR a.name = 'Nobody'"},
            {"properties": "roles"},
        ],
    }
    assert read(mapping=mapping) == {
        "Low Tide (Film)",
        "Ines (Person)",
        "Olaf (Person)",
        "Ines -ACTED_IN-> Low Tide: roles: Pilot, Ghost",
        "Olaf -RATED-> Low Tide",
    }


def test_no_claim_or_excerpt_tells_of_a_filtered_entity(graph, read):
    graph.run("""
        CREATE (a:Person {name: 'Ines'}), (b:Person {name: 'Olaf', hidden: true}),
          (a)<-[:IN]-(:Text {text: 'Ines pays Olaf.'})-[:IN]->(b),
          (a)<-[:IN]-(:Text {text: 'Ines sings.'}), (:Note {text: 'Linked.'})-[:ON]->(b),
          (:Note {text: 'Named.', on: 'Olaf'}), (:Note {text: 'Hums.', on: 'Ines'})""")
    mapping = {
        "entities": {"label": "Person", "key": "name", "where": "n.hidden IS NULL"},
        "claims": {"label": "Note", "description": "text", "subject": "on"},
        "sources": {"label": "Text", "links": "IN", "text": "text"},
    }
    assert read(mapping=mapping, excerpts=True) == {
        'Ines (Person): Excerpt: "Ines sings."',
        "Claim about Ines: Hums.",
    }


def test_own_cypher_gives_entities_and_relationships(graph, read, caplog):
    graph.run(FILMS)
    links = """MATCH (a)-[:RATED]->(f)<-[:ACTED_IN]-(b) WHERE a <> b
        UNWIND [b.name, 'Nobody'] AS target
        RETURN a.name AS source, target, 'RATED_WORK_OF' AS type, f.title AS description"""
    expected = "Olaf -RATED_WORK_OF-> Ines: Low Tide"
    people = {"query": "MATCH (p:Person) RETURN p.name AS key, 'Artist' AS type"}
    mapping = {"entities": people, "relationships": {"query": links}}
    assert read(mapping=mapping) == {"Ines (Artist)", "Olaf (Artist)", expected}
    assert "Left out 1 row" in caplog.text
    assert expected in read(mapping=mapping | {"entities": {"label": "Person", "key": "name"}})


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("MATCH (p:Person) SET p.name = 'x' RETURN p.id AS key", "may only read"),
        ("MATCH (p:Person) RETURN p.id AS id", "must return key"),
        ("MATCH (p:Person) RETURN p.id AS key, p AS description", "whole node"),
        ("MATCH (p:Person) RETURN p.id AS key, collect(properties(p)) AS name", "whole node"),
        ("MATCH (p:Person RETURN p.id AS key", "rejected a statement"),
    ],
)
def test_a_bad_query_changes_and_sends_nothing(query, message, graph, model, open_index):
    graph.run(FILMS)
    before = graph.snapshot()
    with pytest.raises(SettingsError, match=message):
        open_index(mapping={"entities": {"query": query}, "relationships": []}).refresh()
    assert (model.calls, graph.snapshot()) == ([], before)


@pytest.mark.parametrize(
    "mapping",
    [
        {"entities": {"label": "*", "key": "id"}},
        {"entities": {"query": "MATCH (n) RETURN n.id AS key"}, "relationships": []},
    ],
)
def test_our_nodes_are_no_entities_even_where_all_nodes_are(mapping, graph, open_index):
    graph.run(FILMS)
    index = open_index(mapping=mapping, member_links=True)
    index.refresh()
    assert index.refresh().runs[0].outcome == "unchanged"


@pytest.mark.parametrize(
    ("mapping", "wrong", "meant"),
    [
        ({"entities": FILM | {"label": "Films"}}, "Films", "Film"),
        ({"entities": FILM | {"name": "Title"}}, "Title", "title"),
        ({"entities": FILM | {"properties": ["yaer"]}}, "yaer", "year"),
        ({"entities": FILM, "relationships": {"types": "ACTS_IN"}}, "ACTS_IN", "ACTED_IN"),
        ({"entities": FILM, "relationships": {"weight": "star"}}, "star", "stars"),
        # This one would let through all that it is meant to hold back.
        ({"entities": FILM | {"where": "n.hiden IS NULL"}}, "hiden", "hidden"),
        ({"entities": FILM | {"where": "NOT (n)--(:Persons)"}}, "Persons", "Person"),
        ({"entities": FILM, "relationships": {"where": "NOT r:RATTED"}}, "RATTED", "RATED"),
    ],
)
@pytest.mark.core
def test_a_misspelt_name_is_given_with_its_nearest_match(mapping, wrong, meant, graph, read):
    graph.run(FILMS)
    with pytest.raises(SettingsError, match=f"'{wrong}'.*Did you mean '{meant}'"):
        read(mapping=mapping)


def test_a_filter_may_name_what_nothing_has_yet(graph, read, caplog):
    graph.run(FILMS)
    assert len(read(mapping={"entities": FILM | {"where": "n.embargoed IS NULL"}})) == 2
    assert "'embargoed', which this database lacks" in caplog.text


def test_no_matching_entity_lists_the_labels(graph, model, open_index):
    graph.run(FILMS)
    with pytest.raises(SettingsError, match=r"No node matches.*Film, Person"):
        open_index(mapping={"entities": FILM | {"where": "n.year < 0"}}).refresh()
    assert model.calls == []


STOCK = {
    "entities": {"label": "Part", "key": "id", "properties": ["colour", "left"], "values": "left"},
    "relationships": {"values": "price"},
    "claims": {"label": "Recall", "description": "text", "values": "units"},
}


def test_values_stand_beside_the_text_and_outside_its_digest(graph, read_all):
    graph.run("""CREATE (a:Part {id: 'bolt', colour: 'grey', left: 0})-[:FITS {price: 1.5}]->
        (:Part {id: 'nut'}), (:Recall {text: 'Rusts.', units: 9})-[:ABOUT]->(a)""")
    [before] = read_all(mapping=STOCK).values()
    assert {record.text: record.values for record in before} == {
        "bolt (Part): colour: grey": "left: 0",
        "nut (Part)": "",
        "bolt -FITS-> nut": "price: 1.5",
        "Claim about bolt: Rusts.": "units: 9",
    }
    graph.run("MATCH (a)-[r:FITS]->(), (c:Recall) SET a.left = 4, r.price = 2, c.units = 1")
    [after] = read_all(mapping=STOCK).values()
    assert [(r.id, r.digest) for r in after] == [(r.id, r.digest) for r in before]
    assert after.digest() != before.digest()


def test_a_name_cannot_be_hidden_as_a_value(read):
    with pytest.raises(SettingsError, match="remove it from `values`"):
        read(mapping={"entities": {"label": "Part", "name": "title", "values": "title"}})


def test_a_text_that_ends_in_a_list_is_marked(graph, read_all):
    graph.run("""CREATE (:Part {id: 'prose', text: 'Old.'}), (:Part {id: 'list', text: ['a', 'b']}),
        (:Part {id: 'joined', text: 'a<SEP>b'}), (:Part {id: 'tags', text: 'Old.', tags: ['a']}),
        (:Part {id: 'size', text: ['a'], tags: ['a'], size: 0})""")
    entities = {"label": "Part", "key": "id", "description": "text", "properties": ["tags", "size"]}
    [parts] = read_all(mapping={"entities": entities}).values()
    assert {record.key for record in parts if record.has_items} == {"list", "joined", "tags"}
