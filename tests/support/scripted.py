"""A loopback server that speaks the OpenAI chat protocol from a script.

It is for faults and exact cases, and is not a model.
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    body: dict
    headers: dict
    at: float
    path: str = ""

    @property
    def model(self):
        return self.body["model"]

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def prompt(self):
        content = self.messages[-1]["content"]
        return content if isinstance(content, str) else "\n".join(p["text"] for p in content if "text" in p)


@dataclass
class Raw:
    """A response that is sent as it is."""

    status: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted fault"}})
    headers: dict = field(default_factory=dict)


DROP = object()  # close the connection without a response


def completion(content, finish_reason="stop", usage=(10, 5), **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    body = {"id": "scripted", "object": "chat.completion", "created": 1, "model": "", "choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Raw(200, body)


class ScriptedServer(ThreadingHTTPServer):
    """The scripted server.

    Set `script` to a function of the Call that returns text, a Raw or DROP. By default it echoes the prompt.
    """

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda call: call.prompt
        self.delay = 0
        self.calls = []
        self.in_flight = self.peak = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def prompts(self):
        return [call.prompt for call in self.calls]

    def in_turn(self, *responses):
        """Return a script that gives these responses one after another, and then repeats the last."""
        queue = list(responses)
        self.script = lambda call: queue.pop(0) if len(queue) > 1 else queue[0]

    def hold_until(self, count):
        """Answer nothing until this many calls have been in flight at once, or a minute has passed."""
        script, reached = self.script, threading.Event()

        def hold(call):
            if self.peak < count:
                reached.wait(60)
            reached.set()
            return script(call)

        self.script = hold

    def handle_error(self, request, client_address):
        """Ignore the error, because some scripts make the client give up."""

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(body, {name.lower(): value for name, value in self.headers.items()}, time.monotonic(), self.path)
        with server.lock:
            server.calls.append(call)
            server.in_flight += 1
            server.peak = max(server.peak, server.in_flight)
        try:
            response = server.script(call)
            time.sleep(server.delay)
        finally:
            with server.lock:
                server.in_flight -= 1
        if response is DROP:
            self.close_connection = True
        else:
            self._send(response if isinstance(response, Raw) else completion(response), call)

    def _send(self, response, call):
        body = response.body
        if isinstance(body, dict) and "choices" in body:
            body = {**body, "model": body.get("answered_by", call.model)}
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Type": "application/json", **response.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
