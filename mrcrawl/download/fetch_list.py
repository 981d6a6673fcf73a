"""What a download task is given, and the visits that it makes of that."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

from pydantic import BaseModel

from mrcrawl.base.arrow import to_rows
from mrcrawl.download.context import Download
from mrcrawl.download.visit import Visit
from mrcrawl.politeness import robots
from mrcrawl.politeness.servers import held_for, held_for_twins, server_of
from mrcrawl.records import Cookies, Host, Robots, URLInfo
from mrcrawl.settings import Settings
from mrcrawl.store.commit import FileRef
from mrcrawl.store.parts import Part, end_path, part_path, read_part
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.storage import Storage
from mrcrawl.store.tables import COOKIES, FETCHES, HOSTS, ROBOTS, SERVERS, Table
from mrcrawl.urls.normalize import domain_of, origin_of


class Predecessor(NamedTuple):
    """The list of the same number that was still running when this one was planned."""

    folder: str
    parts: int
    """How many of its parts the plan has taken into account."""


class FetchList(BaseModel):
    number: int
    urls: list[FileRef] = []
    hosts: list[FileRef] = []
    robots: list[FileRef] = []
    after: Predecessor | None = None

    @property
    def size(self) -> int:
        """How many URLs it has."""
        return sum(file.rows for file in self.urls)


class Work(NamedTuple):
    """What is left of a fetch list."""

    urls: list[URLInfo]
    hosts: list[Host]
    robots: list[Robots]
    cookies: list[Cookies]

    def cookies_by_domain(self) -> dict[str, list[Cookies]]:
        by_domain = defaultdict(list)
        for row in self.cookies:
            by_domain[row.domain].append(row)
        return by_domain


def parts_from(storage: Storage, folder: str, fetch_list: int, first: int = 0) -> list[Part]:
    numbers = takewhile(lambda n: storage.exists(part_path(folder, fetch_list, n)), count(first))
    return [read_part(storage, folder, fetch_list, number) for number in numbers]


def take_over(storage: Storage, given: FetchList, seconds: float) -> list[Part] | None:
    """End the list's predecessor, and return the parts that the plan has not seen.

    Return None if it has not ended in so many seconds, as when it waits for this task's container.
    """
    if given.after is None:
        return []
    (folder, first), give_up_at = given.after, time.monotonic() + seconds
    parts: list[Part] = []
    storage.write(end_path(folder, given.number), b"")
    while time.monotonic() < give_up_at:
        for part in parts_from(storage, folder, given.number, first + len(parts)):
            parts.append(part)
            # Any later part may reach the store after this list's own, and hide their newer rows.
            if part.busy is not None:
                return parts
        time.sleep(storage.poll_seconds / 4)
    return None


def load_work(reader: TableReader, given: FetchList, tables: Sequence[Table]) -> Work:
    files = (given.urls, given.hosts, given.robots)
    urls, hosts, rules = (
        _rows(reader, table, given.number, some) for table, some in zip(tables, files, strict=True)
    )
    domains = {domain_of(host.host) for host in hosts}
    stored = (row for n in set(map(reader.bucket_of, domains)) for row in reader.rows(COOKIES, n))
    return Work(urls, hosts, rules, [row for row in stored if row.domain in domains])


def after_parts(
    work: Work, reader: TableReader, settings: Settings, parts: list[Part], busy: Collection[str]
) -> Work:
    """What is left of a list, and the state of its hosts, after some later parts."""
    if not parts:
        return work

    def handed_in(table: Table) -> dict[str, Any]:
        """The last row for each key, which is the first column."""
        files = (entry for part in parts for entry in part.receipt.files(table))
        return {row[0]: row for n, file in files for row in _rows(reader, table, n, [file])}

    new_hosts, new_rules, servers, done = map(handed_in, (HOSTS, ROBOTS, SERVERS, FETCHES))
    hosts = [new_hosts.get(host.host, host) for host in work.hosts if server_of(host) not in busy]
    hosts = held_for_twins(held_for(hosts, servers.values()), new_hosts.values(), settings)
    names, now = {host.host for host in hosts}, time.time()
    rules = [
        row
        for row in (new_rules.get(row.origin, row) for row in work.robots)
        if robots.asked_of(row) in names and (row.retry_at or now) <= now
    ]
    origins = {row.origin for row in rules if robots.asked_of(row) == row.host}
    urls = [info for info in work.urls if info.url not in done and origin_of(info.url) in origins]
    cookies = {row.host: row for row in work.cookies} | handed_in(COOKIES)
    return Work(urls, hosts, rules, list(cookies.values()))


def plan_visits(download: Download, work: Work, recovered_at: float) -> dict[str, Visit]:
    """One visit for each server, without URLs yet."""
    hosts, rules = defaultdict(list), defaultdict(list)
    servers = {host.host: server_of(host) for host in work.hosts}
    for host in work.hosts:
        hosts[servers[host.host]].append(host)
    for row in work.robots:
        rules[servers[robots.asked_of(row)]].append(row)
    return {name: Visit(download, hosts[name], rules[name], (), recovered_at) for name in hosts}


def _rows(reader: TableReader, table: Table, bucket: int, files: list[FileRef]) -> list[Any]:
    return to_rows(table.record, reader.read(table, bucket, files=files))
