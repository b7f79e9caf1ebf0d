"""A relay in front of a real server, which records requests and can spoil them."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

LOSE_REPLY = "lose the reply"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


class Relay:
    """`fault(request)` gives None, LOSE_REPLY, or a status and headers to answer with."""

    def __init__(self, target):
        self.requests, self.fault = [], lambda request: None
        self._upstream = httpx.Client(base_url=target, timeout=90, trust_env=False)
        relay = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                if reply := relay._answer(Request(self.command, self.path, headers, body)):
                    self.send_response(reply.status_code)
                    for name, value in reply.headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(reply.content)

            do_GET = do_POST = do_PATCH = do_DELETE = respond

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def _answer(self, request):
        self.requests.append(request)
        fault = self.fault(request)
        if isinstance(fault, tuple):
            status, headers = fault
            problem = {"title": "Refused", "status": status, "detail": "the relay refuses"}
            return httpx.Response(status, headers=headers, json=problem)
        reply = self._upstream.request(
            request.method, request.path, headers=request.headers, content=request.body
        )
        return None if fault == LOSE_REPLY else reply

    def spoil(self, method, ending, *faults):
        """Deal the faults, in turn, to the next requests of this kind."""
        left = list(faults)
        self.fault = lambda request: (
            left.pop(0)
            if left and request.method == method and request.path.endswith(ending)
            else None
        )

    def sent(self, method, ending):
        return [r for r in self.requests if r.method == method and r.path.endswith(ending)]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._upstream.close()
