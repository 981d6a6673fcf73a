"""Serve a test web on loopback, and judge a crawler from the request log."""

import asyncio
import gzip
import os
import resource
import socket
import ssl
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import trustme

from benchmarks.webs import OFF_SITE, Site

ROBOTS = b"User-agent: *\nDisallow: /admin/\n"


@dataclass(slots=True)
class Request:
    path: str
    arrived: float
    answered: float = float("inf")


class Connection(asyncio.Protocol):
    def __init__(self, site, log, packed):
        self.site, self.log, self.packed, self.received = site, log, packed, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        if b"\r\n\r\n" not in self.received or self.site.fault == "hangs":
            return
        head, _, self.received = self.received.partition(b"\r\n\r\n")
        request = Request(head.split(b" ")[1].decode("latin-1"), time.monotonic())
        self.log[self.site.address].append(request)
        close = b"connection: close" in head.lower() or b" HTTP/1.0\r\n" in head
        if latency := self.site.latency_seconds:
            asyncio.get_running_loop().call_later(latency, self.answer, request, close)
        else:
            self.answer(request, close)

    def answer(self, request, close):
        status, kind, body = "404 Not Found", "text/plain", b"Not found"
        if request.path == "/robots.txt":
            status, body = "200 OK", ROBOTS
        elif page := self.site.pages.get(request.path):
            status, kind, body = "200 OK", "text/html; charset=utf-8", page
            if self.packed:
                kind += "\r\nContent-Encoding: gzip"
            else:
                # Mirrors differ, so that none can be skipped as a copy of another.
                before, end, after = page.rpartition(b"</body>")
                body = before + f"<p>Served by {self.site.address}</p>".encode() + end + after
        head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        request.answered = time.monotonic()
        self.transport.write(head.encode() + body)
        if close:
            self.transport.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Lab:
    """A web that is being served."""

    def __init__(self, web, folder):
        self.web, self.log, self.tls = web, defaultdict(list), None
        self.environment = os.environ | {"no_proxy": "*"}
        """What a crawler needs to reach the web, and to trust its certificate."""
        if web.modern:
            self._modernize(folder)
        self.seeds = folder / "seeds.txt"
        scheme = "https" if web.modern else "http"
        homes = (f"{scheme}://{site.address}:{web.port}/index.html\n" for site in web.sites)
        self.seeds.write_text("".join(homes))

    def _modernize(self, folder):
        for site in self.web.sites:
            site.pages = {path: gzip.compress(page, 3) for path, page in site.pages.items()}
        authority, self.tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        names = [OFF_SITE, *(site.address for site in self.web.sites)]
        authority.issue_cert(*names).configure_cert(self.tls)
        authority.cert_pem.write_to_path(bundle := str(folder / "authority.pem"))
        self.environment |= {"REQUESTS_CA_BUNDLE": bundle, "SSL_CERT_FILE": bundle}

    def requests(self):
        """How many requests the log holds, apart from those for robots.txt."""
        return sum(r.path != "/robots.txt" for asked in self.log.values() for r in asked)

    def last_page_at(self):
        return max(
            request.arrived
            for site in self.web.sites
            for request in self.log[site.address]
            if request.path in site.pages
        )

    def faults(self):
        """Count what the log shows of poor coverage and politeness."""
        counts = Counter({"off-site": len(self.log[OFF_SITE])})
        for site in self.web.sites:
            requests = self.log[site.address]
            hits = [request.path for request in requests if request.path in site.pages]
            counts["missed"] += len(site.pages) - len(set(hits))
            counts["repeated"] += len(hits) - len(set(hits))
            counts["forbidden"] += sum(request.path in site.forbidden for request in requests)
            for earlier, later in pairwise(requests):
                counts["overlapping"] += later.arrived < earlier.answered
                counts["too soon"] += later.arrived - earlier.arrived < 0.9 * self.web.delay_seconds
        return +counts


@contextmanager
def serving(web, folder):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    lab, loop = Lab(web, folder), asyncio.new_event_loop()

    def listen(site):
        def connection():
            return Connection(site, lab.log, web.modern)

        server = loop.create_server(connection, site.address, web.port, ssl=lab.tls)
        return loop.run_until_complete(server)

    servers = [listen(site) for site in [*web.sites, Site(OFF_SITE, {})] if site.fault != "refuses"]
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield lab
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        for server in servers:
            server.close()
        loop.close()
