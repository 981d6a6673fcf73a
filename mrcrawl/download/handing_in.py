"""Handing in what a fetch list has downloaded so far, as its next part."""

from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain

from mrcrawl.download.visit import Results
from mrcrawl.pages.answers import FINAL
from mrcrawl.pages.slices import WORK_OF_ANY_PAGE
from mrcrawl.politeness.servers import server_rows
from mrcrawl.records import Learnt
from mrcrawl.settings import Settings
from mrcrawl.store import paths
from mrcrawl.store.commit import FileRef, Receipt
from mrcrawl.store.deltas import Deltas
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.storage import Storage
from mrcrawl.store.tables import COOKIES, FETCHES, HOSTS, LEARNT, ROBOTS, SERVERS
from mrcrawl.warc.writing import WarcWriter


class WarcFiles:
    """One WARC file for each part."""

    def __init__(
        self,
        storage: Storage,
        run: str,
        round: int,
        fetch_list: int,
        agent: str | None,
        contact: str | None,
    ) -> None:
        self._storage, self._name = storage, (paths.WARC_FOLDER, round, fetch_list, run, ".warc.gz")
        self._closing, self._path = ExitStack(), paths.data_path(*self._name)
        stream = self._closing.enter_context(storage.create(self._path))
        self.writer = WarcWriter(stream, self._path, agent, contact)

    def finish(self, last: bool) -> list[FileRef]:
        """Close the file if it has a record, and go on in a new one unless this is the last."""
        closing, path = self._closing, self._path
        if last:
            self.writer.seal()
            records, size = self.writer.records, self.writer.size
        elif self.writer.records:
            self._closing, self._path = ExitStack(), paths.data_path(*self._name)
            stream = self._closing.enter_context(self._storage.create(self._path))
            records, size = self.writer.continue_in(stream, self._path)
        else:
            return []
        closing.close()
        if not records:
            self._storage.delete(path)
        return [FileRef(path, records, size)] if records else []

    def abandon(self, error: BaseException) -> None:
        self.writer.seal()
        self._closing.__exit__(type(error), error, error.__traceback__)


def write_results(
    results: Iterable[Results],
    learnt: list[Learnt],
    reader: TableReader,
    run: str,
    settings: Settings,
) -> Receipt:
    """Write the rows of a part. The next round reads hosts, robots.txt and cookies from them."""
    receipt, columns = Receipt(), list(zip(*results, strict=True)) or [()] * len(Results._fields)
    rows, deltas = Results(*(list(chain(*c)) for c in columns)), Deltas(reader, receipt, run)
    try:
        deltas.spread(FETCHES, rows.fetches)
        deltas.spread(HOSTS, rows.hosts)
        deltas.spread(SERVERS, server_rows(rows.hosts, settings))
        deltas.spread(ROBOTS, rows.robots)
        deltas.spread(COOKIES, rows.cookies)
        deltas.spread(LEARNT, learnt)
        deltas.flush()
    except BaseException as error:
        deltas.abandon(error)
        raise
    receipt.events.update(fetch.outcome for fetch in rows.fetches)
    for fetch in rows.fetches:
        if fetch.outcome in FINAL:
            receipt.unparsed[reader.bucket_of(fetch.host)] += fetch.size + WORK_OF_ANY_PAGE
    return receipt
