"""A page's further lists, behind tabs or with pagers of their own. Each gets an address."""

from collections.abc import Sequence
from typing import NamedTuple

from mrcrawl.records import Gap
from mrcrawl.scout.addresses import shape_of
from mrcrawl.scout.controls import pager_controls
from mrcrawl.scout.entries import Column, columns_of, dated_in_order
from mrcrawl.scout.findings import Finding, Lesson
from mrcrawl.scout.tabs import MOST_TABS, tabs_in
from mrcrawl.scout.view import document_of
from mrcrawl.scout.walk import Walk
from mrcrawl.urls.presses import LIST, TAB, with_press


def with_own_pagers(walk: Walk, columns: Sequence[Column]) -> dict[str, str]:
    """Labels by address, if several lists each have a pager that is nearest to them."""
    paged = {}
    for number, column in enumerate(dated_in_order(columns)[:MOST_TABS], 1):
        if controls := pager_controls(walk.view, column.rows, 1):
            paged[with_press(walk.url, LIST, str(number))] = controls[0]
    return dict.fromkeys(paged, "") if len(set(paged.values())) > 1 else {}


class Tabs(NamedTuple):
    lists: dict[str, str]
    """The labels of those that bring up entries of their own, by an address for each."""
    has_all_choices: bool
    """The page has a drop-down menu of categories, and that has been gone through."""


def behind_tabs(walk: Walk) -> Tabs:
    walk.start()
    known = {link.target for link in document_of(walk.url, walk.log[0].answer.text).links}
    seen = {entry.key for column in columns_of(walk.view) for entry in column.entries}
    found, tabs, has_answered = {}, tabs_in(walk.view), False
    for label in list(tabs)[:MOST_TABS]:
        if label not in tabs_in(walk.view):
            walk.start()
        if not (node := tabs_in(walk.view).get(label)):
            continue
        opened = walk.press_tab(node)
        entries = [entry for column in columns_of(opened.view) for entry in column.entries]
        has_news = any(entry.key not in seen and entry.href not in known for entry in entries)
        has_answered |= (
            node.tag == "option"
            and not walk.has_declined
            and bool(
                walk.moves or opened.exchanges or opened.view.tree.text != opened.before.tree.text
            )
        )
        if walk.moves:
            found[walk.moves[0]] = label
        elif has_news or (opened.exchanges and not entries):
            found[with_press(walk.url, TAB, label)] = label
        walk.tab.close_others()
    return Tabs(found, has_answered and len(tabs) <= MOST_TABS)


def all_categories(url: str) -> Lesson:
    shape = shape_of(url, exact=True)
    keys = {"whole": {Gap.CATEGORIES.value: [shape.pattern()]}}
    evidence = "A browser has gone through its drop-down menu."
    return Lesson(f"categories {shape.name}", keys, evidence, {"days": 30})


def add_menu(finding: Finding, url: str, links: dict[str, str]) -> None:
    if finding.lessons and finding.lessons[0].subject.startswith(("list ", "links ")):
        recipe = finding.lessons[0].keys["recipe"]
        recipe["menu"] = recipe.get("menu", {}) | links
    else:
        shape = shape_of(url, exact=True)
        keys = {"recipe": {"page": shape.pattern(), "menu": links}}
        evidence = "In a browser, it shows further lists."
        finding.lessons.append(Lesson(f"menu {shape.name}", keys, evidence, {"days": 30}))
