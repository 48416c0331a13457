"""The demo: an embedded server, a graph, a build, the tree and an answer."""

import time
from contextlib import suppress
from pathlib import Path

import neo4j

from neo4j_graphrag_ext.api import GraphRAGIndex
from neo4j_graphrag_ext.embedded import EmbeddedServer
from neo4j_graphrag_ext.graph.database import Database
from neo4j_graphrag_ext.interfaces import demo
from neo4j_graphrag_ext.interfaces.cli import terminal
from neo4j_graphrag_ext.interfaces.cli.bars import progress_for_stderr
from neo4j_graphrag_ext.interfaces.cli.serving import WebServer
from neo4j_graphrag_ext.interfaces.cli.terminal import say
from neo4j_graphrag_ext.interfaces.demo.folder import first_question, load_folder
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.settings import Settings

_BUILT_IN = Path(demo.__file__).with_name("graph")
_BUILT_IN_LEAF_TOKENS = 1000  # small leaves, so that a small graph shows a real tree
_QUESTION = "What are the main themes?"
_WORDS_ALONE = (
    "Those extracts miss most of the answer: with no model only the question's own words are "
    'searched, and no note says "risk" or "spoil". With OPENAI_API_KEY set, a model thinks of what '
    "to search for and writes the answer."
)
_EXACT_QUESTION = "How many people does each document mention?"
_EXACT_FORM = {
    "title": "People by document",
    "label": "Person",
    "columns": [
        {"name": "Document", "field": "document(n0)"},
        {"name": "People", "aggregate": "count", "field": "n0"},
    ],
    "order": ["-c2"],
}
# These describe the user's own server and graph, which the demo must leave alone.
_NOT_FOR_THE_DEMO = (
    "neo4j_database",
    "gds_uri",
    "index",
    "mapping",
    "tenant_property",
    "tenant_labels",
    "instructions",
)


def run_demo(
    settings: Settings,
    graph: Path | None,
    question: str | None,
    keep: bool,
    yes: bool,
    web: WebServer | None,
) -> int:
    settings = _for_the_demo(settings, built_in=graph is None)
    folder = graph or _BUILT_IN
    is_tour = graph is None and question is None
    question = question or first_question(folder) or _QUESTION
    if settings.extractive:
        say("Using no model: reports and answers are extracts. See OPENAI_API_KEY.", err=True)
    else:
        endpoint = Endpoint(settings)
        endpoint.require(endpoint.report_model)
        say(f"Using {endpoint.report_model} at {endpoint.host}.", err=True)
    say("Starting a private Neo4j...", err=True)
    with (
        EmbeddedServer(heap=settings.embedded_heap) as server,
        neo4j.GraphDatabase.driver(server.uri, auth=(server.username, server.password)) as driver,
        GraphRAGIndex(settings, driver=driver, progress=progress_for_stderr()) as index,
    ):
        load_folder(Database(driver, None), folder)
        say(index.refresh(confirm=terminal.asking(yes, "Spend it anyway?")))
        say(f"\n{index.tree()}\n\nQuestion: {question}\n")
        answer = index.ask(question, on_text=terminal.stream)
        status = terminal.finish_answer(answer)
        if is_tour and settings.extractive:
            say(f"\n{_WORDS_ALONE}")
        if is_tour:
            status = _ask_for_a_figure(index) or status
        if keep:
            _say_how_to_connect(server, settings)
        with suppress(KeyboardInterrupt):
            if web:
                web.run(index)
            while keep and not web:
                time.sleep(3600)
    return status


def _ask_for_a_figure(index: GraphRAGIndex) -> int:
    say(f"\nQuestion: {_EXACT_QUESTION}\n")
    if not index.settings.extractive:
        return terminal.finish_answer(index.ask(_EXACT_QUESTION, on_text=terminal.stream))
    say(
        "A model would turn this question into a query. With no model, the demo runs one that was "
        f"written in advance:\n\n{index.query(_EXACT_FORM)}"
    )
    return 0


def _for_the_demo(settings: Settings, built_in: bool) -> Settings:
    return settings.model_copy(
        update={
            **dict.fromkeys(_NOT_FOR_THE_DEMO),
            "shape": "default",
            "member_links": True,
            "extractive": settings.extractive or not Endpoint(settings).is_configured,
            "leaf_tokens": settings.leaf_tokens or (_BUILT_IN_LEAF_TOKENS if built_in else None),
        }
    )


def _say_how_to_connect(server: EmbeddedServer, settings: Settings) -> None:
    say(
        "\nThe server stays up until Ctrl-C, and its data goes with it. In another terminal:\n"
        f"  export NEO4J_URI={server.uri} NEO4J_USERNAME={server.username} "
        f"NEO4J_PASSWORD={server.password} NEO4J_DATABASE={server.database}\n"
        f'  graphrag-ext ask{" --extractive" if settings.extractive else ""} "YOUR QUESTION"\n'
        "  graphrag-ext explore"
    )
