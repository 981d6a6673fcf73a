"""The one writer of a store: it drafts the next commit, publishes it, and sweeps up."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Final

from mrcrawl.base.errors import CrawlError, UsageError
from mrcrawl.store.commit import (
    Commit,
    born,
    commit_path,
    latest_commit,
    list_commits,
    read_commit,
)
from mrcrawl.store.layout import StoreFiles
from mrcrawl.store.storage import Lease, Storage
from mrcrawl.store.tables import COMMITTED

GRACE_SECONDS: Final = 30 * 60
"""How long a reader can rely on a commit once a newer one exists."""
STOP_FILE: Final = "tmp/stop"
"""Asks the running crawl to commit what it has downloaded, and end."""
RUN_FOLDER: Final = "private/run"
"""What the driver hands to its tasks and no one else may read. It goes when the run ends."""
_DOWNLOADING_FILE: Final = "downloading"
_SYNCS_AT_ONCE: Final = 8
_DATA_FOLDERS: Final = ("warc", *(table.folder for table in COMMITTED))


def create_store(storage: Storage, buckets: int) -> None:
    """Make an empty store, unless there is one."""
    if list_commits(storage):
        return
    if "://" not in storage.uri:
        StoreFiles().refuse(Path(storage.uri))
    for folder in ("tmp", "inbox", "drafts", "commits", "private", *_DATA_FOLDERS):
        entry = next(storage.list(folder), None)
        ours = entry and folder == "drafts" and len(entry.path) == len("drafts/") + 32
        if entry and not ours and not list_commits(storage):
            raise UsageError(
                f"{storage.uri} is no mrcrawl store, yet holds {entry.path}, where a store "
                "keeps its own files. Choose a new or empty folder."
            )
    with suppress(FileExistsError):
        first = Commit(buckets=buckets, time=time.time())
        storage.publish(commit_path(0), first.model_dump_json().encode())


class Writer:
    def __init__(self, storage: Storage, lease: Lease) -> None:
        latest = latest_commit(storage)
        assert latest is not None
        self.storage, self.lease = storage, lease
        self.draft = latest
        self.draft.number += 1
        if storage.exists(_DOWNLOADING_FILE):
            self.draft.recovered_at = time.time()
        self._downloading = bool(self.draft.recovered_at)
        self._swept_at = 0.0
        self._committed = latest.paths()
        self._syncs: dict[str, Future[None]] = {}

    def begin_download(self) -> None:
        """Leave word for the next writer, in case this round's requests are never committed."""
        self.storage.write(_DOWNLOADING_FILE, b"")
        self.storage.sync(_DOWNLOADING_FILE)
        self._downloading = True

    def start_syncs(self) -> None:
        """Let the disk take the coming commit's files while the next job runs."""
        new = self.draft.paths() - self._committed - self._syncs.keys()
        syncs = [(path, Future[None]()) for path in new if not path.startswith("tmp/")]
        self._syncs.update(syncs)
        # An executor would take no work once a script's main thread has ended.
        for first in range(min(len(syncs), _SYNCS_AT_ONCE)):
            threading.Thread(target=self._sync, args=[syncs[first::_SYNCS_AT_ONCE]]).start()

    def _sync(self, syncs: list[tuple[str, Future[None]]]) -> None:
        for path, done in syncs:
            try:
                self.storage.sync(path)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

    def commit(self) -> None:
        draft = self.draft
        staged = [folder for folder in draft.tables if folder.startswith("tmp/")]
        for folder in staged:
            del draft.tables[folder]
        # After a power cut, no commit may name a file that is not on the disk.
        self.start_syncs()
        paths = draft.paths()
        for path in paths - self._committed:
            self._syncs[path].result()
        draft.time = time.time()
        self.lease.check()
        try:
            self.storage.publish(commit_path(draft.number), draft.model_dump_json().encode())
        except FileExistsError:
            raise CrawlError(f"{self.storage.uri} has been written by another mrcrawl.") from None
        draft.number += 1
        self._committed, self._syncs = paths, {}
        if self._downloading:
            self.storage.delete(_DOWNLOADING_FILE)
            self._downloading = False
        for folder in ("tmp/jobs", *staged):
            self.storage.delete(folder)
        if draft.time - self._swept_at > GRACE_SECONDS / 3:
            self._sweep_data()

    def sweep(self) -> None:
        """Remove what no commit names. No job may be running."""
        self.lease.check()
        self.storage.delete("tmp")
        self.storage.delete(RUN_FOLDER)
        self._sweep_data()
        self.storage.sweep_drafts()

    def sweep_failed_attempts(self) -> None:
        """Remove what failed attempts wrote. Once committed, it would pass for replaced files."""
        named = self.draft.paths()
        files = [entry.path for folder in _DATA_FOLDERS for entry in self.storage.list(folder)]
        self.lease.check()
        for path in files:
            if born(path) == self.draft.number and path not in named:
                self.storage.delete(path)

    def _sweep_data(self) -> None:
        self._swept_at = time.time()
        commits = list_commits(self.storage)
        expired = []
        while len(commits) > 1 and commits[1].modified_at < self._swept_at - GRACE_SECONDS:
            expired.append(commits.pop(0))
        for entry in expired:
            self.storage.delete(entry.path)
        oldest, latest = (read_commit(self.storage, commits[n].path) for n in (0, -1))
        named = oldest.paths() | latest.paths()
        for folder in _DATA_FOLDERS:
            for entry in list(self.storage.list(folder)):
                number = born(entry.path)
                if number is None or entry.path in named:
                    continue
                # A commit between the two may still name a table's file. WARC is never replaced.
                if folder == "warc" or not oldest.number < number <= latest.number:
                    self.storage.delete(entry.path)
