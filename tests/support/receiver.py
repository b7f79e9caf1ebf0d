"""A receiver of webhooks on loopback. A test keeps apart from others by using a path of its own."""

import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue


class Receiver(ThreadingHTTPServer):
    """By path, `calls` gets each body with its headers, and `answers` may give a function that
    returns a status and headers.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.calls, self.answers = defaultdict(Queue), {}

    def url(self, path):
        self.calls[path]
        return f"http://{self.host}{path}"


@contextmanager
def receiving():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        answer = self.server.answers.get(self.path, lambda: (204, {}))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls[self.path].put((body, dict(self.headers)))
        status, headers = answer()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    do_GET = do_POST
