"""A commit names everything that is in a store at one moment. Readers trust nothing else."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Final, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from mrcrawl.base.errors import CrawlError, DamagedError, UsageError
from mrcrawl.settings.files import Remembered
from mrcrawl.store import paths
from mrcrawl.store.storage import Entry, Storage
from mrcrawl.store.tables import URLS, Table

FORMAT: Final = 2


class FileRef(NamedTuple):
    """A file, or one bucket's rows in a file that several share."""

    path: str
    rows: int
    size: int
    """Of the whole file."""
    start: int | None = None
    """The first of the rows, if the file is shared."""


class Pass(BaseModel):
    """One visit to everything that is due."""

    number: int
    started_at: float
    finished_at: float | None = None
    refresh: bool = False
    reread_at: float = 0.0
    """When a later run of the pass made its seeds and lists due again."""
    unread_since: float | None = None
    """The start of an earlier pass that was cut short, whose lists may not have been read out."""
    dropped: int = 0
    """Sites that stopped answering before their URLs were checked."""
    dropped_examples: list[str] = []
    ending: str | None = None
    ended_at: float | None = None
    """How and when its last run ended. A run that goes on, or was killed, has neither."""
    surveyed: str | None = None
    """A digest of the files by which its rows in the table of troubles were worked out."""

    @property
    def opened_at(self) -> float:
        """A list or page that was fetched before this may be fetched again."""
        return max(self.started_at, self.reread_at)

    @property
    def complete(self) -> bool:
        return self.finished_at is not None and not self.dropped


class Review(BaseModel):
    """Changes that an update makes to every row of the URL table, besides judging it again."""

    widen: bool = False
    """Take in the off-site links that the scope now covers."""
    reopen: bool = False
    """Queue what a new pass fetches."""
    retry: bool = False
    """Queue what failed on hosts that were down."""
    rewind: bool = False
    """Bring times in the future back to the present."""
    clear_scores: bool = False
    formats: bool = False
    """Queue the URLs whose downloads were broken off for their format."""


class Backlog(BaseModel):
    """Work that new settings or a new pass call for, and that a killed run leaves to the next."""

    review: Review | None = None
    replay: bool = False
    """Follow all stored links again."""
    reparse: set[str] = set()
    """Sites whose bodies are to be read again. A name takes in its subdomains, and `*` all."""
    rescore: bool = False
    """The order has changed since the waiting URLs were given their scores."""
    widened: bool = False
    """New seeds or settings let more in, which a recent pass goes on to fetch."""

    def ask_review(self, **changes: bool) -> None:
        asked = {name: True for name, wanted in changes.items() if wanted}
        self.review = (self.review or Review()).model_copy(update=asked)


class Receipt(BaseModel):
    """What tasks did. Only the receipts of attempts that succeeded reach the driver."""

    added: list[tuple[str, int, FileRef]] = []
    """A table's folder, a bucket, and a new file."""
    merged: list[tuple[str, int, list[FileRef], FileRef]] = []
    """A table's folder, a bucket, some of its files, and the file that replaces them."""
    warcs: list[FileRef] = []
    counts: Counter[str] = Field(default_factory=Counter)
    """Changes to the commit's counts."""
    queued: Counter[int] = Field(default_factory=Counter)
    unparsed: Counter[int] = Field(default_factory=Counter)
    due: dict[int, float] = {}
    """When the first queued URL of each bucket can be fetched."""
    events: Counter[str] = Field(default_factory=Counter)
    """Counters for the driver and for Hadoop."""
    fed: set[str] = set()
    """Hosts that have newly queued URLs."""
    hook_fields: set[str] = set()
    retried: bool = False
    """An attempt that failed may have left files."""

    def absorb(self, other: "Receipt") -> None:
        self.added += other.added
        self.merged += other.merged
        self.warcs += other.warcs
        self.counts.update(other.counts)
        self.queued.update(other.queued)
        self.unparsed.update(other.unparsed)
        self.due |= other.due
        self.events.update(other.events)
        self.fed |= other.fed
        self.hook_fields |= other.hook_fields
        self.retried |= other.retried

    def files(self, table: Table) -> Iterable[tuple[int, FileRef]]:
        return ((bucket, file) for folder, bucket, file in self.added if folder == table.folder)

    def paths(self) -> set[str]:
        return {file.path for file in [*self.warcs, *(row[-1] for row in self.added + self.merged)]}


class Commit(BaseModel):
    format: int = FORMAT
    number: int = 0
    time: float = 0.0
    buckets: int
    by_site: bool = True
    """A name with and without `www.` is in one bucket. In a store of format 1, once it splits."""
    settings: Remembered = Field(default_factory=Remembered)
    rounds: int = 0
    passes: list[Pass] = []
    counts: Counter[str] = Field(default_factory=Counter)
    """URLs by `state/NAME`, pages by `format/NAME`, and `duplicates` and `parse errors`."""
    queued: Counter[int] = Field(default_factory=Counter)
    """How many URLs of each bucket the current pass has still to fetch, or to merge."""
    unparsed: Counter[int] = Field(default_factory=Counter)
    """About how many bytes there are to parse in each bucket's pending answers."""
    backlog: Backlog = Field(default_factory=Backlog)
    parts_taken: dict[str, dict[int, int]] = {}
    """By a round's folder and fetch list, how many parts of its download are in the store."""
    topic: dict[str, float] = {}
    """The topic's words and their weights."""
    hooks: str = ""
    """A digest of the hooks that stored pages and URLs were judged by."""
    hook_fields: list[str] = []
    """The names of the fields that hooks have given to pages."""
    derived: dict[str, dict[str, Any]] = {}
    """What `rank` and `index` note of their last runs, by command."""
    recovered_at: float = 0.0
    """Requests that no table records may have been made until this time."""
    purging: bool = False
    """Earlier commits, and every file that only they name, are to be deleted at once."""
    tables: dict[str, dict[int, list[FileRef]]] = {}
    warcs: list[FileRef] = []

    @property
    def pages(self) -> int:
        return page_count(self.counts)

    def files(self, table: Table, bucket: int) -> list[FileRef]:
        return self.tables.get(table.folder, {}).get(bucket, [])

    def filled(self, table: Table) -> list[int]:
        """The buckets in which a table has files."""
        return sorted(self.tables.get(table.folder, {}))

    def rows(self, table: Table, buckets: Iterable[int] | None = None) -> int:
        """How many rows a table's files hold, replaced ones included."""
        buckets = self.filled(table) if buckets is None else buckets
        return sum(file.rows for bucket in buckets for file in self.files(table, bucket))

    def paths(self) -> set[str]:
        lists = [self.warcs, *(files for t in self.tables.values() for files in t.values())]
        return {file.path for files in lists for file in files}

    def add(self, table: Table, bucket: int, files: Iterable[FileRef]) -> None:
        self.tables.setdefault(table.folder, {}).setdefault(bucket, []).extend(files)

    def remove(self, table: Table, bucket: int, count: int) -> list[FileRef]:
        """Take a bucket's oldest files out."""
        files = self.tables[table.folder].pop(bucket)
        if files[count:]:
            self.add(table, bucket, files[count:])
        return files[:count]

    def apply(self, receipt: Receipt) -> None:
        for folder, bucket, old, new in receipt.merged:
            files = self.tables[folder][bucket]
            start = files.index(old[0])
            files[start : start + len(old)] = [new]
        for folder, bucket, file in receipt.added:
            self.tables.setdefault(folder, {}).setdefault(bucket, []).append(file)
        self.warcs += receipt.warcs
        self.counts += receipt.counts
        self.queued += receipt.queued
        self.unparsed += receipt.unparsed
        self.hook_fields += sorted(receipt.hook_fields - set(self.hook_fields))


def page_count(counts: Counter[str]) -> int:
    return sum(count for name, count in counts.items() if name.startswith("format/"))


def list_commits(storage: Storage) -> list[Entry]:
    return sorted(entry for entry in storage.list("commits") if paths.COMMIT.fullmatch(entry.path))


class _Version(BaseModel):
    """A commit's format, and where format 1 kept its backlog."""

    format: int
    review: bool = False
    reparse: bool = False
    rescore: bool = False


def read_commit(storage: Storage, path: str) -> Commit:
    data = storage.read(path)
    try:
        if (version := _Version.model_validate_json(data)).format > FORMAT:
            raise CrawlError(
                f"{storage.uri} has store format {version.format}, and this mrcrawl reads up to "
                f"{FORMAT}. Upgrade mrcrawl."
            )
        commit = Commit.model_validate_json(data)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise DamagedError(storage.uri, path, f"damaged ({cause})") from None
    if version.format == 1:
        # Its files are read as they are. It has no table of off-site links, which a replay fills.
        commit.by_site = False
        commit.backlog = Backlog(
            review=Review() if version.review else None,
            replay=True,
            reparse={"*"} if version.reparse else set(),
            rescore=version.rescore,
        )
    return commit


def latest_commit(storage: Storage) -> Commit | None:
    if commits := list_commits(storage):
        return read_commit(storage, commits[-1].path)
    if has_lost_commits(storage):
        raise DamagedError(storage.uri, "commits", "missing")
    return None


def has_lost_commits(storage: Storage) -> bool:
    """Whether a folder with no commit has been a store."""
    if storage.exists(paths.SPARE_COMMIT):
        return True
    folders = (paths.WARC_FOLDER, URLS.folder)
    return any(paths.DATA.fullmatch(entry.path) for f in folders for entry in storage.list(f))


def require_commit(storage: Storage) -> Commit:
    if commit := latest_commit(storage):
        return commit
    raise UsageError(
        f"There is no store at {storage.uri}. `mrcrawl crawl SEED -o STORE` makes one."
    )
