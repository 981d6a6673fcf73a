#!/usr/bin/env python3
"""Kill a crawl at random moments, and check that it ends as an undisturbed one does.

scripts/soak.py [--kills 50] [--seed 1]
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from processes import members, strays
from sites import MRCRAWL, LoopbackSite, outcome, page, redirect, shortest_pause

from mrcrawl import Store, UsageError

DELAY = 0.02


def build_web(chance, sites):
    urls = [site.url(f"/{n}") for site in sites for n in range(40)]
    for site in sites:
        for n in range(40):
            onward = [site.url(f"/{n + 1}"), *chance.sample(urls, chance.random() < 0.3)]
            body = redirect(onward[0]) if n % 13 == 12 else page(f"Page {n % 30}", *onward)
            site.serve(f"/{n}", body)


def fetched(store):
    """The URLs whose download has been committed."""
    with contextlib.suppress(UsageError):
        return set(Store(store).table("fetches")["url"].to_pylist())
    return set()


def kill_one(chance, process):
    """The driver, its whole group, or one worker and a moment later the driver."""
    victim = chance.choice(["driver", "group", "worker"])
    workers = [pid for pid, command in members(process.pid).items() if "pool:serve" in command]
    with contextlib.suppress(ProcessLookupError):
        if victim == "worker" and workers:
            os.kill(chance.choice(workers), signal.SIGKILL)
            time.sleep(chance.random())
        (os.killpg if victim == "group" else os.kill)(process.pid, signal.SIGKILL)


def disturbed(chance, command, store, sites, most):
    """Crawl to the end, with up to so many kills on the way. Return how many there were."""
    kills = 0
    while True:
        done = fetched(store)
        earlier = [len(site.paths()) for site in sites]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as crawl:
            # Most kills wait for the first request, so that they do not all hit the start-up.
            patient = chance.random() < 0.8
            while patient and crawl.poll() is None and earlier == [len(s.paths()) for s in sites]:
                time.sleep(0.01)
            with contextlib.suppress(subprocess.TimeoutExpired):
                crawl.wait(chance.uniform(0, 2.0) if kills < most else None)
            if crawl.poll() is None:
                kill_one(chance, crawl)
        assert crawl.returncode in (0, -signal.SIGKILL), crawl.returncode
        deadline = time.monotonic() + 5
        while members(crawl.pid):
            assert time.monotonic() < deadline, f"{members(crawl.pid)} outlived the driver"
            time.sleep(0.1)
        asked = {s.url(p) for s, n in zip(sites, earlier, strict=True) for p in s.paths()[n:]}
        assert not asked & done, "a committed download was repeated"
        kills += crawl.returncode != 0
        if (done and Store(store).commit.passes[-1].finished_at) or not crawl.returncode:
            return kills, not crawl.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance, kills, crawls = random.Random(arguments.seed), 0, 0
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites = [stack.enter_context(LoopbackSite(f"127.0.0.{n + 1}")) for n in range(4)]
        build_web(chance, sites)
        crawl = [*MRCRAWL, "crawl", *(s.url("/0") for s in sites), "--depth=50", f"--delay={DELAY}"]
        subprocess.run([*crawl, "-o", folder / "calm"], check=True, stderr=subprocess.DEVNULL)
        expected, repeats = outcome(Store(folder / "calm")), 0
        while kills < arguments.kills:
            for site in sites:
                site.requests.clear()
            store = folder / f"store-{(crawls := crawls + 1)}"
            left = arguments.kills - kills
            more, swept = disturbed(chance, [*crawl, "-o", store], store, sites, left)
            kills += more
            assert outcome(Store(store)) == expected, "the crawl differs from an undisturbed one"
            assert not (swept and strays(store)), strays(store)
            assert min(map(shortest_pause, sites)) >= 0.9 * DELAY, "a pause was cut short"
            repeats += sum(n - 1 for site in sites for n in Counter(site.paths()).values())
    print(f"{kills} kills in {crawls} crawls of {len(expected)} URLs; {repeats} repeated requests.")


if __name__ == "__main__":
    main()
