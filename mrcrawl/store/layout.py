"""The places on disk where stores keep their own files, and nothing else may be written."""

import os
from pathlib import Path
from typing import Final

from mrcrawl.base.errors import UsageError
from mrcrawl.store.commit import list_commits
from mrcrawl.store.disk import DiskStorage
from mrcrawl.store.paths import ALERTS_FOLDER, SET_ASIDE_FOLDER, SPARE_COMMIT
from mrcrawl.store.storage import WORK_FOLDER
from mrcrawl.store.tables import COMMITTED

OWN_NAMES: Final = frozenset(
    [
        *"commits warc logs inbox private lease".split(),
        *"environments leases running".split(),
        WORK_FOLDER,
        SET_ASIDE_FOLDER,
        ALERTS_FOLDER,
        SPARE_COMMIT,
        *(table.folder.partition("/")[0] for table in COMMITTED),
    ]
)
"""The files and folders that a store may have in its top folder."""


class StoreFiles:
    """Tells a store's own files from the user's, whichever links lead to them.

    It knows the stores that are given, and finds any other that lies above a path.
    """

    def __init__(self, *stores: str) -> None:
        self._seen: set[Path] = set()
        self._owners: dict[str, Path] = {}
        """Each store's folder, by the folded real paths of its own files and folders."""
        for store in stores:
            self._look_at(Path(store))

    def owner(self, path: Path) -> Path | None:
        """The store among whose own files a path lies, if any."""
        # A link is in one place and leads to another.
        forms = (real_path(path), real_path(path.parent) / path.name)
        for folder in (*path.absolute().parents, *forms[0].parents, *forms[1].parents):
            self._look_at(folder)
        places = (_folded(place) for form in forms for place in (form, *form.parents))
        return next((self._owners[place] for place in places if place in self._owners), None)

    def refuse(self, path: Path) -> None:
        """Raise UsageError if a path lies among a store's own files."""
        if store := self.owner(path):
            raise UsageError(
                f"{path} is where the store {store} keeps its own files. Choose another place."
            )

    def _look_at(self, folder: Path) -> None:
        if folder in self._seen:
            return
        self._seen.add(folder)
        if folder.is_dir() and list_commits(DiskStorage(str(folder))):
            root = real_path(folder)
            places = (form for name in OWN_NAMES for form in (root / name, real_path(root / name)))
            self._owners |= dict.fromkeys(map(_folded, places), root)


def real_path(path: Path) -> Path:
    """Follow every link. Unlike Path.resolve before Python 3.13, this takes a loop of links."""
    return Path(os.path.realpath(path))


def _folded(path: Path) -> str:
    """Some file systems do not tell letter cases apart."""
    return str(path).casefold()
