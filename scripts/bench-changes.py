"""Time `changes`, `status` and the health exports on a made-up store. No network is used.

    python scripts/bench-changes.py [SITES] [NOTICES_A_SITE]

Each site has one list. The last of five passes adds ten notices a site, and amends one.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from mrcrawl.crawler import Crawler
from mrcrawl.driver.session import open_writer
from mrcrawl.driver.surveying import survey
from mrcrawl.records import Change, Fetch, HTMLPage, PageLink, Root, State, URLInfo
from mrcrawl.store import tables
from mrcrawl.store.commit import Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import create_store

PASSES, A_DAY, DAY = 5, 10, 86400.0
START = time.time() - PASSES * DAY
TEXT = "本项目已具备招标条件，现对该项目的施工进行公开招标。\n" * 20
BLANK = HTMLPage._make([None] * len(HTMLPage._fields))._replace(format="html", size=0)
COMMANDS = [
    "changes {}",
    "changes {} --match 第0号",
    "changes {} --since 1",
    "status {}",
    "export {} hosts",
    "export {} seeds",
    "export {} dead-links",
]


def version(url: str, host: str, number: int, title: str, text: str, first: bool) -> Iterator[Any]:
    at, name = START + number * DAY, f"{url}@{number}"
    page = BLANK._replace(url=url, title=title, text=text, main_text=text, fetched_at=at)
    yield tables.PAGES, page._replace(record_id=name, digest=name)
    yield tables.CHANGES, Change(url, host, "new" if first else "changed", number, at, name, None)
    yield tables.FETCHES, Fetch(url, host, number, at, "ok", record_id=name)


def site(host: str, notices: int) -> Iterator[Any]:
    home = f"http://{host}/"
    known = URLInfo(home, host, State.DONE, seed=home, format="html", visits=1, fetched_at=START)
    titles = [f"第{n}号道路工程招标公告" for n in range(notices)]
    yield tables.ROOTS, Root(f"{host}/", host)
    yield tables.URLS, known._replace(seeded=True, listing=True)
    yield tables.URLS, URLInfo(f"{home}dead", host, State.GONE, "HTTP 404")
    yield tables.LINKS, PageLink(home, f"{home}dead")
    for number in range(1, PASSES + 1):
        end = notices - (PASSES - number) * A_DAY
        entries = "\n".join(titles[end - 1 : end - 21 : -1])
        yield from version(home, host, number, "招标公告", entries, number == 1)
        for n in range(0 if number == 1 else end - A_DAY, end):
            url = f"{home}{n}.html"
            yield tables.URLS, known._replace(url=url, parent=home, anchor=titles[n])
            yield tables.LINKS, PageLink(url, home)
            yield from version(url, host, number, titles[n], f"{TEXT}预算：{n}万元", True)
    yield from version(f"{home}0.html", host, PASSES, titles[0], f"{TEXT}预算：9万元", False)


def build(folder: str, sites: int, notices: int) -> None:
    storage = open_storage(folder)
    create_store(storage, 16)
    with open_writer(storage) as writer:
        snapshot, receipt = Snapshot(storage, writer.draft), Receipt()
        deltas = Deltas(snapshot, receipt)
        for host in (f"site{n}.test" for n in range(sites)):
            rows = list(site(host, notices))
            for table in {table for table, _ in rows}:
                deltas.write(table, snapshot.bucket_of(host), [r for t, r in rows if t is table])
        deltas.flush()
        writer.draft.apply(receipt)
        for number in range(1, PASSES + 1):
            at = START + number * DAY
            writer.draft.passes.append(Pass(number=number, started_at=at, finished_at=at))
        writer.commit()
    with Crawler(folder).session() as session:
        survey(session)


def main(sites: int = 2000, notices: int = 500) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, or the commands would inherit its peak of memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(build, folder, sites, notices).result()
        print(f"{sites:,} sites, {sites * notices:,} notices")
        for command in COMMANDS:
            words = [sys.executable, "-m", "mrcrawl", *command.format(folder).split()]
            started = time.monotonic()
            with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
                lines = sum(1 for _ in child.stdout or ())
                _, status, usage = os.wait4(child.pid, 0)
            took = time.monotonic() - started
            if status:
                sys.exit(f"{command} failed")
            print(
                f"{command.format('STORE'):<32} {lines:>9,} lines {took:6.1f} s"
                f" {usage.ru_utime + usage.ru_stime:6.1f} CPU s {usage.ru_maxrss / 1024:5.0f} MB"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
