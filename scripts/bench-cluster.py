#!/usr/bin/env python3
"""The share of a crawl's wall time in which it downloads, on Hadoop with three workers.

    sudo .venv/bin/python scripts/bench-cluster.py [short] [long] [-- FLAG...]

It starts and stops the cluster of scripts/hadoop/nodes.sh, and needs what that needs.
`short` crawls 30 sites to depth 3. `long` crawls slow pages in rounds of 120 s.
Further flags go to `mrcrawl crawl`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from nodes import WORKERS, Nodes, Request, lacking, started, too_soon

SITES = [f"http://site{number}.test/" for number in range(1, 31)]
SLOW_PAGES = [f"{site}flat/{n}" for site in SITES if "0.test" not in site for n in range(400)]
CRAWLS = {
    "short": (SITES, ["--depth", "3"]),
    "long": (SLOW_PAGES, ["--depth", "0", "--round-seconds", "120"]),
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*", metavar="short|long|FLAG")
    words = parser.parse_args().words
    if missing := lacking():
        raise SystemExit(f"The nodes need {', '.join(missing)}.")
    with started() as nodes:
        unpack_libraries(nodes)
        for name in [word for word in words if word in CRAWLS] or CRAWLS:
            seeds, flags = CRAWLS[name]
            seconds, requests = crawl(nodes, seeds, flags + [w for w in words if w not in CRAWLS])
            busy = downloads(requests)
            print(
                f"{name}: downloading for {sum(busy) / seconds:.0%} of {seconds:.0f} s, in "
                f"{len(busy)} stretches; {len(requests)} requests, "
                f"{len(too_soon(requests, DELAY))} too soon",
                flush=True,
            )


if __name__ == "__main__":
    main()
