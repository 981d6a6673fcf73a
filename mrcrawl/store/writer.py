"""The one writer of a store: it drafts the next commit, publishes it, and sweeps up."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Final

from mrcrawl.base.errors import CrawlError, UsageError
from mrcrawl.store import paths, sweep
from mrcrawl.store.commit import FORMAT, Commit, latest_commit, list_commits, require_commit
from mrcrawl.store.layout import StoreFiles
from mrcrawl.store.parts import take_parts
from mrcrawl.store.storage import WORK_FOLDER, Lease, Storage
from mrcrawl.store.tables import COMMITTED, TEMPORARY

_ROUND: Final = re.compile(rf"{paths.RUN.pattern}rounds/(?P<number>\d{{8}})(?=/claims/)")
_TABLE_FOLDERS: Final = [table.folder for table in COMMITTED]
_FIRST_BUCKETS: Final = 4
"""Each one costs every job a little, and more are made as they are needed."""
_CLOCK_SLACK_SECONDS: Final = 60


def create_store(storage: Storage, buckets: int | None) -> None:
    """Make an empty store, unless there is one."""
    if list_commits(storage) or latest_commit(storage):  # The second tells of lost commits.
        return
    if "://" not in storage.uri:
        StoreFiles().refuse(Path(storage.uri))
    for folder in ("inbox", "commits", "private", paths.WARC_FOLDER, *_TABLE_FOLDERS):
        if (entry := next(storage.list(folder), None)) and not list_commits(storage):
            raise UsageError(
                f"{storage.uri} is no mrcrawl store, yet holds {entry.path}, where a store "
                "keeps its own files. Choose a new or empty folder."
            )
    with suppress(FileExistsError):
        first = Commit(buckets=buckets or _FIRST_BUCKETS, time=time.time())
        storage.publish(paths.commit_path(0), first.model_dump_json().encode())


class Writer:
    def __init__(self, storage: Storage, lease: Lease) -> None:
        self.storage, self.lease, self.run = storage, lease, paths.new_run()
        self.draft = draft = require_commit(storage)
        self._committed, self._expired_at = draft.paths(), time.time()
        self.left_files = False
        """An attempt of this run has failed."""
        self._published: bytes | None = None
        draft.number += 1
        if draft.time > time.time() + _CLOCK_SLACK_SECONDS:
            draft.backlog.ask_review(rewind=True)
        if draft.format < FORMAT:
            # It has not noted requests under way, nor the pauses of domains, where we look.
            draft.format, draft.recovered_at = FORMAT, time.time()
        draft.recovered_at = min(draft.recovered_at, time.time())

    def open(self, keep_strays: bool = False) -> None:
        """Keep what earlier runs have downloaded, and remove the rest of their work.

        `keep_strays` leaves the WARC files that no commit names in their place, for a repair.
        """
        storage, draft = self.storage, self.draft
        left = sorted(entry.path for entry in storage.list(WORK_FOLDER))
        runs = {name["run"] for name in map(paths.RUN.match, left) if name}
        rounds = {name[0]: int(name["number"]) for name in map(_ROUND.match, left) if name}
        for run in runs:
            sweep.remove_copies(storage, run)
        if sweep.is_purging(storage, draft):
            self._published = storage.read(paths.commit_path(draft.number - 1))
            self._purge()
        draft.purging = False
        for folder, number in sorted(rounds.items(), key=lambda item: item[1]):
            list(take_parts(storage, draft, folder))
            draft.rounds, draft.recovered_at = max(draft.rounds, number), time.time()
        self.lease.check()
        commits_missing = keep_strays or sweep.set_warcs_aside(storage, draft, rounds)
        if rounds:
            self.commit()
        for run in runs:
            if not commits_missing:
                sweep.remove_uncommitted(storage, run)
            storage.delete(paths.run_folder(run))
        draft.parts_taken = {}
        self._remove_leftovers()
        storage.write(f"{paths.run_folder(self.run)}/open", b"")

    def commit(self) -> None:
        draft = self.draft
        for folder in [folder for folder in draft.tables if folder.startswith(TEMPORARY)]:
            del draft.tables[folder]
        # After a power cut, no commit may name a file that is not on the disk.
        named = draft.paths()
        self.storage.sync(named - self._committed)
        draft.time = time.time()
        self.lease.check()
        data = draft.model_dump_json().encode()
        try:
            self.storage.publish(paths.commit_path(draft.number), data)
        except FileExistsError:
            raise CrawlError(f"{self.storage.uri} has been written by another mrcrawl.") from None
        draft.number += 1
        self._committed, self._published = named, data
        if draft.purging:
            self._purge()
        if draft.time - self._expired_at > sweep.GRACE_SECONDS / 3:
            self._expired_at = draft.time
            sweep.expire_commits(self.storage)

    def start_copying(self) -> None:
        """Say that this run's WARC files are copies, which may be deleted unless committed."""
        self.storage.write(paths.copying_mark(self.run), b"")
        self.left_files = True

    def _purge(self) -> None:
        self._save_spare()
        sweep.purge(self.storage, self.draft)
        self.draft.purging = False

    def _save_spare(self) -> None:
        if self._published:
            draft = f"{paths.run_folder(self.run)}/{paths.SPARE_COMMIT}"
            self.storage.write(draft, self._published)
            self.storage.move(draft, paths.SPARE_COMMIT)
            self._published = None

    def close_round(self, folder: str, retried: bool) -> None:
        """Remove the work files of a download that has ended, and whose parts are committed."""
        if retried:
            self.lease.check()
            sweep.remove_failed_warcs(self.storage, self.draft, folder)
        self.storage.delete(folder)
        del self.draft.parts_taken[folder]

    def close(self) -> None:
        """Sweep up. No job may be running. An unclosed round is left for the next writer."""
        self.lease.check()
        self._remove_leftovers()
        self._save_spare()
        if not self.draft.parts_taken:
            if self.left_files:
                sweep.remove_copies(self.storage, self.run)
                sweep.remove_uncommitted(self.storage, self.run)
            self.storage.delete(paths.run_folder(self.run))

    def _remove_leftovers(self) -> None:
        for path in (paths.STOP_FILE, paths.SECRETS_FILE, paths.HOOKS_FILE):
            self.storage.delete(path)
        sweep.expire_commits(self.storage)
        self.storage.sweep_drafts()
