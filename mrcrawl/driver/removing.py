"""`forget` and `prune`: the only work that deletes committed WARC."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mrcrawl.driver import upkeep
from mrcrawl.driver.session import Session
from mrcrawl.search.folder import drop_copies
from mrcrawl.store import paths
from mrcrawl.store.tables import INDEX
from mrcrawl.upkeep.leftovers import forget_in_leftovers, old_logs
from mrcrawl.upkeep.removal import EXAMPLES, Removal
from mrcrawl.upkeep.repacking import joined
from mrcrawl.urls.normalize import site_of


class Preview(NamedTuple):
    """What a command is about to remove."""

    rows: Counter[str]
    """By the table's folder, and `current pages`."""
    examples: Sequence[str] = ()
    logs: int = 0
    joined: int = 0
    """Small WARC files."""


Confirm = Callable[[Preview], bool]


def forget(session: Session, removal: Removal, confirm: Confirm) -> bool:
    """Remove the pages that match the removal's patterns. Return whether it was done."""
    draft, storage = session.draft, session.storage
    session.writer.start_copying()
    upkeep.update(session)
    rows = upkeep.sift(session, removal, [[file] for file in draft.warcs])
    examples = sorted(row.url for row in upkeep.results(session, EXAMPLES))
    if not confirm(Preview(rows, examples[:5])):
        return False
    upkeep.rewrite(session, removal)
    upkeep.recount(session)
    upkeep.update(session)
    forget_in_leftovers(storage, removal, f"{paths.run_folder(session.writer.run)}/draft")
    # A shard keeps the words of a dropped page, and of its links, until it is written again.
    had_index = upkeep.has_index(draft)
    draft.derived.pop("index", None)
    draft.tables.pop(INDEX.folder, None)
    drop_copies(storage)
    kept_out = [*session.settings.forgotten, *removal.patterns]
    draft.settings.flags["forgotten"] = list(dict.fromkeys(kept_out))
    for one in draft.passes:
        one.dropped_examples = [h for h in one.dropped_examples if site_of(h) not in removal.sites]
    # Other pages may link to the URLs that went with the page on which they were found.
    draft.backlog.replay = draft.purging = True
    session.writer.commit()
    upkeep.catch_up(session, had_index)
    return True


def prune(session: Session, keep_seconds: float | None, confirm: Confirm) -> bool:
    """Drop older history, if a time is given, and join small WARC files."""
    draft, removal, logs = session.draft, Removal(), []
    if keep_seconds is not None:
        removal.before = before = time.time() - keep_seconds
        removal.first_pass = sum(one.started_at <= before for one in draft.passes)
        logs = old_logs(session.storage, min(before, session.started_at - 5))
    session.writer.start_copying()
    upkeep.update(session)
    groups = list(joined(draft.warcs))
    rows = upkeep.sift(session, removal, groups)
    small = sum(len(group) for group in groups if len(group) > 1)
    if not confirm(Preview(rows, logs=len(logs), joined=small)):
        return False
    upkeep.rewrite(session, removal)
    draft.purging = True
    session.writer.commit()
    for path in logs:
        session.storage.delete(path)
    upkeep.catch_up(session, upkeep.has_index(draft))
    return True
