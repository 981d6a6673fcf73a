"""Search: how well it ranks a real manual, and how fast it is on many pages."""

import random
import statistics
import time
from collections import defaultdict
from itertools import accumulate

from benchmarks.measure import Figure, fresh, mrcrawl, scaled
from benchmarks.stores import BLANK_PAGE, Filling, host_names, new_store
from benchmarks.weblab import free_port, serving
from benchmarks.webs import postgres_manual
from mrcrawl import Crawler, Settings, Store, URLInfo
from mrcrawl.records import PageLink
from mrcrawl.search.searcher import Searcher
from mrcrawl.store.tables import LINKS, PAGES, URLS

HOSTS, WORDS_A_PAGE, LINKS_A_PAGE, QUERIES = 200, 600, 20, 1000
COMMON_CHINESE = (
    "的 项目 采购 招标 公告 文件 投标 供应商 时间 服务 工程 单位 要求 管理 信息 合同 建设 资格 "
    "有限公司 地址 联系人 政府 设备 预算 金额 技术 系统 代理 机构 中心 改造 医院 学校 道路"
).split()


def titles(_options, folder):
    """Search the PostgreSQL manual for each page by its title."""
    store = fresh(folder / "titles")
    with serving(postgres_manual(free_port()), folder) as lab:
        Crawler(store, Settings(delay=0, depth=20)).run([lab.seeds])
    mrcrawl("index", store)
    searcher, found = Searcher(Store(store)), []
    for page in Store(store).pages():
        typed = (page.title or "").split(".\xa0")[-1].split(". ")[-1].lower()
        found.append([hit.url == page.url for hit in searcher.search(typed, 3).hits])
    first, three = (statistics.mean(any(hits[:n]) for hits in found) for n in (1, 3))
    value = f"{first:.1%} first, {three:.1%} in the top three"
    yield Figure(f"Find {len(found):,} pages by title", value, "90% in the top three", three >= 0.9)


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
    hosts, by_host = host_names(HOSTS), defaultdict(list)
    for number in numbers:
        by_host[hosts[number % HOSTS]].append(number)

    def url(number):
        return f"http://{hosts[number % HOSTS]}/page/{number}"

    for bucket, names in store.by_bucket(by_host):
        pages, infos, links = [], [], []
        for number in (number for host in names for number in by_host[host]):
            language = languages[number % 3 == 0]
            text, day = language.text(WORDS_A_PAGE), f"2025-{number % 12 + 1:02d}-15"
            shared = {"url": url(number), "record_id": f"{store.draft.number}-{number}"}
            shared["format"] = "pdf" if number % 10 == 0 else "html"
            texts = {"title": language.text(6), "text": text, "main_text": text}
            pages.append(BLANK_PAGE._replace(**shared, **texts, published=day, fetched_at=1.75e9))
            infos.append(URLInfo(host=hosts[number % HOSTS], state="done", **shared))
            targets, words = (
                random.Random(number).sample(range(total), LINKS_A_PAGE),
                language.words,
            )
            links += [PageLink(url(number), url(n), words[n % len(words)]) for n in targets]
        for table, rows in ((PAGES, pages), (URLS, infos), (LINKS, links)):
            store.deltas.write(table, bucket, rows)
    store.draft.counts["format/html"] = store.draft.counts["state/done"] = total
    store.commit()


def speed(options, folder):
    """Index 100,000 made-up pages, a third of them Chinese, and query them."""
    chance, pages, store = random.Random(1), scaled(100_000, options), fresh(folder / "search")
    english = Language(chance, "the of and to in".split(), "etaoinshrdlcumwfgypb", (3, 9), " ")
    signs = [chr(0x4E00 + 7 * number) for number in range(2500)]
    chinese = Language(chance, COMMON_CHINESE, signs, (2, 3), "")
    with new_store(store, pages) as filling:
        add_pages(filling, range(pages), pages, (english, chinese))
    yield Figure(f"`index` {pages:,} pages", str(mrcrawl("index", store)))
    with Crawler(store).session() as session:
        changed = chance.sample(range(pages), pages // 100)
        add_pages(Filling(session), changed, pages, (english, chinese))
    yield Figure("`index` after 1% have changed", str(mrcrawl("index", store)))
    kinds = [
        lambda: english.text(1),
        lambda: english.text(chance.randint(2, 3)),
        lambda: f'"{english.text(2)}"',
        lambda: chinese.text(chance.randint(1, 3)),
        lambda: f"{english.text(1)} format:pdf after:2025-06",
    ]
    queries, times = [kinds[n % len(kinds)]() for n in range(QUERIES)], []
    searcher = Searcher(Store(store))
    for query in [*queries[::11], *queries]:  # The first ones warm the caches.
        started = time.perf_counter()
        searcher.search(query)
        times.append(1000 * (time.perf_counter() - started))
    cuts = statistics.quantiles(times[-QUERIES:], n=20)
    value = f"Median {cuts[9]:.1f} ms, 95th percentile {cuts[-1]:.1f} ms"
    yield Figure(f"{QUERIES:,} queries", value, "95th under 50 ms", cuts[-1] < 50)
