"""Telling from a reply's usage whether the server silently cut the prompt, as Ollama does."""

from neo4j_graphrag_ext.errors import ModelError
from neo4j_graphrag_ext.llm.failures import LOWER_THE_LIMIT

_LEAST_JUDGED = 1000
_ESTIMATE_TO_EXACT = 0.7  # our estimate counts high
_CONTEXT_SIZES = [2**power for power in range(10, 18)]
_KEPT_FROM_THE_START = 4


def is_far_short(sent: int, read: int, exact: bool) -> bool:
    return sent >= _LEAST_JUDGED and 0 < read < 0.6 * _expected(sent, exact)


def is_suspect(sent: int, read: int, exact: bool, from_ollama: bool) -> bool:
    """Whether the count lands on a usual context size, or on half of one.

    Only a second call can tell that from chance. Ollama is known to cut and its calls are free, so
    there no shortfall is needed: a tokeniser that counts higher than ours can hide all of it.
    """
    if from_ollama:
        sizes = [round(read / step) * step for step in (1000, 1024)]
    else:
        sizes = _CONTEXT_SIZES if read < 0.97 * _expected(sent, exact) else []
    return any(size and -1 <= read - size <= _KEPT_FROM_THE_START for size in sizes)


def cut_error(model: str, sent: int, read: int) -> ModelError:
    return ModelError(
        f"The server silently cut a prompt for {model} to {read:,} tokens. By our count it had "
        f"{sent:,}. {LOWER_THE_LIMIT}"
    )


def _expected(sent: int, exact: bool) -> float:
    return sent if exact else sent * _ESTIMATE_TO_EXACT
