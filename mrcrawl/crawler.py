"""The driver: it plans tasks, starts jobs and commits, round after round."""

import hashlib
import itertools
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from mrcrawl.base.errors import StoreBusyError, UsageError
from mrcrawl.driver import updates
from mrcrawl.driver.backlog import note_changes
from mrcrawl.driver.progress import Ending, Progress
from mrcrawl.driver.run import Run
from mrcrawl.driver.session import Session, open_writer
from mrcrawl.net.access import gather_secrets, share_secrets
from mrcrawl.net.chromium import find_program
from mrcrawl.rules import hooks
from mrcrawl.rules.sites import SiteRules
from mrcrawl.seeds import Seed, read_seeds
from mrcrawl.settings import Settings
from mrcrawl.settings.files import Remembered, read_settings
from mrcrawl.store import inbox, tables
from mrcrawl.store.commit import Commit, latest_commit, require_commit
from mrcrawl.store.paths import HOOKS_FILE
from mrcrawl.store.storage import open_storage
from mrcrawl.store.writer import create_store
from mrcrawl.topics.topic import topic_words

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
        if not (files := _packed(seeds)):
            raise UsageError("No seeds were given. A seed is a URL or a file of URLs.")
        self.create()
        try:
            with self.hooked_session() as (session, _):
                inbox.leave_seeds(self._storage, files)
                return updates.inject(session)
        except StoreBusyError:
            inbox.leave_seeds(self._storage, files)
            return None

    def create(self) -> None:
        """Make an empty store, unless there is one."""
        create_store(self._storage, self._combined(None).settings().buckets)

    def remember(self) -> None:
        """Keep the settings in an existing store, for its next crawl. No job is run."""
        require_commit(self._storage)
        with open_writer(self._storage) as writer:
            self._remember(writer.draft)
            writer.commit()

    def reparse(self) -> int:
        """Rebuild pages and links from the WARC files, and return how many pages there are."""
        with self.hooked_session() as (session, _):
            session.draft.backlog.reparse = {"*"}
            pages = updates.reparse(session)
            updates.settle(session)
            return pages

    @contextmanager
    def session(self, mend: Callable[[], bool] | None = None) -> Iterator[Session]:
        """Take the lease of an existing store, and start the runner. `mend` is for a repair."""
        if mend is None:
            require_commit(self._storage)
        with open_writer(self._storage, mend) as writer, ExitStack() as closing:
            yield Session(writer, self._remember(writer.draft), closing)

    @contextmanager
    def hooked_session(
        self, mend: Callable[[], bool] | None = None
    ) -> Iterator[tuple[Session, hooks.Hooks]]:
        """A session whose jobs may parse pages and judge URLs."""
        with self.session(mend) as session:
            draft, packed = session.draft, hooks.pack(session.settings.hooks)
            loaded, digest = hooks.load(packed, session.settings.hook_timeout), ""
            if session.settings.hooks:
                self._storage.write(HOOKS_FILE, packed)
                if "accept_link" in loaded or "after_parse" in loaded:
                    digest = hashlib.sha256(packed).hexdigest()
            if digest != draft.hooks and draft.filled(tables.URLS):
                draft.backlog.ask_review()
                draft.backlog.reparse = {"*"}
            draft.hooks = digest
            with closing(loaded):
                yield session, loaded

    def run(self, seeds: Location | Iterable[Location] = ()) -> Progress:
        """Crawl until nothing is due or a bound is reached. A seed is a URL or a file of URLs.

        Ctrl-C commits what has been downloaded, and then raises KeyboardInterrupt.
        """
        started = time.time()
        commit = latest_commit(self._storage)
        settings = self._combined(commit).settings()
        secrets, files = gather_secrets(settings), _packed(seeds, _check_rules(settings))
        if not files and commit is None:
            raise UsageError(
                f"There is no store at {self._storage.uri} to go on with, and no seeds were "
                "given. A seed is a URL or a file of URLs."
            )
        create_store(self._storage, settings.buckets)
        with self.hooked_session() as (session, loaded):
            session.runner.check()
            if (
                any(h.has_credentials for h in settings.hosts.values())
                or "before_request" in loaded
            ):
                self._storage.restrict()
            # Only now is the run sure not to be refused.
            inbox.leave_seeds(self._storage, files)
            share_secrets(self._storage, secrets)
            progress = Run(session, self._watch, started, loaded).crawl()
        if progress.ending == Ending.INTERRUPTED:
            raise KeyboardInterrupt
        return progress

    def settings_with(self, commit: Commit) -> Settings:
        """This run's settings, in a store that has a certain commit."""
        return self._combined(commit).settings()

    def _combined(self, commit: Commit | None) -> Remembered:
        return (commit.settings if commit else Remembered()).updated(self._given, self._file)

    def _remember(self, draft: Commit) -> Settings:
        """Put this run's settings in the coming commit, with the work that they call for."""
        combined = self._combined(draft)
        old, new = draft.settings.settings(), combined.settings()
        draft.settings = combined.lasting()
        if new.topic_key != old.topic_key:
            draft.topic = topic_words(new)
        if new.politeness != old.politeness and draft.rounds:
            draft.recovered_at = max(draft.recovered_at, min(draft.time, time.time()))
        if draft.filled(tables.URLS):
            note_changes(draft.backlog, new, old)
        return new


def _packed(seeds: Location | Iterable[Location], searches: Sequence[str] = ()) -> list[bytes]:
    """Read all the seeds, so that a bad file refuses the run before any reaches the store."""
    sources = [seeds] if isinstance(seeds, str | os.PathLike) else list(seeds)
    given = read_seeds(sources, log.warning) if sources else iter(())
    first = list(itertools.islice(given, 1))
    if sources and not first:
        raise UsageError(f"No URL was found in {', '.join(map(str, sources))[:200]}.")
    return inbox.pack_seeds(itertools.chain(first, given, map(Seed, searches)))


def _check_rules(settings: Settings) -> list[str]:
    """Find what would stop the crawl, before there is a store. Return the searches' seeds."""
    hooks.load(hooks.pack(settings.hooks), settings.hook_timeout)
    if settings.formats:
        from mrcrawl.parse.formats import check_formats

        check_formats(settings.formats)
    if settings.renders and settings.runner in ("local", "inline"):
        find_program(settings)
    return list(SiteRules(settings).first_pages())
