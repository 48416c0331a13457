"""What `init` writes builds as it stands, and shows the model nothing that it should not see."""

import json
import re
from pathlib import Path

import pytest

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import quote
from neo4j_graphrag_ext.graph.owners import UnclearOwnerError
from tests.graph.writers import WRITERS
from tests.interfaces.onboarding.test_secrecy import SECRETS

FILE = Path("graphrag-ext.toml")
SHOP = """
CREATE (c:Customer:Vip {customerId: 1, name: 'Ines', city: 'Porto', passwordHash: 'UNREAD',
    homeAddress: 'UNREAD Road 3',
    email: 'UNREAD@example.org', invite: 'UNREAD1a2b3c4d5e6f7g8h9i0j'}),
  (:Customer {customerId: 2, name: 'Ines'}),
  (o:Order {number: 1, clerkId: 8, placed: date('2024-05-06')}),
  (p:Product {sku: 'K-1', title: 'Kettle', summary: 'Boils.', embedding: [0.125, 0.5],
    profile: [i IN range(1, 32) | 0.125], photo: $bytes}),
  (c)-[:PLACED]->(o)-[:CONTAINS {quantity: 2, weight: 3, authToken: 'UNREAD'}]->(p),
  (c)-[:OWNS]->(:ApiKey {name: 'UNREAD'}), (:Customer:Credential {customerId: 3, name: 'UNREAD'}),
  (:_Bloom_Scene_ {name: 'UNREAD'}), (:Marker),
  (:Clerk {first_name: 'Olaf', last_name: 'Berg', salary: 'UNREAD', slackWebhook: 'UNREAD'}),
  (:Setting {name: 'smtp_password', value: 'UNREAD'})"""


def sent(model):
    return {text for call in model.calls for text in call.records.values()}


def test_a_graph_without_descriptions_builds_without_its_secrets(graph, model, init, open_index):
    graph.run(SHOP, bytes=b"UNREAD")
    before = graph.snapshot()
    written = init()
    assert graph.snapshot() == before
    assert written["member_links"] is False
    keys = {entry["label"]: entry.get("key") for entry in written["mapping"]["entities"]}
    assert keys == {
        "Customer": "customerId",
        "Order": "number",
        "Product": "sku",
        "Clerk": None,
        "Setting": "name",
    }
    text = FILE.read_text()
    assert "UNREAD" not in text
    assert "#   Customer.passwordHash: named like a secret" in text
    assert "#   Product.profile: a vector" in text

    open_index().refresh()
    assert sent(model) == {
        "Ines 1 (Customer/Vip): city: Porto",
        "Ines 2 (Customer)",
        "Olaf Berg (Clerk)",
        "smtp_password (Setting)",
        "1 (Order): placed: 2024-05-06",
        "Kettle (Product): Boils.",
        "Ines 1 -PLACED-> 1",
        "1 -CONTAINS-> Kettle",
    }


def test_one_secret_among_thousands_of_values_is_found(graph, init):
    graph.run("UNWIND range(1, 2000) AS i CREATE (:Host {name: 'h' + i, os: 'bsd'})")
    names = [f"note{letter}" for letter in "ABCDEFGHIJ"]
    graph.run("MATCH (n) SET n += $notes", notes=dict.fromkeys(names, "fine"))
    notes = dict(zip(names, SECRETS, strict=True))
    notes |= {"noteA": ["fine", SECRETS[0]], "noteB": f"Use\n{SECRETS[1]} here."}
    graph.run("MATCH (n {name: 'h1999'}) SET n += $notes", notes=notes)
    assert init()["mapping"] == {
        "entities": [{"label": "Host", "key": "name", "properties": ["os"]}],
        "relationships": [],
    }


def test_odd_names_and_loose_values_build(graph, model, init, open_index):
    label, type, name = map(quote, ['Odd `"{label}', "is\nnear", "a.b c"])
    graph.run(f"""CREATE (:{label} {{name: 'Ines', {name}: 1}})-[:{type}]->(:{label} {{name: 7}}),
        (:{label} {{{name}: point({{x: 1, y: 2}})}}), (:Reading {{value: 'high'}})""")
    init()
    open_index().refresh()
    assert {'Ines (Odd `"{label}): a.b c: 1', "Ines -is near-> 7"} < sent(model)
    assert len(sent(model)) == 5


def test_langchain_without_its_base_label_takes_in_later_labels(graph, model, init, open_index):
    graph.run(WRITERS["langchain"])
    graph.run("MATCH (n:__Entity__) REMOVE n:__Entity__ WITH n WHERE labels(n) = [] SET n:Node")
    init()
    graph.run("""MATCH (a {id: 'Ines'}) CREATE (a)-[:SIGNED]->(:Document {id: 'Lease'}),
        (:User {id: 'UNREAD', role: 'admin'})""")
    index = open_index()
    index.refresh()
    assert {"Lease (Document)", "Ines -SIGNED-> Lease"} < sent(model)
    assert len(sent(model)) == 7
    assert index.entity("Mill").entities[0].record.documents == ["mill.md"]


def test_tenants_are_kept_apart_from_the_start(graph, init, open_index):
    graph.run("UNWIND ['a', 'b'] AS t CREATE (:Desk {name: 'Desk ' + t, tenantId: t})")
    assert init()["tenant_property"] == "tenantId"
    assert len(open_index().refresh().runs) == 2


@pytest.mark.parametrize("shape", ["llamaindex", "graphiti", "default"])
def test_a_known_shape_is_named_and_can_be_edited(shape, graph, init, open_index):
    graph.run(WRITERS[shape])
    assert init() == {"shape": shape, "member_links": False}
    [expected] = open_index().refresh(dry_run=True).runs

    settings, mapping = FILE.read_text().split("uncomment its mapping.\n")
    FILE.write_text(re.sub("\nshape = .*", "", settings) + "\n" + re.sub("(?m)^# ", "", mapping))
    result = open_index().refresh(dry_run=True)
    assert (result.shape, result.runs[0].usage) == ("own mapping", expected.usage)


def test_a_survey_knows_chunks_and_documents_from_entities(graph, model, init, open_index):
    graph.run(WRITERS["graph-builder"])
    sources = init(survey=True)["mapping"]["sources"]
    assert (sources["label"], sources["document_name"]) == ("Chunk", "fileName")
    open_index().refresh()
    assert len(sent(model)) == 5


def test_a_lost_file_comes_back_as_the_index_has_it(graph, init, open_index):
    graph.add_villages(villages=1)
    mapping = {"entities": [{"label": "__Entity__", "key": "id", "where": "n.id < 'v0p4'"}]}
    open_index(index="few", mapping=mapping, language="Welsh", member_links=True).refresh()
    assert init() == {"index": "few", "mapping": mapping, "language": "Welsh", "member_links": True}
    assert open_index().refresh().runs[0].outcome == "unchanged"


def test_an_empty_database_gives_no_file(graph, init):
    with pytest.raises(SettingsError, match="no nodes to read"):
        init()
    assert not FILE.exists()


def test_the_command_overwrites_only_when_told_and_keeps_other_settings(graph, command):
    graph.run("CREATE (:Film {title: 'Low Tide', token: 'UNREAD'})")
    FILE.write_text(mine := 'budget = 9000\nshape = "default"\n')
    refused = command("init")
    assert (refused.returncode, FILE.read_text()) == (2, mine)
    assert "--force" in refused.stderr

    result = json.loads(command("init", "--json", "--config", "new.toml", "--index", "f").stdout)
    assert result["left_out"] == {"Film.token": "named like a secret"}
    assert 'index = "f"' in Path("new.toml").read_text()
    assert FILE.read_text() == mine

    assert command("init", "--force").returncode == 0
    assert "\nbudget = 9000\n" in FILE.read_text()
    assert 'label = "Film"' in FILE.read_text()


def test_an_unclear_owner_is_put_to_the_user_in_the_file(graph, init, open_index):
    for side in "ab":
        graph.add_villages(1, prefix=side, silo=side)
    assert "tenant_property" not in init(survey=True)
    assert '#   tenant_property = "silo"' in FILE.read_text()
    with pytest.raises(UnclearOwnerError):
        open_index().refresh(dry_run=True)


def test_a_found_owner_is_not_written_as_a_choice_but_a_choice_comes_back(graph, init, open_index):
    for side in "ab":
        graph.add_villages(1, prefix=side, org=side)
    open_index(extractive=True).refresh()
    assert init() == {"shape": "default", "member_links": False}
    open_index().drop()
    open_index(extractive=True, tenant_property="").refresh()
    FILE.unlink()
    assert init()["tenant_property"] == ""


def test_a_tenant_is_checked_and_then_holds_every_command(graph, init, open_index):
    graph.add_villages(1, prefix="a", org="acme")
    with pytest.raises(SettingsError, match="not split by tenant"):
        init(tenant="acme")
    graph.add_villages(1, prefix="z", org="zeta")
    with pytest.raises(SettingsError, match="Did you mean 'acme'"):
        init(tenant="acne")
    assert not FILE.exists()
    assert init(tenant="acme")["tenant"] == "acme"
    assert [run.index for run in open_index().refresh(dry_run=True).runs] == ["default/acme"]
