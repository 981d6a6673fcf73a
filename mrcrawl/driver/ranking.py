"""The three jobs of a ranking."""

import logging
import time
from collections import Counter

from mrcrawl.driver.session import Job, Session
from mrcrawl.driver.updates import FEW_ROWS
from mrcrawl.frontier.order import RANKED
from mrcrawl.mapreduce.inputs import NoOptions
from mrcrawl.rank.graph import NAMED, NODES, shape_of
from mrcrawl.rank.results import HOST_SCORES, PAGE_SCORES
from mrcrawl.store.tables import LINKS, RANKS, SITERANKS, URLS

log = logging.getLogger("mrcrawl")


def rank(session: Session) -> Counter[str]:
    """Replace the store's scores, and return how many `pages`, `links` and `hosts` were ranked."""
    draft = session.draft
    small = draft.rows(LINKS) < FEW_ROWS
    session.run(Job("graph", draft.filled(URLS), NoOptions(), small))
    shape, tasks = shape_of(draft), session.runner_for(small).tasks
    session.run(Job("blocks", draft.filled(NAMED), shape, small, tasks))
    for table in (RANKS, SITERANKS):
        draft.tables.pop(table.folder, None)
    kinds = [PAGE_SCORES, HOST_SCORES] if draft.filled(NODES) else []
    events = session.run(Job("rank", kinds, shape, small, len(kinds))).events
    if events.pop("unsettled", 0):
        log.warning("Hub and authority scores are approximate: no part of the graph stands out.")
    draft.derived["rank"] = {"time": time.time(), "rounds": draft.rounds, **events}
    draft.backlog.rescore |= session.settings.fetch_order in RANKED
    session.writer.commit()
    return events
