"""Downloading one fetch list."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Final

import pyarrow as pa

from mrcrawl.base.arrow import to_table
from mrcrawl.download.context import Download
from mrcrawl.download.threads import Schedule, run_visits
from mrcrawl.download.visit import Visit
from mrcrawl.frontier.partition import politeness_key
from mrcrawl.mapreduce.task import Task
from mrcrawl.net.access import Access, read_secrets
from mrcrawl.politeness import robots
from mrcrawl.records import Cookies, Fetch, Host, Outcome, Robots, URLInfo
from mrcrawl.store import tables
from mrcrawl.store.commit import FileRef, data_path
from mrcrawl.store.disk import DiskStorage
from mrcrawl.store.messages import Answer
from mrcrawl.store.writer import STOP_FILE
from mrcrawl.urls.normalize import domain_of
from mrcrawl.warc.writing import WarcWriter

_REMOTE_POLL_SECONDS: Final = 2.0
_WORK_OF_ANY_PAGE: Final = 6000
_FINAL: Final = (Outcome.OK, Outcome.REDIRECT, Outcome.NOT_FOUND)


def download_list(task: Task, number: int, retried: bool) -> list[pa.Table]:
    """Write the list's WARC file, cookies and answers; return its outcomes and host state."""
    settings, started = task.settings, time.time()
    hosts: list[Host] = task.snapshot.rows(tables.LIST_HOSTS, number)
    (clock,) = task.snapshot.rows(tables.LIST_CLOCK, number)
    access = Access(settings, read_secrets(task.storage))
    path = data_path("warc", task.commit.number, number, ".warc.gz")
    with task.storage.create(path) as stream:
        warc = WarcWriter(stream, path, access.user_agent, settings.contact)
        download = Download(
            settings=settings,
            access=access,
            warc=warc,
            cookies=_kept_cookies(task, hosts),
            pass_number=task.current_pass.number,
            patience=clock.patience,
            rules=task.rules,
            hooks=task.hooks,
        )
        urls = {info.url: info for info in task.snapshot.rows(tables.LIST_URLS, number)}
        recovered_at = started if retried else task.commit.recovered_at
        rules = task.snapshot.rows(tables.LIST_ROBOTS, number)
        visits = _plan_visits(download, hosts, rules, urls.values(), recovered_at)
        budget = task.plan.options["bytes"]
        schedule = Schedule(
            visits,
            time.time() + clock.seconds,
            lambda: budget is not None and download.received >= budget,
        )
        with _rendering(download):
            run_visits(visits, download, schedule, _Stop(task, download))
    if warc.records:
        task.receipt.warcs.append(FileRef(path, warc.records, warc.size))
    else:
        task.storage.delete(path)

    for visit in visits:
        visit.close()
    results = [visit.take_results() for visit in visits]
    tried = [(urls[fetch.url], fetch) for result in results for fetch in result.fetches]
    answers = _answers(task, tried)
    task.deltas.write(tables.ANSWERS, number, answers)
    task.receipt.work[number] += sum(answer.work for answer in answers)
    for row in (row for result in results for row in result.cookies):
        task.deltas.write(tables.COOKIES, task.snapshot.bucket_of(row.domain), [row])
    task.receipt.events.update(fetch.outcome for _, fetch in tried)
    task.receipt.events["bytes"] += download.received
    return [
        to_table(Fetch, [fetch for _, fetch in tried]),
        to_table(Host, [host for result in results for host in result.hosts]),
        to_table(Robots, [row for result in results for row in result.robots]),
    ]


@contextmanager
def _rendering(download: Download) -> Iterator[None]:
    if not download.settings.renders:
        yield
        return
    from mrcrawl.download.rendering import Renderer

    download.renderer = Renderer(download)
    with closing(download.renderer):
        yield


def _plan_visits(
    download: Download,
    hosts: list[Host],
    rules: list[Robots],
    urls: Iterable[URLInfo],
    recovered_at: float,
) -> list[Visit]:
    parts: dict[str, tuple[list[Host], list[Robots], list[URLInfo]]]
    parts = defaultdict(lambda: ([], [], []))
    by_host = {host.host: parts[politeness_key(host.host, download.settings)] for host in hosts}
    for host in hosts:
        by_host[host.host][0].append(host)
    for row in rules:
        by_host[robots.asked_of(row)][1].append(row)
    for info in urls:
        by_host[info.host][2].append(info)
    return [Visit(download, *part, recovered_at) for part in parts.values()]


def _kept_cookies(task: Task, hosts: list[Host]) -> dict[str, list[Cookies]]:
    kept = defaultdict(list)
    if task.commit.filled(tables.COOKIES):
        domains = {domain_of(host.host) for host in hosts}
        for bucket in {task.snapshot.bucket_of(domain) for domain in domains}:
            for row in task.snapshot.rows(tables.COOKIES, bucket):
                if row.domain in domains:
                    kept[row.domain].append(row)
    return kept


def _answers(task: Task, tried: list[tuple[URLInfo, Fetch]]) -> list[Answer]:
    """In the order of buckets, so that a parse task writes few files."""
    final = [(info, fetch) for info, fetch in tried if fetch.outcome in _FINAL]
    return [
        Answer(
            info.url, info.host, fetch.outcome, fetch.fetched_at, fetch.location, fetch.private,
            fetch.digest, fetch.record_id, fetch.warc_file, fetch.warc_offset, fetch.warc_length,
            info.depth, info.parent, info.anchor, info.text_digest,
            info.record_id if info.format else None, fetch.size + _WORK_OF_ANY_PAGE,
        )
        for info, fetch in sorted(final, key=lambda pair: task.snapshot.bucket_of(pair[0].host))
        if fetch.outcome != Outcome.NOT_FOUND or info.fetched_at
    ]  # fmt: skip


class _Stop:
    """Whether to break off: the user has asked, the run's time is up, or the disk is filling."""

    def __init__(self, task: Task, download: Download) -> None:
        self._task, self._download = task, download
        self._interval = 0.0 if isinstance(task.storage, DiskStorage) else _REMOTE_POLL_SECONDS
        self._asked_at = 0.0

    def __call__(self) -> bool:
        task, now = self._task, time.time()
        if now >= (task.plan.options["stop_at"] or now + 1):
            return True
        if now - self._asked_at < self._interval:
            return False
        self._asked_at = now
        # Parsing needs room for the text of what has been downloaded.
        free = task.storage.free_bytes()
        if free is not None and free < task.settings.min_free_disk + self._download.warc.size:
            task.receipt.events["disk full"] = 1
            return True
        return task.storage.exists(STOP_FILE)
