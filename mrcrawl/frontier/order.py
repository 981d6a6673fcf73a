"""The order in which URLs are fetched, and the scores that steer it."""

from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.arrow import matching, with_columns
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Commit
from mrcrawl.store.tables import RANKS, SITERANKS
from mrcrawl.task import Task

ADDITIVE: Final = frozenset({"opic", "inlinks", "pagerank", "authority"})
"""In these orders a URL gathers score from every link to it; in the others the best link counts."""
_DAMPING: Final = 0.85
_SEED_SCORE: Final = 1e12
_SMALLEST_ROUND: Final = 5


def sort_keys(settings: Settings) -> list[tuple[str, str]]:
    score = ("score", "descending")
    match settings.fetch_order:
        case "bfs":
            return [("depth", "ascending"), score]
        case "dfs":
            return [("depth", "descending"), score]
    return [score, ("depth", "ascending")]


def seeds_first(rows: pa.Table, settings: Settings) -> pa.Table:
    """Nothing is known of a seed until it is fetched, so no link's score may outbid it."""
    if settings.fetch_order in ("bfs", "dfs"):
        return rows
    raised = pc.add(rows["score"], _SEED_SCORE)
    return with_columns(rows, score=pc.if_else(pc.equal(rows["depth"], 0), raised, rows["score"]))


def round_size(settings: Settings, commit: Commit, pages_left: int | None) -> int | None:
    """The most URLs in a round that is to be steered by what the round before has found."""
    if settings.fetch_order == "bfs":
        return None
    if settings.fetch_order == "dfs":
        return max(commit.pages // 20, 1)
    return max(_SMALLEST_ROUND, commit.pages // 10, (pages_left or 0) // 20)


def link_scores(task: Task, bucket: int, links: pa.Table, source: pa.Table) -> Any:
    """What each link gives its target. `source` has the row of each link's page."""
    order, whole = task.settings.fetch_order, pc.equal(links["kind"], "redirect")
    if order in ("bfs", "dfs"):
        return source["score"]
    if order == "topic":
        return pc.if_else(whole, source["score"], links["score"])
    if order == "inlinks":
        return pc.if_else(whole, source["score"], 1.0)
    if order == "siterank":
        hosts = matching(task.snapshot.read(SITERANKS, bucket), "host", source["host"])
        return hosts["siterank"].fill_null(0.0)
    # A seed starts with one unit of cash, and as many more as its priority.
    cash = pc.add(source["score"], pc.equal(source["url"], source["seed"]).cast(pa.float64()))
    if order == "opic":
        return pc.multiply(cash, links["share"])
    ranks = task.snapshot.read(RANKS, bucket, keys=pc.unique(links["source"]))
    ranks = matching(ranks, "url", links["source"])
    # A page that is newer than the ranking passes on the score that it has gathered.
    if order == "authority":
        return pc.coalesce(ranks["hub"], pc.multiply(cash, links["share"]))
    return pc.multiply(pc.multiply(pc.coalesce(ranks["pagerank"], cash), links["share"]), _DAMPING)
