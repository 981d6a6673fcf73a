"""Make a store from made-up rows, without crawling."""

import time
from contextlib import contextmanager

from mrcrawl import Crawler, HTMLPage, Settings
from mrcrawl.driver.updates import wanted_buckets
from mrcrawl.store.commit import Pass, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import create_store

DAY = 86400
BLANK_PAGE = HTMLPage(**dict.fromkeys(HTMLPage._fields) | HTMLPage._field_defaults)._replace(
    format="html", size=0
)


class Filling:
    """New rows of a store. They are written to `deltas`, and count once `commit` is called."""

    def __init__(self, session):
        self.session, self.draft, self.receipt = session, session.draft, Receipt()
        self._snapshot = Snapshot(session.storage, self.draft)
        self.deltas = Deltas(self._snapshot, self.receipt)

    def by_bucket(self, hosts):
        """Yield each bucket with its hosts, and end the bucket's files before the next."""
        buckets = {}
        for host in hosts:
            buckets.setdefault(self._snapshot.bucket_of(host), []).append(host)
        for bucket, names in sorted(buckets.items()):
            yield bucket, names
            self.deltas.end_bucket()

    def commit(self, pass_starts=()):
        """Commit the rows, and a finished pass for each of the times."""
        self.deltas.flush()
        self.draft.apply(self.receipt)
        for number, at in enumerate(pass_starts, 1):
            self.draft.passes.append(Pass(number=number, started_at=at, finished_at=at + 60))
        self.session.writer.commit()


@contextmanager
def new_store(folder, urls, **settings):
    """Yield the `Filling` of an empty store, with the buckets that so many URLs call for."""
    create_store(open_storage(str(folder)), Settings().buckets)
    with Crawler(folder, Settings(**settings)).session() as session:
        session.draft.buckets = wanted_buckets(session, urls)
        yield Filling(session)


def host_names(count):
    return [f"site{number}.test" for number in range(count)]


def days_ago(days):
    return time.time() - days * DAY
