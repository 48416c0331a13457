"""Chat requests in the form that a server takes, learnt from its refusals once per run."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from neo4j_graphrag_ext.errors import ModelError
from neo4j_graphrag_ext.llm.endpoint import Endpoint
from neo4j_graphrag_ext.llm.failures import TooLongError, Unsupported
from neo4j_graphrag_ext.llm.prompt import Prompt

logger = logging.getLogger(__name__)

_OUTPUT_LIMIT = 4000


class Dialect:
    def __init__(self, endpoint: Endpoint) -> None:
        self._settings = settings = endpoint.settings
        self.usual_limit = settings.max_output_tokens or _OUTPUT_LIMIT
        # For the try after a cut-off reply: reasoning counts towards the limit, and can use it all.
        self.raised_limit = settings.max_output_tokens or 2 * _OUTPUT_LIMIT
        # Ollama ignores the newer field without a word; reasoning models refuse the older aloud.
        limits = ["max_tokens", "max_completion_tokens"]
        if endpoint.is_openai or endpoint.is_azure:
            limits.reverse()
        self._options: dict[str, list[str]] = {
            "limit": [settings.output_limit_field] if settings.output_limit_field else limits,
            "response_format": ["json_schema", "json_object", "text"],
            "stream": ["stream_options", "a plain stream", "a whole reply"],
        }
        self._lock = threading.Lock()

    @contextmanager
    def request(self, model: str, prompt: Prompt[Any], limit: int) -> Iterator[dict[str, Any]]:
        with self._lock:
            chosen = {field: options[0] for field, options in self._options.items()}
        request: dict[str, Any] = {
            "model": model,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            chosen["limit"]: limit,
        }
        if prompt.schema is None:
            if chosen["stream"] != "a whole reply":
                request["stream"] = True
            if chosen["stream"] == "stream_options":
                request["stream_options"] = {"include_usage": True}
        elif chosen["response_format"] == "json_schema":
            request["response_format"] = {"type": "json_schema", "json_schema": prompt.schema}
        elif chosen["response_format"] == "json_object":
            request["response_format"] = {"type": "json_object"}
        for name in ("temperature", "reasoning_effort", "extra_body"):
            if (value := getattr(self._settings, name)) is not None:
                request[name] = value
        try:
            yield request
        except (Unsupported, TooLongError) as refusal:
            is_about_size = isinstance(refusal, TooLongError) or refusal.field == "limit"
            if is_about_size and limit > self.usual_limit:  # the usual one has been taken
                self.raised_limit = self.usual_limit
                raise Unsupported("limit", str(refusal)) from None
            if isinstance(refusal, Unsupported):
                self._step_down(refusal, chosen[refusal.field])
            raise

    def _step_down(self, refusal: Unsupported, refused: str) -> None:
        with self._lock:
            options = self._options[refusal.field]
            if options == [refused]:
                remedy = "Set `max_output_tokens` and `output_limit_field` to what it takes."
                raise ModelError(
                    "The model server refuses every form of our request. "
                    + (remedy if refusal.field == "limit" else "Use another server or model."),
                    refusal.detail,
                )
            if options[0] == refused:  # otherwise another call has stepped down already
                del options[0]
                logger.info("The model server refuses %s. Using %s.", refused, options[0])
