"""From the recorded changes of one page to the one thing that has happened to it in a period."""

from collections.abc import Sequence
from typing import NamedTuple

from mrcrawl.records import Cause, Change, HTMLPage
from mrcrawl.watch.soft_errors import FAULTS, soft_error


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


def net_event(steps: Sequence[Step]) -> Event | None:
    """A page that reports a fault tells nothing, and one that says "not found" has gone."""
    errors = [step.page and soft_error(step.page) for step in steps]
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
    return Event("changed" if was_there else "new", last, latest, known)
