"""Focused crawls of a real manual: their harvest, and the threshold's accuracy.

A page is wanted if the topic's words occur in its text eight times or more in all, in any
letter case, also inside longer words.
"""

from statistics import fmean

from benchmarks.measure import Figure, fresh, scaled
from benchmarks.weblab import free_port, serving
from benchmarks.webs import postgres_manual
from mrcrawl import Crawler, Settings, Store

BUDGET = 100
TOPICS = [
    "replication standby", "trigger", "collation locale",
    "vacuum", "json", "partition", "authentication password", "cursor", "timestamp interval",
    "checkpoint", "foreign wrapper", "privilege", "encoding", "aggregate", "savepoint rollback",
    "planner statistics",
]  # fmt: skip


def crawled(store, *seeds, **settings):
    Crawler(store, Settings(delay=0, depth=20, **settings)).run(seeds)
    return Store(store).table("pages").to_pylist()


def topics(options, folder):
    """What a crawl of 100 pages with --topic finds of the PostgreSQL manual."""
    whole, shares = fresh(folder / "whole"), []
    with serving(postgres_manual(free_port()), folder) as lab:
        texts = {page["url"]: page["text"].lower() for page in crawled(whole, lab.seeds)}
        broad = {
            page["url"] for page in crawled(fresh(folder / "part"), lab.seeds, max_pages=BUDGET)
        }
        for topic in TOPICS[: scaled(len(TOPICS), options)]:
            wanted = {u for u, text in texts.items() if sum(map(text.count, topic.split())) >= 8}
            pages = crawled(fresh(folder / "part"), lab.seeds, topic=topic, max_pages=BUDGET)
            focused = {page["url"] for page in pages}
            # With no page allowed, a new topic only judges the stored ones again.
            judged = {p["url"] for p in crawled(whole, topic=topic, max_pages=0) if p["on_topic"]}
            recalls = [len(wanted & found) / len(wanted) for found in (focused, broad, judged)]
            shares.append([*recalls, len(wanted & judged) / max(len(judged), 1)])
    harvest, breadth_first, recall, precision = map(fmean, zip(*shares, strict=True))
    what = f"Wanted pages found in {BUDGET} of {len(texts):,}, mean of {len(shares)} topics"
    yield Figure(what, f"{harvest:.0%}; breadth-first finds {breadth_first:.0%}")
    yield Figure("`on_topic`", f"Precision {precision:.0%}, recall {recall:.0%}")
