"""Deciding which run of a page is its entries, and which control its pager."""

import re
from itertools import islice, pairwise
from typing import Final

from mrcrawl.parse.lists.labels import LONGEST
from mrcrawl.parse.lists.page import LITTLE, SHORT, ListPage
from mrcrawl.parse.lists.pagers import CONTROLS, DIGITS, Pager, is_kin, is_step, pagers_of
from mrcrawl.parse.lists.rows import DATE, ENTRY_CHARACTERS, Run
from mrcrawl.urls.normalize import host_of

_SCRIPTED_LINKS: Final = """[href^=javascript i][href*="("]:not([href*=void]), [onclick]"""
_WORD: Final = re.compile(r"[^\W\d]{2}")
_LOOKED_AT: Final = 12_000


def pager_and_entries(page: ListPage) -> tuple[Pager | None, Run | None]:
    if not _may_be_list(page):
        return None, None
    url, controls = page.draft.url, page.root.select(CONTROLS)
    for pager in islice(pagers_of(controls, url, page.target), 8):
        if not _leads_elsewhere(page, pager):
            entries = _entries_beside(page, pager)
            if _is_pager(page, pager, entries):
                return pager, entries
    steps, has_dates = _steps(page), len(DATE.findall(page.text, 0, 6000)) > 1
    if not (has_dates or steps or len(page.root.select(_SCRIPTED_LINKS)) > 2) or not page.runs:
        return None, None
    entries = page.runs[0]
    size = len(entries.controls)
    if size > 2 and page.fills_page(entries, 0.4):
        steps = {target for target in steps if is_step(url, target, size)}
        is_below = False
        for node in controls if steps else ():
            is_below = is_below or node == entries.controls[0]
            if (target := page.target(node) or "") not in steps or node in entries.controls:
                continue
            if not _WORD.search(node.text) or (is_below and not _is_in_menu(page, target)):
                return Pager(node, False, node), entries
    return None, entries


def _is_in_menu(page: ListPage, target: str) -> bool:
    """Whether a worded link to the next number leads to another category or year.

    A pager's words lead only to the first, previous, next and last page. A menu names them all.
    """
    url, links = page.draft.url, page.draft.links
    numbers = {int(n) for n in DIGITS.findall(target)} - {int(n) for n in DIGITS.findall(url)}
    if len(numbers) != 1:
        return False
    (number,), frame = numbers, DIGITS.sub("0", target)
    named = {
        int(theirs)
        for other, link in links.items()
        if _WORD.search(link.anchor) and DIGITS.sub("0", other) == frame
        for theirs, ours in zip(DIGITS.findall(other), DIGITS.findall(target), strict=True)
        if int(ours) == number
    }
    is_year = number > 1900 and target in links and str(number) in links[target].anchor
    is_own_named = number - 1 in named
    return is_year or is_own_named or number + 1 in named or (number > 4 and number - 3 in named)


def _may_be_list(page: ListPage) -> bool:
    """Whether much of the main text follows lines that start with a link or have a date."""
    if len(text := page.text) < ENTRY_CHARACTERS:
        return True
    anchors = {link.anchor[:12] for link in page.draft.links.values() if not link.boilerplate}
    starts, at = [], 0
    for line in text[:_LOOKED_AT].split("\n"):
        if len(line) > 8 and (line[:12] in anchors or (len(line) < 250 and DATE.search(line))):
            starts.append(at)
        at += len(line) + 1
    covered = sum(min(b - a, ENTRY_CHARACTERS) for a, b in pairwise([*starts, at]))
    return len(starts) > 2 and 2 * covered > at


def _steps(page: ListPage) -> set[str]:
    """The links that may be the next page's, going by their address alone."""
    url = page.draft.url
    stem = re.sub(r"(?:\W\w{0,8}\d+/?|index)?(?:\.\w+)?$", "", url) if "?" not in url else url
    stem, longest = stem.partition("?")[0], len(url) + 24
    return {
        target
        for target, link in page.draft.links.items()
        if target.startswith(stem)
        and len(link.anchor) <= LONGEST
        and len(url) <= len(target) <= longest
        and target.rstrip("/.ahjlmpstx")[-1].isdigit()
    }


def _leads_elsewhere(page: ListPage, pager: Pager) -> bool:
    """Whether its address alone shows that it is none, which spares looking for the entries."""
    url, target = page.draft.url, pager.next and page.target(pager.next)
    if not target:
        return False
    return host_of(target) != host_of(url) or not (pager.is_sure or is_kin(url, target, None))


def _entries_beside(page: ListPage, pager: Pager) -> Run | None:
    own = {node for _, node in pager.numbered} | {pager.place}
    runs = (run for run in page.runs if not (run.size < LITTLE and own & set(run.controls)))
    return next(runs, None)


def _is_pager(page: ListPage, pager: Pager, entries: Run | None) -> bool:
    """The pages of an article, a calendar or a slide show, and the next article, are none."""
    url, target = page.draft.url, pager.next and page.target(pager.next)
    is_next = target and not entries and is_step(url, target, 1)
    if pager.is_sure and len(page.text) < (5 if is_next else 3) * LITTLE:
        pages = {url, target, *(page.target(node) for _, node in pager.numbered)}
        return bool(entries or page.draft.links.keys() - pages)
    if not entries:
        return False
    if pager.is_sure:
        is_apart = len(page.text) < SHORT and _surrounds(pager, entries)
        return page.fills_page(entries, 0.3) or (is_apart and entries.is_dated)
    if len(entries.controls) < 3 or not page.fills_page(entries, 0.4):
        return False
    if target:
        return is_kin(url, target, len(entries.controls))
    is_in_form = pager.place.closest("form") is not None
    return (entries.is_dated or is_in_form) and _surrounds(pager, entries)


def _surrounds(pager: Pager, entries: Run) -> bool:
    """Whether the entries and the pager have a part of the page to themselves."""
    around = set(pager.place.ancestors)
    box = next(node for node in entries.rows[0].ancestors if node in around)
    return 2 * entries.size >= sum(map(len, box.stripped_strings)) - LITTLE
