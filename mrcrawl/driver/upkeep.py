"""The steps that import, repair, forget and prune share.

None of them commits. Each command makes one commit of all its jobs, so a kill leaves the store
as it was, or as it is to be.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Final

from mrcrawl.driver.session import Job, Session
from mrcrawl.driver.surveying import survey
from mrcrawl.driver.updates import FEW_ROWS, Update
from mrcrawl.mapreduce.inputs import NoOptions, UpdateOptions
from mrcrawl.store.commit import Commit, FileRef, Pass, Review
from mrcrawl.store.snapshot import Snapshot
from mrcrawl.store.tables import ANSWERS, COPIES, PARQUET, PENDING, UNREAD, Table
from mrcrawl.upkeep.gathering import Source
from mrcrawl.upkeep.removal import Removal
from mrcrawl.upkeep.repacking import GROUPS, REPLACED
from mrcrawl.upkeep.restoring import LOST_PASSES, RESTORED, UNREAD_FILES, Restoring

FEW_BYTES: Final = 256 * 2**20
"""A job that goes through no more is small."""


def is_small(draft: Commit, more_bytes: int = 0) -> bool:
    size = more_bytes + sum(file.size for file in draft.warcs)
    return size < FEW_BYTES and sum(map(draft.rows, PARQUET)) < FEW_ROWS


def results(session: Session, table: Table) -> list[Any]:
    """The rows that jobs have left in a temporary table."""
    view = Snapshot(session.storage, session.draft)
    return [row for bucket in session.draft.filled(table) for row in view.rows(table, bucket)]


def update(session: Session, options: UpdateOptions | None = None) -> None:
    """Run an update, and further ones until no work is pending."""
    if options:
        Update(session, options).finish()
    while any(map(session.draft.filled, PENDING)):
        Update(session, UpdateOptions()).finish()


def sift(session: Session, removal: Removal, groups: Sequence[list[FileRef]]) -> Counter[str]:
    """Find what a removal takes, and return how many rows each table loses.

    Each group of WARC files is to become one.
    """
    session.draft.tables[GROUPS.folder], removal.groups = dict(enumerate(groups)), len(groups)
    return session.run(_by_bucket(session, "sift", removal)).events


def rewrite(session: Session, removal: Removal) -> None:
    """Carry out a removal that has been sifted."""
    draft = session.draft
    session.run(Job("repack", draft.filled(GROUPS), removal, is_small(draft), reducers=0))
    replaced = {file.path for n in draft.filled(REPLACED) for file in draft.files(REPLACED, n)}
    draft.warcs = [file for file in draft.warcs if file.path not in replaced]
    receipt = session.start(_by_bucket(session, "rewrite", removal)).result()
    for table in PARQUET:
        draft.tables.pop(table.folder, None)
    draft.apply(receipt)


def _by_bucket(session: Session, name: str, removal: Removal) -> Job:
    draft = session.draft
    buckets = sorted({0, *(bucket for table in PARQUET for bucket in draft.filled(table))})
    return Job(name, buckets, removal, is_small(draft), reducers=0)


def add_pass(draft: Commit, started_at: float) -> None:
    """Add a pass that is over."""
    number = len(draft.passes) + 1
    draft.passes.append(Pass(number=number, started_at=started_at, finished_at=started_at))


def restore(
    session: Session, sources: list[Source], options: Restoring, small: bool
) -> Counter[str]:
    """Fold the answers in some WARC files into the URL table. Count the new and known ones."""
    draft, receipt = session.draft, session.run(Job("restore", sources, options, small))
    draft.tables.pop(ANSWERS.folder, None)
    draft.unparsed = Counter()
    for number, started_at in sorted(results(session, LOST_PASSES)):
        while len(draft.passes) < number:
            add_pass(draft, started_at)
    return receipt.events


def read_restored(session: Session, replay: bool) -> None:
    """Make all that follows from the restored rows: pages, links, history and counts."""
    draft = session.draft
    if replay:
        update(session, UpdateOptions(review=Review(widen=True), replay=True))
    for unread in [draft.tables.pop(table.folder, {}) for table in (UNREAD, UNREAD_FILES)]:
        if unread:
            draft.tables[UNREAD.folder] = unread
            update(session, UpdateOptions(reparse={UNREAD.folder}))
    for name in ("versions", "history"):
        session.run(Job(name, draft.filled(RESTORED), NoOptions(), is_small(draft), reducers=0))
    recount(session)
    update(session, UpdateOptions(review=Review(widen=True)))


def recount(session: Session) -> None:
    """Count the URLs and group the copies afresh. An update must follow, to mark those."""
    draft = session.draft
    draft.tables.pop(COPIES.folder, None)
    receipt = session.start(Job("recount", range(draft.buckets), NoOptions(), is_small(draft)))
    draft.counts, draft.queued = Counter(), Counter()
    draft.apply(receipt.result())


def has_index(draft: Commit) -> bool:
    return "index" in draft.derived


def catch_up(session: Session, index: bool) -> None:
    """After the commit, bring up to date what readers would otherwise work out themselves."""
    if session.draft.passes:
        survey(session)
    if index:
        from mrcrawl.driver.indexing import update_index

        update_index(session)
