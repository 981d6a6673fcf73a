"""The driver: it plans tasks, starts jobs and commits, round after round."""

import itertools
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from mrcrawl import rounds
from mrcrawl.config import Remembered, read_settings
from mrcrawl.errors import StoreBusyError, UsageError
from mrcrawl.fetch.access import gather_secrets, shared_secrets
from mrcrawl.pages.options import reads_differently
from mrcrawl.progress import Ending, Progress
from mrcrawl.run import Run
from mrcrawl.runners.runner import open_runner
from mrcrawl.seeds import read_seeds
from mrcrawl.session import Session, open_writer
from mrcrawl.settings import Settings
from mrcrawl.store import inbox, tables
from mrcrawl.store.commit import Commit, latest_commit, require_commit
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import create_store
from mrcrawl.urls import scope

log = logging.getLogger("mrcrawl")

Location = str | os.PathLike[str]


class Crawler:
    """Crawls into a store, which is a folder on disk or an hdfs://, webhdfs:// or s3:// URI.

    `settings` come before those in the file `config`, and both before those that the
    store remembers. `watch` is called whenever a job starts or a round ends.
    """

    def __init__(
        self,
        store: Location,
        settings: Settings | None = None,
        config: Location | None = None,
        watch: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self._storage = open_storage(os.fspath(store))
        self._given = settings or Settings()
        self._file = read_settings(config) if config else None
        self._watch = watch

    def inject(self, seeds: Location | Iterable[Location]) -> int | None:
        """Add seeds, and return how many are new; or None if a running crawl will take them in."""
        if not self._leave(seeds):
            raise UsageError("No seeds were given. A seed is a URL or a file of URLs.")
        with suppress(StoreBusyError), self.session() as session:
            return rounds.inject(session)
        return None

    def reparse(self) -> int:
        """Rebuild pages and links from the WARC files, and return how many pages there are."""
        with self.session() as session:
            return rounds.reparse(session)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Take the lease of an existing store, and start the runner."""
        require_commit(self._storage)
        with open_writer(self._storage) as writer:
            settings = self._remember(writer.draft)
            with open_runner(self._storage, settings, writer.lease) as runner:
                yield Session(writer, runner, settings)

    def run(self, seeds: Location | Iterable[Location] = ()) -> Progress:
        """Crawl until nothing is due or a bound is reached. A seed is a URL or a file of URLs.

        Ctrl-C commits what has been downloaded, and then raises KeyboardInterrupt.
        """
        started = time.time()
        commit = latest_commit(self._storage)
        secrets = gather_secrets(self._combined(commit).settings())
        if commit and self._storage.is_leased():
            # Say so before leaving seeds, which the other crawl would take in.
            with self._storage.lease():
                pass
        if not self._leave(seeds) and commit is None:
            raise UsageError(
                f"There is no store at {self._storage.uri} to go on with, and no seeds were "
                "given. A seed is a URL or a file of URLs."
            )
        with self.session() as session, shared_secrets(self._storage, secrets):
            progress = Run(session, self._watch, started).crawl()
        if progress.ending == Ending.INTERRUPTED:
            raise KeyboardInterrupt
        return progress

    def _combined(self, commit: Commit | None) -> Remembered:
        return (commit.settings if commit else Remembered()).updated(self._given, self._file)

    def _leave(self, seeds: Location | Iterable[Location]) -> int:
        """Put seeds in the inbox, in a new store if there is none."""
        sources = [seeds] if isinstance(seeds, str | os.PathLike) else list(seeds)
        if not sources:
            return 0
        remaining = read_seeds(sources, log.warning)
        if (first := next(remaining, None)) is None:
            raise UsageError(f"No URL was found in {', '.join(map(str, sources))[:200]}.")
        create_store(self._storage, self._combined(None).settings().buckets)
        return inbox.leave_seeds(self._storage, itertools.chain([first], remaining))

    def _remember(self, draft: Commit) -> Settings:
        """Put this run's settings in the coming commit, with the work that they call for."""
        combined = self._combined(draft)
        old, new = draft.settings.settings(), combined.settings()
        if "buckets" in new.model_fields_set and new.buckets != draft.buckets:
            raise UsageError(f"buckets cannot change: this store was made with {draft.buckets}.")
        draft.settings = combined.lasting()
        if draft.filled(tables.URLS):
            draft.review |= scope.rules_of(new) != scope.rules_of(old)
            draft.replay |= scope.needs_replay(new, old)
            draft.reparse |= reads_differently(new, old)
            draft.rescore |= (new.fetch_order, new.topic) != (old.fetch_order, old.topic)
        if draft.passes and scope.reaches_further(new, old):
            draft.passes[-1].finished_at = None
        return new
