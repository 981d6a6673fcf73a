"""From the links on pages to ways of reaching URLs, and which of those are news."""

from collections.abc import Iterator
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.arrow import (
    among,
    conform,
    hosts_of,
    matching,
    moment,
    to_rows,
    to_table,
    with_columns,
)
from mrcrawl.fetch import robots
from mrcrawl.messages import Found
from mrcrawl.records import State
from mrcrawl.store import tables
from mrcrawl.task import Task
from mrcrawl.urls.links import LinkKind
from mrcrawl.urls.normalize import host_of
from mrcrawl.urls.scope import Scope

_SOURCE: Final = [
    "url", "depth", "parent", "seed", "score", "anchor", "redirected_from", "hops", "seeded",
    "needed",
]  # fmt: skip
_ANY: Final = ("seeded", "needed", "trusted", "again")
_GREATEST: Final = ("score", "modified_at")


def links_to_follow(task: Task, bucket: int, scope: Scope) -> Iterator[pa.Table]:
    """The ways that a bucket's new pages open, and those of its pages that are to be replayed."""
    snapshot, commit = task.snapshot, task.commit
    fresh = commit.fresh(tables.LINKS, bucket)
    for links in snapshot.scan(tables.LINKS, bucket, files=fresh):
        yield _follow(task, bucket, links, scope, fresh=True)
    keys = None if commit.replay else snapshot.read(tables.REPLAYS, bucket)["url"]
    for links in snapshot.scan(tables.LINKS, bucket, keys=keys):
        yield _follow(task, bucket, links, scope, fresh=False)
    if task.settings.sitemaps:
        files = None if commit.replay else commit.fresh(tables.ROBOTS, bucket)
        yield _sitemaps(snapshot.read(tables.ROBOTS, bucket, files=files), scope)


def _follow(task: Task, bucket: int, links: pa.Table, scope: Scope, fresh: bool) -> pa.Table:
    unwanted = [] if task.settings.assets else [LinkKind.ASSET]
    links = links.filter(pc.and_not(links["follow"], among(links["kind"], unwanted)))
    sources = task.snapshot.read(tables.URLS, bucket, _SOURCE, pc.unique(links["source"]))
    source = matching(sources, "url", links["source"])
    kind, target = links["kind"], links["target"]
    redirect = pc.equal(kind, LinkKind.REDIRECT)
    costs_depth = pc.equal(kind, LinkKind.LINK)
    # A sitemap passes on its own depth, but only a seed is at depth 0.
    listed = among(kind, [LinkKind.SITEMAP, LinkKind.LISTED])
    depth = pc.add(source["depth"], costs_depth.cast(pa.int64()))
    start = pc.coalesce(source["redirected_from"], links["source"])
    found = pa.table(
        {
            "url": target,
            "depth": pc.max_element_wise(depth, listed.cast(pa.int64())),
            "parent": pc.if_else(redirect, source["parent"], links["source"]),
            "seed": source["seed"],
            "score": source["score"],
            "anchor": pc.if_else(redirect, source["anchor"], links["anchor"]),
            "redirected_from": pc.if_else(redirect, start, None),
            "hops": pc.if_else(costs_depth, 0, pc.add(source["hops"], 1)),
            "seeded": pc.and_(redirect, source["seeded"]),
            "needed": among(kind, [LinkKind.SITEMAP, LinkKind.ASSET]),
            "trusted": links["private"],
            "again": pc.and_(pc.and_(redirect, pc.equal(target, start)), fresh),
            "modified_at": links["modified_at"],
        }
    )
    found = with_columns(found, needed=pc.or_(found["needed"], pc.and_(redirect, source["needed"])))
    found = combine(conform(Found, found))
    return _on_site(with_columns(found, host=hosts_of(found["url"])), scope)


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


def combine(found: pa.Table) -> pa.Table:
    """One row a URL: the shortest way to it, with all that any way allows."""
    if found.num_rows < 2:
        return found
    order = pc.sort_indices(found, [("depth", "ascending"), ("hops", "ascending")])
    facts = found.select(["url", *_ANY, *_GREATEST]).take(order).append_column("row", order)
    wanted = [("row", "first"), *((name, "any") for name in _ANY)]
    wanted += [(name, "max") for name in _GREATEST]
    groups = facts.group_by("url", use_threads=False).aggregate(wanted)
    merged = {name: groups[f"{name}_{how}"] for name, how in wanted[1:]}
    return with_columns(found.take(groups["row_first"]), **merged)


def news(task: Task, bucket: int, found: pa.Table) -> pa.Table:
    """Drop the ways that would change nothing, so that a known link costs no write."""
    columns = ["url", "state", "depth", "score", "seeded", "needed", "trusted", "fetched_at"]
    rows = task.snapshot.read(tables.URLS, bucket, columns, found["url"])
    known = matching(rows, "url", found["url"])
    started_at = moment(task.current_pass.started_at if task.commit.passes else 0)
    modified = pc.and_(
        pc.greater(found["modified_at"], known["fetched_at"]),
        pc.less(known["fetched_at"], started_at),
    )
    tests = [
        pc.less(found["depth"], known["depth"]),
        pc.and_(
            pc.greater(found["score"], known["score"]), pc.equal(known["state"], State.WAITING)
        ),
        *(pc.and_not(found[name], known[name]) for name in ("seeded", "needed", "trusted")),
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
