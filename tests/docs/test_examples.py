"""Everything that the manual shows as code works as shown."""

import json
import re
import shlex

import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.interfaces.cli import cli
from tests.cypher.files import parse_query
from tests.docs.pages import PAGES, all_blocks, blocks

RUNNABLE = ("python", "cypher")
# To the end of the command, wherever in a line of shell or a crontab it starts.
COMMAND = re.compile(r"(?:^|[\s/])graphrag-ext +(\w(?:\"[^\"]*\"|'[^']*'|[^\n#|;&<>])*)")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, *RUNNABLE)], ids=lambda page: page.name
)
def test_python_and_cypher_run_in_order_on_the_demos_index(page, graph, open_index):
    graph.add_demo()
    open_index(leaf_tokens=1000, member_links=True).refresh()
    names = {"__name__": "__main__"}
    for block in blocks(page, *RUNNABLE):
        if block.language == "python":
            exec(compile("\n" * block.line + block.text, page, "exec"), names)
            continue
        query = parse_query(block.text, graph.driver)
        for statement in filter(str.strip, re.split(r";[ \t]*\n", query.statement)):
            result = graph.driver.execute_query(statement, query.parameters)
            # Neo4j only warns of a misspelt label, type or property.
            unknown = [
                status.status_description
                for status in result.summary.gql_status_objects
                if status.gql_status in ("01N50", "01N51", "01N52")
                and re.search(r"GraphRAG|GRAPHRAG", statement)
            ]
            assert unknown == [], str(block)


@pytest.mark.parametrize("block", all_blocks("toml"), ids=str)
def test_toml_is_valid_settings(block, tmp_path):
    (tmp_path / "shown.toml").write_text(block.text, encoding="utf-8")
    assert Settings(config=tmp_path / "shown.toml").model_fields_set


@pytest.mark.parametrize("block", all_blocks("json"), ids=str)
def test_json_parses(block):
    assert json.loads(block.text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_options_exist(page):
    for block in blocks(page, "sh", "bash", "console"):
        for line in COMMAND.findall(block.text.replace("\\\n", " ")):
            name, *words = shlex.split(line)
            known = {flag for option in cli.commands[name].params for flag in option.opts}
            flags = {word.partition("=")[0] for word in words if word.startswith("-")}
            assert flags <= known | {"-h", "--help"}, str(block)
