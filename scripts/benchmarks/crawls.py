"""Whole crawls of the test webs, beside Scrapy."""

import random
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import webs
from benchmarks.measure import GIB, MRCRAWL, Figure, Usage, fresh, mrcrawl, on_store, scaled, timed
from benchmarks.weblab import free_port, serving
from benchmarks.webs import Site, Web, address

PEER = Path(__file__).with_name("scrapy_peer.py")
TWO_PEERS = 'for n in 0 1; do "$@" $n 2 & done; wait'
COMMANDS = {
    "export STORE pages -o OUT/pages.xlsx": 11,
    "export STORE pages -o OUT/pages.csv": 4,
    "export STORE pages -o OUT/pages.jsonl": 2.5,
    "index STORE": 8,
    "mirror STORE OUT/files": 3.5,
    "changes STORE": 2.35,
    "rank STORE": None,
}
"""What is timed on the store of `manuals`, with the most seconds that each may take."""


class Crawl(NamedTuple):
    usage: Usage
    rate: float
    last_page_seconds: float
    faults: Counter

    def __str__(self):
        return f"{self.rate:,.0f} pages/s, {self.usage.mib:,} MiB; {self.fault_list()}"

    def fault_list(self):
        return ", ".join(f"{n:,} {name}" for name, n in self.faults.items()) or "no faults"


def crawl(lab, words, **variables):
    lab.log.clear()
    started = time.monotonic()
    usage, faults = timed(words, env=lab.environment | variables), lab.faults()
    rate = (lab.web.pages - faults["missed"]) / usage.seconds
    return Crawl(usage, rate, lab.last_page_at() - started, faults)


def by_mrcrawl(lab, store):
    flags = ["--depth=10", f"--delay={lab.web.delay_seconds:g}", "--timeout=10"]
    return crawl(lab, [*MRCRAWL, "crawl", lab.seeds, "-o", fresh(store), *flags])


def by_scrapy(lab, python, folder, main_text=""):
    """Where only the processors set the pace, Scrapy gets two processes."""
    words = [python, PEER, lab.seeds, fresh(folder / "scrapy"), lab.web.delay_seconds]
    shell = [] if lab.web.delay_seconds else ["sh", "-c", TWO_PEERS, "sh"]
    return crawl(lab, [*shell, *words], MAIN_TEXT=main_text)


def typical(crawls):
    """The crawl of median speed, with the faults of them all."""
    middle = sorted(crawls, key=lambda crawl: crawl.rate)[(len(crawls) - 1) // 2]
    return middle._replace(faults=sum((crawl.faults for crawl in crawls), Counter()))


def speed(lab, crawls):
    ours = typical(crawls)
    met = not ours.faults and ours.usage.mib < GIB
    return Figure(f"{lab.web.pages:,} pages", str(ours), "No faults, under 1 GiB", met)


def against(peer, ours, theirs, times):
    ratio = typical(ours).rate / typical(theirs).rate
    value = f"**{ratio:.1f} times** its {typical(theirs)}"
    return Figure(f"Against {peer}", value, f"{times} times", ratio >= times)


def news(options, folder):
    """Heavy real pages in gzip over TLS, and a second pass. Needs --real-pages."""
    if not options.real_pages:
        sys.exit("news needs --real-pages FOLDER.")
    ours, again, plain, main_text, store = [], [], [], [], folder / "news"
    with serving(webs.news(free_port(), options.scale, options.real_pages), folder) as lab:
        for _ in range(options.runs):
            ours.append(by_mrcrawl(lab, store))
            again.append(crawl(lab, [*MRCRAWL, "crawl", "-o", store, "--refresh"]))
            if options.scrapy:
                plain.append(by_scrapy(lab, options.scrapy, folder))
                main_text.append(by_scrapy(lab, options.scrapy, folder, main_text="1"))
    yield speed(lab, ours)
    if options.scrapy:
        yield against("Scrapy taking all the text", ours, plain, 3.5)
        yield against("Scrapy with trafilatura", ours, main_text, 8)
    second = typical(again)
    share = second.usage.seconds / typical(ours).usage.seconds
    value = f"{share:.0%} of the first pass's time; {second.fault_list()}"
    yield Figure("Unchanged, with `--refresh`", value, "33%", share <= 1 / 3 and not second.faults)


def manuals(options, folder):
    """Small real pages with no delay, then commands on their store."""
    ours, theirs, store = [], [], folder / "manuals"
    with serving(webs.manuals(free_port(), options.scale), folder) as lab:
        for _ in range(options.runs):
            ours.append(by_mrcrawl(lab, store))
            if options.scrapy:
                theirs.append(by_scrapy(lab, options.scrapy, folder))
    yield speed(lab, ours)
    if options.scrapy:
        yield against("Scrapy taking all the text", ours, theirs, 3.5)
    for command, most in COMMANDS.items():
        usage, what = on_store(command, store), command.replace(" STORE", "").replace("OUT/", "")
        target = (f"{most} s", usage.seconds <= most) if most else ()
        yield Figure(f"`{what}`", str(usage), *target)


def tenders(options, folder):
    """Many slow and uneven sites at a polite pace."""
    with serving(web := webs.tenders(free_port(), options.scale), folder) as lab:
        ours = [by_mrcrawl(lab, folder / "tenders") for _ in range(options.runs)]
        theirs = options.scrapy and by_scrapy(lab, options.scrapy, folder)
    # No crawler that pauses after each answer can finish the slowest site sooner.
    bound = max(len(site.pages) * (site.latency_seconds + web.delay_seconds) for site in web.sites)
    last, middle = median(crawl.last_page_seconds for crawl in ours), typical(ours)
    value = f"Last page at {last:.1f} s, **{last / bound:.2f} times** the bound of {bound:.1f} s"
    met = last <= 1.05 * bound and not middle.faults
    what = f"{web.pages:,} pages on {len(web.sites)} sites"
    yield Figure(what, f"{value}; {middle.fault_list()}", "1.05 times, no faults", met)
    if theirs:
        value = f"Last page at {theirs.last_page_seconds:.1f} s; {theirs.fault_list()}"
        yield Figure("The same by Scrapy", value)


def rounds(_options, folder):
    """What a round costs, on a chain of pages."""
    paths = ["/index.html", *(f"/{n}.html" for n in range(1, 40))]
    pages = {
        path: f'<body><p>Page {n}</p><a href="{paths[(n + 1) % 40]}">Next</a></body>'.encode()
        for n, path in enumerate(paths)
    }
    with serving(Web([Site(address(0), pages)], free_port()), folder) as lab:
        store = fresh(folder / "rounds")
        done = crawl(lab, [*MRCRAWL, "crawl", lab.seeds, "-o", store, "--depth=50", "--delay=0"])
    met = done.usage.seconds < 20 and not done.faults
    yield Figure("A chain of 40 pages", f"{done.usage}; {done.fault_list()}", "20 s", met)


class AnyPage(dict):
    def get(self, path):
        return f"<title>{path}</title><body><p>The notice at {path}.</p></body>".encode()


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def growth(options, folder):
    """A short crawl of a store with millions of waiting URLs."""
    web, seconds = Web([Site(address(n), AnyPage()) for n in range(200)], free_port()), []
    for count in (scaled(500_000, options), scaled(5_000_000, options)):
        store = fresh(folder / "growth")
        with serving(web, folder) as lab:
            urls = (f"http://{address(n % 200)}:{web.port}/n/{n}.html\n" for n in range(count))
            with lab.seeds.open("w") as file:
                file.writelines(urls)
            injected, before = mrcrawl("inject", lab.seeds, "-o", store), size_of(store)
            flags = ["--max-pages=1000", "--delay=0"]
            crawled = mrcrawl("crawl", "-o", store, *flags, env=lab.environment)
        seconds.append(crawled.seconds)
    yield Figure(f"`inject` {count:,} URLs", str(injected), "1 GiB", injected.largest_mib < GIB)
    ratio, added = seconds[1] / seconds[0], size_of(store) / before - 1
    value = f"{crawled}; {ratio:.1f} times as long as from a tenth; adds {added:.1%} to the store"
    met = ratio <= 3 and added < 0.05 and crawled.largest_mib < GIB
    yield Figure("Crawl 1,000 of them", value, "3 times, 5%, 1 GiB", met)


def bodies(options, folder):
    """Twenty large files at once: half of random bytes, and half of text."""
    size = scaled(80_000_000, options)
    kinds = [random.Random(0).randbytes(size), (b"Line of a long log.\n" * (size // 20))]
    sites = [Site(address(n), {"/index.html": kinds[n % 2]}) for n in range(20)]
    with serving(Web(sites, free_port()), folder) as lab:
        done = crawl(lab, [*MRCRAWL, "crawl", lab.seeds, "-o", fresh(folder / "bodies")])
    value, met = f"{done.usage}; {done.fault_list()}", done.usage.mib < GIB and not done.faults
    yield Figure(f"Twenty files of {size / 1e6:g} MB at once", value, "1 GiB", met)
