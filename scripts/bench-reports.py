#!/usr/bin/env python3
"""Time every reading command on made-up stores of two sizes. Linux only; nothing is fetched.

    scripts/bench-reports.py [NAME...] [--pages 100000 1000000] [--hosts 1 2000] [--keep FOLDER]

A page has 600 characters and 8 links, and as many URLs wait behind the depth limit. In a second
pass a tenth of the pages are new, one in a thousand has changed, and as many have gone.
From the first size to the last, a command's time may grow by a fifth more than the store does.
No process may pass 1 GiB, and `status` and `explain` must answer within a second.
So must each view of the console, on its first visit; `filled` is when its placeholders are gone.
Each result is one JSON line. The exit status is 1 if one misses its target.
"""

import argparse
import io
import json
import multiprocessing
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import requests

from mrcrawl import Crawler, Settings
from mrcrawl.base.arrow import to_table
from mrcrawl.download.handing_in import WarcFiles
from mrcrawl.driver.surveying import survey
from mrcrawl.driver.updates import wanted_buckets
from mrcrawl.net.client import Request, Response
from mrcrawl.records import Cause, Change, Fetch, Host, HTMLPage, PageLink, Root, State, URLInfo
from mrcrawl.store import tables
from mrcrawl.store.commit import Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import create_store

COMMANDS = {
    "status": "status STORE",
    "explain": "explain STORE http://site0.test/notices/0/21.html",
    "explain unknown": "explain STORE http://site0.test/nowhere",
    "rules": "rules STORE",
    "changes": "changes STORE -o OUT/a.jsonl",
    "changes of all": "changes STORE --since 1 -o OUT/a.jsonl",
    "changes that match": "changes STORE --match word7 -o OUT/a.jsonl",
    "export pages": "export STORE pages --no-markdown -o OUT/a.jsonl",
    "export markdown": "export STORE pages -o OUT/a.parquet",
    "export sqlite": "export STORE pages --no-markdown -o OUT/a.sqlite",
    **{
        f"export {name}": f"export STORE {name} -o OUT/a.parquet"
        for name in "urls links hosts seeds fetches notices dead-links".split()
    },
    "sql": "sql STORE 'SELECT language, count(*), max(title) FROM pages GROUP BY 1'",
    "sql of a page": "sql STORE \"FROM pages WHERE url = 'http://site0.test/notices/0/21.html'\"",
    "mirror": "mirror STORE OUT/mirror",
}
PAGE = "u=http://site0.test/notices/0/101.html"
VIEWS = {
    "console overview": "",
    **{
        f"console {name}": name
        for name in "changes notices hosts failures dead urls seeds settings".split()
    },
    "console alerts": "alerts?q=word7",
    "console search": "search?q=word7",
    "console site": "site?host=site0.test",
    **{f"console {name}": f"{name}?{PAGE}" for name in ("url", "compare", "links")},
}
QUICK = (*VIEWS, "status", "explain", "explain unknown")
BODIES, FILE_PAGES, DAY = 5000, 20_000, 86400


def url_of(host, number):
    return f"http://{host}/notices/{number // 1000}/{number}.html"


def made_up_bodies(session, receipt):
    """The pages share these texts, each with its place in a WARC file."""
    warcs = WarcFiles(session.storage, session.writer.run, 1, 0, "mrcrawl", None)
    chance, bodies = random.Random(1), []
    for number in range(BODIES):
        text = " ".join(f"word{chance.randrange(20_000)}" for _ in range(60))
        body = f"<!doctype html><title>Notice</title><p>{text}</p>".encode()
        head = [b"HTTP/1.1 200 OK\r\n", b"Content-Type: text/html\r\n", b"\r\n"]
        request = Request(url_of("site0.test", number), {})
        response = Response(request, 200, {}, head, io.BytesIO(body), len(body), "", False, None)
        place = warcs.writer.write(response, time.time(), None)._asdict()
        bodies.append((text, len(body), {k: v for k, v in place.items() if "warc" in k}))
    receipt.warcs = warcs.finish(True)
    return bodies


class Rows:
    """Made-up rows of every table, which wait to be written."""

    def __init__(self, bodies, count, first_day):
        self.bodies, self.count, self.first_day = bodies, count, first_day
        self.tables = {}
        self.blank = HTMLPage(**dict.fromkeys(HTMLPage._fields) | HTMLPage._field_defaults)

    def add(self, table, *rows):
        self.tables.setdefault(table, []).extend(rows)

    def version(self, url, host, number, day):
        text, size, place = self.bodies[(number + day) % BODIES]
        at, record = self.first_day + day * DAY + 1, f"<urn:uuid:{uuid.uuid4()}>"
        page = self.blank._replace(url=url, title=f"Notice {number}", text=text, main_text=text)
        page = page._replace(format="html", language="en", fetched_at=at, size=size, depth=1)
        page = page._replace(digest=record, record_id=record, scanned=False, truncated=False)
        self.add(tables.PAGES, page._replace(**place))
        self.add(tables.FETCHES, Fetch(url, host, day + 1, at, "ok", record_id=record, **place))
        return record, at

    def page(self, host, number):
        url, seed, day = url_of(host, number), url_of(host, 0), int(number % 10 == 9)
        record, at = self.version(url, host, number, day)
        self.add(tables.CHANGES, Change(url, host, "new", day + 1, at, record, None))
        info = URLInfo(url, host, State.DONE, depth=min(number, 1), seed=seed, seeded=not number)
        info = info._replace(parent=seed if number else None, found_at=at, fetched_at=at)
        info = info._replace(format="html", record_id=record, record_at=at, text_digest=record)
        if number % 1000 == 101:
            later, at = self.version(url, host, number, 1)
            self.add(tables.CHANGES, Change(url, host, "changed", 2, at, later, record))
            info = info._replace(record_id=later, record_at=at)
        if number % 1000 == 102:
            self.add(tables.CHANGES, Change(url, host, "gone", 2, at + DAY, None, record))
            info = info._replace(state=State.GONE, reason="HTTP 404", format=None)
        deeper = URLInfo(f"{url}?more", host, depth=9, parent=url, seed=seed, found_at=at)
        self.add(tables.URLS, info, deeper._replace(cause=Cause.TOO_DEEP))
        others = (url_of(host, (number * 7 + n) % self.count) for n in range(7))
        self.add(tables.LINKS, *(PageLink(url, to, "More") for to in [deeper.url, *others]))

    def write(self, deltas, bucket, kept=()):
        for table in set(self.tables) - set(kept):
            deltas.write(table, bucket, to_table(table.record, self.tables.pop(table)))
        deltas.end_bucket()


def make_store(folder, pages, hosts):
    create_store(open_storage(str(folder)), Settings().buckets)
    with Crawler(folder, Settings(runner="inline")).session() as session:
        draft, receipt, first_day = session.draft, Receipt(), time.time() - 1.5 * DAY
        draft.buckets = wanted_buckets(session, 2 * pages)
        store = Snapshot(session.storage, draft)
        deltas = Deltas(store, receipt)
        rows = Rows(made_up_bodies(session, receipt), pages // hosts, first_day)
        for bucket in range(draft.buckets):
            for host in (f"site{n}.test" for n in range(hosts)):
                for number in range(rows.count) if store.bucket_of(host) == bucket else ():
                    if not number:
                        rows.add(tables.HOSTS, Host(host, first_day + DAY))
                        rows.add(tables.ROOTS, Root(f"{host}/notices/", host))
                    rows.page(host, number)
                    if len(rows.tables[tables.PAGES]) >= FILE_PAGES:
                        rows.write(deltas, bucket, kept=[tables.URLS])
            rows.write(deltas, bucket)
        deltas.flush()
        receipt.counts.update(dict.fromkeys(["state/done", "state/waiting", "format/html"], pages))
        draft.apply(receipt)
        for day in (0, 1):
            start = first_day + day * DAY
            draft.passes.append(Pass(number=day + 1, started_at=start, finished_at=start + 60))
        survey(session)


def measured(command, store):
    with tempfile.TemporaryDirectory(dir=store.parent) as out, tempfile.TemporaryFile() as said:
        words = [w.replace("STORE", str(store)).replace("OUT", out) for w in shlex.split(command)]
        started, program = time.monotonic(), [sys.executable, "-m", "mrcrawl", *words]
        process = subprocess.Popen(program, stdout=subprocess.DEVNULL, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - started, status
        said.seek(0)
        assert not status or "explain" in words, said.read().decode()
    cpu, mib = usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024
    return {"seconds": round(seconds, 2), "cpu_seconds": round(cpu, 2), "mib": mib}


def visited(view, store):
    """Open a view in a console of its own, and then ask for it again as its script does."""
    program = [sys.executable, "-m", "mrcrawl", "serve", str(store), "--port", "0"]
    process = subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        with requests.Session() as browser:
            browser.trust_env, printed = False, process.stdout.readline().decode().strip()
            browser.get(printed, allow_redirects=False)
            started, answers = time.monotonic(), []
            while not answers or "data-pending" in answers[-1].text:
                time.sleep(0.1 * bool(answers))
                answers.append(browser.get(printed.partition("?")[0] + view))
                answers[-1].raise_for_status()
            filled = time.monotonic() - started
    finally:
        process.terminate()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    return {
        "seconds": round(answers[0].elapsed.total_seconds(), 2),
        "filled": round(filled, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "mib": usage.ru_maxrss // 1024,
    }


def results(folder, arguments):
    for hosts in arguments.hosts:
        stores = [folder / f"{pages}-on-{hosts}" for pages in arguments.pages]
        for store, pages in zip(stores, arguments.pages, strict=True):
            if not store.exists():  # Apart, or its memory would count as each command's.
                maker = multiprocessing.Process(target=make_store, args=(store, pages, hosts))
                maker.start()
                maker.join()
        for name in arguments.names or [*COMMANDS, *VIEWS]:
            measure, what = (visited, VIEWS[name]) if name in VIEWS else (measured, COMMANDS[name])
            runs = [measure(what, store) for store in stores]
            first, last = (run.get("filled", run["seconds"]) for run in (runs[0], runs[-1]))
            growth = last / first
            met = growth <= 1.2 * arguments.pages[-1] / arguments.pages[0]
            met &= runs[-1]["mib"] <= 1024 and (name not in QUICK or runs[-1]["seconds"] <= 1)
            figures = {key: [run[key] for run in runs] for key in runs[0]}
            yield {"command": name, "hosts": hosts, **figures, "met": met}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join([*COMMANDS, *VIEWS]))
    parser.add_argument("--pages", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--hosts", type=int, nargs="+", default=[1, 2000])
    parser.add_argument("--keep", type=Path, help="make the stores here, or use those that are")
    arguments, met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as folder:
        for result in results(arguments.keep or Path(folder), arguments):
            print(json.dumps(result), flush=True)
            met &= result["met"]
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
