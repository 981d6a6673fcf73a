#!/usr/bin/env python3
"""Measure focused crawls of a folder of HTML: their harvest, and the threshold's accuracy.

A page is wanted if the topic's words occur in its text eight times or more in all, in any
letter case, also inside longer words.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from urllib.parse import unquote

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
from sites import LoopbackSite, Reply, crawl, rows

TOPICS = [
    "replication standby", "trigger", "collation locale",
    "vacuum", "json", "partition", "authentication password", "cursor", "timestamp interval",
    "checkpoint", "foreign wrapper", "privilege", "encoding", "aggregate", "savepoint rollback",
    "planner statistics",
]  # fmt: skip


def serve_folder(site, folder):
    def reply(request):
        file = folder / unquote(request.path[1:])
        found = file.suffix == ".html" and file.is_file()
        return Reply(file.read_text(errors="replace")) if found else Reply("Not found", 404)

    site.serve("*", reply)


def measure(seed, work, topics, budget):
    texts = {u: r["text"].lower() for u, r in rows(crawl(work / "all", seed), "pages").items()}
    broad = set(rows(crawl(work / "bfs", seed, max_pages=budget), "pages"))
    for number, topic in enumerate(topics):
        wanted = {u for u, text in texts.items() if sum(map(text.count, topic.split())) >= 8}
        started = time.monotonic()
        found = set(rows(crawl(work / str(number), seed, topic=topic, max_pages=budget), "pages"))
        seconds = time.monotonic() - started
        # With no page allowed, a new topic only judges the stored ones again.
        judged = rows(crawl(work / "all", topic=topic, max_pages=0), "pages")
        on_topic = {url for url, row in judged.items() if row["on_topic"]}
        right = len(on_topic & wanted)
        counts = (len(found & wanted), len(broad & wanted))
        shares = [count / max(len(wanted), 1) for count in (*counts, right)]
        yield topic, len(wanted), [*shares[:2], right / max(len(on_topic), 1), shares[2]], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS, type=str.lower)
    parser.add_argument("--folder", type=Path, default="/usr/share/doc/postgresql-doc-15/html")
    parser.add_argument("--max-pages", type=int, default=100)
    arguments = parser.parse_args()
    if not (arguments.folder / "index.html").is_file():
        parser.error(f"{arguments.folder} has no index.html. Install postgresql-doc-15.")
    print(f"{'topic':<26}wanted  harvest  breadth-first  precision  recall  seconds")
    table = []
    with LoopbackSite() as site, tempfile.TemporaryDirectory() as work:
        serve_folder(site, arguments.folder)
        results = measure(
            site.url("/index.html"), Path(work), arguments.topics, arguments.max_pages
        )
        for topic, wanted, shares, seconds in results:
            table.append(shares)
            print(f"{topic:<26}{wanted:>6}{percentages(shares)}{seconds:>9.1f}", flush=True)
    print(f"{'mean':<32}{percentages(map(fmean, zip(*table, strict=True)))}")


def percentages(shares):
    return "".join(f"{s:>{width}.0%}" for s, width in zip(shares, (9, 15, 11, 8), strict=True))


if __name__ == "__main__":
    main()
