"""The package as a guest in someone's program or notebook."""

import asyncio
import inspect
import io
import json
import subprocess
import sys
import threading
from importlib.resources import files
from types import SimpleNamespace

import pytest

import neo4j_graphrag_ext
from neo4j_graphrag_ext import GraphRAGError, GraphRAGIndex, errors

HEAVY = {"neo4j", "openai", "pydantic", "numpy", "pandas", "tiktoken", "graphdatascience", "click"}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def modules_after(code):
    finished = python(f"{code}\nimport json, sys; print(json.dumps(list(sys.modules)))")
    return set(json.loads(finished.stdout))


def test_importing_loads_nothing_heavy():
    assert HEAVY.isdisjoint(modules_after("import neo4j_graphrag_ext"))
    assert HEAVY & modules_after("import neo4j_graphrag_ext.interfaces.cli") == {"click"}
    unneeded = {"openai", "tiktoken", "graphdatascience", "click", "mcp", "neo4j_graphrag"}
    assert unneeded.isdisjoint(modules_after("from neo4j_graphrag_ext import *"))


def test_use_sets_up_no_logging_and_prints_nothing(graph, environment):
    graph.add_villages(3)
    finished = python(
        "import logging, signal\n"
        "from neo4j_graphrag_ext import GraphRAGIndex, Settings\n"
        "with GraphRAGIndex(Settings(leaf_tokens=600)) as index:\n"
        "    index.refresh()\n"
        "    assert index.ask('Who trades?').sources\n"
        "ours = logging.getLogger('neo4j_graphrag_ext')\n"
        "assert not logging.root.handlers and not ours.handlers\n"
        "assert (logging.root.level, ours.level) == (logging.WARNING, logging.NOTSET)\n"
        "assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL\n"
    )
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")


def test_the_exported_names_one_base_error_and_types():
    assert all(getattr(neo4j_graphrag_ext, name) for name in dir(neo4j_graphrag_ext))
    kinds = [kind for _, kind in inspect.getmembers(errors, inspect.isclass)]
    assert all(issubclass(kind, GraphRAGError) for kind in kinds if issubclass(kind, Exception))
    assert files(neo4j_graphrag_ext).joinpath("py.typed").is_file()


def test_results_print_in_a_notebook_and_dump_to_json(graph, open_index):
    graph.add_villages(3)
    index, question = open_index(leaf_tokens=600), "Who trades?"
    results = [index.refresh(), index.status(), tree := index.tree(), index.entity("v0p1")]
    results += [report := index.show(tree.communities[0].id), index.show(report.findings[0].id)]
    results += [ask(question) for ask in (index.ask, index.points, index.context, index.estimate)]
    for result in [*results, index.drop()]:
        shown = io.StringIO()
        result._repr_pretty_(SimpleNamespace(text=shown.write), False)  # what IPython calls
        assert shown.getvalue() == str(result)
        assert next(iter(type(result).model_fields)) + "=" not in str(result)
        assert type(result).model_validate_json(result.model_dump_json()) == result


def test_from_async_code(graph, model, open_index):
    graph.add_villages(3)
    index, together = open_index(leaf_tokens=600), threading.Barrier(3, timeout=30)

    def meet_in_the_reduce(call):
        if call.kind == "reduce":
            together.wait()

    async def main():
        index.refresh()  # as in a notebook, whose cells run inside an event loop
        model.script = meet_in_the_reduce
        questions = [f"Who keeps ledger v{village}p1x?" for village in range(3)]
        return await asyncio.gather(*(asyncio.to_thread(index.ask, q) for q in questions))

    for village, answer in enumerate(asyncio.run(main())):
        assert f"v{village}p1x" in answer.answer.splitlines()[0]
        assert answer.receipt.usage.calls == answer.receipt.batches + 2


def test_a_driver_that_is_passed_stays_open(graph, environment):
    with GraphRAGIndex(driver=graph.driver) as index, pytest.raises(GraphRAGError, match="refresh"):
        index.ask("Who trades?")
    assert graph.value("RETURN 1") == 1


def test_a_missing_extra_is_named():
    without = "import sys; sys.modules['mcp'] = sys.modules['neo4j_graphrag'] = None\n"
    served = python(
        without + "from neo4j_graphrag_ext.interfaces.cli import main; sys.argv += ['mcp']; main()"
    )
    assert served.returncode == 2
    assert 'pip install ".[mcp]"' in served.stderr and "Traceback" not in served.stderr
    imported = python(without + "import neo4j_graphrag_ext.integrations.retriever")
    assert 'pip install ".[retriever]"' in imported.stderr.splitlines()[-1]
