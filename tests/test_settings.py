from pathlib import Path

import pytest

from neo4j_graphrag_ext import Settings
from neo4j_graphrag_ext.errors import SettingsError

TOML, DOTENV = Path("graphrag-ext.toml"), Path(".env")


def test_arguments_then_the_environment_then_dotenv_then_toml(monkeypatch):
    TOML.write_text("budget = 1\nconcurrency = 1\ntimeout = 1\nleaf_tokens = 1")
    DOTENV.write_text("GRAPHRAG_EXT_BUDGET=2\nGRAPHRAG_EXT_CONCURRENCY=2\nGRAPHRAG_EXT_TIMEOUT=2")
    monkeypatch.setenv("GRAPHRAG_EXT_BUDGET", "3")
    monkeypatch.setenv("GRAPHRAG_EXT_CONCURRENCY", "3")
    monkeypatch.setenv("GRAPHRAG_EXT_TIMEOUT", "")
    found = Settings(budget=4)
    assert (found.budget, found.concurrency, found.timeout, found.leaf_tokens) == (4, 3, 2, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_files_read_the_same_however_they_were_saved(encoding, ending):
    TOML.write_text('language = "Français"\nbudget = 9_000\n', encoding, newline=ending)
    lines = "export NEO4J_PASSWORD='é #$1'\nNEO4J_USER = ines # me\nothers: rubbish\n"
    DOTENV.write_text(lines, encoding, newline=ending)
    found = Settings()
    assert (found.language, found.budget, found.neo4j_username) == ("Français", 9000, "ines")
    assert found.neo4j_password.get_secret_value() == "é #$1"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (TOML, "member_link = true", "Did you mean `member_links`"),
        (TOML, "language = “Welsh”", "line 1.*straight quotes"),
        (TOML, "budget = -1", "`budget` in graphrag-ext.toml"),
        (TOML, '[mapping.entities]\nlabel = "A"\nkye = "id"', "Did you mean `key`"),
        (TOML, '[mapping.entities]\nlabel = "A"', "needs a `key` or a `name`"),
        (TOML, '[mapping.entities]\nlabel = "A"\nkey = "id"\nbudget = 1', "above the first"),
        (TOML, '[mapping.entities]\nquery = "RETURN 1"\nwhere = "true"', "remove: where"),
        (TOML, 'shape = "default"\n[mapping.entities]\nlabel = "A"\nkey = "id"', "not both"),
        (DOTENV, "GRAPHRAG_EXT_MODLE=x", "Did you mean GRAPHRAG_EXT_MODEL"),
        (DOTENV, "GRAPHRAG_EXT_BUDGET=lots", "from GRAPHRAG_EXT_BUDGET"),
        (DOTENV, "A=1\nNEO4J_PASSWORD: hunter2", "line 2 of .env"),
        (DOTENV, '$env:NEO4J_PASSWORD = "hunter2"', "line 1 of .env"),
        (TOML, 'neo4j_password = ["hunter2"]', "neo4j_password"),
    ],
)
def test_a_mistake_is_named_without_its_value(file, content, message):
    file.write_text(content, "utf-8")
    with pytest.raises(SettingsError, match=message) as raised:
        Settings()
    assert "hunter2" not in str(raised.value)


def test_the_model_server_may_be_named_as_other_frameworks_name_it(monkeypatch):
    DOTENV.write_text("OPENAI_API_BASE=http://theirs.test/v1")
    assert Settings().openai_base_url == "http://theirs.test/v1"
    monkeypatch.setenv("OPENAI_BASE_URL", "http://ours.test/v1")
    assert Settings().openai_base_url == "http://ours.test/v1"


def test_the_usual_spelling_wins_wherever_it_is_set(monkeypatch):
    DOTENV.write_text("OPENAI_BASE_URL=http://ours.test/v1")
    monkeypatch.setenv("OPENAI_API_BASE", "http://theirs.test/v1")
    assert Settings().openai_base_url == "http://ours.test/v1"


def test_variables_of_other_programs_are_not_settings(monkeypatch):
    DOTENV.write_text("TIMEOUT=never\nMAPPING=flat")
    for name in ("MODEL", "LANGUAGE", "INDEX"):
        monkeypatch.setenv(name, "theirs")
    assert Settings().model_fields_set == set()


def test_a_mapping_given_as_an_argument_replaces_the_files():
    TOML.write_text('[mapping.entities]\nlabel = "A"\nkey = "id"\ndescription = "secret"')
    [entities] = Settings(mapping={"entities": {"label": "B", "key": "id"}}).mapping.entities
    assert entities.description == ()


def test_a_variable_holds_extra_body_as_json():
    DOTENV.write_text("""GRAPHRAG_EXT_EXTRA_BODY={"top_K": {"n": 1}}""")
    assert Settings().extra_body == {"top_K": {"n": 1}}


def test_auras_credentials_file_is_read_as_dotenv_and_says_so_elsewhere():
    download = Path("Neo4j-5e6f7a8b-Created-2026-05-04.txt")
    download.write_text(
        "# Give the instance a moment\nNEO4J_URI=neo4j+s://5e6f7a8b.databases.test\n"
        "NEO4J_USERNAME=5e6f7a8b\nNEO4J_PASSWORD=a_b-C\nNEO4J_DATABASE=5e6f7a8b\n"
        "AURA_INSTANCEID=5e6f7a8b\nAURA_INSTANCENAME=My first one\n"
    )
    with pytest.raises(SettingsError, match=r"Save it as \.env"):
        Settings(download)
    download.rename(DOTENV)
    found = Settings()
    assert (found.neo4j_username, found.neo4j_database) == ("5e6f7a8b", "5e6f7a8b")
    assert found.neo4j_password.get_secret_value() == "a_b-C"


def test_a_list_of_tenant_labels_may_end_in_a_comma():
    DOTENV.write_text("GRAPHRAG_EXT_TENANT_LABELS=Acme, Zeta Ltd,")
    assert Settings().tenant_labels == ("Acme", "Zeta Ltd")


def test_a_named_file_must_exist(monkeypatch):
    with pytest.raises(SettingsError, match=r"Cannot read other\.toml"):
        Settings("other.toml")
    monkeypatch.setenv("GRAPHRAG_EXT_CONFIG", str(TOML))
    with pytest.raises(SettingsError, match="Cannot read"):
        Settings()


def test_secrets_do_not_print():
    found = Settings(neo4j_password="hunter2", gds_password="hunter2", openai_api_key="hunter2")
    assert "hunter2" not in repr(found) + found.model_dump_json()
