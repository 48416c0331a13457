"""Named indexes and tenants share a database, and nothing else."""

import pytest

from neo4j_graphrag_ext.errors import SettingsError

TENANTS = ("acme", "zeta")


@pytest.fixture
def tenants(graph):
    for tenant in TENANTS:
        graph.add_villages(villages=2, people=4, prefix=tenant, tenant=tenant)
    graph.add([], [{"source": "acmev0p0", "target": "zetav0p0", "description": "BETWEEN"}])


def only(tenant):
    entities = {"label": "__Entity__", "key": "id", "description": "description"}
    return {"entities": entities | {"where": f"n.tenant = '{tenant}'"}}


def tenants_in(text):
    return {tenant for tenant in TENANTS if tenant in text}


def indexes(result):
    return [run.index for run in result.runs]


@pytest.mark.core
def test_no_prompt_or_answer_mixes_two_tenants(tenants, graph, model, open_index):
    index = open_index(tenant_property="tenant", leaf_tokens=200, embedding_model="hashed")
    assert indexes(index.refresh()) == ["default/acme", "default/zeta"]
    assert all(len(tenants_in(call.data)) == 1 for call in model.calls)
    assert "BETWEEN" not in graph.our_text()

    with pytest.raises(SettingsError, match="--index: default/acme, default/zeta"):
        index.ask("Who keeps a ledger?")
    for tenant, name in (("acme", "acme"), ("zeta", "default/zeta")):
        model.reset()
        answer = index.ask("Who keeps a ledger?", index=name)
        assert tenants_in(answer.model_dump_json() + repr([c.data for c in model.calls])) == {
            tenant
        }


def test_one_tenant_is_built_by_its_name_even_the_first_time(tenants, model, open_index):
    assert indexes(open_index(tenant_property="tenant", index="zeta").refresh()) == ["default/zeta"]
    assert tenants_in(repr([call.data for call in model.calls])) == {"zeta"}
    assert indexes(open_index(index="acme").refresh()) == ["default/acme"]
    assert [run.outcome for run in open_index().refresh().runs] == ["unchanged"] * 2
    assert open_index(index="acme").drop().indexes == ["default/acme"]
    assert [status.index for status in open_index().status().indexes] == ["default/zeta"]


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"tenant_property": "tenant"}, {}),
        ({"index": "acme", "mapping": only("acme")}, {}),
        ({"tenant_property": "tenant", "shape": "default"},) * 2,
    ],
)
def test_a_misspelt_index_or_tenant_builds_nothing(first, then, tenants, model, open_index):
    open_index(**first).refresh()
    model.reset()
    with pytest.raises(SettingsError, match="Did you mean 'acme'"):
        open_index(index="acmee", **then).refresh()
    assert model.calls == []


def test_other_settings_make_a_second_family(tenants, open_index):
    settings = {"tenant_property": "tenant", "shape": "default"}
    open_index(**settings).refresh()
    welsh = open_index(**settings, index="welsh", language="Welsh").refresh()
    assert indexes(welsh) == ["welsh/acme", "welsh/zeta"]


def test_a_departed_tenants_name_never_reads_another(graph, open_index):
    graph.add_villages(1, prefix="acme", tenant="acme")
    index = open_index(tenant_property="tenant", index="zeta")
    assert indexes(index.refresh()) == ["zeta/acme"]
    with pytest.raises(SettingsError, match="--index: zeta/acme"):
        index.ask("Who keeps a ledger?")


def test_a_filter_that_passes_nothing_is_named(tenants, graph, open_index, caplog):
    graph.run("CREATE (:Ticket {id: 1, opened: datetime()})")
    tickets = {"label": "Ticket", "key": "id", "where": "n.opened >= '2020-01-01'"}
    open_index(mapping={"entities": [only("acme")["entities"], tickets]}).refresh(dry_run=True)
    assert "No Ticket node passes its `where`" in caplog.text
    assert "__Entity__" not in caplog.text


def test_named_indexes_leave_each_other_alone(tenants, graph, model, open_index):
    ours, theirs = (open_index(index=f"{t}-side", mapping=only(t)) for t in TENANTS)
    ours.refresh()
    before = graph.snapshot()
    theirs.refresh()
    assert tenants_in(theirs.ask("Who keeps a ledger?").model_dump_json()) == {"zeta"}
    with pytest.raises(SettingsError, match="acme-side, zeta-side"):
        open_index().refresh()
    theirs.drop()
    assert graph.snapshot() == before


@pytest.mark.parametrize("name", [None, "narrow"])
def test_a_refresh_without_its_settings_sends_no_more(name, tenants, graph, model, open_index):
    open_index(index=name, mapping=only("acme"), language="Welsh").refresh()
    model.reset()
    assert open_index().refresh().runs[0].outcome == "unchanged"
    graph.run("MATCH (n:__Entity__) SET n.description = 'Moved away.'")
    open_index().refresh()
    assert model.calls
    assert all(tenants_in(c.data) == {"acme"} and "Welsh" in c.prompt for c in model.calls)


def test_tenants_outlast_their_setting_and_cannot_be_merged(tenants, model, open_index):
    open_index(tenant_property="tenant").refresh()
    assert len(open_index(shape="default").refresh().runs) == 2
    with pytest.raises(SettingsError, match="split by tenant in another way"):
        open_index(tenant_property="").refresh()


def test_a_misspelt_tenant_property_is_named(tenants, read_all):
    with pytest.raises(SettingsError, match="Did you mean 'tenant'"):
        read_all(tenant_property="tennant")


@pytest.mark.parametrize(
    ("marks", "setting"),
    [
        ("SET n.team = n.mark", {"tenant_property": "team"}),
        ("SET n:$(n.mark)", {"tenant_labels": ["A", "B"]}),
    ],
)
def test_claims_and_chunks_stay_with_their_tenant(marks, setting, graph, read_all, caplog):
    graph.run("""
        CREATE (a:__Entity__ {id: 'Ines', mark: 'A'}), (b:__Entity__ {id: 'Ines', mark: 'B'}),
          (:__Entity__ {id: 'Homeless'}),
          (:Chunk {id: 'own', text: 'Ines sings.'})-[:MENTIONS]->(a),
          (:Chunk {id: 'foreign', text: 'Ines of B.', mark: 'B'})-[:MENTIONS]->(a),
          (b)<-[:MENTIONS]-(:Chunk {id: 'shared', text: 'Ines met Ines.'})-[:MENTIONS]->(a),
          (:__Claim__ {description: 'Linked.'})-[:ABOUT]->(a),
          (:__Claim__ {description: 'Foreign.', mark: 'B'})-[:ABOUT]->(a),
          (b)<-[:ABOUT]-(:__Claim__ {description: 'Shared.'})-[:ABOUT]->(a),
          (:__Claim__ {description: 'Marked.', subject: 'Ines', mark: 'B'}),
          (:__Claim__ {description: 'Unmarked.', subject: 'Ines'})""")
    graph.run(f"MATCH (n) WHERE n.mark IS NOT NULL {marks}")
    scopes = read_all(excerpts=True, **setting)
    assert {tenant: {record.text for record in scope} for tenant, scope in scopes.items()} == {
        "A": {'Ines: Excerpt: "Ines sings."', "Claim about Ines: Linked."},
        "B": {"Ines", "Claim about Ines: Marked."},
    }
    assert scopes["A"].entities[0].chunks == ("own", "shared")
    assert "for lack of a tenant: 1 node" in caplog.text


def test_lightrag_workspaces_are_told_from_type_labels(graph, read_all):
    graph.run("""
        CREATE (:place:person {entity_id: 'Ines', entity_type: 'person'})
            -[:DIRECTED]->(:place {entity_id: 'Mill', entity_type: 'place'}),
          (:south:person {entity_id: 'Olaf', entity_type: 'person'}),
          (:south:person {entity_id: 'Pia', entity_type: 'person'})""")
    names = {tenant: [e.name for e in scope.entities] for tenant, scope in read_all().items()}
    assert names == {"place": ["Ines", "Mill"], "south": ["Olaf", "Pia"]}


def test_one_tenants_settings_do_not_spread(tenants, model, open_index):
    open_index(tenant_property="tenant").refresh()
    model.reset()
    with pytest.raises(SettingsError, match="Tenants share their stored settings"):
        open_index(index="acme", instructions="For Acme alone.").refresh()
    open_index().refresh()
    assert model.calls == []


def test_a_tenant_named_like_the_whole_does_not_take_the_others_with_it(graph, open_index):
    for tenant in ("default", "zeta"):
        graph.add_villages(1, prefix=tenant, tenant=tenant)
    open_index(tenant_property="tenant").refresh()
    ambiguous = open_index(index="default")
    for delete in (ambiguous.drop, lambda: ambiguous.refresh(accept_deletions=True)):
        with pytest.raises(SettingsError, match="--index default/default"):
            delete()
    assert open_index(index="default/default").drop().indexes == ["default/default"]
