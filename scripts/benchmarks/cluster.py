"""Crawls on the three Hadoop workers of scripts/hadoop/nodes.sh."""

import subprocess
import sys
import tempfile
import time
import uuid

from nodes import WORKERS, Nodes, Request, lacking, started, too_soon

from benchmarks.measure import Figure

SITES = [f"http://site{number}.test/" for number in range(1, 31)]
SLOW_PAGES = [f"{site}flat/{n}" for site in SITES if "0.test" not in site for n in range(400)]
CRAWLS = {
    "30 sites to depth 3": (SITES, ["--depth", "3"]),
    "Slow pages in rounds of 120 s": (SLOW_PAGES, ["--depth", "0", "--round-seconds", "120"]),
}
DELAY = 1.0
LONGEST_PAUSE = 2.5
"""A longer silence in the servers' log is no polite pause: nothing is downloading."""


def crawl(nodes: Nodes, seeds: list[str], flags: list[str]) -> tuple[float, list[Request]]:
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        file.write("\n".join(seeds))
        file.flush()
        store, began = f"hdfs:///{uuid.uuid4().hex[:8]}", time.time()
        command = ["crawl", file.name, "-o", store, "--runner", "hadoop", "--delay", DELAY]
        subprocess.run(nodes.mrcrawl(*command, *flags), stdout=sys.stderr, check=True)
    return time.time() - began, nodes.requests(began)


def unpack_libraries(nodes: Nodes) -> None:
    """Crawl until each worker has run a task. Six do not fit on two of them."""
    while not set(WORKERS.values()) <= {request.node for request in nodes.requests()}:
        crawl(nodes, SITES, ["--depth", "0", "--tasks", "6"])


def downloads(requests: list[Request]) -> list[float]:
    """The seconds of each stretch in which the sites were being asked."""
    stretches: list[list[float]] = []
    for request in requests:
        if stretches and request.start - stretches[-1][1] <= LONGEST_PAUSE:
            stretches[-1][1] = max(stretches[-1][1], request.end)
        else:
            stretches.append([request.start, request.end])
    return [end - start for start, end in stretches]


def cluster(_options, _folder):
    """The share of a Hadoop crawl's time in which it downloads. Needs root and Java."""
    if missing := lacking():
        raise SystemExit(f"The nodes need {', '.join(missing)}.")
    with started() as nodes:
        unpack_libraries(nodes)
        for what, (seeds, flags) in CRAWLS.items():
            seconds, requests = crawl(nodes, seeds, flags)
            early = len(too_soon(requests, DELAY))
            value = f"Downloading for {sum(downloads(requests)) / seconds:.0%} of {seconds:.0f} s"
            value += f"; {early} of {len(requests):,} requests too soon"
            yield Figure(what, value, "None too soon", not early)
