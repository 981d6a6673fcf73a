"""Marking a page's entries and pager among its links, and saying what could not be had."""

from typing import Final

from mrcrawl.parse.lists.categories import hides_categories
from mrcrawl.parse.lists.finding import pager_and_entries
from mrcrawl.parse.lists.hidden import hidden_gap
from mrcrawl.parse.lists.page import LITTLE, ListPage
from mrcrawl.parse.lists.rows import Run, above
from mrcrawl.parse.lists.turning import states_more_pages, turn, turn_by_script
from mrcrawl.records import Gap
from mrcrawl.urls.links import LinkKind

_ORDINARY: Final = LinkKind.LINK.value
_PLACES: Final = "body :is(script, [id], [class])"


def read_list(page: ListPage) -> None:
    draft = page.draft
    pager, entries = pager_and_entries(page)
    gap = turn_by_script(page) or (turn(page, pager, entries) if pager else None)
    is_turned = any(link.kind == LinkKind.PAGER for link in draft.links.values())
    if entries and (pager or is_turned or _is_board(page, entries)):
        draft.listing, draft.unordered = True, entries.is_unordered()
        _mark(page, entries)
        if not (pager or is_turned) and states_more_pages(entries):
            gap = Gap.PAGER
    if page.has_scripts:
        # Beside a text, scripts write where they stand, or into what they can name.
        draft.has_scripts = len(page.text) < LITTLE or bool(page.root.select_one(_PLACES))
        draft.gap = hidden_gap(page, entries, pager is not None or is_turned, gap)
    else:
        draft.gap = gap
    if draft.listing and draft.gap in (None, Gap.MAYBE_MORE) and hides_categories(page):
        draft.gap = Gap.CATEGORIES


def _is_board(page: ListPage, run: Run) -> bool:
    """Whether a run is surely the list that the page is for."""
    return run.is_dated and len(run.controls) > 2 and page.fills_page(run, 0.4)


def _mark(page: ListPage, entries: Run) -> None:
    """On a page of one list, the links that are not its entries are boilerplate."""
    links = page.draft.links
    others = (run for run in page.runs[:6] if above(run.rows[0], 1) != above(entries.rows[0], 1))
    # A sidebar of the latest entries is no second list, even if the main text has kept it.
    is_alone = not any(
        run.is_dated and page.is_own(run) and run.sidebar == entries.sidebar for run in others
    )
    targets = set(filter(None, map(page.target, entries.controls)))
    for target, link in links.items() if targets else ():
        if link.kind == _ORDINARY and target in targets:
            links[target] = link._replace(boilerplate=False)
        elif link.kind == _ORDINARY and is_alone and not link.attachment:
            links[target] = link._replace(boilerplate=True)
