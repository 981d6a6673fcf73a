"""The names of a commit's files, in a form of which a task reads only its own buckets' part."""

import json
import struct
from collections import defaultdict
from functools import lru_cache
from itertools import accumulate
from typing import Any, Final

from mrcrawl.store.commit import Commit, FileRef
from mrcrawl.store.snapshot import TableReader
from mrcrawl.store.storage import Storage
from mrcrawl.store.tables import Table

_SECTION_BUCKETS: Final = 16
_OFFSET: Final = struct.Struct("<Q")


def write_manifest(storage: Storage, path: str, commit: Commit) -> int:
    """Write where each section starts, and then the sections. Return how many there are."""
    named: dict[int, dict[str, list[FileRef]]] = defaultdict(dict)
    for folder, buckets in commit.tables.items():
        for bucket, files in buckets.items():
            named[bucket // _SECTION_BUCKETS][f"{folder}/{bucket}"] = files
    sections = [json.dumps(named[n]).encode() for n in range(max(named, default=-1) + 1)]
    offsets = accumulate(map(len, sections), initial=(len(sections) + 1) * _OFFSET.size)
    storage.write(path, b"".join([*map(_OFFSET.pack, offsets), *sections]))
    return len(sections)


class Manifest(TableReader):
    def __init__(
        self, storage: Storage, buckets: int, by_site: bool, number: int, path: str, sections: int
    ) -> None:
        super().__init__(storage)
        self._buckets, self._number, self._path, self._sections = buckets, number, path, sections
        self._by_site = by_site
        self._section = lru_cache(maxsize=4)(self._read_section)

    @property
    def buckets(self) -> int:
        return self._buckets

    @property
    def by_site(self) -> bool:
        return self._by_site

    @property
    def number(self) -> int:
        return self._number

    def files(self, table: Table, bucket: int) -> list[FileRef]:
        files = self._section(bucket // _SECTION_BUCKETS).get(f"{table.folder}/{bucket}", ())
        return [FileRef(*fields) for fields in files]

    def _read_section(self, number: int) -> Any:
        if number >= self._sections:
            return {}
        bounds = self.storage.read(self._path, number * _OFFSET.size, 2 * _OFFSET.size)
        (start,), (end,) = _OFFSET.iter_unpack(bounds)
        return json.loads(self.storage.read(self._path, start, end - start))
