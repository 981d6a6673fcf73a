"""Saying what a page's scripts keep from a reader that runs none."""

import re
from typing import Final

from mrcrawl.parse.draft import collapse
from mrcrawl.parse.lists import forms, shells
from mrcrawl.parse.lists.dead_files import has_dead_files
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.parse.lists.page import LITTLE, SHORT, ListPage
from mrcrawl.parse.lists.rows import Run
from mrcrawl.records import Gap
from mrcrawl.urls.links import LinkKind

_ORDINARY: Final = LinkKind.LINK.value
_PLACE_IN_PAGE: Final = re.compile(r"#[\w.:-]+|(?:mailto|tel):.*")


def hidden_gap(page: ListPage, entries: Run | None, has_pager: bool, gap: Gap | None) -> Gap | None:
    """What the page's scripts may keep from a reader that runs none."""
    draft = page.draft
    is_list = entries and (draft.listing or page.fills_page(entries, 0.6))
    if entries and is_list and _is_dead(page, entries):
        return Gap.DEAD_ENTRIES
    if gap or has_pager:
        return gap
    if entries and draft.listing:
        if shells.awaits(page.root, page.scripts, shells.LISTS):
            return Gap.SHELL
        is_awaited = shells.has_blank_pager(page.root) and len(entries.controls) > 4
        return Gap.PAGER if is_awaited and _may_page(page) else Gap.MAYBE_MORE
    return Gap.DEAD_FILES if has_dead_files(page) else _shell(page)


def _may_page(page: ListPage) -> bool:
    """A server's template leaves the box empty too, where there is one page."""
    named = (node.attr("src") or "" for node in page.root.select("script[src]"))
    return "pag" in " ".join([page.scripts.replace("ageview", ""), *named]).lower()


def _is_dead(page: ListPage, entries: Run) -> bool:
    anchors = {link.anchor[:12] for link in page.draft.links.values()}
    for row, control in zip(entries.rows, entries.controls, strict=False):
        if any(map(page.target, row.select("a, [onclick]") or [control])):
            return False
        is_place = _PLACE_IN_PAGE.fullmatch(control.attr("href") or "")
        if is_place or collapse(control.text)[:12] in anchors:
            return False
    handlers = set(map(forms.handler_of, entries.controls))
    return len(entries.controls) > 2 and (entries.is_dated or len(handlers) > 2)


def _shell(page: ListPage) -> Gap | None:
    root, links = page.root, page.draft.links.values()
    if len(page.text) > 3 * SHORT or root.select_one("frameset, iframe[src], embed, object"):
        return None
    if any(link.kind == LinkKind.REDIRECT for link in links):
        return None
    own = [link for link in links if link.kind == _ORDINARY and not link.boilerplate]
    prose = len(page.text) - sum(len(link.anchor) for link in own)
    if any(link.attachment for link in own):
        return None
    if page.draft.published and prose > LITTLE:
        return None
    if says_empty(page.text) and not shells.is_template(root):
        return None
    if (
        shells.awaits(root, page.scripts, shells.HOLDERS)
        or shells.has_blank_pager(root)
        or shells.is_template(root)
    ):
        return Gap.SHELL if prose < SHORT else Gap.MAYBE_MORE
    # Most themes have some blank box. That means nothing beside an article, or on a wiki's views.
    is_settled = prose > SHORT / 2 or "noindex" in page.draft.directives
    if page.text and (is_settled or not shells.has_blank_content(root)):
        return None
    if any(page.is_own(run) and run.size > LITTLE for run in page.runs[:1]):
        return None
    return Gap.SHELL if prose < LITTLE else Gap.MAYBE_MORE
