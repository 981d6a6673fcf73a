"""Tabs and the choices of drop-down menus, which turn a list to another category."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Final

from turbohtml import Element

from mrcrawl.parse.draft import collapse
from mrcrawl.parse.lists.categories import category_menus
from mrcrawl.parse.lists.labels import LONGEST
from mrcrawl.parse.lists.pagers import is_disabled
from mrcrawl.parse.lists.rows import above
from mrcrawl.scout.controls import is_of_pager, is_safe
from mrcrawl.scout.view import View, href_of, is_pressable
from mrcrawl.urls.vocabulary import words_of

MOST_TABS: Final = 12
_CHOSEN: Final = {"active", "act", "on", "cur", "curr", "current", "selected", "checked", "this"}
_SAYS_CHOSEN: Final = "[aria-selected=true], [aria-pressed=true]"
_COUNT: Final = re.compile(r"(?<=\D)\s*[(（]?\d{1,3}[)）]?$")
_LEVELS: Final = 3


def tabs_in(view: View) -> dict[str, Element]:
    """By their labels: like controls side by side that are no links, of which one is chosen."""
    groups: dict[object, list[tuple[Element, Element]]] = defaultdict(list)
    for node, text in view.texts.items():
        is_button = node.tag != "option" and is_pressable(node) and not href_of(node, view)
        if is_button and len(text) <= LONGEST:
            for level in range(_LEVELS):
                item = above(node, level)
                if _COUNT.sub("", collapse(item.text)) == _COUNT.sub("", text):
                    groups[item.parent, item.tag, level].append((node, item))
    bars = [[node for node, _ in group] for group in groups.values() if _are_tabs(group)]
    # Those that every row has are about their row.
    copies = Counter(bar[0].text for bar in {bar[0]: bar for bar in bars}.values())
    tabs = [node for bar in bars if copies[bar[0].text] < 3 for node in bar]
    for menu in category_menus(view.tree):
        tabs += (o for o in menu.select("option") if o in view.texts and is_safe(o, menu))
    return {_COUNT.sub("", view.texts[node]): node for node in tabs if not is_disabled(node)}


def _are_tabs(group: list[tuple[Element, Element]]) -> bool:
    """A bar of buttons has no chosen one, and a pager or a site's menu is something else."""
    if len(group) < 2 or not all(is_safe(node, item) for node, item in group):
        return False
    if any(is_of_pager(collapse(node.text)) for node, _ in group):
        return False
    if all(node.closest("[role=tab]") for node, _ in group):
        return True
    chosen = sum(any(map(_is_chosen, _between(node, item))) for node, item in group)
    return chosen == 1 and not group[0][0].closest("header, footer, [role=menubar]")


def _between(node: Element, item: Element) -> Iterator[Element]:
    yield node
    while node != item:
        yield (node := above(node, 1))


def _is_chosen(node: Element) -> bool:
    return node.matches(_SAYS_CHOSEN) or not _CHOSEN.isdisjoint(words_of(node.attr("class") or ""))
