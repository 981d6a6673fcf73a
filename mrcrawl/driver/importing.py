"""Taking other crawlers' WARC files into a store."""

import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Final, NamedTuple

from mrcrawl.base.errors import UsageError
from mrcrawl.driver import updates, upkeep
from mrcrawl.driver.session import Session
from mrcrawl.store import paths
from mrcrawl.store.storage import open_storage
from mrcrawl.upkeep.gathering import NOTES, Source, place_of
from mrcrawl.upkeep.restoring import IN_USE, Restoring
from mrcrawl.warc.scanning import looks_like_warc

_WARC_NAME: Final = re.compile(r"\.warc(?:\.gz)?(?:\.open)?$", re.IGNORECASE)
_BYTES_A_URL: Final = 20_000


class Imported(NamedTuple):
    answers: int
    known: int
    """Answers that the store had already."""
    private: int
    """URLs at private addresses, to which no seed of the user's has led."""
    notes: dict[str, Counter[str]]
    """For each file, how many records were `read`, and how many left out for each reason."""


class WarcFile(NamedTuple):
    path: str
    """Absolute, or a URI."""
    name: str
    size: int


def find_files(given: Iterable[str]) -> tuple[list[WarcFile], list[str]]:
    """Among the files and those in the folders, the WARC files and the names of the others.

    Raise UsageError if one is missing, or none is a WARC file.
    """
    found, others = dict[str, WarcFile](), []
    for name in given:
        if name.lower().startswith(("http://", "https://")):
            raise UsageError(f"{name} is on the web. Download it, and import the file.")
        if not (names := _expanded(name)):
            raise UsageError(f"{name} is no file, and no folder with WARC files.")
        for path, shown in names.items():
            with _open(path) as stream:
                if looks_like_warc(stream):
                    found[path] = WarcFile(path, shown, stream.seek(0, 2))
                else:
                    others.append(shown)
    if not found:
        raise UsageError(f"{others[0]} is no WARC file, plain or gzipped. Nothing is imported.")
    return list(found.values()), others


def _expanded(name: str) -> dict[str, str]:
    """The full paths of a file or of a folder's WARC files, each with its name for messages."""
    path = name if "://" in name else os.path.realpath(Path(name).expanduser())
    folder, mark, options = path.partition("?auth=") if "://" in name else (path, "", "")
    folder = folder.rstrip("/")
    if "/" in folder.rpartition("://")[2] and _exists(f"{folder}{mark}{options}"):
        return {path: name}
    entries = sorted(e.path for e in open_storage(path).list("") if _WARC_NAME.search(e.path))
    return {f"{folder}/{e}{mark}{options}": f"{name.rstrip('/')}/{e}" for e in entries}


def _exists(path: str) -> bool:
    storage, name = place_of(path)
    return storage.exists(name)


def _open(path: str) -> IO[bytes]:
    storage, name = place_of(path)
    return storage.open(name)


def import_files(session: Session, files: list[WarcFile]) -> Imported:
    draft, size = session.draft, sum(file.size for file in files)
    session.writer.start_copying()
    updates.grow(session, size // _BYTES_A_URL)
    upkeep.update(session)
    small, own = upkeep.is_small(draft, size), len(draft.warcs)
    sources = [
        Source(path=_reachable(session, n, f, small), name=f.name) for n, f in enumerate(files)
    ]
    if not draft.passes or draft.passes[-1].complete:
        upkeep.add_pass(draft, time.time())
    options = Restoring(starts=[one.started_at for one in draft.passes], importing=True)
    events = upkeep.restore(session, sources, options, small)
    notes: dict[str, Counter[str]] = {file.name: Counter() for file in files}
    for name, what, count in upkeep.results(session, NOTES):
        notes[name][what] += count
    if events["answers"]:
        in_use = {row.warc_file for row in upkeep.results(session, IN_USE)}
        draft.warcs[own:] = [file for file in draft.warcs[own:] if file.path in in_use]
        upkeep.read_restored(session, replay=False)
        session.writer.commit()
        upkeep.catch_up(session, index=False)
    return Imported(events["answers"], events["known"], events["private"], notes)


def _reachable(session: Session, number: int, file: WarcFile, small: bool) -> str:
    """A cluster's tasks cannot read this machine's disk, so the store gets a copy for the run."""
    if "://" in file.path or not session.runner_for(small).on_cluster:
        return file.path
    path = f"{paths.run_folder(session.writer.run)}/imports/{number:06d}"
    with _open(file.path) as source, session.storage.create(path) as copy:
        shutil.copyfileobj(source, copy, 2**23)
    return path
