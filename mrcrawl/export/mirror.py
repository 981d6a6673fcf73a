"""Write the original files as a folder tree, by host and path."""

import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO, Final, NamedTuple

import pyarrow as pa

from mrcrawl.base.errors import CrawlError
from mrcrawl.export.names import file_name, fitted, folded, folder_names, safe, tag, windows_length
from mrcrawl.export.writers import write_table
from mrcrawl.store.layout import StoreFiles

INDEX_NAME: Final = "_index.csv"

# Together they leave 60 of the 260 characters of a Windows path to the mirror's own place.
_FOLDERS_LENGTH: Final = 110
_FILE_LENGTH: Final = 90
_FOLDER_LENGTH: Final = 64
_LEAST_LENGTH: Final = 12


class Original(NamedTuple):
    url: str
    filename: str | None
    """The name that the site gave the file, if any."""
    format: str
    read: Callable[[], bytes]


def write_mirror(originals: Iterable[Original], folder: Path) -> int:
    """Write a file for each URL and an index of them, and return the number of URLs.

    Every name is settled before the first `read`, so the tree does not depend on the order of
    `originals`. They are then read in that order, one at a time.
    """
    by_url = {original.url: original for original in originals}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tree = _Tree(folder)
        index = tree.claim("", INDEX_NAME, "", stat.S_ISREG, _FILE_LENGTH)
        paths = _plan(tree, by_url)
        for url, original in by_url.items():
            body = original.read()
            with _replacing(folder / paths[url]) as output:
                output.write(body)
        rows = pa.table({"url": list(paths), "path": list(paths.values())})
        with _replacing(folder / index) as output:
            write_table(rows.to_reader(), "csv", output)
    except OSError as error:
        raise CrawlError(f"Cannot write the mirror in {folder}: {error}") from error
    return len(paths)


def _plan(tree: "_Tree", by_url: dict[str, Original]) -> dict[str, str]:
    """Folders choose their names first, then files that keep their URL's name, then the rest."""
    folders = {url: tree.folder(folder_names(url)) for url in sorted(by_url)}
    names = {url: file_name(url, each.filename, each.format) for url, each in by_url.items()}
    paths = dict.fromkeys(folders, "")
    for url in sorted(folders, key=lambda url: not url.endswith("/" + names[url])):
        paths[url] = tree.claim(folders[url], names[url], url, stat.S_ISREG, _FILE_LENGTH)
    return paths


class _Tree:
    """The paths in use, below the root. A folder's path ends in a slash."""

    def __init__(self, root: Path) -> None:
        self._root, self._stores = root, StoreFiles()
        self._taken: set[str] = set()
        self._folders: dict[tuple[str, str], str] = {}

    def folder(self, names: list[str]) -> str:
        path = ""
        for depth, name in enumerate(names):
            room = _FOLDERS_LENGTH - windows_length(path) - 1
            if room < 2 * _LEAST_LENGTH + 1:
                # The folders that no longer fit share one name.
                return self._subfolder(path, "/".join(names[depth:]), room)
            path = self._subfolder(path, name, min(_FOLDER_LENGTH, room - _LEAST_LENGTH - 1))
        return path

    def _subfolder(self, parent: str, name: str, length: int) -> str:
        if (parent, name) not in self._folders:
            self._folders[parent, name] = self.claim(parent, name, name, stat.S_ISDIR, length) + "/"
        return self._folders[parent, name]

    def claim(
        self, parent: str, name: str, owner: str, is_kind: Callable[[int], bool], length: int
    ) -> str:
        """A path that no file system takes for another, with no link or store in the way."""
        for attempt in count():
            path = parent + fitted(safe(name), length, tag(owner, attempt) if attempt else "")
            if folded(path) not in self._taken and self._is_usable(path, is_kind):
                break
        self._taken.add(folded(path))
        return path

    def _is_usable(self, path: str, is_kind: Callable[[int], bool]) -> bool:
        if self._stores.owner(self._root / path):
            self._stores.refuse((self._root / path).parent)  # No other name would do.
            return False
        try:
            return is_kind((self._root / path).lstat().st_mode)
        except FileNotFoundError:
            return True


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file is whole or absent, and nothing is written through a hard link."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        with partial.open("xb") as output:
            yield output
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
