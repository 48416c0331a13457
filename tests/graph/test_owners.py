"""Under default settings no index mixes two owners, and where that is unclear nothing is sent."""

import tomllib
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.build.family import find_family
from neo4j_graphrag_ext.build.recipe import mixed_indexes
from neo4j_graphrag_ext.errors import SettingsError, SpendingError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.graph.owners import UnclearOwnerError, census, has_new_owners, verdicts
from neo4j_graphrag_ext.graph.owners.workspaces import divide
from neo4j_graphrag_ext.graph.split import tenant_name
from neo4j_graphrag_ext.graph.words import Ownership, owner_pattern, ownership
from tests.graph.writers import MEM0, WRITERS


@pytest.fixture
def two(graph):
    """`two("SET n.org = n.side")` marks two unconnected halves, whose names start with a and b."""

    def mark(cypher):
        for side in "ab":
            graph.add_villages(1, prefix=side, side=side)
        graph.run(f"MATCH (n:__Entity__) {cypher} REMOVE n.side")

    return mark


def sides(scopes):
    return {tenant: {e.name[0] for e in scope.entities} for tenant, scope in scopes.items()}


def lines_of(error):
    """The settings that the message gives for keeping apart, and for reading together."""
    apart, together = str(error.value).split("If they may be read together:")
    return tomllib.loads(apart.partition("index:")[2]), tomllib.loads(together)


@pytest.mark.parametrize("name", ["tenant_id", "orgId", "owner", "account_id", "WORKSPACE"])
def test_a_marked_property_gives_each_owner_an_index(name, two, read_all):
    two(f"SET n.{name} = n.side")
    assert sides(read_all()) == {"a": {"a"}, "b": {"b"}}
    own = {"entities": {"label": "__Entity__", "key": "id"}}
    assert sides(read_all(mapping=own)) == {"a": {"a"}, "b": {"b"}}


def test_a_large_graph_is_counted_whole_only_for_what_its_start_leaves(two, read_all, monkeypatch):
    monkeypatch.setattr(census, "_FIRST_LINKS", 4)
    monkeypatch.setattr(verdicts, "_TELLING_JOINS", 2)
    two("SET n.org = n.side, n.user_id = n.id")
    assert sides(read_all()) == {"a": {"a"}, "b": {"b"}}


def test_a_user_who_is_a_node_too_is_still_an_owner(graph, read_all):
    graph.run("""UNWIND ['a', 'b'] AS u
        CREATE (:User {user_id: u})-[:WROTE]->(:Note {title: u + ' note', user_id: u})""")
    entities = [{"label": "User", "key": "user_id"}, {"label": "Note", "name": "title"}]
    assert sides(read_all(mapping={"entities": entities})) == {"a": {"a"}, "b": {"b"}}


@pytest.mark.parametrize("shape", ["graphiti", "lightrag", "llamaindex"])
def test_an_owner_divides_a_known_shape_further(shape, graph, read_all):
    for tenant in (1, 2):
        graph.run(WRITERS[shape])
        graph.run("MATCH (n) WHERE n.tenant_id IS NULL SET n.tenant_id = $t", t=tenant)
    assert {t: len(scope.entities) for t, scope in read_all().items()} == {"1": 3, "2": 3}


def test_two_owners_that_cross_name_an_index_together(graph, read_all):
    for org, user in (("x/y", "1"), ("x", "y/1"), ("x", "1")):
        graph.add_villages(1, people=3, prefix=org + user, org_id=org, user_id=user)
    scopes = read_all()
    assert set(scopes) == {"x%2Fy/1", "x/y%2F1", "x/1"}
    assert {(len(s.entities), len(s.relationships)) for s in scopes.values()} == {(3, 3)}


@pytest.fixture
def crossed(graph):
    """`crossed("org", "user")` gives each of two orgs its own users 1 and 2."""

    def mark(outer, inner):
        for one, other in ("a1", "a2", "b1", "b2"):
            graph.add_villages(1, people=3, prefix=one + other, **{outer: one, inner: other})

    return mark


def test_a_weaker_owner_is_kept_beside_a_stronger(crossed, read_all):
    crossed("customer_id", "user_id")
    assert sides(read_all()) == {"1/a": {"a"}, "2/a": {"a"}, "1/b": {"b"}, "2/b": {"b"}}


@pytest.mark.parametrize("names", [("account_id", "namespace"), ("company", "user_id")])
def test_a_doubtful_owner_beside_a_clear_one_is_asked_about(names, crossed, read_all):
    crossed(*names)
    with pytest.raises(UnclearOwnerError) as error:
        read_all()
    assert [len(read_all(**lines)) for lines in lines_of(error)] == [4, 2]


def test_sessions_within_an_owner_ask_nothing(graph, read_all):
    for session in ("a1", "a2", "b1"):
        graph.add_villages(1, prefix=session, user_id=session[0], session=session)
    assert sides(read_all()) == {"a": {"a"}, "b": {"b"}}


@pytest.mark.parametrize("mark", ["n.tenant_id = 'acme'", "n.user_id = 'ana'", "n:Tenant_acme"])
def test_one_owner_beside_entities_that_name_none_is_asked_about(mark, two, graph, read_all):
    two(f"FOREACH (_ IN CASE n.side WHEN 'a' THEN [1] END | SET {mark})")
    with pytest.raises(UnclearOwnerError, match="the others have none") as error:
        read_all()
    apart, together = (list(sides(read_all(**lines)).values()) for lines in lines_of(error))
    assert (apart, together) == ([{"a"}], [{"a", "b"}])
    graph.run("MATCH (a:__Entity__ {id: 'av0p0'}), (b:__Entity__) CREATE (a)-[:KNOWS]->(b)")
    assert list(read_all()) == [None]


def test_a_namespace_is_asked_about_and_the_index_is_kept(two, graph, open_index):
    two("SET n.namespace = 'a'")
    open_index(extractive=True).refresh()
    graph.run("MATCH (n:__Entity__) SET n.namespace = left(n.id, 1)")
    with pytest.raises(UnclearOwnerError, match='tenant_property = "namespace"'):
        open_index(extractive=True).refresh()
    assert [one.index for one in open_index().status().indexes] == ["default"]


def test_a_workspace_and_a_tenant_that_cross_do_so_too(graph, read_all):
    for workspace, tenant in (("north", "a"), ("north", "b"), ("south", "a")):
        graph.run(WRITERS["lightrag"])
        graph.run(f"MATCH (n:base) REMOVE n:base SET n:{workspace}, n.tenant = '{tenant}'")
    counts = {tenant: len(scope.relationships) for tenant, scope in read_all().items()}
    assert counts == {"north/a": 2, "north/b": 2, "south/a": 2}


@pytest.mark.parametrize(
    "marks",
    [
        "SET n.type = n.side, n.country = n.side, n.sourceFile = n.side, n.component_id = n.side",
        "SET n:$(n.side)",
        "SET n.user_id = n.id",
        "SET n.tenant_id = 'only'",
        "SET n.team = CASE WHEN n.id ENDS WITH '7' THEN 'c' ELSE n.side END",
        "SET n.owner = right(n.id, 1), n.shelf = right(n.id, 1)",
        "SET n:$('User' + right(n.id, 1))",
    ],
)
def test_what_is_no_owner_asks_nothing(marks, two, read_all):
    two(marks)
    assert sides(read_all()) == {None: {"a", "b"}}


def test_a_shops_customers_are_not_its_owners(graph, read_all):
    graph.run("""CREATE (p:Product {sku: 1}) WITH p UNWIND range(1, 5) AS c
        CREATE (u:Customer {customer_id: c}) WITH p, u, c UNWIND range(1, 4) AS o
        CREATE (u)-[:PLACED]->(:Order {number: 10 * c + o, customer_id: c})-[:HAS]->(p)""")
    keys = {"Product": "sku", "Customer": "customer_id", "Order": "number"}
    entities = [{"label": label, "key": key} for label, key in keys.items()]
    assert list(read_all(mapping={"entities": entities})) == [None]


@pytest.mark.parametrize(
    "marks",
    [
        "SET n.silo = n.side",
        "SET n.company = n.side",
        "SET n.tenant_id = CASE WHEN n.id ENDS WITH '1' THEN null ELSE n.side END",
        "SET n.tenant_id = right(n.id, 1)",
        "SET n.user_id = CASE WHEN n.id ENDS WITH '1' THEN 'c' ELSE n.side END",
        "SET n:$(toUpper(n.side) + 'Ltd'):$('Kind' + toInteger(right(n.id, 1)) % 2)",
    ],
)
def test_an_unclear_owner_is_settled_by_either_line(marks, two, read_all):
    two(marks)
    with pytest.raises(UnclearOwnerError) as error:
        read_all()
    apart, together = lines_of(error)
    assert len(read_all(**apart)) > 1
    assert list(read_all(**together)) == [None]


def test_an_unclear_owner_sends_nothing_and_the_choice_is_kept(two, model, open_index):
    two("SET n.silo = n.side")
    with pytest.raises(UnclearOwnerError) as error:
        open_index().refresh()
    assert (error.value.exit_status, model.calls) == (2, [])
    open_index(tenant_property="").refresh()
    assert [run.outcome for run in open_index().refresh().runs] == ["unchanged"]


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        ("SET n.tenants = [n.side]", "an --index of its own"),
        ("CREATE (:Chunk {tenant: n.side})-[:MENTIONS]->(n)", "The chunks have several"),
        ("MATCH (n)-[r]->() SET r.workspace_id = n.side", "The relationships have several"),
    ],
)
def test_an_owner_that_cannot_be_split_by_is_asked_about(marks, words, two, read_all):
    two(marks)
    with pytest.raises(UnclearOwnerError, match=words):
        read_all()


def test_a_query_has_to_name_the_owner(two, read):
    two("SET n.tenant = n.side")

    def mapping(where):
        query = f"MATCH (n:__Entity__) {where} RETURN n.id AS key"
        return {"entities": {"query": query}, "relationships": []}

    with pytest.raises(UnclearOwnerError, match="cannot be split"):
        read(mapping=mapping(""))
    assert len(read(mapping=mapping("WHERE n.tenant = 'a'"))) == 8


def queried(*matches):
    entities = [{"query": f"MATCH {match} RETURN n.id AS key"} for match in matches]
    return {"entities": entities, "relationships": []}


def test_each_query_has_to_name_every_owner(crossed, read):
    crossed("org", "user")
    own = "(n:__Entity__ {org: 'a', user: '1'})"
    assert len(read(mapping=queried(own))) == 3
    links = {"query": f"MATCH {own}-->(m) RETURN n.id AS source, m.id AS target"}
    for mapping in (
        queried("(n:__Entity__ {org: 'a'})"),
        queried("(n:__Entity__ {org: 'a'}) WHERE n.id <> 'users' // any user\n"),
        queried("(n) WHERE n.id IS NOT NULL"),
        queried(own, "(n:__Entity__)"),
        queried(f"{own} RETURN n.id AS key UNION MATCH (n:__Entity__)"),
        queried("(n:__Entity__)") | {"relationships": links},
    ):
        with pytest.raises(UnclearOwnerError, match="cannot be split"):
            read(mapping=mapping)


def test_a_query_may_select_one_owner_by_label(two, read):
    two("SET n:$('Tenant_' + n.side)")
    assert len(read(mapping=queried("(n:__Entity__:Tenant_a)"))) == 8
    for matches in (
        ["(n:__Entity__)"],
        ["(n:Tenant_a|Tenant_b)"],
        ["(n:Tenant_a)", "(n:Tenant_b)"],
    ):
        with pytest.raises(UnclearOwnerError, match="cannot be split"):
            read(mapping=queried(*matches))


def test_marked_labels_need_no_relationships(two, graph, read_all):
    two("SET n:$('Tenant_' + n.side)")
    graph.run("MATCH ()-[r]->() DELETE r")
    assert sides(read_all()) == {"Tenant_a": {"a"}, "Tenant_b": {"b"}}


def test_marked_labels_are_owners_and_take_in_later_ones(two, graph, read_all):
    two("SET n:$('Tenant_' + n.side)")
    graph.run("MATCH (n:Tenant_a) CREATE (:Chunk:Tenant_b {id: 'foreign'})-[:MENTIONS]->(n)")
    scopes = read_all()
    assert sides(scopes) == {"Tenant_a": {"a"}, "Tenant_b": {"b"}}
    assert not any(e.type or e.chunks for e in scopes["Tenant_a"].entities)


@pytest.fixture
def workspaces(graph):
    for name in ("north", "south"):
        graph.run(WRITERS["lightrag"].replace(":base", f":{name}"))


@pytest.mark.parametrize(
    "further",
    ["SET n:Entity", "WHERE n.entity_id <> 'Ines' SET n:Reviewed", "SET n:A:$(n.entity_type)"],
)
def test_a_further_label_does_not_join_workspaces(further, workspaces, graph, read_all):
    graph.run(f"MATCH (n) {further}")
    own = {"entities": {"label": "*", "key": "entity_id"}}
    for scopes in (read_all(), read_all(mapping=own)):
        assert {t: len(scope.entities) for t, scope in scopes.items()} == {"north": 3, "south": 3}


def test_two_sets_of_labels_that_divide_alike_are_asked_about(graph, read_all):
    for labels in ("north:old", "north:new", "south:old", "south:new"):
        graph.run(WRITERS["lightrag"].replace(":base", f":{labels}"))
    with pytest.raises(UnclearOwnerError) as error:
        read_all()
    choices = {frozenset(read_all(**lines)) for lines in lines_of(error)}
    assert choices == {frozenset(["north", "south"]), frozenset(["old", "new"])}


def mixed(graph, **values):
    database = Database(graph.driver, None)
    family = find_family(database, Settings(**values))
    return family, [s.name for s in mixed_indexes(database, family.recipe, family.stored)]


def test_an_index_that_gains_an_owner_is_found_mixed(two, graph, open_index):
    two("SET n.org = 'a'")
    open_index(extractive=True).refresh()
    family, names = mixed(graph)
    stored = Database(graph.driver, None), family.recipe.mapping, family.recipe.shape
    assert (names, has_new_owners(*stored)) == ([], False)
    graph.run("MATCH (n:__Entity__) SET n.org = left(n.id, 1)")
    assert has_new_owners(*stored)
    for values in ({}, {"shape": "default"}, {"tenant_property": "org"}):
        family, names = mixed(graph, **values)
        assert (family.recipe.mapping.tenant_property, names) == ("org", ["default"])


def test_a_false_workspace_is_found_mixed_and_a_second_label_renames_none(graph, open_index):
    graph.run(WRITERS["lightrag"])
    open_index(extractive=True).refresh()
    graph.run("MATCH (n:base) SET n:checked")
    assert mixed(graph)[1] == []
    assert [run.outcome for run in open_index(extractive=True).refresh().runs] == ["unchanged"]
    graph.run(WRITERS["lightrag"].replace(":base", ":base:south"))
    assert mixed(graph)[1] == ["default/base"]


def test_a_mixed_index_is_split_and_waits_for_a_yes(two, graph, model, open_index):
    two("SET n.org = 'a'")
    open_index().refresh()
    graph.run("MATCH (n:__Entity__) SET n.org = left(n.id, 1)")
    model.reset()
    for _ in range(2):
        with pytest.raises(SpendingError, match="--yes"):
            open_index().refresh()
    assert [one.index for one in open_index().status().indexes] == ["default/a", "default/b"]
    assert model.calls == []
    open_index().refresh(confirm=lambda estimate: True)
    assert sorted("av0p0" in call.data and "bv0p0" not in call.data for call in model.calls) == [
        0,
        1,
    ]


def test_deleted_text_goes_while_workspaces_are_unclear(workspaces, graph, model, open_index):
    open_index().refresh()
    graph.run("MATCH (n) WHERE n.entity_id IS NOT NULL SET n:old REMOVE n.description")
    for name in ("north", "south"):
        graph.run(WRITERS["lightrag"].replace(":base", f":{name}:new").replace("Tall", "Short"))
    model.reset()
    with pytest.raises(UnclearOwnerError):
        open_index().refresh()
    assert (model.calls, "Tall" in graph.our_text()) == ([], False)


def test_found_owners_are_not_merged_by_a_setting(two, open_index):
    two("SET n.org = n.side")
    assert len(open_index(extractive=True).refresh().runs) == 2
    with pytest.raises(SettingsError, match="split by tenant in another way"):
        open_index(tenant_property="").refresh()


@pytest.mark.parametrize("base_label", [":__Entity__", ""])
def test_mem0_is_split_by_user_and_forgets(base_label, graph, model, open_index):
    graph.run(MEM0.replace(":__Entity__", base_label))
    result = open_index().refresh()
    assert (result.shape, [run.index for run in result.runs]) == (
        "mem0",
        ["default/ana", "default/ben"],
    )
    assert not any("inhaler" in call.data and "bakery" in call.data for call in model.calls)
    graph.run("MATCH ()-[r:uses]->() SET r.valid = false, r.invalidated_at = datetime()")
    open_index().refresh()
    assert "inhaler" not in graph.our_text()


def test_what_is_marked_as_deleted_is_not_read_unless_the_mapping_reads_the_mark(graph, read):
    graph.run("""CREATE (a:__Entity__ {id: 'Ines', deleted: false, deleted_at: 'NULL'}),
        (b:__Entity__ {id: 'Mill', deletedAt: date('9999-12-31'), deleted_at: 0, deleted: 1}),
        (:__Entity__ {id: 'Flagged', is_deleted: true}),
        (:__Entity__ {id: 'Timed', deletedAt: 1760000000.5}),
        (:__Entity__ {id: 'Dated', deleted_at: datetime()}),
        (a)-[:SOLD {valid: false, invalidated_at: 1760000000000}]->(b),
        (a)-[:KEEPS {valid: true, invalidated_at: 1760000000000}]->(b)""")
    assert read() == {"Ines", "Mill", "Ines -KEEPS-> Mill"}
    entities = {"label": "__Entity__", "key": "id", "where": "n.is_deleted"}
    assert read(mapping={"entities": entities}) == {"Flagged"}


@pytest.mark.parametrize(
    ("name", "strength"),
    [
        ("metadata.tenantID", Ownership.SURE),
        ("userid", Ownership.LIKELY),
        ("project_id", Ownership.POSSIBLE),
        ("tenant_type", Ownership.CATEGORY),
        ("lieutenant", Ownership.UNMARKED),
    ],
)
def test_names(name, strength):
    assert ownership(name) is strength


def test_label_patterns():
    labels = ["tenant_a", "OrgAcme", "acme_workspace", "AcmeTenant", "Organism", "Borg", "User"]
    assert (
        list(map(owner_pattern, labels))
        == ["tenant*", "Org*", "*workspace", "*Tenant"] + [None] * 3
    )


@given(st.lists(st.tuples(st.sampled_from("AB"), st.frozensets(st.sampled_from("xy")))))
def test_one_stray_label_and_a_universal_one_never_join_two_workspaces(parts):
    """Each part is a connected piece of a workspace. Each workspace also has a piece with none."""
    parts += [("A", frozenset()), ("B", frozenset())]
    sets = Counter(frozenset({"Entity", workspace, *strays}) for workspace, strays in parts)
    found = divide(sets, Counter({(one, one): 1 for one in sets}), ())
    assert found.labels == {"A", "B"}


@given(*[st.lists(st.text("a/%2F5", max_size=4), min_size=2, max_size=2)] * 2)
def test_no_two_tenants_get_one_name(first, second):
    assert (tenant_name(first) == tenant_name(second)) == (first == second)
