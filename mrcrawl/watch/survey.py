"""The troubles in one bucket of the URL table. A job keeps them, and reports go by them."""

from mrcrawl.records import Trouble
from mrcrawl.settings import Settings
from mrcrawl.store.snapshot import TableReader
from mrcrawl.watch.findings import Findings, Reach
from mrcrawl.watch.health import Span
from mrcrawl.watch.outages import Outages
from mrcrawl.watch.shortfalls import Shortfalls


def survey(
    reader: TableReader, bucket: int, settings: Settings, span: Span, scope: Reach
) -> list[Trouble]:
    """Memory goes by the trouble, and not by the URLs."""
    findings = Findings(reader, bucket, settings, span, scope)
    judges = Outages(findings), Shortfalls(findings)
    for piece in findings.pieces():
        for judge in judges:
            judge.read(piece)
    for judge in judges:
        judge.finish()
    return findings.troubles()
