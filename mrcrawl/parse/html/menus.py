"""The addresses that a GET form reaches by its menus alone."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Final, NamedTuple
from urllib.parse import urlencode

from turbohtml import Element

from mrcrawl.parse.html.handlers import Scripts
from mrcrawl.parse.html.literals import is_address
from mrcrawl.urls.vocabulary import fold, vocabulary

MAX_CHOICES: Final = 200
"""For all the forms of a page."""
_MOST_COMBINED: Final = 50
"""With more combinations than this, one menu is changed at a time."""

_ONLY_SHOWS: Final = re.compile(
    r"sort|order|limit|per_?page|page_?size|^(?:size|rows|dir|view|display|layout|count|num)$"
    r"|currency|lang|locale|theme|style|skin|font|^(?:qty|quantity)|variant|attribute_",
    re.IGNORECASE,
)
"""Menus that show the same things in another way."""
_TOKEN: Final = re.compile(r"token.*=|=[\da-f]{32,}$", re.IGNORECASE)
"""It guards an action, or would make new addresses at every visit."""


class Choice(NamedTuple):
    href: str
    text: str


def forms_of(menus: list[Element]) -> dict[Element, Element]:
    """The menus' forms, each with the element that holds its controls.

    A form that is opened between a table's rows ends up empty, with its controls beside it.
    """
    forms = {}
    for menu in menus:
        if form := menu.closest("form"):
            forms[form] = form
        elif (table := menu.closest("table")) and (form := table.select_one("form:empty")):
            forms[form] = table
    return forms


def only_shows(menu: Element) -> bool:
    """Whether a menu is named for showing the same things in another way."""
    name = menu.attr("name") or menu.attr("id") or menu.attr("class") or ""
    return _ONLY_SHOWS.search(name) is not None


def jump_choices(menu: Element, scripts: Scripts) -> Iterator[Choice]:
    """Where a menu's own handler goes for each option."""
    handler = menu.attr("onchange") or ""
    if "this" in handler and not only_shows(menu):
        for option in menu.select('option[value]:not([value=""])'):
            found = [to for to in scripts.destinations(handler, option) if not to.acts]
            yield from (Choice(to.address, option.text) for to in found)


def form_choices(form: Element, holder: Element, charset: str) -> tuple[list[Choice], int]:
    """The choices up to the cap, and how many there are.

    Menus start from their first option and not from the selected one. Else each result's own copy
    of the form would lead on to further combinations, and in the end to all of them.
    """
    action, handler = (form.attr("action") or "").strip(), form.attr("onsubmit") or ""
    is_get = (form.attr("method") or "get").strip().lower() == "get"
    if not is_get or action.startswith("#") or re.search(r"confirm|false|prevent", handler):
        return [], 0
    if not (fields := _fields(holder)) or all(len(options) == 1 for options in fields):
        return [], 0
    if math.prod(map(len, fields)) <= _MOST_COMBINED:
        sets, count = list(product(*fields)), 0
    else:
        first = [options[0] for options in fields]
        others = [(n, option) for n, options in enumerate(fields) for option in options[1:]]
        changed = ((*first[:n], one, *first[n + 1 :]) for n, one in others[: MAX_CHOICES - 1])
        sets, count = [tuple(first), *changed], len(others) + 1
    path = action.partition("#")[0].partition("?")[0]
    return [_choice(path, options, charset) for options in sets], max(count, len(sets))


class _Option(NamedTuple):
    name: str
    value: str
    text: str = ""


def _fields(form: Element) -> list[list[_Option]] | None:
    """What each control may send. None if the form is more than menus, is never sent, or acts."""
    fields: list[list[_Option]] = []
    known, has_button, sends_itself = vocabulary(), False, False
    for node in form.select("select, input, button, textarea"):
        get = node.attr
        name, value = get("name") or "", get("value") or ""
        kind = (get("type") or ("submit" if node.tag == "button" else "text")).lower()
        if get("disabled") is not None or kind in ("reset", "button"):
            continue
        if node.tag == "select":
            sends_itself |= "submit" in (get("onchange") or "")
            if name and (options := _options(node, name)):
                fields.append(options[:1] if _ONLY_SHOWS.search(name) else options)
        elif kind in ("submit", "image"):
            if any(known.verb_in(word) for word in (name, value, node.text.strip()) if word):
                return None
            if name and kind == "submit" and not has_button:
                fields.append([_Option(name, value)])
            has_button = True
        elif kind != "hidden" or fold(name) in known.nonces or _TOKEN.search(f"{name}={value}"):
            return None
        elif name:
            fields.append([_Option(name, value)])
    acts = any(known.verb(option.value) for options in fields for option in options[:20])
    return fields if (has_button or sends_itself) and not acts else None


def _options(menu: Element, name: str) -> list[_Option]:
    """None of a menu whose values are addresses, since those are links by themselves."""
    options: dict[str, _Option] = {}
    for node in menu.select("option:not([disabled])"):
        text = " ".join(node.text.split())
        value = text if (value := node.attr("value")) is None else value
        if "/" in value and is_address(value):
            return []
        options.setdefault(value, _Option(name, value, text))
    return list(options.values())


def _choice(path: str, options: tuple[_Option, ...], charset: str) -> Choice:
    pairs = [option[:2] for option in options]
    query = urlencode(pairs, safe="*", encoding=charset, errors="xmlcharrefreplace")
    return Choice(f"{path}?{query}", " ".join(option.text for option in options if option.text))
