"""Drop-down menus that narrow a list to one category, and so keep the others out of sight."""

import re
from collections import Counter
from typing import Final

from turbohtml import Document, Element

from mrcrawl.parse.draft import collapse
from mrcrawl.parse.html.literals import is_address
from mrcrawl.parse.html.menus import form_choices, forms_of, jump_choices, only_shows
from mrcrawl.parse.lists.labels import words_for
from mrcrawl.parse.lists.page import ListPage
from mrcrawl.parse.lists.rows import above
from mrcrawl.urls.vocabulary import fold, vocabulary

_MENUS: Final = "select:not([disabled], [multiple], :is(nav, body > header, footer) *)"
_TYPED: Final = "input:is(:not([type]), [type=text i], [type=search i], [type=password i])"
_NO_CHOICE: Final = re.compile(r"(?i)0|-1|all|\W*")
_PAGE_OR_SIZE: Final = re.compile(r"(?<!\d)\d{1,3}(?!\d)")
_COUNT: Final = re.compile(r"[(（]\d+[)）]")


def category_menus(root: Element | Document) -> list[Element]:
    """One that every row has is about its row."""
    menus = root.select(_MENUS)
    copies = Counter(menu.text for menu in menus)
    return [menu for menu in menus if copies[menu.text] < 3 and _narrows(menu)]


def hides_categories(page: ListPage) -> bool:
    """Whether a list has such a menu, whose choices are no addresses."""
    scripts = page.links.markup.scripts
    return any(
        not any(jump_choices(menu, scripts))
        and not any(form_choices(*pair, "utf-8")[0] for pair in forms_of([menu]).items())
        for menu in category_menus(page.root)
    )


def _narrows(menu: Element) -> bool:
    options = menu.select("option:not([disabled])")
    if len(options) < 2 or only_shows(menu):
        return False
    # Beside a field for words, it says where to look for them.
    if not menu.attr("onchange") and (menu.closest("form") or above(menu, 1)).select_one(_TYPED):
        return False
    labels = [collapse(_COUNT.sub("", option.text)) for option in options]
    values = [option.attr("value") or "" for option in options]
    if all(map(_PAGE_OR_SIZE.search, labels)) or any("/" in v and is_address(v) for v in values):
        return False
    if any(map(vocabulary().verb, [*labels, *values])):
        return False
    chosen = menu.select_one("option[selected]") or menu.select("option")[0]
    label, value = collapse(chosen.text), chosen.attr("value")
    return not (_NO_CHOICE.fullmatch(label if value is None else value) or _says_all(label))


def _says_all(label: str) -> bool:
    """Chinese and Japanese have no space after the word."""
    starts = [label, label.partition(" ")[0], *(label[:n] for n in (2, 3) if label > "\u2e80")]
    return not label[:1].isalnum() or not words_for("all").isdisjoint(map(fold, starts))
