"""The jobs of a round, each planned from what the one before has left in the coming commit."""

from typing import Final, NamedTuple

from mrcrawl.driver.session import Session
from mrcrawl.frontier.order import round_size
from mrcrawl.pages.slices import plan_slices
from mrcrawl.store import inbox, tables
from mrcrawl.store.commit import Receipt
from mrcrawl.store.deltas import piled_up

_ANSWERS_PER_TASK: Final = 100_000


class Budget(NamedTuple):
    """What is left of a run's bounds."""

    pages: int | None = None
    bytes: int | None = None
    stop_at: float | None = None


def inject(session: Session) -> int:
    """Take in and commit the seeds that wait in the inbox. Return how many are new."""
    files = inbox.waiting_files(session.storage)
    if not files:
        return 0
    draft = session.draft
    receipt = session.run("inject", files, small=len(files) == 1)
    _note_roots(session, receipt)
    if receipt.events["new seeds"]:
        draft.reopen()
    session.writer.commit()
    for path in files:
        session.storage.delete(path)
    return receipt.events["new seeds"]


def partition(session: Session, buckets: list[int], budget: Budget, seconds: float) -> list[int]:
    """Return the numbers of the fetch lists."""
    runner = session.runner
    most = runner.urls_per_task * runner.tasks
    steered = round_size(session.settings, session.draft)
    urls = min(limit for limit in (most, budget.pages, steered) if limit is not None)
    session.run(
        "partition",
        buckets,
        reducers=1,
        small=sum(session.draft.queued[bucket] for bucket in buckets) < 1_000_000,
        urls=urls,
        scarce=urls < most or steered is not None,
        lists=runner.tasks,
        seconds=seconds,
    )
    return session.draft.filled(tables.LIST_HOSTS)


def download(session: Session, lists: list[int], budget: Budget) -> Receipt:
    session.writer.begin_download()
    share = None if budget.bytes is None else -(-budget.bytes // len(lists))
    return session.run(
        "download", lists, apart=True, small=len(lists) == 1, bytes=share, stop_at=budget.stop_at
    )


def recall(session: Session) -> Receipt:
    """Stand in for a download, with the bodies that are already stored."""
    return session.run("recall", session.draft.filled(tables.URLS), small=_is_small(session))


def parse(session: Session, downloaded: Receipt) -> Receipt:
    draft = session.draft
    weights = {number: downloaded.work[number] for number in draft.filled(tables.ANSWERS)}
    count = sum(file.rows for number in weights for file in draft.files(tables.ANSWERS, number))
    tasks = min(max(session.runner.tasks, count // _ANSWERS_PER_TASK), count)
    slices = plan_slices(weights, tasks, session.runner.least_work) if count else []
    return session.run("parse", slices, apart=True, small=sum(weights.values()) < 2**22)


def merge(session: Session, new_pass: bool = False) -> None:
    """Follow the new links, update the URL table, and commit."""
    _filter(session)
    _update(session, new_pass=new_pass)
    session.writer.commit()


def rescore(session: Session) -> None:
    """Clear the scores of the waiting URLs, and let the stored links give them new ones."""
    _update(session, clear_scores=True)
    session.draft.replay = True
    session.writer.commit()
    _filter(session)
    _update(session)
    session.draft.rescore = False
    session.writer.commit()


def reparse(session: Session) -> int:
    """Read every stored body again, and return how many pages there are."""
    session.draft.hook_fields = []
    parsed = parse(session, recall(session))
    # New rules may have found links that a revisit would not follow, such as a pager's.
    session.draft.reparse, session.draft.replay = False, True
    merge(session)
    return parsed.events["pages"]


def _filter(session: Session) -> None:
    draft = session.draft
    buckets = set(draft.filled(tables.REPLAYS))
    for table in (tables.LINKS, tables.ROBOTS):
        buckets.update(n for n in draft.filled(table) if draft.replay or draft.fresh(table, n))
    session.run("filter", sorted(buckets), small=_is_small(session) and not draft.replay)
    draft.tables.pop(tables.REPLAYS.folder, None)
    draft.replay = False


def _update(session: Session, **whole_table: bool) -> None:
    draft = session.draft
    parts: list[tuple[str | None, int]] = [
        (folder, bucket)
        for folder, table in tables.UPDATES.items()
        for bucket in draft.filled(table)
        if draft.fresh(table, bucket)
    ]
    everything = draft.review or any(whole_table.values())
    for bucket in range(draft.buckets):
        if (everything and draft.files(tables.URLS, bucket)) or any(piled_up(draft, bucket)):
            parts.append((None, bucket))
    receipt = session.run("update", parts, small=_is_small(session), **whole_table)
    draft.review = False
    _note_roots(session, receipt)


def _note_roots(session: Session, receipt: Receipt) -> None:
    """A new root widens the scope, so what was found before it must be judged again."""
    draft = session.draft
    if receipt.events["new roots"] and draft.rounds:
        draft.review = draft.replay = True


def _is_small(session: Session) -> bool:
    draft = session.draft
    return sum(draft.counts[name] for name in draft.counts if name.startswith("state/")) < 100_000
