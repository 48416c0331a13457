"""Checks the compose file with `compose config`, which needs no Docker engine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DOCKER = Path(__file__).parents[1] / "docker"
PASSWORD = "a $ecret: with spaces"


@pytest.fixture(scope="module")
def config():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version = subprocess.run([*command, "version"], capture_output=True)
            if version.returncode == 0:
                break
    else:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs `docker compose` or `docker-compose`"
        )

    def run(**variables):
        inherited = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        files = ["--file", DOCKER / "compose.yaml", "--env-file", os.devnull]
        return subprocess.run(
            [*command, *files, "config", "--format", "json"],
            env=inherited | variables,
            capture_output=True,
            text=True,
        )

    return run


def services(config, **variables):
    result = config(NEO4J_PASSWORD=PASSWORD, **variables)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("variables", [{}, {"NEO4J_PASSWORD": ""}])
def test_there_is_no_default_password(config, variables):
    result = config(**variables)
    assert result.returncode != 0
    assert "NEO4J_PASSWORD" in result.stderr


def test_ports_are_on_loopback(config):
    ports = [port for service in services(config).values() for port in service.get("ports", [])]
    assert {(port["host_ip"], port["target"]) for port in ports} == {
        ("127.0.0.1", 7474),
        ("127.0.0.1", 7687),
    }


def test_the_password_is_only_in_the_environment(config):
    both = services(config)
    neo4j, product = (both[name].pop("environment") for name in ("neo4j", "graphrag-ext"))
    assert neo4j["NEO4J_AUTH"] == f"neo4j/{product['NEO4J_PASSWORD']}"
    assert "with spaces" in product["NEO4J_PASSWORD"]
    assert "with spaces" not in json.dumps(both)


def test_the_product_is_built_here_and_refreshes_hourly(config):
    product = services(config)["graphrag-ext"]
    assert product["command"] == ["schedule", "--every", "1h"]
    assert Path(product["build"]["context"], product["build"]["dockerfile"]).is_file()
    assert Path(product["volumes"][0]["source"]).is_dir()


def test_the_web_page_is_a_profile_on_loopback_with_a_token(config):
    assert "web" not in services(config)
    all_three = services(config, COMPOSE_PROFILES="web", GRAPHRAG_EXT_SERVE_TOKEN="sesame")
    web, product = all_three["web"], all_three["graphrag-ext"]
    assert web["command"] == ["serve", "--host", "0.0.0.0", "--port", "8400"]
    assert [(port["host_ip"], port["target"]) for port in web["ports"]] == [("127.0.0.1", 8400)]
    assert web["environment"] == product["environment"] | {"GRAPHRAG_EXT_SERVE_TOKEN": "sesame"}
    assert web["build"]["args"] == {"EXTRAS": "web"}


def test_settings_are_passed_through(config, tmp_path):
    model = {"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": "url", "GRAPHRAG_EXT_MODEL": "name"}
    both = services(config, REFRESH_EVERY="15m", SETTINGS_DIR=str(tmp_path), **model)
    product = both["graphrag-ext"]
    assert product["command"][-1] == "15m"
    assert model.items() <= product["environment"].items()
    assert product["volumes"][0]["source"] == str(tmp_path)
