"""From the recorded changes of one page to the one thing that has happened to it in a period."""

from collections.abc import Sequence
from typing import NamedTuple

from mrcrawl.records import Cause, Change, HTMLPage
from mrcrawl.rules.sites import Site
from mrcrawl.watch.delisting import DELISTED
from mrcrawl.watch.soft_errors import FAULTS, shows, soft_error
from mrcrawl.watch.stand_ins import is_replaced, says_little


class Step(NamedTuple):
    change: Change
    page: HTMLPage | None
    """The version after it, or None if the page went."""
    recent: bool
    """It falls within the period."""


class Event(NamedTuple):
    change: str
    step: Step
    page: HTMLPage
    """The latest version that is no error page."""
    earlier: HTMLPage | None = None
    """The version that was known before the period, if there is one to compare with."""


def net_event(steps: Sequence[Step], listings: Sequence[Step], site: Site) -> Event | None:
    """`listings` are the times that it left its list and came back. Its own going comes first."""
    event = _own_event(steps, site)
    was_away = [step.change.change == DELISTED for step in listings if not step.recent][-1:] == [
        True
    ]
    is_away = bool(listings) and listings[-1].change.change == DELISTED
    if event and event.change == "gone":
        return None if was_away and is_away else event
    pages = [step.page for step in steps if step.page and not step.change.cause]
    if was_away == is_away or not pages:
        return event
    return Event("gone" if is_away else "new", listings[-1], pages[-1])


def _own_event(steps: Sequence[Step], site: Site) -> Event | None:
    """A page that reports a fault tells nothing, and one that says "not found" has gone."""
    errors = [_error_of(step, site) for step in steps]
    if all(error or not step.page for step, error in zip(steps, errors, strict=True)):
        errors = [None] * len(steps)  # That is all that it has ever been.
    known = latest = last = None
    was_there = is_there = False
    for step, error in zip(steps, errors, strict=True):
        moved_on = step.page is None and latest is not None and latest.url != step.change.url
        if error in FAULTS or moved_on:
            continue
        page = None if error == Cause.SAYS_MISSING else step.page
        if page or is_there:
            last = step
        is_there, latest = page is not None, page or latest
        if not step.recent:
            was_there, known = is_there, latest
    if last is None or latest is None or not last.recent:
        return None
    if not is_there:
        return Event("gone", last, latest)
    if (
        was_there
        and known
        and known.url != latest.url
        and is_replaced(known, latest)
        and says_little(latest)
    ):
        change = last.change._replace(reason=f"redirects to {latest.url}")
        return Event("gone", last._replace(change=change), known)
    return Event("changed" if was_there else "new", last, latest, known)


def _error_of(step: Step, site: Site) -> str | None:
    if step.page is None:
        return None
    if step.change.edits is None:  # It was not compared with a version before it.
        return soft_error(step.page, site)
    # The site may have shown only later that this is how it fails.
    return (
        Cause.SAYS_DOWN
        if step.change.cause and shows(step.page, site.error_pages)
        else step.change.cause
    )
