"""Removing from the files that no commit names: logs, and what has been set aside."""

import re
import time
from typing import Final

from mrcrawl.store import paths
from mrcrawl.store.commit import FileRef
from mrcrawl.store.storage import Entry, Storage
from mrcrawl.upkeep.removal import Removal
from mrcrawl.upkeep.repacking import choose, copy

_LOG: Final = re.compile(r"logs/\d{8}T\d{6}Z-[0-9a-f]{4}\.log")
_ADDRESS: Final = re.compile(r"https?://[^\s\"'<>]+")


def logs(storage: Storage) -> list[Entry]:
    return [entry for entry in storage.list("logs") if _LOG.fullmatch(entry.path)]


def old_logs(storage: Storage, before: float) -> list[str]:
    """By the time in their names, since a copy of the store may have other dates."""
    stamp = time.strftime("logs/%Y%m%dT%H%M%SZ", time.gmtime(max(before, 0.0)))
    return [entry.path for entry in logs(storage) if entry.path < stamp]


def forget_in_leftovers(storage: Storage, removal: Removal, draft: str) -> None:
    """Each file is written at the path `draft` and then moved, so a kill leaves it whole."""
    for entry in logs(storage):
        lines = storage.read(entry.path).decode(errors="replace").splitlines(keepends=True)
        if (kept := [line for line in lines if not _mentions(line, removal)]) != lines:
            storage.write(draft, "".join(kept).encode())
            storage.move(draft, entry.path)
    lenient = removal.model_copy(update={"mending": True})
    for entry in [*storage.list(paths.SET_ASIDE_FOLDER)]:
        name = entry.path.partition("/")[2]
        if not (paths.DATA.fullmatch(name) and name.endswith(".warc.gz")):
            continue
        if not (choice := choose(storage, FileRef(entry.path, 0, entry.size), lenient, ())).is_all:
            if copy(storage, [choice], draft)[0]:
                storage.move(draft, entry.path)
            else:
                storage.delete(entry.path)


def _mentions(line: str, removal: Removal) -> bool:
    urls = (form for url in _ADDRESS.findall(line) for form in (url, url.rstrip(".,:;)")))
    named = (rf"(?<![\w.-])(www\.)?{re.escape(site)}(?!\.?[\w-])" for site in removal.sites)
    return any(map(removal.forgets, urls)) or any(re.search(name, line) for name in named)
