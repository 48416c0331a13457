import tomllib
from pathlib import Path

import pytest

from neo4j_graphrag_ext import Progress
from neo4j_graphrag_ext.index.naming import IndexName
from neo4j_graphrag_ext.interfaces.onboarding.init import initialise


@pytest.fixture
def init(environment):
    """Writes graphrag-ext.toml, and gives what it holds."""

    def run(force=False, survey=False, index=None, tenant=None):
        result = initialise(None, IndexName(index, tenant), force, survey, Progress())
        return tomllib.loads(Path(result.path).read_text("utf-8"))

    return run
