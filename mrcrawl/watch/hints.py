"""Pages that are fetched before their time, because a page that links to them hints at news."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import among, conform, hosts_of, moment, to_rows, with_columns
from mrcrawl.mapreduce.task import Task
from mrcrawl.records import PageLink, State
from mrcrawl.store import tables
from mrcrawl.store.commit import FileRef
from mrcrawl.store.messages import Found
from mrcrawl.urls.links import LinkKind
from mrcrawl.watch.soft_errors import MISSING

_BATCH: Final = 2000
_KNOWN: Final = ["url", "host", "depth", "parent", "seed", "hops", "detour"]
_ENTRIES: Final = (LinkKind.LINK, LinkKind.LISTED)
_ANY, _IF_MISSING, _IF_A_FILE = range(3)
"""What a hint's target must be, for the hint to count."""


def hinted(task: Task, bucket: int) -> Iterator[pa.Table]:
    """Ways that make known pages due, from the lists and changed pages of this round."""
    snapshot, commit = task.snapshot, task.commit
    if len(commit.passes) < 2 or task.current_pass.refresh:
        return
    fetched = snapshot.read(
        tables.FETCHES, bucket, ["url"], files=commit.fresh(tables.FETCHES, bucket)
    )
    changes = snapshot.read(tables.CHANGES, bucket, files=commit.fresh(tables.CHANGES, bucket))
    changed = set(changes.filter(pc.is_valid(changes["previous_id"]))["url"].to_pylist())
    sources = snapshot.read(tables.URLS, bucket, ["url", "listing"], pc.unique(fetched["url"]))
    sources = sources.filter(pc.or_(sources["listing"], among(sources["url"], changed)))
    fresh = commit.fresh(tables.LINKS, bucket)
    older = [file for file in commit.files(tables.LINKS, bucket) if file not in fresh]
    for start in range(0, sources.num_rows, _BATCH):
        part = sources.slice(start, _BATCH)
        lists = set(part.filter(part["listing"])["url"].to_pylist())
        now = _links(task, bucket, part["url"], fresh)
        before = _links(task, bucket, list(now), older)
        hints = [
            hint
            for url in now
            for hint in _hints(before[url], now[url], url in lists, url in changed)
        ]
        if hints:
            yield from _ways(task, pa.table(list(zip(*hints, strict=True)), ["url", "condition"]))


def _links(
    task: Task, bucket: int, urls: object, files: list[FileRef]
) -> dict[str, list[PageLink]]:
    links = defaultdict(list)
    for piece in task.snapshot.scan(tables.LINKS, bucket, keys=urls, files=files, tombstones=True):
        for link in to_rows(PageLink, piece):
            links[link.source].append(link)
    return links


def _hints(
    before: list[PageLink], now: list[PageLink], listing: bool, changed: bool
) -> Iterator[tuple[str, int]]:
    old, new = (
        {link.target: link for link in links
         if link.target and link.kind in _ENTRIES and not link.boilerplate}
        for links in (before, now)
    )  # fmt: skip
    # The files of a page that was amended may have been amended with it.
    if changed and (not listing or old.keys() == new.keys()):
        yield from ((target, _IF_A_FILE) for target in old | new)
    if not listing:
        return
    kept = {link.target for link in now}
    left = list(old)
    if any(link.kind == LinkKind.PAGER for link in now):
        # Each new entry pushes one from the end of this page to the next.
        for _ in new.keys() - old.keys():
            if left and left[-1] not in kept:
                left.pop()
    yield from ((target, _ANY) for target in left if target not in kept)
    for target, link in new.items():
        if target not in old:
            yield target, _IF_MISSING
        elif (link.anchor, link.modified_at) != (old[target].anchor, old[target].modified_at):
            yield target, _ANY


def _ways(task: Task, hints: pa.Table) -> Iterator[pa.Table]:
    """The way by which each target is already known, with word that it has just been modified."""
    for bucket, rows in task.by_bucket(with_columns(hints, host=hosts_of(hints["url"]))):
        columns = [*_KNOWN, "state", "reason", "format", "paged"]
        known = task.snapshot.read(tables.URLS, bucket, columns, pc.unique(rows["url"]))
        conditions = {
            _ANY: pc.field("state").isin([State.DONE, State.REDIRECTED]),
            _IF_MISSING: (pc.field("state") == State.GONE) | pc.field("reason").isin([MISSING]),
            _IF_A_FILE: (pc.field("format") != "html") | (pc.field("state") == State.GONE),
        }
        for condition, holds in conditions.items():
            urls = rows.filter(pc.field("condition") == condition)["url"]
            due = known.filter(among(known["url"], urls)).filter(holds & ~pc.field("paged"))
            modified_at = pa.repeat(moment(time.time()), due.num_rows)
            yield conform(Found, with_columns(due.select(_KNOWN), modified_at=modified_at))
