#!/usr/bin/env python3
"""Check that a task's work does not grow with the store. Linux only; only loopback is used.

    scripts/bench-scale.py [rounds] [seed] [files] [--millions 5 50]

rounds  Plans and merges rounds on made-up stores, with the real jobs and a made-up download.
        From the first size to the last, a task's memory and the bytes that it reads to start
        may grow by half, and so may a round's files for each task and bucket. Below 4 million
        URLs the buckets are not full yet, so a task needs less.
seed    Adds a seed on another host to a store of 100,000 pages with 100 links each.
        The target is 10 s and 512 MiB.
files   Counts the files after a crawl of 1,500 pages with 16 tasks and 64 buckets.
        The target is 1,400; mrcrawl 0.1.0 made about 2,500.

Each result is one JSON line. The exit status is 1 if one misses its target.
"""

import argparse
import io
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl import Crawler, Settings, Store
from mrcrawl.base.arrow import TIME, conform
from mrcrawl.download.downloader import PART_SECONDS, DownloadOptions
from mrcrawl.download.fetch_list import FetchList, load_work
from mrcrawl.download.handing_in import WarcFiles, write_results
from mrcrawl.download.visit import Results
from mrcrawl.driver.round import Budget, Round, limits_of, partition
from mrcrawl.driver.updates import BacklogUpdate, wanted_buckets
from mrcrawl.mapreduce.inputs import LIST_TABLES
from mrcrawl.mapreduce.task import Task
from mrcrawl.net.client import Request, Response
from mrcrawl.parse.process import supervisor
from mrcrawl.records import Fetch, Outcome, Outlink, PageLink, Root, State, URLInfo
from mrcrawl.runners.cluster import ClusterRunner
from mrcrawl.runners.runner import Runner, job_class
from mrcrawl.store import paths
from mrcrawl.store.commit import Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.disk import DiskStorage
from mrcrawl.store.parts import Part, part_path
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.tables import LINKS, OFFSITE, ROOTS, URLS
from mrcrawl.store.writer import create_store

sys.path.insert(0, str(Path(__file__).with_name("weblab")))
from bench import free_port, served
from webs import Site, address

MARGIN = 1.5
HOST_URLS = 500
PAGE_SHARE = 0.05
"""Of a made-up download's answers. The rest are 404s, which are merged but cost no parsing."""


def url_of(host, number):
    return f"http://site{host}.test/notices/{number}.html"


def joined(*pieces):
    return pc.binary_join_element_wise(*pieces, "")


def cross(values, count):
    """Each value so many times, and beside it the numbers up to that count, as strings."""
    index = pa.arange(0, len(values) * count)
    outer = pc.divide(index, count)
    return values.take(outer), pc.subtract(index, pc.multiply(outer, count)).cast(pa.string())


def url_rows(hosts, state):
    """The first URL of each host is its seed."""
    host, number = cross(pa.array(hosts), HOST_URLS)
    seed, seeded = joined("http://", host, "/notices/0.html"), pc.equal(number, "0")
    now = pa.repeat(pa.scalar(int(time.time() * 1000), TIME), len(host))
    columns = {
        "url": joined("http://", host, "/notices/", number, ".html"),
        "host": host,
        "state": pa.repeat(state.value, len(host)),
        "depth": pc.if_else(seeded, 0, 1),
        "parent": pc.if_else(seeded, None, seed),
        "seed": seed,
        "seeded": seeded,
        "anchor": joined("Notice ", number),
        "found_at": now,
        "due_at" if state == State.WAITING else "fetched_at": now,
    }
    return conform(URLInfo, pa.table(columns))


@contextmanager
def made_up_store(folder, urls, state, more=lambda deltas, rows: None):
    """Yield a session on a store in its first pass. `more` is given each bucket's URLs."""
    create_store(open_storage(str(folder)), Settings().buckets)
    with Crawler(folder, Settings(runner="inline")).session() as session:
        draft, receipt, hosts = session.draft, Receipt(), defaultdict(list)
        draft.buckets = wanted_buckets(session, urls)
        store = Snapshot(session.storage, draft)
        deltas = Deltas(store, receipt)
        for host in (f"site{n}.test" for n in range(urls // HOST_URLS)):
            hosts[store.bucket_of(host)].append(host)
        for bucket, names in sorted(hosts.items()):
            deltas.write(URLS, bucket, rows := url_rows(names, state))
            deltas.write(ROOTS, bucket, [Root(f"{name}/notices/", name) for name in names])
            more(deltas, rows)
            deltas.end_bucket()
            receipt.counts[f"state/{state}"] += len(rows)
            receipt.queued[bucket] = pc.count(rows["due_at"]).as_py()
        deltas.flush()
        draft.apply(receipt)
        draft.passes.append(Pass(number=1, started_at=time.time()))
        session.writer.commit()
        yield session


def made_up_page(url, hosts, chance):
    """It links to known and new URLs of its host, to other seeds' hosts, and out of the scope."""
    links = [f"{chance.randrange(HOST_URLS * 5 // 4)}.html" for _ in range(16)]
    links += [url_of(chance.randrange(hosts), chance.randrange(HOST_URLS)) for _ in range(3)]
    links.append(url_of(hosts + chance.randrange(hosts), 0))
    anchors = "".join(f'<li><a href="{link}">Notice {link}</a>' for link in links)
    body = f"<!doctype html><title>Notice</title><p>The notice at {url}.</p>{anchors}".encode()
    return Response(
        request=Request(url, {}),
        status=200,
        headers={},
        head=[b"HTTP/1.1 200 OK\r\n", b"Content-Type: text/html; charset=utf-8\r\n", b"\r\n"],
        body=io.BytesIO(body),
        size=len(body),
        digest=f"made-up:{url}",
        truncated=False,
        address=None,
    )


def made_up_download(arguments, line, hosts):
    """Answer a whole fetch list, in as many parts as a cluster's round has."""
    task = Task(*(argument.partition("=")[2] for argument in arguments))
    given, options = FetchList.model_validate_json(line), task.options(DownloadOptions)
    work, run = load_work(task.reader, given, LIST_TABLES), task.plan.run
    warcs = WarcFiles(task.storage, run, options.round, given.number, "mrcrawl", None)
    chance, count = random.Random(line), round(options.seconds / PART_SECONDS)
    for number in range(count):
        fetches, now, last = [], time.time(), number == count - 1
        for info in work.urls[number::count]:
            fetch = Fetch(info.url, info.host, 1, now, Outcome.NOT_FOUND, http_status=404)
            if chance.random() < PAGE_SHARE:
                page = made_up_page(info.url, hosts, chance)
                place = warcs.writer.write(page, now, None)._asdict()
                fetch = fetch._replace(outcome=Outcome.OK, http_status=200, **place)
                fetch = fetch._replace(size=page.size, digest=page.digest)
            fetches.append(fetch)
        asked = [host._replace(answered_at=now, served_pass=1) for host in work.hosts]
        rules = [row._replace(text="", fetched_at=now) for row in work.robots if not row.fetched_at]
        results = Results(fetches, asked, [] if number else rules, [])
        receipt = write_results([results], task.reader, run, task.settings)
        receipt.warcs = warcs.finish(last)
        busy = [] if last else None
        part = Part(receipt=receipt, planned_from=task.plan.number - 1, seconds=0, busy=busy)
        path = part_path(paths.round_folder(run, options.round), given.number, number)
        task.storage.publish(path, part.model_dump_json().encode())


def measured_task(name, arguments, source, target):
    """Run a task. Return its peak memory, and the bytes that it read before any table's file."""
    sizes, read = [], DiskStorage.read

    def counting(storage, path, *span):
        data = read(storage, path, *span)
        sizes.append(len(data))
        return data

    def opening(storage, path, open=DiskStorage.open):
        sizes.extend([None] if paths.DATA.fullmatch(path) else [])
        return open(storage, path)

    DiskStorage.read, DiskStorage.open = counting, opening
    with source.open("rb") as stdin, target.open("wb") as stdout:
        job_class(name)(arguments).sandbox(stdin, stdout, io.BytesIO()).execute()
    supervisor.stop()
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return {"mib": peak // 1024, "start_bytes": sum(sizes[: [*sizes, None].index(None)])}


class MeasuringRunner(Runner):
    """Runs jobs as a cluster does: with its limits, and each task in a new process."""

    round_seconds = ClusterRunner.round_seconds
    gap_seconds = ClusterRunner.gap_seconds
    concurrent = False
    tasks = 0

    def __init__(self, session, tasks, list_urls, hosts):
        super().__init__(session.storage, session.settings, session.writer.lease)
        self.tasks, self.urls_per_task, self._hosts = tasks, list_urls, hosts
        self.peaks, self.seconds = Counter(), defaultdict(list)
        spawn, cores = multiprocessing.get_context("spawn"), len(os.sched_getaffinity(0))
        self._pool = ProcessPoolExecutor(cores, spawn, max_tasks_per_child=1)

    def run(self, submission):
        if submission.name == "download":
            work = (repeat(submission.arguments), submission.inputs, repeat(self._hosts))
            list(self._pool.map(made_up_download, *work))
            return []
        started, folder = time.monotonic(), Path(self.storage.uri, submission.folder)
        folder.mkdir()
        shares = [[] for _ in range(submission.reducers)]
        for line in sorted(self._step(submission, folder, "mapper", submission.inputs)):
            shares[int(line[:6]) % len(shares)].append(line)
        lines = self._step(submission, folder, "reducer", [b"".join(share) for share in shares])
        self.seconds[submission.name].append(round(time.monotonic() - started, 1))
        return lines

    def _step(self, submission, folder, kind, inputs):
        sources = [folder / f"{kind}-{number}" for number in range(len(inputs))]
        targets = [source.with_suffix(".out") for source in sources]
        for source, lines in zip(sources, inputs, strict=True):
            source.write_bytes(lines)
        job = repeat(submission.name), repeat([*submission.arguments, f"--{kind}"])
        for task in self._pool.map(measured_task, *job, sources, targets):
            self.peaks |= {f"{submission.name}_{kind}_{name}": n for name, n in task.items()}
        return [line for target in targets for line in target.read_bytes().splitlines(True)]

    def close(self):
        self._pool.shutdown()


def rounds_on(folder, urls, arguments):
    started, files, merged = time.monotonic(), [], Counter()
    with (
        made_up_store(folder, urls, State.WAITING) as session,
        MeasuringRunner(session, arguments.tasks, arguments.list_urls, urls // HOST_URLS) as runner,
    ):
        draft, making = session.draft, round(time.monotonic() - started, 1)
        session.runner, session.round_seconds = runner, runner.round_seconds
        session.runner_for = lambda small: runner
        for _ in range(arguments.rounds):
            before = draft.paths()
            planned = partition(session, sorted(draft.queued), limits_of(session, Budget(), set()))
            download = Round(
                session, planned, Budget(), overlaps=False, after=None, doubts_network=False
            )
            for part in download.take_parts():
                merged += part.receipt.events
            session.writer.commit()
            download.close()
            written = draft.paths()
            merged += BacklogUpdate(session, download.number).finish().events
            files.append(len((written | draft.paths()) - before))
        assert merged["pages"] == merged[Outcome.OK] == draft.counts["state/done"] > 0, merged
        share = max(files) / (runner.tasks + draft.buckets)
        return {
            "urls": urls,
            "buckets": draft.buckets,
            "tasks": runner.tasks,
            "making_seconds": making,
            "answers": merged[Outcome.OK] + merged[Outcome.NOT_FOUND],
            "pages": merged["pages"],
            "seconds": runner.seconds,
            "new_files": files,
            "commit_bytes": len(draft.model_dump_json()),
            "flat": {**runner.peaks, "files_per_task_and_bucket": round(share, 2)},
        }


def rounds(arguments):
    results = []
    for millions in arguments.millions:
        with tempfile.TemporaryDirectory() as folder:
            results.append(rounds_on(folder, round(millions * 1e6), arguments))
        yield results[-1]
    first, last = results[0]["flat"], results[-1]["flat"]
    growth = {name: round(last[name] / first[name], 2) for name in first}
    yield {"met": max(growth.values()) <= MARGIN, "margin": MARGIN, "growth": growth}


def seed(arguments):
    def add_links(deltas, rows):
        """One link of each page leaves the scope, to one of a hundred hosts."""
        source, number = cross(rows["url"], 99)
        target = pc.replace_substring_regex(source, r"\d+\.html$", "")
        links = pa.table({"source": source, "target": joined(target, number, ".html")})
        hosts = pa.array(f"other{n % 100}.test" for n in range(len(rows)))
        away = joined("http://", hosts, "/", rows["host"], "/", rows["anchor"])
        away = pc.replace_substring(away, " ", "")
        leaving = pa.table({"source": rows["url"], "target": away})
        deltas.spread(LINKS, conform(PageLink, pa.concat_tables([links, leaving])))
        found = {"url": away, "host": hosts, "depth": pc.add(rows["depth"], 1)}
        deltas.spread(OFFSITE, conform(Outlink, pa.table(found | {"parent": rows["url"]})))

    with tempfile.TemporaryDirectory() as folder:
        with made_up_store(folder, arguments.pages, State.DONE, add_links) as session:
            session.draft.counts["format/html"] = arguments.pages
            session.writer.commit()
        # With no round allowed, the run makes no request.
        crawl = ["crawl", "http://other0.test/", "-o", folder, "--rounds=0"]
        (run,), _ = served([], free_port(), crawl)
        queued = Store(folder).commit.queued.total()
    met = not run["exit"] and queued == 1 + arguments.pages // 100
    yield {"met": met and run["seconds"] < 10 and run["peak_mib"] < 512, "queued": queued, **run}


def files(_):
    def page(number):
        links = "".join(f'<a href="/{n}">{n}</a>' for n in range(2 * number + 1, 15)[:2])
        return f"<body><p>Page {number}</p>{links}</body>".encode()

    port, pages = free_port(), {f"/{n}": page(n) for n in range(15)}
    sites = [Site(address(n), pages) for n in range(100)]
    seeds = [f"http://{site.address}:{port}/0" for site in sites]
    with tempfile.TemporaryDirectory() as folder:
        crawl = ["crawl", *seeds, "-o", folder, "--delay=0", "--tasks=16", "--buckets=64"]
        (run,), asked = served(sites, port, crawl)
        found = Counter(path.parent.name for path in Path(folder).rglob("*/*") if path.is_file())
    met = asked == 1500 and not run["exit"] and found.total() < 1400
    yield {"met": met, "files": found.total(), "by_folder": found, **run}


def main():
    benchmarks = {run.__name__: run for run in (rounds, seed, files)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(benchmarks))
    parser.add_argument("--millions", type=float, nargs="+", default=[5, 50], help="of URLs")
    parser.add_argument("--tasks", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--list-urls", type=int, default=ClusterRunner.urls_per_task)
    parser.add_argument("--pages", type=int, default=100_000, help="in the store of `seed`")
    arguments, met = parser.parse_args(), True
    for name in arguments.names or benchmarks:
        for result in benchmarks[name](arguments):
            print(json.dumps({"benchmark": name, **result}), flush=True)
            met &= result.get("met", True)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
