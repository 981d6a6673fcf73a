"""Choosing a round's URLs, and sharing them out as fetch lists.

A server's list is its bucket modulo the number of lists. So one mapper alone paces it, and no
task needs to see another's URLs.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from mrcrawl.base.arrow import (
    among,
    conform,
    hosts_of,
    matching,
    moment,
    runs,
    strings,
    to_rows,
    to_table,
    values_of,
    with_columns,
)
from mrcrawl.frontier.order import sort_keys, with_priorities
from mrcrawl.politeness import pauses, robots
from mrcrawl.politeness.servers import server_of, with_servers
from mrcrawl.records import Host, Robots, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Pass
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import ANSWERS, HOSTS, ROBOTS, URLS

NEVER: Final = 1e11
READY_WITHIN: Final = 0.3
"""How soon a host must be ready to take part, as a part of a round."""
_SPARE_URLS: Final = 25
_QUEUE_COLUMNS: Final = ["url", "host", "depth", "score", "due_at", "listing", "seeded", "visits"]
_ENTRY_COLUMNS: Final = ["parent", "found_at"]
_LIKE_A_LIST: Final = r"//[^/]*/.*(?:list|index|page|\bmore\b|\bnext\b|下一?页|更多)"


class Limits(BaseModel):
    """What a round may take."""

    lists: int
    urls: int
    """The most in a list."""
    bucket_urls: int
    """The most that one bucket offers."""
    pages: int | None = None
    """If a list may fetch only so many pages, its other URLs stand by for those that give none."""
    scarce: bool = False
    """The round is so small that only the best URLs will do. Otherwise hosts take turns."""
    seconds: float
    lead_seconds: float
    """How long before a host is ready its round may be planned."""
    busy: set[str] = set()
    """Servers that an earlier download is still waiting for."""


class Candidate(NamedTuple):
    """A due URL. Or, with a depth of -1, an origin whose robots.txt has redirected to `host`."""

    url: str
    host: str
    depth: int
    score: float
    revisit: bool
    """A seed or list that is due again, or a new link on one. It goes before any leftovers."""
    turn: int = 0
    """How many of its host's URLs come before it."""


class Choice(NamedTuple):
    candidates: pa.Table
    hosts: dict[int, list[Host]]
    """The candidates' hosts, by fetch list."""
    due: float
    """The earliest time at which a queued URL of the bucket can be fetched."""


class Chosen(NamedTuple):
    """The tables of one fetch list."""

    urls: pa.Table
    hosts: list[Host]
    robots: list[Robots]
    revisits_only: bool
    """Leftovers are held back, as they would use up a cap before the lists' new links are known."""


@dataclass(frozen=True, slots=True)
class Planner:
    reader: TableReader
    settings: Settings
    limits: Limits
    run: str
    this_pass: Pass

    def choose(self, bucket: int) -> Choice:
        """A bucket's best due URLs, no more of each host than it can serve in a round."""
        reader, settings, limits, now = self.reader, self.settings, self.limits, time.time()
        pending = reader.read(ANSWERS, bucket, ["url"])["url"]
        origins = reader.read(ROBOTS, bucket, ["origin", "host", "run", "retry_at", "location"])
        prioritise = with_priorities(reader, bucket, settings)
        lead = min(limits.lead_seconds, READY_WITHIN * limits.seconds)
        is_revisit = self._revisits(bucket)
        hosts: dict[str, Host] = {}
        best, due = to_table(Candidate, []), NEVER
        leftovers = self.this_pass.unread_since is not None
        for piece in reader.scan(URLS, bucket, _QUEUE_COLUMNS + _ENTRY_COLUMNS * leftovers):
            piece = after_robots(
                prioritise(queued(piece, pending, is_revisit)), origins, self.run, now
            )
            soonest = piece.group_by("host", use_threads=False).aggregate([("due_at", "min")])
            names, quotas = soonest["host"].to_pylist(), {}
            hosts |= self._hosts(set(names) - hosts.keys())
            for name, due_at in zip(names, values_of(soonest["due_at_min"]), strict=True):
                host = hosts[name]
                if server_of(host) not in limits.busy and pauses.pages_left(host, settings) != 0:
                    due = min(due, max(due_at, pauses.ready_at(host, settings) - lead))
                    quotas[name] = quota(host, settings, limits, now)
            wanted = pc.less_equal(piece["due_at"], moment(now))
            piece = piece.filter(pc.and_(wanted, among(piece["host"], filter(quotas.get, quotas))))
            for name in pc.unique(best["host"]).to_pylist():
                quotas.setdefault(name, quota(hosts[name], settings, limits, now))
            rows = pa.concat_tables([best, conform(Candidate, piece)])
            best = first(in_turns(rows, quotas, settings), settings, limits, limits.bucket_urls)
        lists = defaultdict(list)
        for name in pc.unique(best["host"]).to_pylist():
            lists[reader.bucket_of(server_of(hosts[name])) % limits.lists].append(hosts[name])
        return Choice(best, lists, due)

    def fetch_list(self, candidates: pa.Table, hosts: pa.Table) -> Chosen:
        """Give a list's candidates all that its mapper needs to know."""
        redirected = pc.less(candidates["depth"], 0)
        wanted = candidates.filter(pc.invert(redirected))
        revisits_only = self.settings.caps_downloads and bool(pc.any(wanted["revisit"]).as_py())
        if revisits_only:
            wanted = wanted.filter(wanted["revisit"])
        if (pages := self.limits.pages) and len(wanted) > pages:
            # A deeper URL must not take the place of one that a redirect is about to bring.
            wanted = wanted.filter(pc.less_equal(wanted["depth"], pc.max(wanted["depth"][:pages])))
        urls = matching(self.reader.find(URLS, wanted), "url", wanted["url"])
        if self.settings.fetch_order == "bfs":
            urls = _lists_first(urls, wanted["revisit"])
        origins = [*_origins(wanted["url"]).chunks, *candidates["url"].filter(redirected).chunks]
        rules = self._robots(pc.unique(pa.chunked_array(origins, pa.string())))
        hosts = hosts.filter(among(hosts["host"], map(robots.asked_of, rules)))
        by_name = {host.host: host for host in to_rows(Host, hosts)}
        return Chosen(conform(URLInfo, urls), list(by_name.values()), rules, revisits_only)

    def _revisits(self, bucket: int) -> Callable[[pa.Table], Any]:
        """A function that masks the URLs which an earlier pass's leftovers may not keep waiting."""
        if self.this_pass.unread_since is None:
            return lambda rows: pa.repeat(False, len(rows))
        known = self.reader.read(URLS, bucket, ["url", "listing", "seeded", "visits"])
        read_again = known["url"].filter(_lists_visited(known, 2))

        def is_revisit(rows: pa.Table) -> Any:
            is_new = pc.greater_equal(rows["found_at"], moment(self.this_pass.started_at))
            is_entry = pc.and_(is_new, among(rows["parent"], read_again)).fill_null(False)
            return pc.or_(_lists_visited(rows, 1), is_entry)

        return is_revisit

    def _hosts(self, names: set[str]) -> dict[str, Host]:
        hosts = {name: Host(name) for name in names}
        if names:
            known = self.reader.find(HOSTS, pa.table({"host": strings(names)}))
            hosts |= {host.host: host for host in to_rows(Host, known)}
        current = [pauses.current(host, self.run, self.this_pass.number) for host in hosts.values()]
        return {host.host: host for host in with_servers(current, self.reader, self.settings)}

    def _robots(self, origins: pa.Array) -> list[Robots]:
        names = hosts_of(pc.binary_join_element_wise(origins, "/", ""))
        rules = {o: Robots(o, n) for o, n in zip(origins.tolist(), names.tolist(), strict=True)}
        known = self.reader.find(ROBOTS, pa.table({"origin": origins, "host": names}))
        rules |= {row.origin: row for row in to_rows(Robots, known)}
        refreshed_at = self.this_pass.started_at if self.this_pass.refresh else 0.0
        stale = robots.stale_before(time.time(), refreshed_at)
        return [robots.current(row, self.run, stale) for row in rules.values()]


def queued(
    rows: pa.Table, pending: pa.ChunkedArray, is_revisit: Callable[[pa.Table], Any]
) -> pa.Table:
    """The URLs that the pass has still to fetch, less those whose answer is not merged yet."""
    if rows["due_at"].null_count:
        rows = rows.filter(pc.is_valid(rows["due_at"]))
    if len(pending):
        rows = rows.filter(pc.invert(among(rows["url"], pending)))
    return rows.select(["url", "host", "depth", "score", "due_at"]).append_column(
        "revisit", is_revisit(rows)
    )


def after_robots(rows: pa.Table, origins: pa.Table, run: str, now: float) -> pa.Table:
    """Let URLs wait for robots.txt: for its next try, or for the host that it redirects to."""
    resting = pc.and_(pc.equal(origins["run"], run), pc.greater(origins["retry_at"], moment(now)))
    elsewhere = pc.not_equal(hosts_of(origins["location"]), origins["host"])
    origins = with_columns(
        origins,
        retry_at=pc.if_else(resting, origins["retry_at"], None),
        asked=pc.if_else(elsewhere, hosts_of(origins["location"]), None),
    ).filter(pc.or_kleene(resting, elsewhere))
    if not origins.num_rows:
        return rows
    held = among(rows["host"], origins["host"])
    waiting = rows.filter(held)
    origin = matching(origins, "origin", _origins(waiting["url"]))
    later = pc.greater(origin["retry_at"], waiting["due_at"]).fill_null(False)
    waiting = with_columns(waiting, due_at=pc.if_else(later, origin["retry_at"], waiting["due_at"]))
    away = pc.is_valid(origin["asked"])
    stand_ins = with_columns(
        waiting, url=origin["origin"], host=origin["asked"], depth=pa.repeat(-1, len(waiting))
    ).filter(away)
    stand_ins = matching(stand_ins, "url", pc.unique(stand_ins["url"]))
    return pa.concat_tables(
        [rows.filter(pc.invert(held)), waiting.filter(pc.invert(away)), stand_ins]
    )


def quota(host: Host, settings: Settings, limits: Limits, now: float) -> int:
    """A little more than the host can serve in a round; none if it is not ready in time."""
    if pauses.ready_at(host, settings) > now + READY_WITHIN * limits.seconds:
        return 0
    most = math.ceil(1.5 * limits.seconds / max(pauses.seconds_a_page(host, settings), 1e-4))
    left = pauses.pages_left(host, settings)
    # Some URLs cost no request, and some give no page. The download keeps the host's caps.
    return min(most, most if left is None else left) + _SPARE_URLS


def in_turns(rows: pa.Table, quotas: Mapping[str, int], settings: Settings) -> pa.Table:
    """Keep each host's best candidates, and number them."""
    if not rows.num_rows:
        return rows
    names = pc.unique(rows["host"])
    keys = rows.select(["revisit", "depth", "score"])
    keys = keys.append_column("host", pc.index_in(rows["host"], names))
    order = pc.sort_indices(keys, [("host", "ascending"), *_best_first(settings)])
    picks, turns, most = [], [], [quotas[name] for name in names.to_pylist()]
    for number, start, length in runs(keys["host"].take(order)):
        picks.append(order.slice(start, count := min(length, most[number])))
        turns.append(pa.arange(0, count))
    rows = rows.take(pa.concat_arrays(picks)).drop_columns("turn")
    return conform(Candidate, rows.append_column("turn", pa.concat_arrays(turns)))


def first(rows: pa.Table, settings: Settings, limits: Limits, count: int) -> pa.Table:
    turn, best = [("turn", "ascending")], _best_first(settings)
    order = pc.sort_indices(rows, best + turn if limits.scarce else turn + best)
    return rows.take(order[:count])


def first_of_all(tables: Iterable[pa.Table], settings: Settings, limits: Limits) -> pa.Table:
    """A list's candidates, from the offers of any number of buckets, in bounded memory."""
    held, rows = [to_table(Candidate, [])], 0
    for table in tables:
        held.append(table)
        if (rows := rows + len(table)) > 2 * limits.urls:
            held, rows = [first(pa.concat_tables(held), settings, limits, limits.urls)], limits.urls
    return first(pa.concat_tables(held), settings, limits, limits.urls)


def _lists_visited(rows: pa.Table, times: int) -> Any:
    return pc.and_(pc.or_(rows["listing"], rows["seeded"]), pc.greater_equal(rows["visits"], times))


def _best_first(settings: Settings) -> list[tuple[str, str]]:
    return [("revisit", "descending"), *sort_keys(settings)]


def _origins(urls: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.struct_field(pc.extract_regex(urls, "^(?P<origin>.*?//[^/]*)"), "origin")


def _lists_first(urls: pa.Table, revisit: pa.ChunkedArray) -> pa.Table:
    """A list that the clock leaves over would leave its host with nothing to do for a round."""
    names = pc.binary_join_element_wise(urls["url"], urls["anchor"].fill_null(""), " ")
    likely = pc.match_substring_regex(names, _LIKE_A_LIST, ignore_case=True)
    keys = with_columns(
        urls.select(["depth", "score"]), revisit=revisit, likely=pc.or_(likely, urls["listing"])
    )
    order = [("revisit", "descending"), ("depth", "ascending"), ("score", "descending")]
    return urls.take(pc.sort_indices(keys, [*order, ("likely", "descending")]))
