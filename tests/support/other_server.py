"""A server on loopback that speaks OpenAI's format, enforces nothing, and fails when told to.

It stands for the servers that are not ours. Ours is tested in `tests/stacks`.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    status: int
    body: str = '{"error": {"message": "It went wrong"}}'
    headers: tuple = (("Content-Type", "application/json"), ("Retry-After-Ms", "1"))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        self._send(Raw(200, json.dumps({"data": [{"id": name} for name in self.server.models]})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.startswith("/v1/"):
            self._send(Raw(404))
            return
        self.server.headers.append(self.headers)
        self.server.bodies.append(body)
        answer = self.server.answer(body.get("prompt") or body["messages"][-1]["content"])
        with suppress(ConnectionError):
            if isinstance(answer, Raw):
                self._send(answer)
            elif body.get("stream"):
                self._stream(answer)
            else:
                choice = {"message": {"content": answer}, "finish_reason": "stop"}
                self._send(Raw(200, json.dumps({"choices": [choice]})))

    def _stream(self, pieces):
        """A piece that is None breaks the stream off."""
        self._send(Raw(200, "", [("Content-Type", "text/event-stream")]))
        for piece in pieces:
            if piece is None:
                return
            self._event({"delta": {"content": piece}})
        self._event({"delta": {}, "finish_reason": "stop"})
        self.wfile.write(b"data: [DONE]\n\n")

    def _event(self, choice):
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def _send(self, raw):
        self.send_response(raw.status)
        for header in raw.headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(raw.body.encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def other_server(answer=lambda prompt: prompt):
    """`answer` gives a prompt's text, its pieces or a `Raw`, and may be replaced at any time."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.models, server.bodies, server.headers = answer, ["echo"], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
