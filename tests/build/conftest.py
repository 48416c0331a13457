import pytest

from neo4j_graphrag_ext.llm.tokens import estimate
from tests.build.processes import Running

pytest.register_assert_rewrite("tests.build.invariants")


@pytest.fixture
def model(model):
    """It counts as we do, so that no prompt looks cut and costs a call to find out."""
    model.count_tokens = estimate
    return model


@pytest.fixture
def open_index(open_index):
    """With leaves of about one village."""
    return lambda **values: open_index(**{"leaf_tokens": 600} | values)


@pytest.fixture
def index(graph, model, open_index):
    """Six villages, built."""
    graph.add_villages()
    built = open_index()
    built.refresh()
    model.reset()
    return built


@pytest.fixture
def start(environment):
    """`start("refresh", leaf_tokens=300)` is the command, running in a process of its own."""
    started = []

    def start(*arguments, **settings):
        started.append(Running(environment, arguments, **{"leaf_tokens": 600} | settings))
        return started[-1]

    yield start
    for process in started:
        process.end()
