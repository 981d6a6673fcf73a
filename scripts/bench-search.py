"""Measure search: how well it ranks a real manual, and how fast it is on many pages.

    python scripts/bench-search.py titles [FOLDER]
    python scripts/bench-search.py speed [PAGES] [--keep STORE]

`titles` crawls a folder of HTML on loopback, by default Debian's postgresql-doc-15, and looks for
each page by its title. `speed` writes made-up pages straight into a store's tables.
Either exits with 1 if it misses its target.
"""

import argparse
import random
import resource
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate
from pathlib import Path

from mrcrawl import Crawler, HTMLPage, Settings, Store, URLInfo
from mrcrawl.base.arrow import bucket_of
from mrcrawl.driver.indexing import update_index
from mrcrawl.records import PageLink
from mrcrawl.search.searcher import Searcher
from mrcrawl.store.commit import Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.tables import INDEX, LINKS, PAGES, URLS
from mrcrawl.store.writer import create_store

MANUAL = "/usr/share/doc/postgresql-doc-15/html"
HOSTS, WORDS_A_PAGE, LINKS_A_PAGE, QUERIES = 200, 600, 20, 1000
COMMON_CHINESE = (
    "的 项目 采购 招标 公告 文件 投标 供应商 时间 服务 工程 单位 要求 管理 信息 合同 建设 资格 "
    "有限公司 地址 联系人 政府 设备 预算 金额 技术 系统 代理 机构 中心 改造 医院 学校 道路"
).split()


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def index(store):
    started = time.perf_counter()
    with Crawler(store).session() as session:
        done = update_index(session)
    return f"{done['indexed']:,} pages in {time.perf_counter() - started:.1f} s"


def titles(folder, store):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        seed = f"http://127.0.0.1:{server.server_port}/index.html"
        Crawler(store, Settings(delay=0, depth=20)).run([seed])
        server.shutdown()
    print(f"Indexed {index(store)}.")
    searcher, pages = Searcher(Store(store)), [p for p in Store(store).pages() if p.title]
    passed = True
    for name, typed in {
        "whole title": lambda title: title,
        "title in lower case, without its number": lambda title: (
            title.split(".\xa0")[-1].split(". ")[-1].lower()
        ),
    }.items():
        tops = [
            (p.url, [hit.url for hit in searcher.search(typed(p.title), 3).hits]) for p in pages
        ]
        first = statistics.mean(top[:1] == [url] for url, top in tops)
        three = statistics.mean(url in top for url, top in tops)
        print(f"By {name}: {first:.1%} first, {three:.1%} in the top three, of {len(pages):,}.")
        passed &= three >= 0.9
    return passed


class Language:
    """Words that are drawn by Zipf's law, so that the commonest are on every page."""

    def __init__(self, chance, common, signs, sizes, gap):
        made = ("".join(chance.choices(signs, k=chance.randint(*sizes))) for _ in range(60_000))
        self.chance, self.words, self.gap = chance, [*common, *made], gap
        self.weights = list(accumulate(1 / (rank + 2) for rank in range(len(self.words))))

    def draw(self, count):
        return self.chance.choices(self.words, cum_weights=self.weights, k=count)

    def text(self, count):
        words, end = self.draw(count), ". " if self.gap else "。"
        return end.join(self.gap.join(words[at : at + 12]) for at in range(0, count, 12))


def add_pages(store, numbers, total, languages):
    def url(number):
        return f"http://site{number % HOSTS}.example/page/{number}"

    with Crawler(store).session() as session:
        draft, receipt, by_bucket = session.draft, Receipt(), defaultdict(list)
        deltas = Deltas(Snapshot(session.storage, draft), receipt)
        for number in numbers:
            by_bucket[bucket_of(f"site{number % HOSTS}.example", draft.buckets)].append(number)
        blank = HTMLPage._make([None] * len(HTMLPage._fields))
        for bucket, mine in by_bucket.items():
            pages, infos, links = [], [], []
            for number in mine:
                language, record_id = languages[number % 3 == 0], f"{draft.number}-{number}"
                text = language.text(WORDS_A_PAGE)
                shared = {"url": url(number), "record_id": record_id}
                shared["format"] = "pdf" if number % 10 == 0 else "html"
                texts = {"title": language.text(6), "text": text, "main_text": text}
                day = f"2025-{number % 12 + 1:02d}-{number % 28 + 1:02d}"
                pages.append(blank._replace(**shared, **texts, published=day, fetched_at=1.75e9))
                infos.append(URLInfo(host=f"site{number % HOSTS}.example", state="done", **shared))
                targets = random.Random(number).sample(range(total), LINKS_A_PAGE)
                words = language.words
                links += [PageLink(url(number), url(n), words[n % len(words)]) for n in targets]
            for table, rows in ((PAGES, pages), (URLS, infos), (LINKS, links)):
                deltas.write(table, bucket, rows)
            deltas.flush()
        draft.apply(receipt)
        draft.counts["format/html"] = draft.counts["state/done"] = total
        session.writer.commit()


def speed(pages, store):
    chance = random.Random(1)
    english = Language(chance, "the of and to in".split(), "etaoinshrdlcumwfgypb", (3, 9), " ")
    signs = [chr(0x4E00 + 7 * number) for number in range(2500)]
    chinese = Language(chance, COMMON_CHINESE, signs, (2, 3), "")
    if not Path(store, "commits").exists():
        create_store(open_storage(store), Settings().buckets)
        add_pages(store, range(pages), pages, (english, chinese))
        print(f"First build: {index(store)}.")
        add_pages(store, chance.sample(range(pages), pages // 100), pages, (english, chinese))
        print(f"After a change to 1% of them: {index(store)}.")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**10
        print(f"Largest worker: {peak:,.0f} MiB.")
    commit, searcher = Store(store).commit, Searcher(Store(store))
    size = sum(file.size for n in commit.filled(INDEX) for file in commit.files(INDEX, n))
    print(f"The index has {searcher.pages:,} pages and {size / 2**20:,.0f} MiB.")
    kinds = {
        "one word": lambda: english.text(1),
        "two or three words": lambda: english.text(chance.randint(2, 3)),
        "phrase": lambda: f'"{english.text(2)}"',
        "Chinese": lambda: chinese.text(chance.randint(1, 3)),
        "with filters": lambda: f"{english.text(1)} format:pdf after:2025-06",
    }
    queries = [(kind, kinds[kind]()) for kind in kinds for _ in range(QUERIES // len(kinds))]
    for _, query in queries[::10]:
        searcher.search(query)
    times = defaultdict(list)
    for kind, query in queries:
        wall, cpu = time.perf_counter(), time.process_time()
        searcher.search(query)
        times[kind].append((time.perf_counter() - wall, time.process_time() - cpu))
    times["all"] = [taken for kind in kinds for taken in times[kind]]
    print(f"{'Milliseconds':<19} {'median':>7} {'95th':>7} {'CPU: median':>12} {'95th':>7}")
    for kind, taken in times.items():
        wall, cpu = (
            [1000 * cut for cut in statistics.quantiles(column, n=20)]
            for column in zip(*taken, strict=True)
        )
        print(f"{kind:<19} {wall[9]:7.1f} {wall[-1]:7.1f} {cpu[9]:12.1f} {cpu[-1]:7.1f}")
    return wall[-1] < 50


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["titles", "speed"])
    parser.add_argument("input", nargs="?")
    parser.add_argument("--keep", metavar="STORE", help="keep the store, or use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = arguments.keep or f"{scratch}/store"
        if arguments.what == "speed":
            return speed(int(arguments.input or 100_000), store)
        if not Path(folder := arguments.input or MANUAL, "index.html").exists():
            parser.error(f"{folder} has no index.html. Install postgresql-doc-15.")
        return titles(folder, store)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
