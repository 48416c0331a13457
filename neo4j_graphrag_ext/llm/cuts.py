"""Telling from a reply's usage whether the server silently cut the prompt, as Ollama does."""

from collections.abc import Callable
from typing import Any

from neo4j_graphrag_ext.errors import ModelError
from neo4j_graphrag_ext.llm.failures import LOWER_THE_LIMIT
from neo4j_graphrag_ext.llm.prompt import Prompt
from neo4j_graphrag_ext.llm.tokens import TokenCounter
from neo4j_graphrag_ext.llm.wire import Completion

_USUAL_CONTEXTS = [2**power for power in range(10, 18)]


def require_uncut(
    prompt: Prompt[Any], reply: Completion, counter: TokenCounter, recount: Callable[..., int]
) -> None:
    sent, read = prompt.message_tokens, reply.counted("prompt_tokens")
    expected = sent if counter.exact else 0.7 * sent  # our estimate counts high
    # Other tokenisers count some scripts, such as Amharic, at a quarter of what OpenAI's does.
    plain = len(prompt.user.encode("ascii", "ignore")) / len(prompt.user.encode() or b" ")
    is_cut = sent >= 1000 and 0 < read < expected * (0.15 + 0.45 * plain**2)
    # A count that lands on a context size may be chance, unless a longer prompt gets the same.
    sizes = _USUAL_CONTEXTS if read < 0.97 * expected else []
    if reply.from_ollama:  # known to cut, to any size, and its calls are free
        sizes = [round(read / step) * step for step in (1000, 1024)]
    if not is_cut and any(size and -1 <= read - size <= 4 for size in sizes):
        is_cut = recount(prompt.with_data(prompt.user + "\n" + " and" * 20, counter)) == read
    if is_cut:
        cut = f"The server silently cut a prompt of {sent:,} tokens to {read:,}."
        raise ModelError(f"{cut} {LOWER_THE_LIMIT}")
