"""A conversation at the terminal."""

from collections.abc import Callable
from contextlib import suppress

from neo4j_graphrag_ext.errors import GraphRAGError
from neo4j_graphrag_ext.interfaces.cli.terminal import say

_WELCOME = "Ask a question, then follow it up. Type `new` to change the subject, or `exit` to end."


def converse(answer_to: Callable[[str], int], forget: Callable[[], object]) -> int:
    """Returns the exit status of the last question. One that fails does not end the talk."""
    with suppress(ImportError):
        import readline  # noqa: F401 (gives `input` line editing)
    say(_WELCOME, err=True)
    status = 0
    while True:
        try:
            typed = input("\n> ").strip()
        except EOFError:
            return status
        match typed.lower().removeprefix("/"):
            case "exit" | "quit":
                return status
            case "new":
                forget()
            case "":
                pass
            case _:
                try:
                    status = answer_to(typed)
                except GraphRAGError as error:
                    say(error, err=True)
                    status = error.exit_status
