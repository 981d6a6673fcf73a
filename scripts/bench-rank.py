#!/usr/bin/env python3
"""Crawl a random web of a million links on loopback, then time `mrcrawl rank` on it."""

import argparse
import random
import resource
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
from sites import LoopbackSite, mrcrawl, page, redirect


def serve_web(sites, pages, links):
    """A tenth of the pages have no links, and one link in fifty goes through a redirect."""

    def url(number, folder="p"):
        return sites[number % len(sites)].url(f"/{folder}/{number}")

    def reply(request):
        _, folder, name = f"{request.path}/".split("/")[:3]
        if not name:
            return ""
        number = int(name)
        if folder == "moved":
            return redirect(url(number), 301)
        chance = random.Random(number)
        targets = [] if number % 10 == 9 else range(links * 10 // 9 + 2)
        targets = [int(pages * chance.random() ** 2) for _ in targets]
        return page(name, *(url(n, "moved" if n % 50 == 1 else "p") for n in targets))

    for site in sites:
        site.serve("*", reply)
    return [url(number) for number in range(pages)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--links", type=int, default=50, help="for each page")
    parser.add_argument("--hosts", type=int, default=20)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = [
            stack.enter_context(LoopbackSite(f"127.0.0.{n + 1}")) for n in range(arguments.hosts)
        ]
        seeds = serve_web(sites, arguments.pages, arguments.links)
        (work / "seeds.txt").write_text("\n".join(seeds))
        mrcrawl("crawl", work / "seeds.txt", "-o", work / "store", "--delay", 0)
        for site in sites:
            site.close()
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        print(mrcrawl("rank", work / "store").stderr.splitlines()[0])
        seconds, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{seconds:.1f} s, and {sum(after[:2]) - sum(before[:2]):.1f} s of CPU")


if __name__ == "__main__":
    main()
