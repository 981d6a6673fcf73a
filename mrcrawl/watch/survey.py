"""The troubles in one bucket of the URL table. A job keeps them, and reports go by them."""

import hashlib
from collections.abc import Callable

from mrcrawl.records import Trouble
from mrcrawl.settings import Settings
from mrcrawl.store.commit import Commit
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.tables import HOSTS, ROBOTS, URLS
from mrcrawl.watch.findings import Findings
from mrcrawl.watch.health import Span
from mrcrawl.watch.outages import Outages
from mrcrawl.watch.shortfalls import Shortfalls


def survey(
    reader: TableReader,
    bucket: int,
    settings: Settings,
    span: Span,
    is_watched: Callable[[str], bool],
) -> list[Trouble]:
    """Memory goes by the trouble, and not by the URLs."""
    findings = Findings(reader, bucket, settings, span, is_watched)
    judges = Outages(findings), Shortfalls(findings)
    for piece in findings.pieces():
        for judge in judges:
            judge.read(piece)
    for judge in judges:
        judge.finish()
    return findings.troubles()


def sources_of(commit: Commit) -> str:
    """A digest that holds for as long as a survey of the commit's latest pass does."""
    tables = [sorted(commit.tables.get(t.folder, {}).items()) for t in (URLS, HOSTS, ROBOTS)]
    sources = repr((tables, commit.passes[-1].finished_at))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]
