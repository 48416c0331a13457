"""OpenAI's Chat Completions, with an index as the model."""

import time
import uuid
from collections.abc import AsyncIterator
from typing import Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from neo4j_graphrag_ext.ask.control import Control
from neo4j_graphrag_ext.interfaces.page.html import as_json
from neo4j_graphrag_ext.interfaces.page.parts import Data
from neo4j_graphrag_ext.interfaces.served import Served
from neo4j_graphrag_ext.interfaces.web.asking import Askers, Event, Tell
from neo4j_graphrag_ext.interfaces.web.replies import Refusal, body_of, json_response, refusal_of
from neo4j_graphrag_ext.parallel import Stop
from neo4j_graphrag_ext.results.answers import Answer
from neo4j_graphrag_ext.text import listed

# Chat clients show only the content, so the sources and the receipt follow the answer there.
_FOOTER = "\n\n---\n\n"


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""

    @property
    def without_footer(self) -> str:
        return self.text.rsplit(_FOOTER, 1)[0] if self.role == "assistant" else self.text


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _Format(BaseModel):
    type: Literal["text"]


class _Chat(BaseModel):
    """Fields for sampling and tools are ignored. One that we could only disobey is refused."""

    model: str
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    response_format: _Format | None = None
    documents: list[str] = []
    labels: list[str] = []
    under: str | None = None

    def conversation(self) -> tuple[str, list[Data]]:
        """The question, and the messages before it."""
        spoken = [
            one
            for one in self.messages
            if one.role == "user" or (one.role == "assistant" and one.text)
        ]
        if not spoken or spoken[-1].role != "user":
            raise Refusal(400, "invalid_request", "End `messages` with the user's question.")
        *earlier, last = spoken
        return last.text, [{"role": one.role, "content": one.without_footer} for one in earlier]


class ChatApi:
    def __init__(self, served: Served, askers: Askers) -> None:
        self._served = served
        self._askers = askers
        self._started = int(time.time())
        self.routes = [
            Route("/v1/models", self._models),
            Route("/v1/models/{name:path}", self._model),
            Route("/v1/chat/completions", self._complete, methods=["POST"]),
        ]

    async def _models(self, request: Request) -> Response:
        return json_response({"object": "list", "data": list(map(self._card, self._served.names))})

    async def _model(self, request: Request) -> Response:
        return json_response(self._card(request.path_params["name"]))

    def _card(self, name: str) -> Data:
        if name not in self._served.names:
            known = listed(self._served.names)
            raise Refusal(404, "model_not_found", f"Name one of these indexes as `model`: {known}.")
        return {"id": name, "object": "model", "created": self._started, "owned_by": "graphrag-ext"}

    async def _complete(self, request: Request) -> Response:
        chat = await body_of(request, _Chat)
        name, (question, history) = self._card(chat.model)["id"], chat.conversation()
        scope = chat.model_dump(include={"documents", "labels", "under"})

        def ask(stop: Stop, tell: Tell) -> Answer:
            on_text = (lambda text: tell("text", text)) if chat.stream else None
            return self._served.ask(
                question, name, Control(stop), history=history, on_text=on_text, **scope
            )

        events = await self._askers.start(request, ask)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": name}
        if chat.stream:
            with_usage = bool(chat.stream_options and chat.stream_options.include_usage)
            chunks = _chunks(events, head | {"object": "chat.completion.chunk"}, with_usage)
            return StreamingResponse(chunks, media_type="text/event-stream")
        [answer] = [event.value async for event in events]
        message = {"role": "assistant", "content": answer.answer + _footer(answer), "refusal": None}
        return json_response(
            head
            | {"object": "chat.completion", "usage": _usage(answer), "graphrag": answer}
            | _choice(_finish_reason(answer), message=message)
        )


async def _chunks(events: AsyncIterator[Event], head: Data, with_usage: bool) -> AsyncIterator[str]:
    def sent(data: Data) -> str:
        return f"data: {as_json(data)}\n\n"

    yield sent(head | _choice(delta={"role": "assistant", "content": ""}))
    try:
        async for event in events:
            if event.kind == "text":
                yield sent(head | _choice(delta={"content": event.value}))
                continue
            answer = event.value
            yield sent(head | _choice(delta={"content": _footer(answer)}))
            yield sent(head | _choice(_finish_reason(answer), delta={}) | {"graphrag": answer})
            if with_usage:
                yield sent(head | {"choices": [], "usage": _usage(answer)})
    except Exception as error:
        yield sent(refusal_of(error).body)
    yield "data: [DONE]\n\n"


def _choice(finish_reason: str | None = None, **content: Data) -> Data:
    return {"choices": [{"index": 0, "finish_reason": finish_reason, "logprobs": None, **content}]}


def _finish_reason(answer: Answer) -> str:
    return "length" if answer.receipt.cut_off else "stop"


def _usage(answer: Answer) -> Data:
    used = answer.receipt.usage
    return {
        "prompt_tokens": used.prompt_tokens,
        "completion_tokens": used.output_tokens,
        "total_tokens": used.prompt_tokens + used.output_tokens,
    }


def _footer(answer: Answer) -> str:
    """Sources are indented as code, so that a client that renders Markdown shows them as text."""
    sources = "\n".join(f"    {line}" for one in answer.sources for line in str(one).splitlines())
    return _FOOTER + (f"Sources:\n\n{sources}\n\n" if sources else "") + str(answer.receipt)
