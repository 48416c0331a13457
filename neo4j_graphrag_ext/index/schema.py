"""Our constraints and indexes. All indexes of a database share them."""

from tenacity import retry, retry_if_exception, stop_after_attempt, wait_random_exponential

from neo4j_graphrag_ext.graph.database import Database, quote
from neo4j_graphrag_ext.index.ids import LABELS

_ANALYZER = "OPTIONS {indexConfig: {`fulltext.analyzer`: 'english'}}"
_DEFINITIONS = {
    **{
        f"graphrag_{label.removeprefix('GraphRAG').lower()}_id": (
            "CONSTRAINT",
            f"FOR (n:{label}) REQUIRE n.id IS UNIQUE",
        )
        for label in LABELS
    },
    "graphrag_community_index": ("INDEX", "FOR (n:GraphRAGCommunity) ON n.index"),
    "graphrag_passage_index": ("INDEX", "FOR (n:GraphRAGPassage) ON n.index"),
    "graphrag_passage_changed": ("INDEX", "FOR (n:GraphRAGPassage) ON n.changed_at"),
    "graphrag_finding_changed": ("INDEX", "FOR (n:GraphRAGFinding) ON n.changed_at"),
    "graphrag_passage_lookup": (
        "FULLTEXT INDEX",
        "FOR (n:GraphRAGPassage) ON EACH [n.lookup, n.scope] "
        "OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace'}}",
    ),
    "graphrag_passage_text": (
        "FULLTEXT INDEX",
        f"FOR (n:GraphRAGPassage) ON EACH [n.text, n.search_words, n.scope] {_ANALYZER}",
    ),
    "graphrag_finding_text": (
        "FULLTEXT INDEX",
        f"FOR (n:GraphRAGFinding) ON EACH [n.text, n.search_words, n.scope] {_ANALYZER}",
    ),
}


def ensure_schema(database: Database) -> set[str]:
    """Make what is missing or has failed. Returns the indexes that were in order."""
    rows = database.read("SHOW INDEXES YIELD name, state, owningConstraint")
    for row in rows:
        if row["state"] == "FAILED" and row["name"].startswith("graphrag_"):
            kind = "CONSTRAINT" if row["owningConstraint"] else "INDEX"
            _alter(database, f"DROP {kind} {quote(row['name'])} IF EXISTS")
    # A constraint's index is online before the constraint holds.
    ready = {(r["name"], bool(r["owningConstraint"])) for r in rows if r["state"] == "ONLINE"}
    missing = [
        name
        for name, (kind, _) in _DEFINITIONS.items()
        if (name, kind == "CONSTRAINT") not in ready
    ]
    for name in missing:
        kind, definition = _DEFINITIONS[name]
        _alter(database, f"CREATE {kind} {name} IF NOT EXISTS {definition}")
    await_indexes(database, [name for name in missing if _DEFINITIONS[name][0] != "CONSTRAINT"])
    return {name for name, _ in ready}


def drop_schema(database: Database) -> None:
    for name, (kind, _) in reversed(_DEFINITIONS.items()):
        _alter(database, f"DROP {kind.split()[-1]} {name} IF EXISTS")


def vector_index_name(vector_property: str) -> str:
    return f"graphrag_{vector_property}"


def ensure_vector_index(database: Database, vector_property: str, dimensions: int) -> None:
    name = vector_index_name(vector_property)
    _alter(
        database,
        f"CREATE VECTOR INDEX {name} IF NOT EXISTS FOR (n:GraphRAGPassage) ON n.{vector_property} "
        f"OPTIONS {{indexConfig: {{`vector.dimensions`: {dimensions}, "
        "`vector.similarity_function`: 'cosine'}}",
    )
    await_indexes(database, [name])


def nearest_passages(database: Database, vector_property: str, statement: str) -> str:
    """Fill in `$$NEAREST`, which gives the `$most` passages `p` nearest to `vector`, by `score`."""
    name = vector_index_name(vector_property)
    if database.is_at_least(2026, 4):  # which deprecates the procedure
        search = f"SEARCH p IN (VECTOR INDEX {name} FOR vector LIMIT $most) SCORE AS score"
        return "CYPHER 25\n" + statement.replace("$$NEAREST", f"MATCH (p:GraphRAGPassage) {search}")
    call = f"CALL db.index.vector.queryNodes('{name}', $most, vector) YIELD node AS p, score"
    return statement.replace("$$NEAREST", call)


def drop_vector_index(database: Database, vector_property: str) -> None:
    _alter(database, f"DROP INDEX {vector_index_name(vector_property)} IF EXISTS")


def _is_collision(error: BaseException) -> bool:
    code = getattr(error.__cause__, "code", None) or ""
    return ".Schema." in code or "Deadlock" in code


# IF NOT EXISTS and IF EXISTS fail when another process makes the same change at the same time.
@retry(
    retry=retry_if_exception(_is_collision),
    stop=stop_after_attempt(6),
    wait=wait_random_exponential(0.1),
    reraise=True,
)
def _alter(database: Database, statement: str) -> None:
    database.write(statement)


def await_indexes(database: Database, names: list[str]) -> None:
    if names:
        database.write("UNWIND $names AS name CALL db.awaitIndex(name, 3600) RETURN 1", names=names)
