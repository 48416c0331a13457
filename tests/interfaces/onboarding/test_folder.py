"""The folder of `demo --graph`."""

import gzip

import pytest

from neo4j_graphrag_ext.errors import SettingsError
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces.demo.folder import check_folder, load_folder

NODES = '{"id": 1, "name": "Zoë"}\n\n{"id": "b", "label": "Old mill", "chunks": ["k"]}\n'
LINKS = '{"source": 1, "target": "b", "weight": "2"}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_folder_loads_however_it_was_saved(encoding, graph, tmp_path):
    (tmp_path / "nodes.jsonl").write_bytes(NODES.replace("\n", "\r\n").encode(encoding))
    (tmp_path / "relationships.jsonl.gz").write_bytes(gzip.compress(LINKS.encode(encoding)))
    load_folder(Database(graph.driver, None), tmp_path)
    found = "MATCH (a)-[r]->(b:`Old mill`)<--(c:Chunk) RETURN [a.id, a.name, r.weight, c.id]"
    assert graph.value(found) == ["1", "Zoë", 2, "k"]


def test_stray_spaces_are_no_part_of_a_label_or_a_type(graph, tmp_path):
    (tmp_path / "nodes.jsonl").write_text('{"id": 1, "label": " Mill "}\n{"id": 2, "label": " "}')
    (tmp_path / "relationships.jsonl").write_text('{"source": 1, "target": 2, "type": "NEAR "}')
    load_folder(Database(graph.driver, None), tmp_path)
    assert graph.value("MATCH (a:Mill)-[:NEAR]->(b:Entity) RETURN [a.id, b.id]") == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("nodes.jsonl", "", "has no entities"),
        ("nodes.jsonl", NODES + '{"id": "1"}', "line 4: the id '1' is used twice"),
        ("nodes.jsonl", '[{"id": 1}]', "line 1: .* one JSON object"),
        ("nodes.jsonl", '{"id": 1, "Name": "Zoë"}', "Did you mean `name`"),
        ("relationships.jsonl", '{"source": 1, "target": 9}', "line 1: '9' is not an id"),
        ("relationships.json", LINKS, "Save it as relationships.jsonl"),
        ("edges.jsonl", LINKS, "Save it as relationships.jsonl"),
        ("claims.jsonl.gz", "not packed", "Cannot read"),
    ],
)
def test_a_mistake_is_named(name, content, message, tmp_path):
    (tmp_path / "nodes.jsonl").write_text(NODES, "utf-8")
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(SettingsError, match=message):
        check_folder(tmp_path)


def test_the_demo_refuses_a_bad_folder_before_it_starts_a_server(command, tmp_path):
    (tmp_path / "nodes.jsonl").write_text("{broken")
    finished = command("demo", "--graph", str(tmp_path))
    assert finished.returncode == 2
    assert finished.stderr.startswith("Error:")
    assert "nodes.jsonl, line 1" in finished.stderr
