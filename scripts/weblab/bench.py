#!/usr/bin/env python3
"""The crawl benchmarks of docs/benchmarks.md. Linux only; run them on an idle machine.

    scripts/weblab/bench.py [manuals] [tenders] [rounds] [growth] [bodies] [--scrapy PYTHON]...

Each prints one JSON line. The exit status is 1 if one misses its target.
"""

import argparse
import asyncio
import json
import random
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import weblab
from webs import WEBS, Site, Web

FAULTS = ["exit", "missed", "repeated", "forbidden", "overlapping", "too_soon", "off_site"]
RUNS = 3
"""A shared machine's speed drifts, so the median of several runs counts."""
PEER = Path(__file__).with_name("scrapy_peer.py")
TWO_PEERS = 'for n in 0 1; do "$0" "$1" {seeds} {out} {delay} $n 2 & done; wait'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def on_web(name, command):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(weblab.measure(WEBS[name](port, 1.0), port, command, Path(folder), 540))


def is_clean(result):
    return not any(result[name] for name in FAULTS)


def by_scrapy_version(pythons):
    code = "import scrapy; print(scrapy.__version__)"
    return {subprocess.check_output([p, "-c", code], text=True).strip(): p for p in pythons}


def rate(runs):
    return median(run["pages_per_second"] for run in runs)


def manuals(pythons, _):
    versions = by_scrapy_version(pythons)
    ours, peers = [], {version: [] for version in versions}
    for _ in range(RUNS):
        ours.append(on_web("manuals", weblab.MRCRAWL))
        for version, python in versions.items():
            peers[version].append(on_web("manuals", ["sh", "-c", TWO_PEERS, python, str(PEER)]))
    ratios = {version: rate(ours) / max(rate(runs), 1) for version, runs in peers.items()}
    met = all(is_clean(run) and run["peak_mib"] < 1024 for run in ours)
    met &= not any(run["missed"] for runs in peers.values() for run in runs)
    met &= min(ratios.values()) >= 3.5
    ratios = {version: round(ratio, 2) for version, ratio in ratios.items()}
    return {"met": met, "ratio": ratios, "mrcrawl": ours, "scrapy": peers}


def tenders(pythons, _):
    versions = by_scrapy_version(pythons)
    ours = [on_web("tenders", weblab.MRCRAWL) for _ in range(RUNS)]
    words = [str(PEER), "{seeds}", "{out}", "{delay}"]
    peers = {version: on_web("tenders", [python, *words]) for version, python in versions.items()}
    ratio = median(run["last_page_seconds"] / run["polite_bound_seconds"] for run in ours)
    met = all(map(is_clean, ours)) and ratio <= 1.05
    return {"met": met, "ratio": round(ratio, 2), "mrcrawl": ours, "scrapy": peers}


def served(sites, port, *commands):
    """Run mrcrawl commands in turn while the sites are up."""

    async def run():
        log, results = await weblab.serve(Web(sites, 0), port), []
        for words in commands:
            results.append(await weblab.watch(["mrcrawl", *map(str, words)], 1800))
        return results, sum(r.path != "/robots.txt" for asked in log.values() for r in asked)

    return asyncio.run(run())


def rounds(_, folder):
    pages = {f"/{n}": f'<body><p>Page {n}</p><a href="/{n + 1}">Next</a></body>' for n in range(39)}
    pages = {path: html.encode() for path, html in pages.items()} | {"/39": b"<body>End</body>"}
    port = free_port()
    crawl = [
        "crawl",
        f"http://127.1.0.1:{port}/0",
        "-o",
        folder / "chain",
        "--depth=50",
        "--delay=0",
    ]
    (result,), asked = served([Site("127.1.0.1", pages)], port, crawl)
    return {"met": asked == 40 and not result["exit"] and result["seconds"] < 20, **result}


class AnyPage(dict):
    def get(self, path):
        return f"<title>{path}</title><body><p>The notice at {path}.</p></body>".encode()


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def growth(_, folder):
    sites, results = [Site(f"127.1.0.{n + 1}", AnyPage()) for n in range(200)], {}
    for count in (500_000, 5_000_000):
        port, seeds, store = free_port(), folder / "seeds.txt", folder / f"store-{count}"
        with seeds.open("w") as file:
            file.writelines(
                f"http://127.1.0.{n % 200 + 1}:{port}/n/{n}.html\n" for n in range(count)
            )
        (injected,), _ = served([], port, ["inject", seeds, "-o", store])
        before = size_of(store)
        (run,), asked = served(sites, port, ["crawl", "-o", store, "--max-pages=1000", "--delay=0"])
        added = round(100 * (size_of(store) / before - 1), 2)
        results[count] = {"inject": injected, "crawl": run, "asked": asked, "added_percent": added}
    small, large = results.values()
    ratio = large["crawl"]["seconds"] / small["crawl"]["seconds"]
    runs = [result[step] for result in (small, large) for step in ("inject", "crawl")]
    met = all(not run["exit"] and run["largest_process_mib"] < 1024 for run in runs)
    met &= small["asked"] == large["asked"] == 1000 and ratio <= 3 and large["added_percent"] < 5
    return {"met": met, "ratio": round(ratio, 2), **{str(k): v for k, v in results.items()}}


def bodies(_, folder):
    """Half are random bytes, which do not compress, and half are text."""
    size, port = 80_000_000, free_port()
    kinds = [random.Random(0).randbytes(size), (b"Line of a long log.\n" * size)[:size]]
    sites = [Site(f"127.1.0.{n + 1}", {"/big": kinds[n % 2]}) for n in range(20)]
    seeds = [f"http://{site.address}:{port}/big" for site in sites]
    (result,), asked = served(sites, port, ["crawl", *seeds, "-o", folder / "bodies"])
    return {"met": asked == 20 and not result["exit"] and result["peak_mib"] < 1024, **result}


def main():
    benchmarks = {run.__name__: run for run in (manuals, tenders, rounds, growth, bodies)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=", ".join(benchmarks))
    parser.add_argument("--scrapy", action="append", help="a Python with Scrapy; may be repeated")
    arguments, met = parser.parse_args(), True
    weblab.allow_many_files()
    for name in arguments.names or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            result = benchmarks[name](arguments.scrapy or [sys.executable], Path(folder))
        print(json.dumps({"benchmark": name, **result}), flush=True)
        met &= result["met"]
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
