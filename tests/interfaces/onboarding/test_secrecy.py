import re

import pytest

from neo4j_graphrag_ext.graph.proposing.secrecy import SECRET_VALUE, is_random, is_secret_name

# Put together here, so that no scanner takes them for real.
SECRETS = [
    "sk-" + "aB3" * 12,
    "ghp_" + "aB3" * 12,
    "AKIA" + "EXAMPLE1" * 2,
    "-----BEGIN RSA " + "PRIVATE KEY-----",
    "eyJ" + "a" * 10 + "." + "b" * 10 + ".c",
    "$2b$12$" + "x" * 40,
    "postgres://app:" + "letmein@db/orders",
    "https://files.example/a?sv=1&sig=" + "abcd1234",
    '{"password": "' + 'letmein"}',
    "000-00-0000",
]


@pytest.mark.parametrize(
    "name",
    ["password", "passwordHash", "API_KEY", "apikey", "awsAccessKeyId", "access_token", "SSN"],
)
def test_secret_names(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name", ["key", "keywords", "author", "passenger", "shipping", "secretary", "名字", "class"]
)
def test_plain_names(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize("secret", SECRETS)
def test_secret_values(secret):
    assert re.search(SECRET_VALUE, secret)


@pytest.mark.parametrize(
    "text",
    [
        "She forgot the password to the secret garden.",
        "https://example.org:8080/films?id=3",
        "sk-learn-compatible-estimators",
        "2020-01-02",
        "libgtk-3-0t64-dbgsym-2024-backports",
        "Supercalifragilisticexpialidocious",
    ],
)
def test_plain_values(text):
    assert not re.search(SECRET_VALUE, text)
    assert not is_random(text)
