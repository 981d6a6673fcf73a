"""Web sites on loopback that log what they are asked, and ways to run the crawler on them."""

import contextlib
import json
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from itertools import pairwise
from socketserver import ThreadingTCPServer

from mrcrawl import Crawler, Settings, Store
from mrcrawl.reports.reader import VIEWS
from mrcrawl.store.tables import LASTING

MRCRAWL = [sys.executable, "-m", "mrcrawl"]


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes
    arrived: float
    answered: float = float("inf")
    status: int | None = None


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    wait: float = 0.0
    raw: bool = False
    """The body is the whole response, after which the connection is closed."""
    more: Iterable[bytes] = ()
    """Sent after the body, piece by piece."""


def page(text="", *links, title="Page"):
    anchors = "".join(f'<a href="{link}">{link}</a> ' for link in links)
    return f"<!doctype html><title>{title}</title><p>{text}</p>{anchors}"


def redirect(location, status=302, **headers):
    return Reply("", status, {"Location": location, **headers})


class LoopbackSite:
    def __init__(self, address="127.0.0.1", tls=None, port=0, name=None):
        self.routes, self.requests = {}, []
        self.guesses = []
        """Guesses at a /sitemap.xml that has no route. They get a 404, and no other log."""
        self.closed = threading.Event()
        self._server = _Server((address, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.host, self.port = name or address, self._server.server_address[1]
        self._scheme = "https" if tls else "http"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path="/"):
        return f"{self._scheme}://{self.host}:{self.port}{path}"

    def serve(self, path, body="", status=200, headers=None, wait=0.0):
        """`body` is text, bytes, a Reply, a function from a Request to one, or a list.

        A list is answered in order, and its last item from then on. The path `*` takes
        every request that no other does.
        """
        if isinstance(body, str | bytes):
            body = Reply(body, status, headers or {}, wait)
        self.routes[path] = list(body) if isinstance(body, list) else body

    def paths(self):
        """What was asked for, in order, leaving out robots.txt."""
        return [request.path for request in self.requests if request.path != "/robots.txt"]

    def reply(self, request):
        reply = self.routes.get(request.path, self.routes.get("*", Reply("Not found", 404)))
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        if callable(reply):
            reply = reply(request)
        return reply if isinstance(reply, Reply) else Reply(reply)

    def close(self):
        if not self.closed.is_set():
            self.closed.set()
            self._server.shutdown()
            self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Server(ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self):
        site = self.server.site
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.requestline.split(" ")[1]
        request = Request(self.command, path, self.headers, sent, time.monotonic())
        is_unlinked = path not in site.routes and "Referer" not in self.headers
        is_guess = is_unlinked and path.endswith("/sitemap.xml")
        (site.guesses if is_guess else site.requests).append(request)
        reply = Reply("", 404) if is_guess else site.reply(request)
        site.closed.wait(reply.wait)
        data = reply.body.encode() if isinstance(reply.body, str) else reply.body
        if not reply.raw:
            kind = "text/html; charset=utf-8" if isinstance(reply.body, str) else None
            headers = {"Content-Type": kind, "Content-Length": len(data), **reply.headers}
            lines = [f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}"]
            lines += [f"{name}: {value}" for name, value in headers.items() if value is not None]
            data = "\r\n".join([*lines, "", ""]).encode("latin-1") + data
        self.close_connection |= reply.raw
        request.answered, request.status = time.monotonic(), reply.status
        self.wfile.write(data)
        self.wfile.writelines(reply.more)

    do_POST = do_CONNECT = do_GET


def shortest_pause(*sites):
    """The least time between an answer and the next request; negative if two overlapped."""
    requests = sorted((r for site in sites for r in site.requests), key=lambda r: r.arrived)
    return min(later.arrived - earlier.answered for earlier, later in pairwise(requests))


def crawl(store, *seeds, **settings):
    """Crawl in this process, without pauses unless told otherwise, and open the result."""
    Crawler(store, Settings(**{"runner": "inline", "delay": 0, **settings})).run(seeds)
    return Store(store)


def rows(store, table):
    """A table's rows by their first column."""
    found = store.table(table).to_pylist()
    keyed = {next(iter(row.values())): row for row in found}
    assert len(keyed) == len(found), f"a row of {table} is there twice"
    return keyed


def outcome(store):
    """All that two crawls of one web must agree on."""
    texts = defaultdict(str, {url: row["text"] for url, row in rows(store, "pages").items()})
    return {url: (r["state"], r["depth"], texts[url]) for url, r in rows(store, "urls").items()}


def contents(store):
    """Every row of every lasting table and of every export, in no order."""
    stored = {
        table.folder: [row for n in range(store.buckets) for row in store.rows(table, n)]
        for table in LASTING
    }
    shown = {f"export {name}": store.table(name).to_pylist() for name in VIEWS}
    return {name: sorted(map(repr, found)) for name, found in (stored | shown).items()}


def mrcrawl(*words, status=0, **options):
    done = subprocess.run(
        [*MRCRAWL, *map(str, words)], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == status, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
