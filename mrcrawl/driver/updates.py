"""The jobs that change the URL table. Only one of them runs at a time."""

import logging
from collections import Counter
from concurrent.futures import Future
from typing import Final

from mrcrawl.driver.session import Job, Session
from mrcrawl.mapreduce.inputs import SplitOptions, UpdateInput, UpdateOptions
from mrcrawl.pages.slices import WORK_OF_ANY_PAGE, plan_slices
from mrcrawl.settings import MOST_BUCKETS
from mrcrawl.store import inbox
from mrcrawl.store.commit import Commit, Receipt, Review
from mrcrawl.store.deltas import piled_up
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import ANSWERS, FETCHES, LASTING, LINKS, PENDING, URLS

log = logging.getLogger("mrcrawl")

BUCKET_URLS: Final = 250_000
"""With more in the average bucket, the buckets are split."""
FEW_ROWS: Final = 1_000_000
_FEW_BYTES: Final = 64 * 2**20
"""A job that reads no more rows and parses no more bytes than these is small."""
_ANSWERS_PER_TASK: Final = 100_000


class Update:
    """An update job, with the pending work that was there when it started."""

    def __init__(self, session: Session, options: UpdateOptions, round: int | None = None) -> None:
        self._session, self._options, draft = session, options, session.draft
        self._unparsed = draft.unparsed.copy()
        self._taken = {(t, n): len(draft.files(t, n)) for t in PENDING for n in draft.filled(t)}
        self.job: Future[Receipt] = session.start(self._plan(round))

    def finish(self) -> Receipt:
        """Wait for the job, and put its work in the coming commit."""
        draft, receipt = self._session.draft, self.job.result()
        for (table, bucket), count in self._taken.items():
            files = draft.remove(table, bucket, count)
            if table is ANSWERS:
                draft.add(FETCHES, bucket, files)
        draft.unparsed -= self._unparsed
        draft.apply(receipt)
        _note_domains(draft, receipt)
        return receipt

    def _plan(self, round: int | None) -> Job:
        session, draft, options = self._session, self._session.draft, self._options
        view, everywhere = Snapshot(session.storage, draft), options.review or options.replay
        buckets = {bucket for _, bucket in self._taken}
        buckets.update(n for n in range(draft.buckets) if everywhere or any(piled_up(view, n)))
        weights, count = self._unparsed, draft.rows(ANSWERS)
        if options.reparse:
            weights = Counter({n: draft.rows(URLS, [n]) for n in draft.filled(URLS)})
            count = draft.pages
        size = sum(file.size for file in draft.warcs) if options.reparse else weights.total()
        rows = draft.rows(URLS, buckets | weights.keys()) + options.replay * draft.rows(LINKS)
        small = size < _FEW_BYTES and rows < FEW_ROWS
        runner = session.runner_for(small)
        tasks = max(min(runner.tasks, count), count // _ANSWERS_PER_TASK, 1)
        # A fetch list has every `tasks`th bucket, so in this order a task reads few WARC files.
        order = sorted(weights, key=lambda bucket: (bucket % session.runner.tasks, bucket))
        least = runner.least_work / (WORK_OF_ANY_PAGE if options.reparse else 1)
        slices = plan_slices({n: weights[n] for n in order}, tasks, least) if weights else []
        inputs = [UpdateInput(slices=some) for some in slices]
        wanted = min(runner.tasks, len(buckets)) if everywhere else 1
        inputs += [UpdateInput() for _ in range(wanted - len(inputs))]
        last = inputs[-runner.tasks :]
        for number, work in enumerate(last):
            work.buckets = sorted(buckets)[number :: len(last)]
        return Job("update", inputs, options, small, apart=True, round=round)


def is_pending(draft: Commit) -> bool:
    """Whether an update has anything to do."""
    backlog = draft.backlog
    return bool(backlog.review or backlog.replay or any(map(draft.filled, PENDING)))


class BacklogUpdate(Update):
    """The usual update, which also does the review and the replay that the backlog asks for."""

    def __init__(self, session: Session, round: int | None = None) -> None:
        backlog = session.draft.backlog
        super().__init__(
            session, UpdateOptions(review=backlog.review, replay=backlog.replay), round
        )

    def finish(self) -> Receipt:
        backlog = self._session.draft.backlog
        backlog.review, backlog.replay = None, False
        receipt = super().finish()
        self._session.writer.commit()
        return receipt


def settle(session: Session) -> None:
    """Run updates until none has anything to do."""
    while is_pending(session.draft):
        BacklogUpdate(session).finish()


def inject(session: Session) -> int:
    """Take in and commit the seeds that wait in the inbox. Return how many are new."""
    if not (files := inbox.waiting_files(session.storage)):
        return 0
    draft = session.draft
    if not draft.parts_taken and not draft.filled(ANSWERS):
        grow(session, (len(files) - 1) * inbox.SEEDS_PER_FILE)
    small = len(files) == 1 and draft.rows(URLS) < FEW_ROWS
    receipt = session.run(Job("inject", files, UpdateOptions(), small))
    _note_domains(draft, receipt)
    draft.backlog.widened |= receipt.events["new seeds"] > 0
    session.writer.commit()
    for path in files:
        session.storage.delete(path)
    return receipt.events["new seeds"]


def reparse(session: Session) -> int:
    """Read the stored bodies that the backlog names again, and return how many pages they gave."""
    draft = session.draft
    if draft.filled(ANSWERS):
        BacklogUpdate(session).finish()
    if "*" in (sites := draft.backlog.reparse):
        draft.hook_fields = []
    pages = (
        Update(session, UpdateOptions(reparse=sites)).finish().events["pages"]
        if draft.passes
        else 0
    )
    draft.backlog.reparse = set()
    session.writer.commit()
    return pages


def rescore(session: Session) -> None:
    """Clear the scores of the waiting URLs, and let the stored links give them new ones."""
    settle(session)
    for options in (
        UpdateOptions(review=Review(clear_scores=True)),
        UpdateOptions(replay=True, rescore=True),
    ):
        Update(session, options).finish()
        session.draft.backlog.rescore = not options.rescore
        session.writer.commit()


def wanted_buckets(session: Session, more_urls: int = 0) -> int:
    """The buckets are doubled until there are enough for the URLs, the tasks and the setting."""
    draft, settings, runner = session.draft, session.settings, session.runner
    urls = more_urls + sum(n for name, n in draft.counts.items() if name.startswith("state/"))
    least = max(urls / BUCKET_URLS, settings.buckets or 2 * runner.tasks)
    buckets = draft.buckets
    while buckets < least and 2 * buckets <= MOST_BUCKETS:
        buckets *= 2
    return buckets


def grow(session: Session, more_urls: int = 0) -> None:
    """Split the buckets, if there are too few. No download may be running."""
    draft, buckets = session.draft, wanted_buckets(session, more_urls)
    if buckets == draft.buckets:
        return
    if draft.filled(URLS):
        settle(session)
        log.info("Splitting the store's %d buckets into %d.", draft.buckets, buckets)
        filled = sorted({n for table in LASTING for n in draft.filled(table)})
        small = sum(map(draft.rows, LASTING)) < FEW_ROWS
        job = Job("split", filled, SplitOptions(buckets=buckets), small, reducers=0)
        receipt = session.start(job).result()
        for table in LASTING:
            draft.tables.pop(table.folder, None)
        draft.derived.get("index", {})["split"] = True
        draft.queued = Counter()
        draft.apply(receipt)
    draft.buckets, draft.by_site = buckets, True
    session.writer.commit()


def _note_domains(draft: Commit, receipt: Receipt) -> None:
    """The hosts of a new seed's domain, or its twin, may be in any bucket."""
    if receipt.events["new domains"] and draft.rounds:
        draft.backlog.ask_review(widen=True)
