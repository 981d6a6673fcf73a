"""What a download task is given, and the visits that it makes of that."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

from pydantic import BaseModel

from mrcrawl.base.arrow import to_rows
from mrcrawl.download.context import Download
from mrcrawl.download.visit import Visit
from mrcrawl.politeness import robots
from mrcrawl.politeness.servers import server_of
from mrcrawl.records import Cookies, Host, Robots, URLInfo
from mrcrawl.store.commit import FileRef
from mrcrawl.store.parts import Part, part_path, read_part
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.storage import Storage
from mrcrawl.store.tables import COOKIES, FETCHES, HOSTS, ROBOTS, Table
from mrcrawl.urls.normalize import domain_of


class FetchList(BaseModel):
    number: int
    urls: list[FileRef] = []
    hosts: list[FileRef] = []
    robots: list[FileRef] = []


class Work(NamedTuple):
    """What is left of a fetch list."""

    urls: list[URLInfo]
    hosts: list[Host]
    robots: list[Robots]
    cookies: dict[str, list[Cookies]]
    """By registered domain."""


def earlier_parts(storage: Storage, folder: str, fetch_list: int) -> list[Part]:
    """What earlier attempts at a list have handed in."""
    numbers = takewhile(lambda n: storage.exists(part_path(folder, fetch_list, n)), count())
    return [read_part(storage, folder, fetch_list, number) for number in numbers]


def load_work(
    reader: TableReader, given: FetchList, tables: Sequence[Table], parts: list[Part]
) -> Work:
    """Read a list's `tables`, and bring them up to date with its earlier parts."""

    def handed_in(table: Table) -> list[Any]:
        files = (entry for part in parts for entry in part.receipt.files(table))
        return [row for n, file in files for row in _rows(reader, table, n, [file])]

    files = (given.urls, given.hosts, given.robots)
    urls, hosts, rules = (
        _rows(reader, t, given.number, f) for t, f in zip(tables, files, strict=True)
    )
    done = {fetch.url for fetch in handed_in(FETCHES)}
    domains = {domain_of(host.host) for host in hosts}
    stored = (row for n in set(map(reader.bucket_of, domains)) for row in reader.rows(COOKIES, n))
    cookies = defaultdict(list)
    for row in _latest([*(row for row in stored if row.domain in domains), *handed_in(COOKIES)]):
        cookies[row.domain].append(row)
    return Work(
        urls=[info for info in urls if info.url not in done],
        hosts=_latest([*hosts, *handed_in(HOSTS)]),
        robots=_latest([*rules, *handed_in(ROBOTS)]),
        cookies=cookies,
    )


def plan_visits(download: Download, work: Work, recovered_at: float) -> dict[str, Visit]:
    """One visit for each server, without URLs yet."""
    hosts, rules = defaultdict(list), defaultdict(list)
    servers = {host.host: server_of(host) for host in work.hosts}
    for host in work.hosts:
        hosts[servers[host.host]].append(host)
    for row in work.robots:
        rules[servers.get(robots.asked_of(row)) or servers.get(row.host)].append(row)
    return {name: Visit(download, hosts[name], rules[name], (), recovered_at) for name in hosts}


def _rows(reader: TableReader, table: Table, bucket: int, files: list[FileRef]) -> list[Any]:
    return to_rows(table.record, reader.read(table, bucket, files=files))


def _latest(rows: Iterable[Any]) -> list[Any]:
    """The last row for each key, which is the first column."""
    return list({row[0]: row for row in rows}.values())
