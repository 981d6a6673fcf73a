"""The order in which URLs are fetched, and the scores that steer it."""

from collections.abc import Callable
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import matching, with_columns
from mrcrawl.rank.scores import DAMPING
from mrcrawl.records import State
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Commit
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import RANKS, ROOTS, SITERANKS
from mrcrawl.topics.topic import GUIDE_SCORE

ADDITIVE: Final = frozenset({"opic", "inlinks", "pagerank", "authority"})
"""In these orders a URL gathers score from every link to it; in the others the best link counts."""
RANKED: Final = frozenset({"pagerank", "authority"})
"""In these orders a link's score depends on the latest ranking."""
_SEED_SCORE: Final = 1e12


def sort_keys(settings: Settings) -> list[tuple[str, str]]:
    score = ("score", "descending")
    match settings.fetch_order:
        case "bfs":
            return [("depth", "ascending"), score]
        case "dfs":
            return [("depth", "descending"), score]
    return [score, ("depth", "ascending")]


def with_priorities(
    reader: TableReader, bucket: int, settings: Settings
) -> Callable[[pa.Table], pa.Table]:
    """A function that gives a bucket's queued URLs the scores by which they are sorted."""
    order = settings.fetch_order
    if order in ("bfs", "dfs"):
        return lambda rows: rows
    table, key = (SITERANKS, "host") if order == "siterank" else (RANKS, "url")
    ranked = order in table.record._fields
    ranks = reader.read(table, bucket, [key, order]) if ranked else None

    def prioritise(rows: pa.Table) -> pa.Table:
        score = rows["score"]
        if ranks is not None:
            # A URL's own rank, or its host's, is better than what its links suggest.
            score = pc.coalesce(matching(ranks, key, rows[key])[order].cast(pa.float64()), score)
        # Nothing is known of a seed until it is fetched, so no link's score may outbid it.
        seeds = pc.add(rows["score"], _SEED_SCORE)
        return with_columns(rows, score=pc.if_else(pc.equal(rows["depth"], 0), seeds, score))

    return prioritise


def round_size(settings: Settings, commit: Commit) -> int | None:
    """The most URLs in a round that is to be steered by what the round before has found.

    Rounds grow with the crawl, so that their number grows only with its logarithm.
    """
    if settings.fetch_order == "bfs":
        return None
    known = min(commit.pages, (settings.max_pages or commit.pages * 2) // 2)
    if settings.runner in ("hadoop", "emr"):
        # A round costs a cluster a minute, however small it is.
        size = max(20, known // 2)
    else:
        size = max(1, known // 20) if settings.fetch_order == "dfs" else max(5, known // 10)
    if settings.fetch_order == "dfs":
        return size
    # The seeds come first whatever is found, so they may as well come together.
    seeds = commit.rows(ROOTS)
    tried = set(State) - {State.WAITING, State.SKIPPED}
    return max(size, seeds - sum(commit.counts[f"state/{state}"] for state in tried))


def sitemap_score(settings: Settings) -> float:
    """For a sitemap that robots.txt names, which no link gives a score."""
    return GUIDE_SCORE if settings.fetch_order == "topic" else 0.0


def link_scores(
    links: pa.Table, source: pa.Table, settings: Settings, reader: TableReader, least_cash: float
) -> Any:
    """What each link gives its target. `source` has the row of each link's page.

    A page that has gathered no cash, as when it was fetched in another order, has `least_cash`.
    """
    order, redirect = settings.fetch_order, pc.equal(links["kind"], "redirect")
    if order in ("bfs", "dfs"):
        return source["score"]
    if order == "topic":
        return pc.if_else(redirect, source["score"], links["score"])
    if order == "inlinks":
        return pc.if_else(redirect, source["score"], 1.0)
    if order == "siterank":
        # It counts only for a host that has no rank yet.
        hosts = matching(reader.find(SITERANKS, source), "host", source["host"])
        return pc.multiply(pc.coalesce(hosts["siterank"], source["score"]), links["share"])
    # A seed starts with one unit of cash, and as many more as its priority.
    seed = pc.equal(source["url"], source["seed"]).fill_null(False)
    cash = pc.max_element_wise(pc.add(source["score"], seed.cast(pa.float64())), 0.0)
    cash = pc.if_else(pc.equal(cash, 0), least_cash, cash)
    if order == "opic":
        return pc.multiply(cash, links["share"])
    ranks = matching(reader.find(RANKS, source), "url", links["source"])
    # A page that is newer than the ranking passes on the score that it has gathered.
    if order == "authority":
        return pc.coalesce(ranks["hub"], pc.multiply(cash, links["share"]))
    passed = pc.multiply(pc.coalesce(ranks["pagerank"], cash), links["share"])
    return pc.if_else(redirect, passed, pc.multiply(passed, DAMPING))
