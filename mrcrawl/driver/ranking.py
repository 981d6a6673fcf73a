"""The three jobs of a ranking."""

import logging
import time
from collections import Counter
from typing import Final

from mrcrawl.driver.session import Session
from mrcrawl.frontier.order import RANKED
from mrcrawl.rank.graph import NAMED, NODES, row_count
from mrcrawl.rank.results import HOST_SCORES, PAGE_SCORES
from mrcrawl.store.tables import LINKS, RANKS, SITERANKS, URLS

log = logging.getLogger("mrcrawl")

_FEW_LINKS: Final = 1_000_000


def rank(session: Session) -> Counter[str]:
    """Replace the store's scores, and return how many `pages`, `links` and `hosts` were ranked."""
    draft = session.draft
    small = row_count(draft, LINKS) < _FEW_LINKS
    session.run("graph", draft.filled(URLS), small=small)
    session.run("blocks", draft.filled(NAMED), small=small, reducers=session.runner.tasks)
    for table in (RANKS, SITERANKS):
        draft.tables.pop(table.folder, None)
    kinds = [PAGE_SCORES, HOST_SCORES] if draft.filled(NODES) else []
    events = session.run("rank", kinds, small=small, reducers=len(kinds)).events
    if events.pop("unsettled", 0):
        log.warning("Hub and authority scores are approximate: no part of the graph stands out.")
    draft.derived["rank"] = {"time": time.time(), "rounds": draft.rounds, **events}
    draft.rescore |= session.settings.fetch_order in RANKED
    session.writer.commit()
    return events
