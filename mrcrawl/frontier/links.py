"""From the links on pages to ways of reaching URLs, and which of those are news."""

from collections.abc import Iterator
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import (
    among,
    conform,
    hosts_of,
    matching,
    moment,
    to_rows,
    to_table,
    with_columns,
)
from mrcrawl.frontier.order import ADDITIVE, link_scores, sitemap_score
from mrcrawl.frontier.scope import Scope
from mrcrawl.mapreduce.task import Task
from mrcrawl.politeness import robots
from mrcrawl.records import State
from mrcrawl.settings import Settings
from mrcrawl.store import tables
from mrcrawl.store.messages import Found
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.normalize import host_of
from mrcrawl.watch.hints import hinted

_SOURCE: Final = [
    "url", "depth", "parent", "seed", "score", "anchor", "redirected_from", "hops", "seeded",
    "needed", "host", "detour", "paged", "fetched_at",
]  # fmt: skip
_ANY: Final = ("seeded", "needed", "trusted", "paged", "turned_to", "again")


def links_to_follow(task: Task, bucket: int, scope: Scope) -> Iterator[pa.Table]:
    """The ways that a bucket's new pages open, and those of its pages that are to be replayed."""
    snapshot, commit = task.snapshot, task.commit
    fresh = commit.fresh(tables.LINKS, bucket)
    for links in snapshot.scan(tables.LINKS, bucket, files=fresh):
        yield _follow(task, bucket, links, scope, fresh=True)
    yield from hinted(task, bucket)
    keys = None if commit.replay else snapshot.read(tables.REPLAYS, bucket)["url"]
    for links in snapshot.scan(tables.LINKS, bucket, keys=keys):
        yield _follow(task, bucket, links, scope, fresh=False)
    if task.settings.path_ascending:
        yield _folders(task, bucket, keys)
    if task.settings.sitemaps:
        files = None if commit.replay else commit.fresh(tables.ROBOTS, bucket)
        maps = _sitemaps(snapshot.read(tables.ROBOTS, bucket, files=files), scope)
        yield with_columns(maps, score=pa.repeat(sitemap_score(task.settings), len(maps)))


def _follow(task: Task, bucket: int, links: pa.Table, scope: Scope, fresh: bool) -> pa.Table:
    unwanted = [] if task.settings.assets else [LinkKind.ASSET]
    links = links.filter(pc.and_not(links["follow"], among(links["kind"], unwanted)))
    sources = task.snapshot.read(tables.URLS, bucket, _SOURCE, pc.unique(links["source"]))
    source = matching(sources, "url", links["source"])
    if fresh and task.commit.passes and not task.current_pass.refresh:
        wanted = _turn_pages(task, scope, links, source)
        links, source = links.filter(wanted), source.filter(wanted)
    scores = link_scores(task, bucket, links, source)
    if task.settings.fetch_order in ADDITIVE and not (fresh or task.commit.rescore):
        scores = pc.multiply(scores, 0.0)  # These links have been counted before.
    kind, target = links["kind"], links["target"]
    redirect = pc.equal(kind, LinkKind.REDIRECT)
    pager = pc.equal(kind, LinkKind.PAGER)
    costs_depth = among(kind, [LinkKind.LINK, LinkKind.ACTION, LinkKind.SCRIPTED])
    scripted = pc.if_else(pc.equal(kind, LinkKind.SCRIPTED), -1, 0)
    # A sitemap passes on its own depth, but only a seed is at depth 0.
    listed = among(kind, [LinkKind.SITEMAP, LinkKind.LISTED])
    depth = pc.add(source["depth"], costs_depth.cast(pa.int64()))
    start = pc.coalesce(source["redirected_from"], links["source"])
    again = _leads_back(task, links, source, start) if fresh else pc.and_(redirect, False)
    found = pa.table(
        {
            "url": target,
            "depth": pc.max_element_wise(depth, listed.cast(pa.int64())),
            "parent": pc.if_else(redirect, source["parent"], links["source"]),
            "seed": source["seed"],
            "score": scores,
            "anchor": pc.if_else(redirect, source["anchor"], links["anchor"]),
            "redirected_from": pc.if_else(redirect, start, None),
            "hops": pc.if_else(costs_depth, 0, pc.add(source["hops"], 1)),
            "seeded": pc.and_(redirect, source["seeded"]),
            "needed": among(kind, [LinkKind.SITEMAP, LinkKind.ASSET]),
            "trusted": links["private"],
            "paged": pager,
            "turned_to": pc.and_(pc.and_(pager, pc.is_valid(source["fetched_at"])), fresh),
            "detour": pc.if_else(
                costs_depth,
                pc.if_else(links["off_topic"], pc.add(source["detour"], 1), 0),
                source["detour"],
            ),
            "acts": pc.if_else(pc.equal(kind, LinkKind.ACTION), 1, scripted),
            "again": again,
            "modified_at": links["modified_at"],
        }
    )
    found = with_columns(found, needed=pc.or_(found["needed"], pc.and_(redirect, source["needed"])))
    found = combine(conform(Found, found), task.settings)
    return _on_site(with_columns(found, host=hosts_of(found["url"])), scope)


def _leads_back(task: Task, links: pa.Table, source: pa.Table, start: pa.Array) -> pa.Array:
    """Which links are redirects to an earlier URL of their own chain."""
    redirect, target = pc.equal(links["kind"], LinkKind.REDIRECT), links["target"]
    back = pc.equal(target, start)
    later = target.filter(pc.and_(redirect, pc.is_valid(source["redirected_from"])))
    if len(later):
        groups = task.by_bucket(pa.table({"url": later, "host": hosts_of(later)}))
        columns = ["url", "redirected_from", "hops"]
        rows = [task.snapshot.read(tables.URLS, n, columns, group["url"]) for n, group in groups]
        known = matching(pa.concat_tables(rows), "url", target)
        earlier = pc.less_equal(known["hops"], source["hops"])
        passed = pc.and_(pc.equal(known["redirected_from"], start), earlier)
        back = pc.or_(back, passed.fill_null(False))
    return pc.and_(redirect, back)


def _turn_pages(task: Task, scope: Scope, links: pa.Table, source: pa.Table) -> pa.Array:
    """Which links to follow. On a revisit, a pager leads on one page, and only after news."""
    again = pc.and_(pc.equal(links["kind"], LinkKind.PAGER), pc.is_valid(source["fetched_at"]))
    if not pc.any(again).as_py():
        return pc.invert(again)
    pagers = links.filter(again).group_by("source").aggregate([("target", "list")])
    nexts = map(_next_page, pagers["source"].to_pylist(), pagers["target_list"].to_pylist())
    pagers = with_columns(pagers, following=pa.array(nexts, pa.string()))
    ordinary = pc.and_(
        among(links["source"], pagers["source"]), pc.equal(links["kind"], LinkKind.LINK)
    )
    # A sidebar of the latest notices would bring news to every page of the list.
    with_entries = links["source"].filter(pc.and_not(ordinary, links["boilerplate"]))
    aside = pc.and_(links["boilerplate"], among(links["source"], with_entries))
    aside = pc.and_(aside, source["paged"]).fill_null(False)
    entries = links.filter(pc.and_not(ordinary, aside)).select(["source", "target"])
    entries = with_columns(entries, host=hosts_of(entries["target"]))
    started_at, eventful = moment(task.current_pass.started_at), set()
    for bucket, rows in task.by_bucket(entries):
        known = task.snapshot.read(tables.URLS, bucket, ["url", "found_at"], rows["target"])
        old = known.filter(pc.less(known["found_at"], started_at))["url"]
        for row in rows.filter(pc.invert(among(rows["target"], old))).to_pylist():
            if not scope.rejection(row["target"], row["host"]):
                eventful.add(row["source"])
    following = matching(pagers, "source", links["source"])["following"]
    turned = pc.and_(among(links["source"], eventful), pc.equal(links["target"], following))
    return pc.or_(pc.invert(again), turned.fill_null(False))


def _next_page(url: str, pages: list[str]) -> str | None:
    """A script pager names every page on every page. A longer number is a higher one."""
    later = [page for page in pages if url not in pages or (len(page), page) > (len(url), url)]
    return min(later, key=lambda page: (len(page), page), default=None)


def _folders(task: Task, bucket: int, replayed: Any) -> pa.Table:
    """Every folder above each page, as if the page linked to them."""
    snapshot, columns = (
        task.snapshot,
        ["url", "host", "depth", "seed", "score", "trusted", "needed", "detour"],
    )
    fetches = snapshot.read(
        tables.FETCHES, bucket, ["url"], files=task.commit.fresh(tables.FETCHES, bucket)
    )
    known = snapshot.read(tables.URLS, bucket, [*columns, "attempts"], replayed)
    pages = [known.filter(pc.greater(known["attempts"], 0)).select(columns)]
    pages.append(snapshot.read(tables.URLS, bucket, columns, fetches["url"]))
    found = []
    for page in to_rows(Found, conform(Found, pa.concat_tables(pages))):
        path = page.url.partition("?")[0]
        ends = [end + 1 for end, sign in enumerate(path) if sign == "/"][3:]
        way = page._replace(depth=page.depth + 1, parent=page.url)
        found += [way._replace(url=path[:end]) for end in ends if not page.needed]
    return to_table(Found, found)


def _on_site(found: pa.Table, scope: Scope) -> pa.Table:
    """Links to other sites stay in the links table alone, until the scope widens."""
    covered = [host for host in pc.unique(found["host"]).to_pylist() if scope.covers(host)]
    return found.filter(pc.or_(among(found["host"], covered), found["seeded"]))


def _sitemaps(rows: pa.Table, scope: Scope) -> pa.Table:
    """Only seed hosts count: another host's sitemap would be a short cut past the depth limit."""
    named = pc.match_substring(rows["text"], "sitemap", ignore_case=True)
    found = [
        Found(url, host_of(url), 1, f"{row.origin}/robots.txt", needed=True, trusted=row.private)
        for row in to_rows(tables.ROBOTS.record, rows.filter(named))
        if row.host in scope.hosts
        for url in robots.sitemaps(row)
    ]
    return _on_site(to_table(Found, found), scope)


def combine(found: pa.Table, settings: Settings) -> pa.Table:
    """One row a URL: the shortest way to it, with all that any way allows."""
    if found.num_rows < 2:
        return found
    order = pc.sort_indices(found, [("depth", "ascending"), ("hops", "ascending")])
    wanted = [("row", "first"), *((name, "any") for name in _ANY)]
    wanted += [("modified_at", "max"), ("detour", "min"), ("acts", "max")]
    wanted += [("score", "sum" if settings.fetch_order in ADDITIVE else "max")]
    facts = found.select(["url", *(name for name, _ in wanted[1:])])
    facts = facts.take(order).append_column("row", order)
    groups = facts.group_by("url", use_threads=False).aggregate(wanted)
    merged = {name: groups[f"{name}_{how}"] for name, how in wanted[1:]}
    return with_columns(found.take(groups["row_first"]), **merged)


def news(task: Task, bucket: int, found: pa.Table) -> pa.Table:
    """Drop the ways that would change nothing, so that a known link costs no write."""
    columns = ["url", "state", "depth", "score", "seeded", "needed", "trusted", "fetched_at"]
    columns += ["paged", "detour", "acts"]
    rows = task.snapshot.read(tables.URLS, bucket, columns, found["url"])
    known = matching(rows, "url", found["url"])
    started_at = moment(task.current_pass.started_at if task.commit.passes else 0)
    modified = pc.and_(
        pc.or_kleene(pc.greater(found["modified_at"], known["fetched_at"]), found["turned_to"]),
        pc.less(known["fetched_at"], started_at),
    )
    to_beat = 0.0 if task.settings.fetch_order in ADDITIVE else known["score"]
    tests = [
        pc.less(found["detour"], known["detour"]),
        pc.greater(found["acts"], known["acts"]),
        pc.less(found["depth"], known["depth"]),
        pc.and_(pc.greater(found["score"], to_beat), pc.equal(known["state"], State.WAITING)),
        *(
            pc.and_not(found[name], known[name])
            for name in ("seeded", "needed", "trusted", "paged")
        ),
        found["again"],
        modified,
    ]
    keep = pc.is_null(known["url"])
    for test in tests:
        keep = pc.or_(keep, test.fill_null(False))
    return found.filter(keep)


def from_seeds(seeds: pa.Table) -> pa.Table:
    yes = pa.repeat(True, seeds.num_rows)
    columns = {"host": hosts_of(seeds["url"]), "seed": seeds["url"], "seeded": yes, "trusted": yes}
    return conform(Found, with_columns(seeds, **columns))
