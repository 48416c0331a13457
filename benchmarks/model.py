"""The scripted model as the benchmarks use it: real token counts and reports of full length."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import tiktoken

from tests.scripted_model import Call, ScriptedModel

REPORT_TOKENS = 550


def benchmark_model(**options: Any) -> ScriptedModel:
    encoding = tiktoken.get_encoding("o200k_base")
    return ScriptedModel(
        report_tokens=REPORT_TOKENS,
        count_tokens=lambda text: len(encoding.encode_ordinary(text)),
        **options,
    )


def prompt_tokens(calls: list[Call]) -> int:
    return sum(call.prompt_tokens for call in calls if call.kind != "embed")


@contextmanager
def spooled_prompts(model: ScriptedModel) -> Iterator[IO[bytes]]:
    """Write the data of each prompt to a file, to be searched once the clock has stopped."""
    script = model.script
    with tempfile.TemporaryFile() as spool:

        def record(call: Call) -> Any:
            spool.write(f"{call.data}\n".encode())
            return script and script(call)

        model.script = record
        try:
            yield spool
        finally:
            model.script = script
