"""The attachments that were left on other hosts, by the host of the pages that link to them."""

from typing import NamedTuple

import pyarrow.compute as pc

from mrcrawl.frontier.roots import StoredScope
from mrcrawl.records import Attachment
from mrcrawl.reports.reader import Store
from mrcrawl.store.tables import URLS
from mrcrawl.urls.normalize import host_of


class LeftFiles(NamedTuple):
    files: int
    """Links to them, from the main texts of the host's current pages."""
    example: str
    page: str
    """Where the example is linked."""


def left_files(store: Store, bucket: int) -> dict[str, LeftFiles]:
    """What `--attachments any` would add for a bucket's hosts, from that bucket's URLs alone."""
    settings, scope, left = store.settings, None, dict[str, LeftFiles]()
    columns = ["url", "host", "foreign_files", "foreign_file"]
    for piece in store.scan(URLS, bucket, columns) if settings.attachments == "site" else ():
        rows = piece.select(columns).filter(pc.is_valid(piece["foreign_file"]))
        for page, host, count, url in zip(*rows.to_pydict().values(), strict=True):
            scope = scope or StoredScope(store, settings, store.rules)
            if scope.holds(page, host) and _is_left(scope, url):
                known = left.get(host, LeftFiles(0, url, page))
                left[host] = known._replace(files=known.files + count)
    return left


def _is_left(scope: StoredScope, url: str) -> bool:
    """Whether its host is all that keeps an attachment out."""
    host = host_of(url)
    return not (scope.covers(host) or scope.rejection(url, host, attachment=Attachment.OWN))
