"""Removing files that are provably ours and of no more use. Any other file stays."""

import logging
import time
from collections.abc import Iterable
from typing import Final

from mrcrawl.store import paths
from mrcrawl.store.commit import Commit, list_commits
from mrcrawl.store.storage import Entry, Storage
from mrcrawl.store.tables import COMMITTED

log = logging.getLogger("mrcrawl")

GRACE_SECONDS: Final = 30 * 60
"""How long a reader can rely on a commit once a newer one exists."""


def expire_commits(storage: Storage) -> None:
    """Remove the commits that readers no longer use, and the files that only they name."""
    commits, count = list_commits(storage), 0
    while count + 1 < len(commits) and commits[count + 1].modified_at < time.time() - GRACE_SECONDS:
        count += 1
    if not count:
        return
    for path in _named(storage, commits[:count]) - _named(storage, [commits[count], commits[-1]]):
        if not path.startswith(f"{paths.WARC_FOLDER}/"):
            storage.delete(path)
    for commit in commits[:count]:
        storage.delete(commit.path)


def remove_uncommitted(storage: Storage, run: str) -> None:
    """Remove the table files that a run wrote and no commit names. None of its jobs may run."""
    written = {
        entry.path
        for table in COMMITTED
        for entry in storage.list(table.folder)
        if (name := paths.DATA.fullmatch(entry.path)) and name["run"] == run
    }
    for path in written - _named(storage, list_commits(storage)) if written else ():
        storage.delete(path)


def sweep_warcs(storage: Storage, commit: Commit, rounds: Iterable[str], set_aside: bool) -> None:
    """Remove what these rounds' failed attempts left, and perhaps set other unnamed files aside.

    Every part of the rounds must be in the commit.
    """
    named, rounds, strays = {file.path for file in commit.warcs}, set(rounds), []
    for entry in list(storage.list(paths.WARC_FOLDER)):
        if entry.path in named or not (name := paths.DATA.fullmatch(entry.path)):
            continue
        if name["run"] and paths.round_folder(name["run"], int(name["number"])) in rounds:
            storage.delete(entry.path)
        elif set_aside:
            storage.move(entry.path, f"{paths.SET_ASIDE_FOLDER}/{entry.path}")
            strays.append(entry.path)
    if strays:
        log.warning(
            "No commit names %d WARC files, such as %s, so they are set aside in %s/%s. The newest "
            "commits may be missing, as from an unfinished copy: if you have them, put them and "
            "these files back, and remove the commits after number %d.",
            len(strays),
            strays[0],
            storage.uri,
            paths.SET_ASIDE_FOLDER,
            commit.number - 1,
        )


def _named(storage: Storage, commits: Iterable[Entry]) -> set[str]:
    """Searching the text is far quicker than reading hundreds of commits."""
    return {
        word
        for commit in commits
        for word in set(storage.read(commit.path).decode().split('"'))
        if paths.DATA.fullmatch(word)
    }
