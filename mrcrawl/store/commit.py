"""A commit names everything that is in a store at one moment. Readers trust nothing else."""

import re
import time
import uuid
from collections import Counter
from typing import Any, Final, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from mrcrawl.base.errors import CrawlError, UsageError
from mrcrawl.settings.files import Remembered
from mrcrawl.store.storage import Entry, Storage
from mrcrawl.store.tables import Table

FORMAT: Final = 1
_REOPEN_SECONDS: Final = 6 * 3600
_COMMIT_PATH: Final = re.compile(r"commits/\d{8}\.json")
_DATA_NAME: Final = re.compile(r"/(\d{8})-\d{4}-[0-9a-f]{12}\.[^/]+$")


class FileRef(NamedTuple):
    path: str
    rows: int
    size: int


class Pass(BaseModel):
    """One visit to everything that is due."""

    number: int
    started_at: float
    finished_at: float | None = None
    refresh: bool = False


class Receipt(BaseModel):
    """What tasks did. Only the receipts of attempts that succeeded reach the driver."""

    added: list[tuple[str, int, FileRef]] = []
    """A table's folder, a bucket, and a new file."""
    merged: list[tuple[str, int, list[str], FileRef]] = []
    """A table's folder, a bucket, some of its files, and the file that replaces them."""
    warcs: list[FileRef] = []
    counts: Counter[str] = Field(default_factory=Counter)
    """Changes to the commit's counts."""
    queued: Counter[int] = Field(default_factory=Counter)
    due: dict[int, float] = {}
    work: Counter[int] = Field(default_factory=Counter)
    """The bytes to parse in each bucket of answers."""
    events: Counter[str] = Field(default_factory=Counter)
    """Counters for the driver and for Hadoop."""
    hook_fields: set[str] = set()
    retried: bool = False
    """An attempt that failed may have left files."""

    def absorb(self, other: "Receipt") -> None:
        self.added += other.added
        self.merged += other.merged
        self.warcs += other.warcs
        self.counts.update(other.counts)
        self.queued.update(other.queued)
        self.due |= other.due
        self.work.update(other.work)
        self.events.update(other.events)
        self.hook_fields |= other.hook_fields
        self.retried |= other.retried


class Commit(BaseModel):
    format: int = FORMAT
    number: int = 0
    time: float = 0.0
    buckets: int
    settings: Remembered = Field(default_factory=Remembered)
    rounds: int = 0
    passes: list[Pass] = []
    counts: Counter[str] = Field(default_factory=Counter)
    """URLs by `state/NAME`, pages by `format/NAME`, and `duplicates` and `parse errors`."""
    queued: Counter[int] = Field(default_factory=Counter)
    """How many URLs of each bucket the current pass has still to fetch."""
    due: dict[int, float] = {}
    """No queued URL of a bucket can be fetched sooner."""
    review: bool = False
    """The rules of the scope have changed since the URL table was last judged by them."""
    replay: bool = False
    """The scope has widened since the stored links were last followed."""
    reparse: bool = False
    """The rules for reading bodies have changed since the stored ones were read."""
    rescore: bool = False
    """The order has changed since the waiting URLs were given their scores."""
    topic: dict[str, float] = {}
    """The topic's words and their weights."""
    hooks: str = ""
    """A digest of the hooks that stored pages and URLs were judged by."""
    hook_fields: list[str] = []
    """The names of the fields that hooks have given to pages."""
    derived: dict[str, dict[str, Any]] = {}
    """What `rank` and `index` note of their last runs, by command."""
    recovered_at: float = 0.0
    """Requests that were never committed may have been made until this time."""
    tables: dict[str, dict[int, list[FileRef]]] = {}
    warcs: list[FileRef] = []

    @property
    def pages(self) -> int:
        return sum(count for name, count in self.counts.items() if name.startswith("format/"))

    def reopen(self) -> None:
        """Go on with a finished pass, unless it is so old that its lists are due again."""
        if self.passes and (self.passes[-1].finished_at or 0) > time.time() - _REOPEN_SECONDS:
            self.passes[-1].finished_at = None

    def files(self, table: Table, bucket: int) -> list[FileRef]:
        return self.tables.get(table.folder, {}).get(bucket, [])

    def filled(self, table: Table) -> list[int]:
        """The buckets in which a table has files."""
        return sorted(self.tables.get(table.folder, {}))

    def fresh(self, table: Table, bucket: int) -> list[FileRef]:
        """The files that this commit adds."""
        return [file for file in self.files(table, bucket) if born(file.path) == self.number]

    def paths(self) -> set[str]:
        lists = [self.warcs, *(files for t in self.tables.values() for files in t.values())]
        return {file.path for files in lists for file in files}

    def apply(self, receipt: Receipt) -> None:
        for folder, bucket, old, new in receipt.merged:
            files = self.tables[folder][bucket]
            start = [file.path for file in files].index(old[0])
            files[start : start + len(old)] = [new]
        for folder, bucket, file in receipt.added:
            self.tables.setdefault(folder, {}).setdefault(bucket, []).append(file)
        self.warcs += receipt.warcs
        self.counts += receipt.counts
        self.queued += receipt.queued
        self.due |= receipt.due
        self.hook_fields += sorted(receipt.hook_fields - set(self.hook_fields))


def commit_path(number: int) -> str:
    return f"commits/{number:08d}.json"


def data_path(folder: str, number: int, bucket: int, suffix: str) -> str:
    """A name that no other attempt can choose, and that tells which commit the file is for."""
    return f"{folder}/{number:08d}-{bucket:04d}-{uuid.uuid4().hex[:12]}{suffix}"


def born(path: str) -> int | None:
    """The number of the commit that a file was written for, or None if it is not ours."""
    match = _DATA_NAME.search(path)
    return int(match[1]) if match else None


def list_commits(storage: Storage) -> list[Entry]:
    return sorted(entry for entry in storage.list("commits") if _COMMIT_PATH.fullmatch(entry.path))


class _Version(BaseModel):
    format: int


def read_commit(storage: Storage, path: str) -> Commit:
    data = storage.read(path)
    try:
        if (version := _Version.model_validate_json(data).format) > FORMAT:
            raise CrawlError(
                f"{storage.uri} has store format {version}, and this mrcrawl reads up to "
                f"{FORMAT}. Upgrade mrcrawl."
            )
        return Commit.model_validate_json(data)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise CrawlError(f"{storage.uri}/{path} is damaged ({cause}). Restore it.") from None


def latest_commit(storage: Storage) -> Commit | None:
    commits = list_commits(storage)
    return read_commit(storage, commits[-1].path) if commits else None


def require_commit(storage: Storage) -> Commit:
    if commit := latest_commit(storage):
        return commit
    raise UsageError(
        f"There is no store at {storage.uri}. `mrcrawl crawl SEED -o STORE` makes one."
    )
