"""Links become outlinks, one for each URL. This is the second half of the update job's mapper."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, hosts_of, matching, moment, to_rows, to_table, with_columns
from mrcrawl.frontier import outlinks, pagers
from mrcrawl.frontier.attachments import rank_of, without_links_from_outside
from mrcrawl.frontier.order import ADDITIVE, link_scores, sitemap_score
from mrcrawl.frontier.twins import under_seeds_names
from mrcrawl.mapreduce.inputs import UpdateOptions
from mrcrawl.mapreduce.task import Task
from mrcrawl.records import Outlink, PageLink
from mrcrawl.store.commit import page_count
from mrcrawl.store.tables import ANSWERS, LINKS, REPLAYS, ROBOTS, SITEMAPS, URLS
from mrcrawl.urls.normalize import host_of
from mrcrawl.watch.hints import hinted


def from_new_pages(
    task: Task, links: pa.Table, sources: pa.Table, changes: pa.Table, parsed: pa.Table
) -> Iterator[pa.Table]:
    """Follow the links of pages that have just been downloaded, and pass their rows on."""
    followed, latest = _followed(task, links, sources), task.current_pass
    news = partial(are_new, task, followed)
    if latest.number > 1:
        parsed = pagers.with_all_new(parsed, followed, sources, news)
    followed, parsed = pagers.without_repeats(
        task.reader, followed, sources, parsed, latest.refresh
    )
    yield parsed
    if task.settings.skip_waste:
        followed = pagers.without_resorted(task.reader, followed, sources)
    if latest.refresh:
        followed = pagers.posted_again(followed)
    else:
        followed = pagers.turn_pages(followed, sources, parsed, news)
        if latest.number > 1:
            yield from hinted(task.reader, links, sources, changes)
    found = _follow(task, followed, sources, least_cash=0.0)
    redirects = pc.is_valid(found["redirected_from"])
    if pc.any(redirects).as_py():
        moved = outlinks.with_hosts(found.filter(redirects))
        known = task.reader.find(URLS, moved, ["url", "redirected_from", "hops"])
        yield outlinks.with_loops(moved, known)
        found = found.filter(pc.invert(redirects))
    yield _combined(task, found)


def from_stored_pages(task: Task, links: pa.Table, sources: pa.Table, rescore: bool) -> pa.Table:
    """Follow links that have been followed before."""
    least_cash = 1 / max(page_count(task.plan.counts), 1)
    found = _follow(task, _followed(task, links, sources), sources, least_cash)
    if task.settings.fetch_order in ADDITIVE and not rescore:  # They have been counted.
        found = with_columns(found, score=pc.multiply(found["score"], 0.0))
    return _combined(task, found)


def from_bucket(task: Task, bucket: int, options: UpdateOptions) -> Iterator[pa.Table]:
    """Follow the links of pages to replay, the sitemaps of robots.txt, and pages' folders."""
    reader, settings = task.reader, task.settings
    refresh = any(latest.refresh for latest in task.plan.passes[-1:])
    replayed = None if options.replay else reader.read(REPLAYS, bucket)["url"]
    for links in reader.scan(LINKS, bucket, keys=replayed):
        sources = reader.read(URLS, bucket, outlinks.SOURCE_COLUMNS, links["source"].unique())
        yield from_stored_pages(task, links, sources, options.rescore)
    if (links := pagers.posted_by_unchanged(reader, bucket, refresh)) is not None:
        sources = reader.read(URLS, bucket, outlinks.SOURCE_COLUMNS, links["source"].unique())
        yield from_stored_pages(task, links, sources, rescore=False)
    if settings.path_ascending:
        known = reader.read(URLS, bucket, keys=replayed)
        yield outlinks.folders_above(known.filter(pc.greater(known["attempts"], 0)))
        tried = reader.read(ANSWERS, bucket, ["url"])["url"]
        yield outlinks.folders_above(reader.read(URLS, bucket, keys=tried))
    for rows in (
        reader.scan(ROBOTS if options.replay else SITEMAPS, bucket) if settings.sitemaps else ()
    ):
        # Another host's sitemap would be a short cut past the depth limit.
        seeded = filter(task.scope.has_seed, rows["host"].unique().to_pylist())
        rows = rows.filter(among(rows["host"], seeded))
        yield outlinks.named_sitemaps(rows, sitemap_score(settings))


def _followed(task: Task, links: pa.Table, sources: pa.Table) -> pa.Table:
    links = without_links_from_outside(outlinks.followed(links, task.settings), sources, task.scope)
    return under_seeds_names(links, sources, task.reader)


def _follow(task: Task, links: pa.Table, sources: pa.Table, least_cash: float) -> pa.Table:
    if not links.num_rows:
        return to_table(Outlink, [])
    source = matching(sources.select(outlinks.SOURCE_COLUMNS), "url", links["source"])
    scores = link_scores(links, source, task.settings, task.reader, least_cash)
    return outlinks.outlinks(links, source, scores)


def _combined(task: Task, found: pa.Table) -> pa.Table:
    return outlinks.with_hosts(outlinks.combine(found, task.settings))


def are_new(task: Task, links: pa.Table, urls: Any) -> Any:
    """A mask of the URLs that are in scope, and that no list read to its end has shown."""
    entries = pa.table({"url": urls, "host": hosts_of(urls)})
    known, latest = task.reader.find(URLS, entries, ["url", "found_at"]), task.current_pass
    old = known.filter(pc.less(known["found_at"], moment(latest.unread_since or latest.started_at)))
    unseen = entries["url"].filter(pc.invert(among(urls, old["url"])))
    ranks = {
        str(link.target): rank_of(link)
        for link in to_rows(PageLink, links.filter(among(links["target"], unseen)))
    }
    rejection = task.scope.rejection
    return among(urls, (u for u in ranks if not rejection(u, host_of(u), attachment=ranks[u])))
