"""A model server on 127.0.0.1, for tests and benchmarks.

    with Loopback(lambda request: "42") as server:
        ...  # point a seat at server.url, or server.url + "/v1" for the OpenAI wires
    assert "6 * 7" in server.requests[0].last

`respond` runs on a thread for each request. It returns the reply's text, or a Say, Raw or Hang.
If it raises, the client gets a 500 and the exception leaves the `with` block.
"""

import contextlib
import gzip
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Request:
    wire: str  # "chat", "responses", "anthropic", "gemini" or "ollama"
    path: str  # with its query
    model: str
    headers: dict  # names in lower case
    body: dict
    text: str  # the system prompt and every message
    last: str  # the last user message
    time: float  # time.time() on arrival


@dataclass(frozen=True)
class Say:
    text: str | None
    served: str | None = None  # None names the requested model; "" names none
    finish: str = "stop"  # or "length" or "refusal"
    input_tokens: int | None = None  # None counts the prompt


@dataclass(frozen=True)
class Raw:
    status: int
    body: dict | list | str | bytes = ""
    headers: dict = field(default_factory=dict)  # a large Content-Length gives a cut body


@dataclass(frozen=True)
class Hang:
    trickle: bool = False  # answer 200, then send spaces for ever


def _tokens(text):
    return len((text or "").encode()) // 4 + 1


def _text(node):
    """The text in any wire's message, content block, or list of either."""
    if isinstance(node, list):
        return "\n".join(filter(None, map(_text, node)))
    if isinstance(node, dict):
        return _text([node.get(key) for key in ("text", "content", "parts", "output")])
    return node if isinstance(node, str) else ""


def _parse(wire, path, headers, body):
    turns = body.get("messages") or body.get("input") or body.get("contents") or []
    if isinstance(turns, str):
        turns = [{"role": "user", "content": turns}]
    system = [body.get(key) for key in ("system", "instructions", "systemInstruction")]
    asked = [turn for turn in turns if turn.get("role") == "user"]
    model = body.get("model") or unquote(urlsplit(path).path).split("/models/")[-1].split(":")[0]
    text, last = _text([system, turns]), _text(asked[-1:])
    return Request(wire, path, model, headers, body, text, last, time.time())


# Each builder takes (text, model, finish, tokens read, tokens written) and returns the whole
# response and the same response as a stream's events.


def _chat(text, model, finish, read, written):
    reason = "content_filter" if finish == "refusal" else finish
    head = {"id": "chatcmpl-1", "created": 1, "model": model, "provider": "Loopback"}
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": reason}
    chunk = head | {"object": "chat.completion.chunk"}
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, [
        chunk | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
        "[DONE]",
    ]


def _responses(text, model, finish, read, written):
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": model}
    item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed"}
    full = item | {"content": [{"type": "output_text", "text": text, "annotations": []}]}
    usage = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + written,
    }
    whole = head | {"status": "completed", "output": [full] if text else [], "usage": usage}
    if finish != "stop":
        reason = "max_output_tokens" if finish == "length" else "content_filter"
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    place = {"output_index": 0, "content_index": 0, "item_id": item["id"]}
    writing = [
        ("output_item.added", {"output_index": 0, "item": item | {"content": []}}),
        ("output_text.delta", place | {"delta": text}),
        ("output_item.done", {"output_index": 0, "item": full}),
    ]
    steps = [
        ("created", {"response": head}),
        *(writing if text else []),
        (whole["status"], {"response": whole}),
    ]
    return whole, [
        {"type": f"response.{name}", "sequence_number": number} | fields
        for number, (name, fields) in enumerate(steps)
    ]


def _anthropic(text, model, finish, read, written):
    reason = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}[finish]
    usage = {"input_tokens": read, "output_tokens": written}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "usage": usage}
    writing = [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
    ]
    content = [{"type": "text", "text": text}] if text else []
    return head | {"content": content, "stop_reason": reason}, [
        {"type": "message_start", "message": head | {"content": [], "stop_reason": None}},
        *(writing if text else []),
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _gemini(text, model, finish, read, written):
    reason = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[finish]
    content = {"role": "model", "parts": [] if text is None else [{"text": text}]}
    whole = {
        "responseId": "1",
        "modelVersion": model,
        "candidates": [{"index": 0, "content": content, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": read,
            "candidatesTokenCount": written,
            "totalTokenCount": read + written,
        },
    }
    return whole, [whole]


def _ollama(text, model, finish, read, written):
    said = {"model": model, "message": {"role": "assistant", "content": text}, "done": False}
    end = {"done": True, "done_reason": finish, "prompt_eval_count": read, "eval_count": written}
    return said | end, [said, said | end | {"message": {"role": "assistant", "content": ""}}]


_WIRES = {
    "chat": (("/chat/completions",), _chat),
    "responses": (("/responses",), _responses),
    "anthropic": (("/messages",), _anthropic),
    "gemini": ((":generateContent", ":streamGenerateContent"), _gemini),
    "ollama": (("/api/chat",), _ollama),
}


def _frame(wire, event):
    data = event if isinstance(event, str) else json.dumps(event)
    if wire == "ollama":
        return f"{data}\n"
    name = f"event: {event['type']}\n" if wire in ("anthropic", "responses") else ""
    return f"{name}data: {data}\n\n"


def _encode(request, say):
    wire = request.wire
    model = request.model if say.served is None else say.served
    read = _tokens(request.text) if say.input_tokens is None else say.input_tokens
    whole, events = _WIRES[wire][1](say.text, model, say.finish, read, _tokens(say.text))
    # Codex takes the served model from this header, not from the body.
    headers = {"openai-model": model} if wire == "responses" and model else {}
    if not (request.body.get("stream", wire == "ollama") or ":stream" in request.path):
        return Raw(200, whole, headers)
    headers["content-type"] = "application/x-ndjson" if wire == "ollama" else "text/event-stream"
    return Raw(200, "".join(_frame(wire, event) for event in events), headers)


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):  # clients are cancelled and killed on purpose
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        names = self.server.models
        if "upgrade" in self.headers:  # tells Codex to use HTTP in place of a WebSocket
            self.protocol_version = "HTTP/1.1"  # in any other, it tries again for seconds
            self._send(Raw(426, headers={"connection": "close"}))
        elif self.path == "/api/tags":
            self._send(Raw(200, {"models": [{"name": name, "model": name} for name in names]}))
        else:
            self._send(Raw(404))

    def do_HEAD(self):
        self._send(Raw(404))

    def do_POST(self):
        size = int(self.headers.get("content-length", 0))
        data = self.rfile.read(size)
        if len(data) < size:  # the client died while sending
            return
        route = urlsplit(self.path).path
        wire = next((name for name, (ends, _) in _WIRES.items() if route.endswith(ends)), None)
        if route.endswith(("/count_tokens", ":countTokens")):
            self._send(Raw(200, {"input_tokens": size // 4, "totalTokens": size // 4}))
        elif wire is None:
            self._send(Raw(404))
        else:
            headers = {name.lower(): value for name, value in self.headers.items()}
            if headers.get("content-encoding") == "gzip":
                data = gzip.decompress(data)
            answer = self.server.answer(_parse(wire, self.path, headers, json.loads(data)))
            (self._hang if isinstance(answer, Hang) else self._send)(answer)

    def _send(self, raw):
        body = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
        data = body.encode() if isinstance(body, str) else body
        headers = {"content-type": "application/json", "content-length": len(data)}
        headers |= {name.lower(): value for name, value in raw.headers.items()}
        self.send_response(raw.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _hang(self, hang):
        if hang.trickle:
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            while not self.server.closing.wait(0.1):
                self.wfile.write(b" ")
        self.server.closing.wait()


class Loopback(ThreadingHTTPServer):
    """`requests` holds the model calls in order of arrival. `models` is what /api/tags lists."""

    request_queue_size = 256

    def __init__(self, respond, models=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.models = models
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        self._errors = []

    def answer(self, request):
        self.requests.append(request)
        try:
            answer = self.respond(request)
            if isinstance(answer, Raw | Hang):
                return answer
            return _encode(request, Say(answer) if isinstance(answer, str) else answer)
        except Exception as error:
            self._errors.append(error)
            return Raw(500, {"error": {"message": repr(error)}})

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        if self._errors:
            raise self._errors[0]
