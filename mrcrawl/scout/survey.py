"""Scouting one page: deciding what kind it is, and what could not be learnt of it."""

from collections.abc import Sequence

from mrcrawl.net.browser import Reply
from mrcrawl.records import Gap
from mrcrawl.scout.controls import pager_controls
from mrcrawl.scout.entries import Column, columns_of, lone_columns
from mrcrawl.scout.findings import Finding, Mission
from mrcrawl.scout.list_survey import ListSurvey
from mrcrawl.scout.notice_survey import NoticeSurvey
from mrcrawl.scout.notices import Added
from mrcrawl.scout.sources import sources_of
from mrcrawl.scout.view import key_of
from mrcrawl.scout.walk import Port, Walk, walking
from mrcrawl.urls.links import names_file

_OF_LISTS = (Gap.PAGER, Gap.DEAD_ENTRIES, Gap.NO_ENTRIES, Gap.ALL_NEW)
_HEADLINE = 8
"""Characters from which a link's text is taken for a notice's title."""


def scout(port: Port, mission: Mission, first: Reply) -> Finding:
    """Open a page in the browser. May raise FetchError and NoBrowserError."""
    with walking(port, mission.url, first) as walk:
        if columns := lists_shown(walk, mission):
            finding = ListSurvey(port, walk, mission, columns).run()
        else:
            finding = NoticeSurvey(port, walk, mission.url, mission.anchor).run()
    if finding.problem or finding.lessons:
        return finding
    # Nothing more has been shown, which counts only if the browser got all that it asked for.
    if trouble := port.failure or walk.trouble:
        return Finding(problem=f"it needs {trouble}", may_pass=port.failure is not None)
    if mission.gap in (Gap.NO_ENTRIES, Gap.DEAD_ENTRIES) and not columns:
        return Finding(problem="it shows no entries there either", may_pass=True)
    return finding


def lists_shown(walk: Walk, mission: Mission) -> Sequence[Column]:
    """The page's lists, its own first; none if it is a notice, whatever stands beside that."""
    view = walk.view
    if mission.gap == Gap.DEAD_FILES:
        return []
    columns = columns_of(view)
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
