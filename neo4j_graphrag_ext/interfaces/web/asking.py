"""A question on a thread of its own, as events. It stops when its asker leaves."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from starlette.requests import Request

from neo4j_graphrag_ext.parallel import Stop, Stopped

_MOST_AT_ONCE = 64  # further questions wait, and browsing has other threads

Kind = Literal["stage", "text", "answer"]
Tell = Callable[[Kind, Any], None]


@dataclass(frozen=True)
class Event:
    kind: Kind
    value: Any


class Askers:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, thread_name_prefix="question")

    async def start(
        self, request: Request, ask: Callable[[Stop, Tell], object]
    ) -> AsyncIterator[Event]:
        """The last event is the `answer` that `ask` returns, unless its error is raised.

        It waits for the first event, so that a failure until then can still be an HTTP status.
        """
        events = self._events(request, ask)
        first = await anext(events)

        async def all_events() -> AsyncIterator[Event]:
            yield first
            async for event in events:
                yield event

        return all_events()

    async def _events(
        self, request: Request, ask: Callable[[Stop, Tell], object]
    ) -> AsyncIterator[Event]:
        loop, stop = asyncio.get_running_loop(), Stop()
        queue = asyncio.Queue[Event | Exception]()

        def put(item: Event | Exception) -> None:
            with suppress(RuntimeError):  # the server has shut down
                loop.call_soon_threadsafe(queue.put_nowait, item)

        def run() -> None:
            try:
                stop.check()
                put(Event("answer", ask(stop, lambda kind, value: put(Event(kind, value)))))
            except Exception as error:
                put(error)

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            stop.set()
            queue.put_nowait(Stopped())

        watcher = asyncio.create_task(watch())
        self._threads.submit(run)
        try:
            while True:
                if isinstance(item := await queue.get(), Exception):
                    raise item
                yield item
                if item.kind == "answer":
                    return
        finally:
            stop.set()
            watcher.cancel()
