#!/usr/bin/env python3
"""The fixed cost of a round on Hadoop: rounds that each fetch one page a host, without a pause.

    eval "$(scripts/hadoop-cluster.sh start /tmp/hadoop)"
    scripts/bench-cluster.py

The pages are served on loopback, so the cluster must be on this machine.
"""

import argparse
import statistics
import threading
import time
import uuid
from collections import defaultdict
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

from mrcrawl import Crawler, Settings, Store
from mrcrawl.store.storage import open_storage


class Chain(BaseHTTPRequestHandler):
    """Each page links to one more."""

    def do_GET(self) -> None:
        body = f'<!doctype html><p>{self.path}</p><a href="{self.path}x">next</a>'.encode()
        self.send_response(404 if self.path == "/robots.txt" else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def serve(stack: ExitStack, address: str) -> str:
    server = stack.enter_context(ThreadingHTTPServer((address, 0), Chain))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    return f"http://{address}:{server.server_port}/"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--hosts", type=int, default=2, help="with 1, download is an uber task")
    arguments = parser.parse_args()
    location = f"hdfs:///tmp/mrcrawl-bench-{uuid.uuid4().hex}"
    settings = Settings(runner="hadoop", tasks=2, delay=0, depth=1000, rounds=arguments.rounds)
    starts: list[tuple[str, float]] = []
    with ExitStack() as stack:
        stack.callback(open_storage(location).delete, "")
        seeds = [serve(stack, f"127.0.0.{n + 1}") for n in range(arguments.hosts)]
        Crawler(
            location, settings, watch=lambda progress: starts.append((progress.job, time.time()))
        ).run(seeds)
        pages = Store(location).commit.pages
    if pages != arguments.rounds * arguments.hosts:
        raise SystemExit(f"The crawl stored {pages} pages, not one a host and round.")

    seconds = defaultdict(list)
    for (job, start), (_, end) in pairwise(starts):
        seconds[job].append(end - start)
    print(f"inject     {seconds['inject'][0]:5.1f} s  (once, with any upload and unpacking)")
    jobs = ["partition", "download", "parse", "filter", "update"]
    for job in jobs:
        print(f"{job:<10} {statistics.median(seconds[job]):5.1f} s")
    rounds = [sum(times) for times in zip(*(seconds[job] for job in jobs), strict=True)]
    spread = f"{min(rounds):.0f} to {max(rounds):.0f} s"
    print(f"a round    {statistics.median(rounds):5.1f} s  (median of {len(rounds)}: {spread})")


if __name__ == "__main__":
    main()
