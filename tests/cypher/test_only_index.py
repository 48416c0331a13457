"""As pasted, each file finds a database's only index, whatever it is called."""

from tests.cypher.files import NAMES
from tests.scripted_model import Reply


def test_each_file_gives_rows_for_a_lone_tenant(graph, model, open_index, query):
    graph.add_demo()
    graph.run("MATCH (n:__Entity__) SET n.workspace = 'base'")
    index = open_index(tenant_property="workspace", leaf_tokens=1000, prompt_tokens=2000)
    index.refresh()
    graph.run("MATCH (n {id: 'The Lid'}) SET n.description = $text", text="fog " * 3000)
    model.script = lambda call: Reply(refusal="No.") if "fog fog" in call.data else None
    index.refresh()
    assert graph.column("MATCH (i:GraphRAGIndex) RETURN i.name") == ["default/base"]
    given = {"search-reports": {"words": "the eclipse"}}
    assert [name for name in NAMES if not query(name, **given.get(name, {}))] == []
