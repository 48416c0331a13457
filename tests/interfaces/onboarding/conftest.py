import tomllib
from pathlib import Path

import pytest

from neo4j_graphrag_ext import Progress
from neo4j_graphrag_ext.interfaces.onboarding.init import initialise


@pytest.fixture
def init(environment):
    """Writes graphrag-ext.toml, and gives what it holds."""

    def run(force=False, survey=False, index=None):
        result = initialise(None, index, force, survey, Progress())
        return tomllib.loads(Path(result.path).read_text("utf-8"))

    return run
