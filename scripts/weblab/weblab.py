#!/usr/bin/env python3
"""Serve a test web on loopback, run a crawler on it, and judge from the request log."""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import resource
import signal
import socket
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from webs import OFF_SITE, WEBS, Site, Web

ROBOTS = b"User-agent: *\nDisallow: /admin/\n"
MRCRAWL = "mrcrawl crawl {seeds} -o {out} --depth 10 --delay {delay} --timeout 10".split()


@dataclass(slots=True)
class Request:
    path: str
    arrived: float
    answered: float = float("inf")


Log = dict[str, list[Request]]


class Connection(asyncio.Protocol):
    def __init__(self, site: Site, log: Log) -> None:
        self.site, self.log, self.received = site, log, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.received += data
        if b"\r\n\r\n" not in self.received or self.site.fault == "hangs":
            return
        head, _, self.received = self.received.partition(b"\r\n\r\n")
        request = Request(head.split(b" ")[1].decode("latin-1"), time.monotonic())
        self.log[self.site.address].append(request)
        close = b"connection: close" in head.lower() or b" HTTP/1.0\r\n" in head
        if self.site.latency_seconds:
            asyncio.get_running_loop().call_later(
                self.site.latency_seconds, self.answer, request, close
            )
        else:
            self.answer(request, close)

    def answer(self, request: Request, close: bool) -> None:
        status, kind, body = "404 Not Found", "text/plain", b"Not found"
        if request.path == "/robots.txt":
            status, body = "200 OK", ROBOTS
        elif page := self.site.pages.get(request.path):
            # Mirrors differ, so that none can be skipped as a copy of another.
            before, end, after = page.rpartition(b"</body>")
            body = b"".join([before, f"<p>Served by {self.site.address}</p>".encode(), end, after])
            status, kind = "200 OK", "text/html; charset=utf-8"
        head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        request.answered = time.monotonic()
        self.transport.write(head.encode() + body)
        if close:
            self.transport.close()


def audit(web: Web, log: Log, started: float) -> dict[str, float]:
    """Coverage and politeness, as the servers saw them."""
    counts = dict.fromkeys(
        ["pages", "missed", "repeated", "forbidden", "overlapping", "too_soon"], 0
    )
    first_fetches = [started]
    for site in web.sites:
        requests = log[site.address]
        hits = [request for request in requests if request.path in site.pages]
        first = {request.path: request.arrived for request in reversed(hits)}
        first_fetches += first.values()
        counts["pages"] += len(first)
        counts["missed"] += len(site.pages) - len(first)
        counts["repeated"] += len(hits) - len(first)
        counts["forbidden"] += sum(request.path in site.forbidden for request in requests)
        for earlier, later in pairwise(requests):
            counts["overlapping"] += later.arrived < earlier.answered
            counts["too_soon"] += later.arrived - earlier.arrived < 0.9 * web.delay_seconds
    # No crawler that pauses after each answer can finish the slowest site sooner.
    bound = max(len(site.pages) * (site.latency_seconds + web.delay_seconds) for site in web.sites)
    return counts | {
        "off_site": len(log[OFF_SITE]),
        "last_page_seconds": round(max(first_fetches) - started, 1),
        "polite_bound_seconds": round(bound, 1),
    }


def group_memory_mib(group: int) -> tuple[float, float]:
    """A process group's proportional set size, and the highest peak RSS of one of its members."""
    total_kib = largest_kib = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.getpgid(int(process.name)) == group:
                total_kib += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
                peak = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
                largest_kib = max(largest_kib, peak)
        except (OSError, IndexError):
            continue
    return total_kib / 1024, largest_kib / 1024


async def watch(command: list[str], limit: float, every: float = 0.1) -> dict[str, float]:
    started, peaks = time.monotonic(), (0.0, 0.0)
    crawler = await asyncio.create_subprocess_exec(
        *command, stdout=sys.stderr, start_new_session=True
    )
    finished = asyncio.create_task(crawler.wait())
    try:
        while not finished.done() and time.monotonic() - started < limit:
            await asyncio.wait([finished], timeout=every)
            peaks = tuple(map(max, peaks, await asyncio.to_thread(group_memory_mib, crawler.pid)))
    finally:
        seconds = time.monotonic() - started
        if not finished.done():
            os.killpg(crawler.pid, signal.SIGKILL)
    return {
        "exit": await finished,
        "seconds": round(seconds, 1),
        "peak_mib": round(peaks[0]),
        "largest_process_mib": round(peaks[1]),
    }


def allow_many_files() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


async def serve(web: Web, port: int) -> Log:
    log: Log = defaultdict(list)
    for site in [*web.sites, Site(OFF_SITE, {})]:
        if site.fault != "refuses":
            await asyncio.get_running_loop().create_server(
                lambda site=site: Connection(site, log),
                site.address,
                port,  # type: ignore[misc]
            )
    return log


async def measure(
    web: Web, port: int, command: list[str], folder: Path, limit: float
) -> dict[str, float]:
    log = await serve(web, port)
    seeds = folder / "seeds.txt"
    seeds.write_text("".join(f"http://{site.address}:{port}/index.html\n" for site in web.sites))
    words = {"{seeds}": seeds, "{out}": folder / "out", "{delay}": f"{web.delay_seconds:g}"}
    for name, value in words.items():
        command = [word.replace(name, str(value)) for word in command]

    started = time.monotonic()
    result = await watch(command, limit, every=1) | audit(web, log, started)
    return result | {"pages_per_second": round(result["pages"] / result["seconds"])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("web", choices=WEBS)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of sites")
    parser.add_argument(
        "--limit", type=float, default=540, help="seconds until the crawler is killed"
    )
    parser.add_argument("--keep", type=Path, help="a new folder to keep seeds and output in")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, command = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :] or MRCRAWL

    allow_many_files()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=not options.keep)
        web = WEBS[options.web](port, options.scale)
        result = asyncio.run(measure(web, port, command, folder, options.limit))
    print(json.dumps(result))
    faults = ["exit", "missed", "repeated", "forbidden", "overlapping", "too_soon", "off_site"]
    return int(any(result[name] for name in faults))


if __name__ == "__main__":
    sys.exit(main())
