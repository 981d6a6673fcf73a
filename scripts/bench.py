#!/usr/bin/env python3
"""Run benchmarks, and print one table of figures with their targets.

Linux only, on an idle machine; nothing leaves loopback. docs/benchmarks.md has the methods.
The exit status is 1 if a figure misses its target. Targets are meant for --scale 1.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))

from benchmarks import cluster, crawls, morning, reports, scale, search, tika, topics, upkeep, waste
from benchmarks.measure import print_table

# Each takes the options and a folder to work in, and yields figures.
BENCHMARKS = {
    "news": crawls.news,
    "manuals": crawls.manuals,
    "tenders": crawls.tenders,
    "rounds": crawls.rounds,
    "growth": crawls.growth,
    "bodies": crawls.bodies,
    "tika": tika.tika,
    "scale": scale.scale,
    "reports": reports.reports,
    "morning": morning.morning,
    "search": search.speed,
    "titles": search.titles,
    "topics": topics.topics,
    "upkeep": upkeep.upkeep,
    "waste": waste.waste,
    "cluster": cluster.cluster,
}


def parse_options():
    summaries = (f"  {name:9}{run.__doc__.splitlines()[0]}" for name, run in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(["benchmarks:", *summaries]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="+", choices=BENCHMARKS, metavar="NAME")
    add("--scale", type=float, default=1.0, help="multiplies the size of the work")
    add("--runs", type=int, default=1, help="repeat each crawl of a web, and take the median")
    add("--only", action="append", metavar="ROW", help="of reports or waste; may be repeated")
    add("--keep", type=Path, metavar="FOLDER", help="work here; made-up stores are used again")
    add("--scrapy", metavar="PYTHON", help="compare with this Python's Scrapy and trafilatura")
    add("--real-pages", type=Path, metavar="FOLDER", help="saved web pages, for news")
    add("--pdfs", type=Path, metavar="FOLDER", help="long PDF files, for tika")
    add("--pages", type=int, nargs="+", default=[100_000, 1_000_000], help="sizes for reports")
    add("--hosts", type=int, nargs="+", default=[1, 2000], help="host counts for reports")
    return parser.parse_args()


def figures(options):
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)).resolve()
            folder.mkdir(parents=True, exist_ok=True)
            yield from ((name, figure) for figure in BENCHMARKS[name](options, folder))


if __name__ == "__main__":
    sys.exit(not print_table(figures(parse_options())))
