"""Scouting one page: deciding what kind it is, and what could not be learnt of it."""

from collections.abc import Sequence

from mrcrawl.net.browser import Reply
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.records import Gap
from mrcrawl.scout.controls import is_safe, pager_controls
from mrcrawl.scout.entries import Column, lone_columns
from mrcrawl.scout.findings import Finding, Mission
from mrcrawl.scout.further import Tabs, add_menu, all_categories, behind_tabs, with_own_pagers
from mrcrawl.scout.list_survey import ListSurvey
from mrcrawl.scout.notice_survey import NoticeSurvey
from mrcrawl.scout.notices import Added
from mrcrawl.scout.sources import sources_of
from mrcrawl.scout.tabs import tabs_in
from mrcrawl.scout.view import document_of, is_pressable, key_of
from mrcrawl.scout.walk import Port, Walk, walking
from mrcrawl.urls.links import names_file
from mrcrawl.urls.presses import names_list

_OF_LISTS = (Gap.PAGER, Gap.DEAD_ENTRIES, Gap.NO_ENTRIES, Gap.ALL_NEW, Gap.CATEGORIES)
_NO_CHOICES = "its drop-down menu takes more than a choice, or has too many"
_HEADLINE = 8
"""Characters from which a link's text is taken for a notice's title."""
_FEW_WORDS = 200
_MANY_WORDS = 2000
_LATE_SECONDS = 3
"""How much longer a blank page is given."""


def scout(port: Port, mission: Mission, first: Reply) -> Finding:
    """Open a page in the browser. May raise FetchError, MisfitError and NoBrowserError."""
    with walking(port, mission.url, first) as walk:
        if len(walk.view.document.main_text) < _FEW_WORDS and not walk.lists():
            walk.tab.wait(_LATE_SECONDS)
            walk.look()
        if columns := lists_shown(walk, mission):
            further = with_own_pagers(walk, columns) if mission.may_turn else {}
            has_tabs = mission.may_turn and not names_list(mission.url) and tabs_in(walk.view)
            finding = ListSurvey(port, walk, mission, columns).run()
            tabs = behind_tabs(walk) if has_tabs and not finding.problem else Tabs({}, False)
            if (further := further | tabs.lists) and not finding.problem:
                add_menu(finding, mission.url, further)
            if tabs.has_all_choices:
                finding.lessons.append(all_categories(mission.url))
            elif has_tabs and mission.gap == Gap.CATEGORIES and not finding.lessons:
                finding.problem = finding.problem or _NO_CHOICES
        else:
            unseen = _unseen_list(walk, mission)
            finding = NoticeSurvey(port, walk, mission.url, mission.anchor).run()
            if unseen and not any("content" in x.keys.get("recipe", ()) for x in finding.lessons):
                return unseen
    if finding.problem or finding.lessons:
        return finding
    # Nothing more has been shown, which counts only if the browser got all that it asked for.
    if trouble := port.failure or walk.trouble:
        return Finding(problem=f"it needs {trouble}", may_pass=port.failure is not None)
    if mission.gap in (Gap.NO_ENTRIES, Gap.DEAD_ENTRIES) and not columns:
        return Finding(problem="it shows no entries there either", may_pass=True)
    return finding


def _unseen_list(walk: Walk, mission: Mission) -> Finding | None:
    """Why a page that shows no list may have one all the same."""
    view, document = walk.view, walk.view.document
    is_blank = len(document.main_text) < _FEW_WORDS
    has_no_rows = any(not table.select_one("td") for table in view.tree.select("table:has(th)"))
    says_so = says_empty(document.main_text[:_MANY_WORDS])
    if mission.gap == Gap.DEAD_FILES or not (is_blank or has_no_rows or says_so):
        return None
    data = (e.answer.data for e in walk.log if e.kind in ("xhr", "fetch", "script"))
    if (says_so or has_no_rows) and any(map(_has_empty_list, data)):
        return Finding(problem="its list is empty there", may_pass=True, is_sure=True)
    if not (mission.is_seed or has_no_rows):
        return None
    buttons = (n for n in view.texts if is_pressable(n) and not n.closest("a[href^=http]"))
    if walk.trouble:
        problem = f"it needs {walk.trouble}"
    elif walk.tab.has_streams:
        problem = "it wants a WebSocket or event stream, which the scout does not open"
    elif any(is_safe(node, node) for node in buttons) and not _has_links_added(walk):
        problem = "it shows no entries, and its buttons are no pager. Give the list's own address"
    else:
        return None
    return Finding(problem=problem, is_sure=True)


def _has_empty_list(data: object) -> bool:
    return data == [] or (isinstance(data, dict) and any(map(_has_empty_list, data.values())))


def _has_links_added(walk: Walk) -> bool:
    sent = document_of(walk.url, walk.log[0].answer.text)
    return bool({k.target for k in walk.view.document.links} - {k.target for k in sent.links})


def lists_shown(walk: Walk, mission: Mission) -> Sequence[Column]:
    """The page's lists, its own first; none if it is a notice, whatever stands beside that."""
    view = walk.view
    if mission.gap == Gap.DEAD_FILES:
        return []
    columns = walk.lists()
    if columns and not columns[0].is_dated and all(names_file(e.title) for e in columns[0].entries):
        columns = columns[1:]
    if columns and (mission.gap in _OF_LISTS or not _is_notice(walk, mission, columns)):
        return columns
    lone = (column for column in lone_columns(view) if not _is_headed(walk, mission, []))
    data = [exchange for exchange in walk.log if exchange.answer.data is not None]
    for column, _ in zip(lone, range(10), strict=False):
        if any(len(s.rows) == 1 and s.keys.get("items") for s in sources_of(column.entries, data)):
            return [column]
    return []


def _is_notice(walk: Walk, mission: Mission, columns: Sequence[Column]) -> bool:
    rows = key_of("".join(row.text for column in columns for row in column.rows))
    prose = sum(len(line) for line in Added(walk.view, "").prose if line not in rows)
    if pager_controls(walk.view, columns[0].rows, 1) and columns[0].size > prose / 4:
        return False
    if not any(
        entry.href or entry.node.closest("[data-mrcrawl-press], a") for entry in columns[0].entries
    ):
        return not columns[0].is_dated or prose > columns[0].size / 2
    return prose > columns[0].size or (prose > 60 and _is_headed(walk, mission, columns))


def _is_headed(walk: Walk, mission: Mission, columns: Sequence[Column]) -> bool:
    """Whether the text of the link that led here stands over the page."""
    title, listed = key_of(mission.anchor), {node for column in columns for node in column.nodes}
    texts = (
        text
        for node, text in walk.view.texts.items()
        if node not in listed and not node.closest("a")
    )
    return len(title) >= _HEADLINE and any(title in key_of(text) for text in texts)
