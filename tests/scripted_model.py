"""An OpenAI-compatible server on loopback that records every call and replies as scripted.

    with ScriptedModel() as model:
        model.script = lambda call: Reply(status=429) if call.number == 0 else None
        OpenAI(base_url=model.url, api_key="unused")...

A script returns None for the default reply (see `default_content`), and may block.
"""

import base64
import contextlib
import json
import math
import re
import socket
import threading
import time
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RECORD = re.compile(r"^\[([a-z]\d+)\] ?(.*)$", re.MULTILINE)
QUESTION = re.compile(r"^Question: (.*)$", re.MULTILINE)
WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")  # a Chinese character is a word
FINDINGS, IDS_PER_FINDING, POINTS = 6, 3, 5
QUOTED_CHARACTERS = 1800  # shared by a reply's quotations, so few records are quoted whole


@dataclass
class Call:
    kind: str  # report, amendment, plan, map, reduce, embed, or another schema's name
    path: str
    body: dict
    headers: dict  # names in lower case
    prompt: str = field(repr=False)  # all messages, or all texts to embed, joined by newlines
    data: str = field(repr=False)  # the prompt without its system message
    start: float  # time.monotonic()
    prompt_tokens: int
    number: int = 0  # position in ScriptedModel.calls
    completion_tokens: int = 0
    content: str | None = None  # the text that was sent back
    end: float | None = None  # None while in flight
    status: int | None = None  # 0 if the connection was dropped

    @property
    def records(self):
        """The text of each record, by short id."""
        return dict(RECORD.findall(self.data))

    @property
    def ids(self):
        return [short_id for short_id, _ in RECORD.findall(self.data)]


@dataclass
class Reply:
    content: str | None = None
    status: int = 200
    error: dict | None = None  # message, code, param, type; alone, it means status 400
    headers: dict = field(default_factory=dict)
    finish_reason: str = "stop"
    refusal: str | None = None
    prompt_tokens: int | None = None  # what `usage` claims; the Call keeps the true counts
    completion_tokens: int | None = None
    fingerprint: str | None = None  # Ollama's is fp_ollama
    body: dict | str | None = None  # sent as it is, in place of all the above but the status
    delay: float = 0.0
    pieces: Iterable[str] | None = None  # of a stream; a generator may block between them
    disconnect: bool = False  # drop the connection: after the pieces if any, else unanswered


def estimate_tokens(text):
    return math.ceil(len(text.encode(errors="replace")) / 3.5)


def hashed_embeddings(texts, dimensions=256):
    """Unit vectors that are close when texts share words."""
    vectors = []
    for text in texts:
        vector = [0.0] * dimensions
        for word in WORD.findall(text.lower()) or [""]:
            vector[zlib.crc32(word.encode()) % dimensions] += 1
        length = math.hypot(*vector)
        vectors.append([value / length for value in vector])
    return vectors


def default_content(call, report_tokens=0, count_tokens=estimate_tokens):
    """A well-formed reply that depends only on the prompt and quotes the records it cites."""
    if call.kind == "report":
        return json.dumps(_padded(_report(call), report_tokens, count_tokens), ensure_ascii=False)
    if call.kind == "amendment":
        return json.dumps(_amendment(call), ensure_ascii=False)
    if call.kind == "plan":
        return json.dumps({"kind": "overview", "searches": []})
    if call.kind == "map":
        return json.dumps({"points": _points(call)}, ensure_ascii=False)
    cited = _quoted(list(call.records.items())[: 2 * POINTS])
    return "\n".join(f"{text} [{short_id}]" for short_id, text in cited) or "Nothing to cite."


def _spread(items, most):
    if len(items) <= most:
        return items
    return [items[step * (len(items) - 1) // (most - 1)] for step in range(most)]


def _quoted(records):
    return [(short_id, text[: QUOTED_CHARACTERS // len(records)]) for short_id, text in records]


def _report(call):
    cited = _quoted(_spread(list(call.records.items()), FINDINGS * IDS_PER_FINDING))
    groups = [cited[at : at + IDS_PER_FINDING] for at in range(0, len(cited), IDS_PER_FINDING)]
    lead = cited[0][1] if cited else "nothing"
    return {
        "title": f"About {lead[:40]}".strip(),
        "summary": f"These records begin with {lead[:200]}",
        "rating": 1 + zlib.crc32(call.data.encode(errors="replace")) % 9,
        "rating_reason": "Rated by a script.",
        "findings": [
            {"text": " / ".join(text for _, text in group), "evidence": [i for i, _ in group]}
            for group in groups
        ],
    }


def _amendment(call):
    """One new finding on what is new. The report's own findings are k1, k2 and so on."""
    cited = _quoted([record for record in call.records.items() if not record[0].startswith("k")])
    finding = {"text": " / ".join(text for _, text in cited), "evidence": [i for i, _ in cited]}
    findings = [finding | {"replaces": None}] if cited else []
    return {"title": None, "summary": None, "findings": findings}


def _padded(report, tokens, count_tokens):
    findings = report["findings"]
    while findings and tokens:
        texts = [report["title"], report["summary"], *(finding["text"] for finding in findings)]
        missing = tokens - count_tokens(" ".join(texts))
        if missing <= 0:
            break
        for finding in findings:
            finding["text"] += " etc" * math.ceil(missing / len(findings))
    return report


def _points(call):
    asked = set(WORD.findall(" ".join(QUESTION.findall(call.data)).lower()))
    records = call.records
    shared = {i: asked.intersection(WORD.findall(text.lower())) for i, text in records.items()}
    uses = Counter(word for words in shared.values() for word in words)
    match = {i: math.fsum(1 / uses[word] for word in words) for i, words in shared.items() if words}
    best = sorted(match, key=lambda i: -match[i]) + _spread(list(records), POINTS)
    chosen = [(i, records[i]) for i in list(dict.fromkeys(best))[:POINTS]]
    return [
        {"text": text, "score": min(100, 20 + math.ceil(40 * match.get(i, 0))), "evidence": [i]}
        for i, text in _quoted(chosen)
    ]


def _kind(path, body):
    if path.partition("?")[0].endswith("/embeddings"):
        return "embed"
    wanted = body.get("response_format") or {}
    if wanted.get("type") == "json_schema":
        name = wanted["json_schema"]["name"]
        return "map" if name == "points" else name
    instructions = body["messages"][0]["content"]
    if wanted.get("type") == "json_object" or "JSON" in instructions.partition("Write in")[0]:
        by_field = {'"replaces"': "amendment", '"searches"': "plan", '"points"': "map"}
        return next((kind for name, kind in by_field.items() if name in instructions), "report")
    return "reduce"


def _inputs(body):
    return [body["input"]] if isinstance(body["input"], str) else body["input"]


class ScriptedModel:
    """`embed` maps a list of texts to vectors. `keep_prompts=False` empties finished calls."""

    def __init__(
        self,
        *,
        latency=0.0,
        report_tokens=0,
        count_tokens=estimate_tokens,
        embed=hashed_embeddings,
        keep_prompts=True,
    ):
        self.latency = latency
        self.report_tokens = report_tokens
        self.count_tokens = count_tokens
        self.embed = embed
        self.keep_prompts = keep_prompts
        self.script = None
        self.calls = []  # in order of arrival, those in flight included
        self.in_flight = self.peak_in_flight = 0
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, error_type, *_):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._server.errors and not error_type:  # a broken script must fail its test
            raise self._server.errors[0]

    def calls_of(self, kind):
        return [call for call in self.calls if call.kind == kind]

    def reset(self):
        """Forget the calls so far. The script and the latency stay."""
        with self._lock:
            self.calls, self.peak_in_flight = [], self.in_flight

    def _begin(self, path, headers, body):
        start, kind = time.monotonic(), _kind(path, body)
        if kind == "embed":
            prompt = data = "\n".join(_inputs(body))
        else:
            prompt = "\n".join(message["content"] for message in body["messages"])
            data = "\n".join(m["content"] for m in body["messages"] if m["role"] != "system")
        call = Call(kind, path, body, headers, prompt, data, start, self.count_tokens(prompt))
        with self._lock:
            call.number = len(self.calls)
            self.calls.append(call)
            self.in_flight += 1
            self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        return call

    def _finish(self, call, status):
        """Runs before the last byte is sent, so a client never sees its call unfinished."""
        with self._lock:
            if call.end is None:
                call.status, call.end = status, time.monotonic()
                self.in_flight -= 1
        if not self.keep_prompts:
            call.body, call.headers, call.prompt, call.data, call.content = {}, {}, "", "", None


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.connections, self.errors = model, set(), []


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        except ConnectionError:  # clients time out, and are killed on purpose
            pass
        except Exception as error:
            self.server.errors.append(error)
        finally:
            self.server.connections.discard(self.connection)

    def do_POST(self):
        model, length = self.server.model, int(self.headers["Content-Length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionAbortedError
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = model._begin(self.path, headers, json.loads(raw))
        try:
            reply = (model.script and model.script(call)) or Reply()
            time.sleep(max(0.0, call.start + model.latency - time.monotonic()) + reply.delay)
            self._answer(model, call, reply)
        finally:
            model._finish(call, 0)

    def _answer(self, model, call, reply):
        if reply.disconnect and reply.pieces is None:
            raise ConnectionAbortedError
        status = 400 if reply.error and reply.status == 200 else reply.status
        if reply.body is not None:
            payload = reply.body
        elif status != 200:
            blank = {"message": "Scripted failure", "code": None, "param": None, "type": "error"}
            payload = {"error": blank | (reply.error or {})}
        elif call.kind == "embed":
            payload = _embeddings(model, call, reply)
        else:
            call.content = reply.content
            if reply.content is None and reply.refusal is None and reply.pieces is None:
                call.content = default_content(call, model.report_tokens, model.count_tokens)
            if call.body.get("stream"):
                return self._stream(model, call, reply)
            message = {"role": "assistant", "content": call.content, "refusal": reply.refusal}
            choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
            payload = _completion(call, reply, [choice], _usage(model, call, reply))
        body = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        model._finish(call, status)
        self._head(status, "application/json", {"Content-Length": len(body)} | reply.headers)
        self.wfile.write(body)

    def _stream(self, model, call, reply):
        def send(event, last=b""):
            data = f"data: {event}\n\n".encode()
            self.wfile.write(b"%x\r\n%b\r\n%b" % (len(data), data, last))

        def send_delta(delta, finish_reason=None):
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            send(json.dumps(_completion(call, reply, [choice])))

        self._head(200, "text/event-stream", {"Transfer-Encoding": "chunked"} | reply.headers)
        send_delta({"role": "assistant", "content": "", "refusal": reply.refusal})
        pieces = reply.pieces
        if pieces is None:
            pieces = re.findall(r".{1,24}", call.content or "", re.DOTALL)
        call.content = ""
        for piece in pieces:
            call.content += piece
            send_delta({"content": piece})
        if reply.disconnect:
            raise ConnectionAbortedError
        send_delta({}, reply.finish_reason)
        usage = _usage(model, call, reply)
        if (call.body.get("stream_options") or {}).get("include_usage"):
            send(json.dumps(_completion(call, reply, [], usage)))
        model._finish(call, 200)
        send("[DONE]", last=b"0\r\n\r\n")

    def _head(self, status, content_type, headers):
        self.send_response_only(status)
        for name, value in ({"Content-Type": content_type} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()


def _usage(model, call, reply):
    call.completion_tokens = model.count_tokens(call.content or "")
    read = call.prompt_tokens if reply.prompt_tokens is None else reply.prompt_tokens
    wrote = call.completion_tokens if reply.completion_tokens is None else reply.completion_tokens
    return {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}


def _completion(call, reply, choices, usage=None):
    kind = "chat.completion.chunk" if call.body.get("stream") else "chat.completion"
    identity = {"id": f"scripted-{call.number}", "created": 0, "model": call.body["model"]}
    identity["system_fingerprint"] = reply.fingerprint
    return identity | {"object": kind, "choices": choices, "usage": usage}


def _embeddings(model, call, reply):
    def encoded(vector):
        floats = array("f", vector)
        if call.body.get("encoding_format") == "base64":
            return base64.b64encode(floats.tobytes()).decode()
        return floats.tolist()

    rows = [
        {"object": "embedding", "index": index, "embedding": encoded(vector)}
        for index, vector in enumerate(model.embed(_inputs(call.body)))
    ]
    usage = _usage(model, call, reply)
    return {"object": "list", "model": call.body["model"], "data": rows, "usage": usage}
