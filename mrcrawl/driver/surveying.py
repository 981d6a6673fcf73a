"""Keeping the sites' health as a run leaves it."""

from mrcrawl.driver.session import Job, Session
from mrcrawl.driver.updates import FEW_ROWS
from mrcrawl.store.tables import PROBLEMS, URLS
from mrcrawl.watch.health import sources_of, span_of


def survey(session: Session) -> None:
    """Work out and commit the latest pass's troubles. No other job may be running."""
    draft, small = session.draft, session.draft.rows(URLS) < FEW_ROWS
    span = span_of(draft.passes, running=False)
    draft.tables.pop(PROBLEMS.folder, None)
    session.run(Job("survey", draft.filled(URLS), span, small, reducers=0))
    draft.passes[-1].surveyed = sources_of(draft)
    session.writer.commit()
