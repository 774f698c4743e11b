"""The live platform: an HTTP server on loopback, over a graph that keeps changing."""

import json
import random
import re
import sys
import threading
import time
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from simulators.bots.changing import ChangingGraph
from simulators.bots.client import PROTOCOL
from simulators.bots.graph import Graph

# After an idle hour, the first reply should not wait for an hour's changes.
_MOST_CHANGES_AT_ONCE = 500


class Platform(ThreadingHTTPServer):
    """`churn` is changes a second; `delay` is the mean of the seconds that replies wait."""

    request_queue_size = 1024

    def __init__(self, graph: Graph, *, churn: float, delay: float, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._graph = graph
        self._churn = churn
        self._delay = delay
        # Unseeded on purpose: this is the world that a campaign does not control.
        self._rng = random.Random()
        self._live = ChangingGraph(graph, self._rng)
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._changes_due = 0

    def answer(self, path: str) -> Any:
        """The reply's content, or None for a path that names nothing."""
        if self._delay:
            time.sleep(self._rng.expovariate(1 / self._delay))
        if path == "/census":
            attributes = list(map(asdict, self._graph.attributes))
            return {"protocol": PROTOCOL, "users": self._graph.users, "attributes": attributes}
        asked = re.fullmatch(r"/users/([0-9]{1,10})/friends", path)
        if not asked or int(asked[1]) >= self._graph.users:
            return None
        with self._lock:
            self._catch_up()
            cards = self._live.page(int(asked[1]))
        self._rng.shuffle(cards)
        return cards

    def server_bind(self) -> None:
        # HTTPServer would ask DNS for the name of the loopback address.
        TCPServer.server_bind(self)
        self.server_name, self.server_port = self.socket.getsockname()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A worker that is stopped, or runs out of patience, hangs up in mid-reply.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def _catch_up(self) -> None:
        due = int((time.monotonic() - self._started) * self._churn)
        for _ in range(min(due - self._changes_due, _MOST_CHANGES_AT_ONCE)):
            self._live.change()
        self._changes_due = due


class _Handler(BaseHTTPRequestHandler):
    server: Platform
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self) -> None:
        content = self.server.answer(self.path)
        body = json.dumps({"error": "no such page"} if content is None else content).encode()
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Thousands of requests a second are not worth a line each."""
