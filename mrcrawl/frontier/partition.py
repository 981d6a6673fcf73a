"""Choosing a round's URLs, and sharing them out as fetch lists."""

import heapq
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import (
    among,
    conform,
    matching,
    moment,
    runs,
    to_table,
    values_of,
    with_columns,
)
from mrcrawl.frontier.order import sort_keys, with_priorities
from mrcrawl.mapreduce.task import Task
from mrcrawl.politeness import pauses, robots
from mrcrawl.records import Host, Robots
from mrcrawl.settings import Settings
from mrcrawl.store import tables
from mrcrawl.store.messages import Candidate, Clock
from mrcrawl.urls.normalize import domain_of, origin_of

SHORTEST_ROUND: Final = 0.3
"""As a part of a full round. It is also how soon a host must be ready to take part."""
_NEVER: Final = 1e11
_LIKE_A_LIST: Final = r"//[^/]*/.*(?:list|index|page|\bmore\b|\bnext\b|下一?页|更多)"


def politeness_key(host: str, settings: Settings) -> str:
    """All hosts with one key share a fetch list, so that one mapper alone paces them."""
    return domain_of(host) if settings.politeness == "domain" else host


class Choice(NamedTuple):
    candidates: pa.Table
    due: float
    """The earliest time at which a queued URL of the bucket can be fetched."""


def load_hosts(task: Task, names: Iterable[str]) -> dict[str, Host]:
    hosts = {name: Host(name) for name in names}
    for bucket, group in _grouped(task, {name: name for name in hosts}).items():
        hosts |= {host.host: host for host in task.snapshot.rows(tables.HOSTS, bucket, group)}
    run, number = task.plan.run, task.current_pass.number
    return {name: pauses.current(host, run, number) for name, host in hosts.items()}


def _grouped(task: Task, hosts_by_key: dict[str, str]) -> dict[int, list[str]]:
    groups = defaultdict(list)
    for key, host in hosts_by_key.items():
        groups[task.snapshot.bucket_of(host)].append(key)
    return groups


def choose(task: Task, bucket: int) -> Choice:
    """A bucket's best due URLs, no more of each host than it can serve in a round."""
    settings, now, limit = task.settings, time.time(), task.plan.options["urls"]
    columns = ["url", "host", "depth", "score", "due_at"]
    resting, prioritise = _resting_origins(task, bucket, now), with_priorities(task, bucket)
    hosts: dict[str, Host] = {}
    best, due = to_table(Candidate, []), _NEVER
    for piece in task.snapshot.scan(tables.URLS, bucket, columns):
        if piece["due_at"].null_count:
            piece = piece.filter(pc.is_valid(piece["due_at"]))
        piece = _hold_resting(piece, resting)
        soonest = piece.group_by("host", use_threads=False).aggregate([("due_at", "min")])
        names = soonest["host"].to_pylist()
        hosts |= load_hosts(task, set(names) - hosts.keys())
        ready = []
        for name, due_at in zip(names, values_of(soonest["due_at_min"]), strict=True):
            if pauses.pages_left(hosts[name], settings) != 0:
                ready_at = pauses.ready_at(hosts[name], settings)
                due = min(due, max(due_at, ready_at))
                if ready_at <= now + SHORTEST_ROUND * task.plan.round_seconds:
                    ready.append(name)
        wanted = pc.and_(pc.less_equal(piece["due_at"], moment(now)), among(piece["host"], ready))
        if not pc.all(wanted).as_py():
            piece = piece.filter(wanted)
        best = _best(
            task,
            pa.concat_tables([best, conform(Candidate, prioritise(piece))]),
            hosts,
            limit,
        )
    return Choice(best, due)


def _resting_origins(task: Task, bucket: int, now: float) -> pa.Table:
    rows = task.snapshot.read(tables.ROBOTS, bucket, ["origin", "host", "run", "retry_at"])
    waiting = pc.greater(rows["retry_at"], moment(now))
    return rows.filter(pc.and_(pc.equal(rows["run"], task.plan.run), waiting))


def _hold_resting(piece: pa.Table, resting: pa.Table) -> pa.Table:
    """A URL is not due before its origin's robots.txt may be asked for again."""
    if not resting.num_rows:
        return piece
    held = among(piece["host"], resting["host"])
    rest = piece.filter(held)
    origins = pc.struct_field(pc.extract_regex(rest["url"], "^(?P<origin>.*?//[^/]*)"), "origin")
    retry_at = matching(resting, "origin", origins)["retry_at"]
    later = pc.greater(retry_at, rest["due_at"]).fill_null(False)
    rest = with_columns(rest, due_at=pc.if_else(later, retry_at, rest["due_at"]))
    return pa.concat_tables([piece.filter(pc.invert(held)), rest])


def _best(task: Task, rows: pa.Table, hosts: dict[str, Host], limit: int) -> pa.Table:
    if not rows.num_rows:
        return rows
    names = pc.unique(rows["host"])
    keys = rows.select(["depth", "score"]).append_column("host", pc.index_in(rows["host"], names))
    order = pc.sort_indices(keys, [("host", "ascending"), *sort_keys(task.settings)])
    picks, turns = [], []
    for number, start, length in runs(keys["host"].take(order)):
        count = min(length, limit, _quota(task, hosts[names[number].as_py()]))
        picks.append(order.slice(start, count))
        turns.append(pa.arange(0, count))
    rows = rows.take(pa.concat_arrays(picks)).drop_columns("turn")
    return _first(
        task, conform(Candidate, rows.append_column("turn", pa.concat_arrays(turns))), limit
    )


def _quota(task: Task, host: Host) -> int:
    each = max(pauses.seconds_a_page(host, task.settings), 1e-4)
    quota = math.ceil(1.2 * _longest_round(task) / each) + 1
    left = pauses.pages_left(host, task.settings)
    return quota if left is None else min(quota, left)


def _longest_round(task: Task) -> float:
    """A round in which a silent host gets the full timeout lasts that long for all."""
    seconds = task.plan.round_seconds
    return min(max(task.plan.options["seconds"], task.settings.timeout), 3 * seconds)


def _first(task: Task, rows: pa.Table, limit: int) -> pa.Table:
    """Hosts take turns, unless the round is so small that only the best URLs will do."""
    turn, best = [("turn", "ascending")], sort_keys(task.settings)
    return rows.sort_by(best + turn if task.plan.options["scarce"] else turn + best)[:limit]


def write_lists(task: Task, candidates: pa.Table) -> None:
    """Leave the round's fetch lists, with all that their mappers need to know."""
    settings, now = task.settings, time.time()
    rules = _load_robots(task, candidates, now)
    silent = {origin for origin, row in rules.items() if row.silent and row.text is None}
    away = {origin for origin, row in rules.items() if robots.asked_of(row) != row.host}
    origins = pa.array([origin_of(url) for url in candidates["url"].to_pylist()], pa.string())
    hosts = load_hosts(task, {robots.asked_of(row) for row in rules.values()})

    limit = task.plan.options["urls"]
    chosen = _first(task, candidates.filter(pc.invert(among(origins, silent | away))), limit)
    seconds = _round_seconds(task, chosen, hosts)
    if silent and (seconds >= task.plan.round_seconds or len(silent) == len(rules)):
        chosen = _first(task, candidates.filter(pc.invert(among(origins, away))), limit)
        seconds = max(seconds, _longest_round(task) if len(silent) < len(rules) else 0)
    else:
        away -= silent
    needed = away | {origin_of(url) for url in chosen["url"].to_pylist()}
    rules = {origin: rules[origin] for origin in needed}
    hosts = {name: hosts[name] for name in map(robots.asked_of, rules.values())}
    if settings.politeness == "domain":
        hosts = _share_pauses(task, hosts)

    loads = Counter({politeness_key(name, settings): 1 for name in hosts})
    loads.update(politeness_key(name, settings) for name in chosen["host"].to_pylist())
    numbers = _balance(loads, task.plan.options["lists"])
    clock = Clock(seconds, seconds if len(loads) > 1 else settings.timeout)
    urls = _full_rows(task, chosen)
    if settings.fetch_order == "bfs":
        urls = _lists_first(urls)
    for number in set(numbers.values()):
        names = {name for name in hosts if numbers[politeness_key(name, settings)] == number}
        mine = [row for row in rules.values() if robots.asked_of(row) in names]
        task.deltas.write(tables.LIST_URLS, number, urls.filter(among(urls["host"], names)))
        task.deltas.write(tables.LIST_HOSTS, number, [hosts[name] for name in names])
        task.deltas.write(tables.LIST_ROBOTS, number, mine)
        task.deltas.write(tables.LIST_CLOCK, number, [clock])


def _load_robots(task: Task, candidates: pa.Table, now: float) -> dict[str, Robots]:
    pairs = zip(candidates["url"].to_pylist(), candidates["host"].to_pylist(), strict=True)
    hosts = {origin_of(url): host for url, host in pairs}
    rules = {origin: Robots(origin, host) for origin, host in hosts.items()}
    for bucket, origins in _grouped(task, hosts).items():
        rules |= {row.origin: row for row in task.snapshot.rows(tables.ROBOTS, bucket, origins)}
    latest = task.current_pass
    stale = robots.stale_before(now, latest.started_at if latest.refresh else 0.0)
    return {origin: robots.current(row, task.plan.run, stale) for origin, row in rules.items()}


def _round_seconds(task: Task, chosen: pa.Table, hosts: dict[str, Host]) -> float:
    """A round with little to do is short, so that a slow host keeps no other from new links."""
    needs: dict[str, float] = defaultdict(float)
    for entry in pc.value_counts(chosen["host"]).to_pylist():
        host = hosts[entry["values"]]
        each = pauses.seconds_a_page(host, task.settings)
        needs[politeness_key(host.host, task.settings)] += 1.5 * entry["counts"] * each
    shortest = SHORTEST_ROUND * task.plan.round_seconds
    return min(max([shortest, *needs.values()]), task.plan.options["seconds"])


def _share_pauses(task: Task, hosts: dict[str, Host]) -> dict[str, Host]:
    """Hold each host until every host of its domain is ready, even those not in this round."""
    domains, ready = set(map(domain_of, hosts)), defaultdict[str, float](float)
    for bucket in task.commit.filled(tables.HOSTS):
        for host in task.snapshot.rows(tables.HOSTS, bucket):
            if (domain := domain_of(host.host)) in domains:
                host = pauses.current(host, task.plan.run, task.current_pass.number)
                ready_at = pauses.ready_at(host._replace(rest_until=None), task.settings)
                ready[domain] = max(ready[domain], ready_at)
    return {name: host._replace(hold_until=ready[domain_of(name)]) for name, host in hosts.items()}


def _balance(loads: Counter[str], lists: int) -> dict[str, int]:
    """All of a list's hosts are visited at once, so its time grows with its number of URLs."""
    totals, numbers = [(0, number) for number in range(lists)], {}
    for key, load in loads.most_common():
        total, numbers[key] = totals[0]
        heapq.heapreplace(totals, (total + load, numbers[key]))
    return numbers


def _lists_first(urls: pa.Table) -> pa.Table:
    """A list that the clock leaves over would leave its host with nothing to do for a round."""
    names = pc.binary_join_element_wise(urls["url"], urls["anchor"].fill_null(""), " ")
    likely = pc.match_substring_regex(names, _LIKE_A_LIST, ignore_case=True)
    keys = with_columns(urls.select(["depth", "score"]), likely=pc.or_(likely, urls["listing"]))
    order = [("depth", "ascending"), ("score", "descending"), ("likely", "descending")]
    return urls.take(pc.sort_indices(keys, order))


def _full_rows(task: Task, chosen: pa.Table) -> pa.Table:
    parts = [
        task.snapshot.read(tables.URLS, bucket, keys=rows["url"])
        for bucket, rows in task.by_bucket(chosen)
    ]
    if not parts:
        return to_table(tables.URLS.record, [])
    return matching(pa.concat_tables(parts), "url", chosen["url"])
