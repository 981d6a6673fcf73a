"""Folding a round's results into one bucket of the URL table."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import (
    Batches,
    among,
    conform,
    moment,
    to_rows,
    to_table,
    values_of,
    with_columns,
)
from mrcrawl.frontier.order import ADDITIVE
from mrcrawl.frontier.roots import load_scope, new_roots
from mrcrawl.frontier.scope import Scope, root_of
from mrcrawl.frontier.states import after_fetch, after_link, after_parse
from mrcrawl.mapreduce.task import Task
from mrcrawl.records import Fetch, Replay, Root, State, URLInfo
from mrcrawl.rules.hooks import FoundLink
from mrcrawl.store import tables
from mrcrawl.store.messages import Copy, Found, Parsed
from mrcrawl.watch import revisit

TOO_DEEP: Final = "deeper than the depth limit"


def merge(task: Task, bucket: int, events: Batches, found: pa.Table) -> None:
    """Write the rows that change. `found` has one row a URL."""
    snapshot = task.snapshot
    named = [found, *(events.table(record) for record in (Fetch, Parsed, Copy))]
    urls = pa.chunked_array([c for table in named for c in table["url"].chunks], pa.string())
    before = snapshot.read(tables.URLS, bucket, keys=pc.unique(urls))
    known = among(found["url"], before["url"])
    changed = _apply(task, bucket, before, events, found.filter(known))
    added = conform(URLInfo, found.filter(pc.invert(known)))
    added = with_columns(added, found_at=pa.repeat(moment(time.time()), added.num_rows))

    seeds = found.filter(found["seeded"])
    scope = load_scope(snapshot, task.settings, task.rules, _add_roots(task, bucket, seeds))
    after = admit(task, pa.concat_tables([changed, added]), scope)
    if task.commit.review or any(task.plan.options.values()):
        pairs = list(_review(task, bucket, scope, before["url"]))
        before = pa.concat_tables([before, *(old for old, _ in pairs)])
        after = pa.concat_tables([after, *(new for _, new in pairs)])
    task.deltas.write(tables.URLS, bucket, after)
    task.receipt.counts.update(tally(after))
    task.receipt.counts.subtract(tally(before))
    task.receipt.queued[bucket] += _filled(after["due_at"]) - _filled(before["due_at"])
    task.receipt.due[bucket] = 0.0
    task.receipt.events["new URLs"] += added.num_rows
    task.receipt.events["new seeds"] += _filled(after.filter(after["seeded"])["url"])
    task.receipt.events["new seeds"] -= _filled(before.filter(before["seeded"])["url"])


def _apply(task: Task, bucket: int, before: pa.Table, events: Batches, found: pa.Table) -> pa.Table:
    rows = {info.url: info for info in to_rows(URLInfo, before)}
    parsed = {row.url: row for row in events.rows(Parsed)}
    for fetch in events.rows(Fetch):
        info = rows[fetch.url]
        rows[fetch.url] = after_fetch(
            info, fetch, parsed.pop(fetch.url, None), task.settings, task.commit.counts
        )
    for url, row in parsed.items():
        rows[url] = after_parse(rows[url], row)
    for copy in events.rows(Copy):
        if rows[copy.url].text_digest == copy.digest:
            rows[copy.url] = rows[copy.url]._replace(duplicate_of=copy.duplicate_of)
    started_at, replays = task.current_pass.started_at if task.commit.passes else 0.0, []
    additive = task.settings.fetch_order in ADDITIVE
    for way in to_rows(Found, found):
        old = rows[way.url]
        new = rows[way.url] = after_link(old, way, started_at, additive)
        has_links = new.state in (State.DONE, State.REDIRECTED)
        if has_links and _reach(new) != _reach(old):
            replays.append(Replay(way.url))
    task.deltas.write(tables.REPLAYS, bucket, replays)
    return to_table(URLInfo, rows.values())


def _reach(info: URLInfo) -> tuple[object, ...]:
    """What a page hands down to the pages that it links to."""
    return info.depth, info.seeded, info.needed, info.detour


def _add_roots(task: Task, bucket: int, seeds: pa.Table) -> list[Root]:
    if not seeds.num_rows:
        return []
    known = task.snapshot.read(tables.ROOTS, bucket)
    candidates = map(root_of, seeds["url"].to_pylist(), seeds["host"].to_pylist())
    roots = new_roots(known["prefix"].to_pylist(), candidates)
    task.deltas.write(tables.ROOTS, bucket, roots)
    hosts = set(known["host"].to_pylist())
    wider = [root for root in roots if root.host not in hosts or task.settings.scope == "prefix"]
    task.receipt.events["new roots"] += len(wider)
    return roots


def admit(task: Task, rows: pa.Table, scope: Scope) -> pa.Table:
    """Queue the waiting URLs that the scope and depth allow, and no others."""
    untried = among(rows["state"], [State.WAITING, State.SKIPPED])
    # A verdict changes nothing for a URL that has been fetched and is not queued again.
    open_ = pc.or_(untried, pc.is_valid(rows["due_at"])).combine_chunks()
    verdicts = _rejections(task, rows.filter(open_), scope)
    rejection = pc.replace_with_mask(pa.nulls(len(rows), pa.string()), open_, verdicts)
    rejected, deep = pc.is_valid(rejection), pc.greater(rows["depth"], task.settings.depth)
    held = pc.coalesce(rejection, pc.if_else(deep, TOO_DEEP, None))
    # A queued URL keeps the reason of its last failed try.
    reason = pc.coalesce(held, pc.if_else(pc.is_valid(rows["due_at"]), rows["reason"], None))
    due_at = pc.if_else(untried, pc.coalesce(rows["due_at"], moment(0)), rows["due_at"])
    state = pc.if_else(rejected, State.SKIPPED.value, State.WAITING.value)
    return with_columns(
        rows,
        state=pc.if_else(untried, state, rows["state"]),
        reason=pc.if_else(untried, reason, rows["reason"]),
        due_at=pc.if_else(pc.is_valid(held), None, due_at),
    )


def _rejections(task: Task, rows: pa.Table, scope: Scope) -> pa.Array:
    facts = [rows[name] for name in ("url", "host", "seeded", "needed", "hops", "detour")]
    led = pc.or_(rows["paged"], pc.is_valid(rows["redirected_from"]))
    facts += rows["anchor"], led, rows["acts"]
    reasons = list(map(scope.rejection, *map(values_of, facts)))
    if "accept_link" in task.hooks:
        infos = to_rows(URLInfo, rows)
        reasons = [why or _refusal(task, i) for why, i in zip(reasons, infos, strict=True)]
    return pa.array(reasons, pa.string())


def _refusal(task: Task, info: URLInfo) -> str | None:
    link = FoundLink(info.url, info.anchor or "", info.parent, info.depth)
    return None if info.seeded else task.hooks.refusal(link)


def _review(
    task: Task, bucket: int, scope: Scope, done: pa.ChunkedArray
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """The rows that new rules or a new pass change, as they were and as they become."""
    for old in task.snapshot.scan(tables.URLS, bucket):
        old = old.filter(pc.invert(among(old["url"], done)))
        new = old
        if task.plan.options.get("new_pass"):
            new = revisit.reopen(old, task.commit.passes, task.settings, task.commit.counts)
        if task.plan.options.get("clear_scores"):
            waiting = pc.and_not(pc.equal(old["state"], State.WAITING), old["seeded"])
            new = with_columns(new, score=pc.if_else(waiting, 0.0, old["score"]))
        new = admit(task, new, scope)
        differs = pc.xor(pc.is_valid(old["due_at"]), pc.is_valid(new["due_at"]))
        differs = pc.or_(differs, pc.not_equal(old["score"], new["score"]))
        for name in ("state", "reason"):
            other = pc.not_equal(old[name].fill_null(""), new[name].fill_null(""))
            differs = pc.or_(differs, other)
        yield old.filter(differs), new.filter(differs)


def tally(rows: pa.Table) -> Counter[str]:
    counts = Counter(
        {"duplicates": _filled(rows["duplicate_of"]), "parse errors": _filled(rows["parse_error"])}
    )
    counts["too deep"] = pc.sum(pc.equal(rows["reason"], TOO_DEEP), min_count=0).as_py()
    for column in ("state", "format"):
        for entry in pc.value_counts(rows[column].drop_null()).to_pylist():
            counts[f"{column}/{entry['values']}"] = entry["counts"]
    return counts + revisit.tally(rows)


def _filled(column: pa.ChunkedArray) -> int:
    return int(len(column) - column.null_count)
