"""A server of OpenAI's embeddings protocol, which can be made to fail.

A sentence's vector is the sum of its words', and a picture's is that of its strongest colour.
"""

import io
import json
import threading
from base64 import b64decode
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

DIM, KEY = 32, "sk-do-not-show"
COLOURS = ("red", "green", "blue")


def of_sentence(text):
    """Not of unit length. A number counts less than a word."""
    vectors = (
        np.random.default_rng(list(word.encode())).normal(size=DIM) * (0.2 if word.isdigit() else 1)
        for word in text.split()
    )
    return np.sum(list(vectors), axis=0).tolist()


def _of_picture(url):
    kind, _, data = url.partition(",")
    picture = Image.open(io.BytesIO(b64decode(data)))
    assert kind == f"data:{picture.get_format_mimetype()};base64"
    return of_sentence(COLOURS[np.asarray(picture).mean(axis=(0, 1)).argmax()])


def _vectors(body):
    if "messages" in body:
        (part,) = body["messages"][0]["content"]
        return [_of_picture(part["image_url"]["url"])]
    return list(map(_of_picture if body.get("modality") == "image" else of_sentence, body["input"]))


class MockEncoders:
    """`requests` has the bodies so far. `replies` come first: status, headers and JSON, or None
    for an ordinary one. While `down`, it hangs up."""

    def __init__(self):
        self.requests, self.replies, self.down = [], deque(), False
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.requests.append(body)
                if mock.down:
                    return
                status, headers, reply = mock._reply(self.path, self.headers["Authorization"], body)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        self.entry = {
            "url": f"http://127.0.0.1:{self._server.server_port}/v1",
            "model": "words",
            "key": KEY,
        }
        self.setting = json.dumps(
            {"text": self.entry, "clip": self.entry | {"pictures": "infinity"}}
        )

    def _reply(self, path, authorization, body):
        if self.replies and (reply := self.replies.popleft()):
            return reply
        if path != "/v1/embeddings":
            return 404, {}, {}
        if authorization != f"Bearer {KEY}":
            return 401, {}, {"error": {"message": f"Incorrect API key: {authorization}"}}
        data = [{"index": at, "embedding": vector} for at, vector in enumerate(_vectors(body))]
        return 200, {}, {"data": data[::-1]}  # only the index tells which is which

    def close(self):
        self._server.shutdown()
        self._server.server_close()
