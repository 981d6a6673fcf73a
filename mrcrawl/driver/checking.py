"""Finding a store's missing and damaged files, and making good what they held."""

import errno
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Final, NamedTuple

from mrcrawl.base.arrow import to_rows
from mrcrawl.base.errors import DamagedError, StoreBusyError
from mrcrawl.driver import updates, upkeep
from mrcrawl.driver.session import Job, Session
from mrcrawl.mapreduce.inputs import NoOptions
from mrcrawl.records import Injected
from mrcrawl.settings import Settings
from mrcrawl.store import inbox, paths, tables
from mrcrawl.store.commit import Commit, FileRef, has_lost_commits, list_commits, require_commit
from mrcrawl.store.parquet import naming_damage, read_parquet
from mrcrawl.store.storage import WORK_FOLDER, Storage
from mrcrawl.store.sweep import unnamed_warcs
from mrcrawl.store.tables import COMMITTED, INDEX, INJECTED, Table
from mrcrawl.store.writer import Writer
from mrcrawl.upkeep import faults
from mrcrawl.upkeep.faults import FAULTS, Fault
from mrcrawl.upkeep.gathering import Source
from mrcrawl.upkeep.removal import Removal
from mrcrawl.upkeep.restoring import Restoring

_STRAY: Final = "named by no commit"
_FROM_WARC: Final = (tables.URLS, tables.FETCHES, tables.ANSWERS)
"""To make their rows again, every WARC file is read."""
_FROM_FETCHES: Final = (*_FROM_WARC, tables.PAGES, tables.LINKS, tables.CHANGES)
_RANKING: Final = (tables.RANKS, tables.SITERANKS)
_REBUILT: Final = (
    *_FROM_FETCHES, *_RANKING, *tables.PENDING,
    INDEX, INJECTED, tables.OFFSITE, tables.ROOTS, tables.TEXTS, tables.TROUBLES, tables.PROBLEMS,
)  # fmt: skip


class Repaired(NamedTuple):
    faults: list[Fault]
    unbuilt: Sequence[str] = ()
    """The folders of the tables that have lost rows which no WARC file holds."""
    without_settings: bool = False


def require_store(storage: Storage) -> None:
    if not (list_commits(storage) or has_lost_commits(storage)):
        require_commit(storage)


def check(storage: Storage, settings: Callable[[Commit], Settings]) -> list[Fault]:
    """Read every file, and change none. A running crawl is no obstacle."""
    require_store(storage)
    commit, found, _ = faults.examine_commits(storage)
    found += faults.waiting_faults(storage)
    if commit is None:
        return found
    if not storage.is_leased():
        found += [Fault(file.path, _STRAY) for file in faults.stray_warcs(storage, commit)]
    files = faults.named_files(commit)
    if not upkeep.is_small(commit):
        with suppress(StoreBusyError, DamagedError, _ReadOnlyError):
            return found + _examine_unopened(storage, settings(commit), files)
    return found + [Fault(f.path, fault) for f in files if (fault := faults.fault_of(storage, f))]


class _ReadOnlyError(Exception):
    pass


def _examine_unopened(storage: Storage, settings: Settings, files: list[FileRef]) -> list[Fault]:
    """Run the job without what a writer does first, which moves and deletes files."""
    with ExitStack() as closing:
        try:
            writer = Writer(storage, closing.enter_context(storage.lease()))
        except OSError as error:
            is_refusal = isinstance(error, PermissionError) or error.errno == errno.EROFS
            raise _ReadOnlyError if is_refusal else error from None
        closing.callback(storage.delete, paths.run_folder(writer.run))
        return _examine(Session(writer, settings, closing), files)


def _examine(session: Session, files: list[FileRef]) -> list[Fault]:
    session.run(Job("check", files, NoOptions(), upkeep.is_small(session.draft), reducers=0))
    return sorted(upkeep.results(session, FAULTS))


class Repair:
    def __init__(self, storage: Storage) -> None:
        require_store(storage)
        self._storage, self._faults = storage, list[Fault]()
        self._from_nothing = False

    def before_opening(self) -> bool:
        """Give the store a commit that can be read. Return whether stray WARC files are wanted."""
        storage = self._storage
        commit, self._faults, lost = faults.examine_commits(storage)
        self._faults += faults.waiting_faults(storage)
        if lost:
            # Their parts would name URLs that the older commit lacks. Their WARC files are strays.
            for run in {
                name[0] for e in storage.list(WORK_FOLDER) if (name := paths.RUN.match(e.path))
            }:
                storage.delete(f"{run}rounds")
        for path in (fault.path for fault in self._faults if fault.fault != "missing"):
            if paths.COMMIT.fullmatch(path):  # Its settings may still be legible.
                storage.move(path, f"{paths.SET_ASIDE_FOLDER}/{path}")
            storage.delete(path)
        if commit is None:
            self._from_nothing, commit = True, Commit(buckets=4, time=time.time())
        if not storage.exists(path := paths.commit_path(commit.number)):
            storage.publish(path, commit.model_dump_json().encode())
        return lost or bool(faults.stray_warcs(storage, commit))

    def run(self, session: Session) -> Repaired:
        draft, storage = session.draft, self._storage
        strays = [FileRef(e.path, 0, e.size) for e, _ in unnamed_warcs(storage, draft) if e.size]
        draft.warcs += strays
        broken = _examine(session, faults.named_files(draft))
        found = [*self._faults, *(Fault(file.path, _STRAY) for file in strays), *broken]
        if not found:
            return Repaired([])
        session.writer.start_copying()
        had_index, bad = upkeep.has_index(draft), {fault.path for fault in broken}
        lost = _drop_files(draft, bad)
        warcs = [file for file in draft.warcs if file.path in bad]
        if strays or warcs or lost.keys() - {INDEX, *_RANKING}:
            self._rebuild(session, lost, strays, warcs)
        session.writer.commit()
        for file in warcs:
            if storage.exists(file.path):
                storage.move(file.path, f"{paths.SET_ASIDE_FOLDER}/{file.path}")
        updates.inject(session)
        if lost.keys() & set(_RANKING):
            from mrcrawl.driver.ranking import rank

            rank(session)
        upkeep.catch_up(session, had_index)
        unbuilt = [table.folder for table in lost if table not in _REBUILT]
        return Repaired(found, unbuilt, self._from_nothing)

    def _rebuild(
        self,
        session: Session,
        lost: dict[Table, set[int]],
        strays: list[FileRef],
        warcs: list[FileRef],
    ) -> None:
        def buckets(*some: Table) -> set[int]:
            return {bucket for table in some for bucket in lost.get(table, ())}

        draft = session.draft
        known = {file.path for file in draft.warcs} - {file.path for file in strays}
        if warcs:
            removal = Removal(mending=True)
            upkeep.sift(session, removal, [[file] for file in warcs])
            upkeep.rewrite(session, removal)
        if strays or buckets(tables.URLS):
            _leave_seeds(self._storage, draft, everything=self._from_nothing)
        # Of the requests before now, the tables of hosts may no longer know.
        draft.recovered_at = time.time()
        if tables.TEXTS in lost:
            upkeep.recount(session)  # The marks tell which page of each text came first.
        # They may name URLs whose rows are lost. A replay and a recount do their work.
        draft.tables.pop(tables.REPLAYS.folder, None)
        draft.tables.pop(tables.COPIES.folder, None)
        sources = [Source(buckets=list(range(draft.buckets)))]
        sources += [
            Source(path=file.path, is_new=file.path not in known)
            for file in draft.warcs
            if file.path not in known or buckets(*_FROM_WARC)
        ]
        options = Restoring(
            starts=[one.started_at for one in draft.passes],
            damaged=set(range(draft.buckets)) if tables.TEXTS in lost else buckets(*_FROM_FETCHES),
            without_changes=buckets(tables.CHANGES),
        )
        upkeep.restore(session, sources, options, upkeep.is_small(draft))
        upkeep.read_restored(session, replay=True)


def _drop_files(draft: Commit, bad: set[str]) -> dict[Table, set[int]]:
    """Take some files out of the tables, and return the buckets in which each has lost any."""
    lost: dict[Table, set[int]] = {}
    for table in COMMITTED:
        for bucket in draft.filled(table):
            files = draft.remove(table, bucket, len(draft.files(table, bucket)))
            if kept := [file for file in files if file.path not in bad]:
                draft.add(table, bucket, kept)
            if kept != files:
                lost.setdefault(table, set()).add(bucket)
    # These are of use only as a whole.
    for name, parts in {"index": [INDEX], "rank": _RANKING}.items():
        if lost.keys() & set(parts):
            draft.derived.pop(name, None)
            for table in parts:
                draft.tables.pop(table.folder, None)
    return lost


def _leave_seeds(storage: Storage, draft: Commit, everything: bool) -> None:
    """Put the seeds in the inbox again: the commit's, or with `everything` any in the folder."""
    named = {file.path for n in draft.filled(INJECTED) for file in draft.files(INJECTED, n)}
    for entry in storage.list(INJECTED.folder):
        if entry.path in named or (everything and paths.DATA.fullmatch(entry.path)):
            with suppress(DamagedError), naming_damage(storage, entry.path):
                seeds = to_rows(Injected, read_parquet(storage.read(entry.path)))
                inbox.leave_seeds(storage, inbox.pack_seeds((s.url, s.score) for s in seeds))
