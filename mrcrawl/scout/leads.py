"""Where a list's entries lead: by their links, or by pressing two of them."""

import re
from collections.abc import Sequence
from typing import Any, Final

from turbohtml import Element

from mrcrawl.base.templates import names_in
from mrcrawl.recipes.answers import Received
from mrcrawl.recipes.rows import Fields, fields_of_elements
from mrcrawl.scout.addresses import Pair, places_of, templates_for, within_list
from mrcrawl.scout.entries import Shown
from mrcrawl.scout.list_walk import ListWalk
from mrcrawl.scout.slots import slots_of
from mrcrawl.scout.sources import selector_for
from mrcrawl.scout.view import View, key_of, texts_in
from mrcrawl.scout.walk import Opened
from mrcrawl.urls.vocabulary import fold

_LONGEST_ID: Final = 100
_LEAST_TEXT: Final = 50

Row = tuple[Shown, Fields]


class Leads:
    def __init__(self, walk: ListWalk, base: str) -> None:
        self._walk, self._base, self._url = walk, base, walk.walk.url
        self.opened: dict[object, Opened | None] = {}
        """By the entry's key."""
        self.is_inside = False
        """The entries have no address that can be opened, so each gets one within the list's."""

    def templates(self, rows: Sequence[Row]) -> list[str] | None:
        """Empty if the entries lead nowhere, and None if their fields do not say where."""
        linked = [(fields, entry.href) for entry, fields in rows if entry.href]
        if 2 * len(linked) > len(rows) and not self.is_inside:
            return templates_for(linked, self._base)
        if not (samples := self._samples(rows) or self._in_rows(rows)):
            return []
        pairs: list[Pair] = [(fields, o.address) for fields, o in samples if o.address]
        if len({url for _, url in pairs}) == len(samples) and not self.is_inside:
            return templates_for(pairs, self._base)
        self.is_inside = True
        names = _asked_for(samples, rows) or _identifying([fields for _, fields in rows])
        if names and all(_is_place([fields.get(name, "") for _, fields in rows]) for name in names):
            return None
        return [within_list(self._url, names)] if names else []

    def open(self, entry: Shown) -> Opened | None:
        if entry.key not in self.opened:
            self.opened[entry.key] = self._walk.open(entry)
        return self.opened[entry.key]

    def _in_rows(self, rows: Sequence[Row]) -> list[tuple[Fields, Opened]]:
        """An entry that opens nothing may have its text in its row, which then stands for it."""
        entry, fields = rows[0]
        if len(key_of(entry.row.text)) < len(key_of(entry.title)) + _LEAST_TEXT:
            return []
        opened = Opened(None, [], View(self._url, ""), View(self._url, entry.row.html))
        self.opened[entry.key] = opened
        return [(fields, opened)]

    def _samples(self, rows: Sequence[Row]) -> list[tuple[Fields, Opened]]:
        """Two entries that differ in as many fields as any, and are near at hand."""

        def is_near(row: Row) -> bool:
            return row[0].key in self.opened or row[0].key in shown

        shown = {entry.key for entry in self._walk.shown}
        first = max(rows, key=is_near)
        if not (opened := self.open(first[0])):
            return []
        shown = {entry.key for entry in self._walk.shown}
        others = [row for row in rows if row is not first]
        others.sort(key=lambda row: (is_near(row), len(row[1].items() - first[1].items())))
        second = [(row[1], found) for row in others[-1:] if (found := self.open(row[0]))]
        return [(first[1], opened), *second]


def _asked_for(samples: Sequence[tuple[Fields, Opened]], rows: Sequence[Row]) -> list[str]:
    """The fields that the requests for an entry's content are made of."""
    sent = [
        [s for e in opened.exchanges for s in slots_of(e.request).items()] for _, opened in samples
    ]
    names: dict[tuple[str, ...], str] = {}
    for name in samples[0][0]:
        values = tuple(fields.get(name, "") for fields, _ in samples)
        is_plain = all(0 < len(value) < _LONGEST_ID for value in values) and "mrcrawl" not in name
        if not is_plain or name.rpartition(".")[2] in ("date", "year", "month", "day"):
            continue
        differs = len({fields.get(name) for _, fields in rows}) > 1 or len(rows) == 1
        found = (
            any(
                (text == value and (len(set(values)) > 1 or fold(slot.name) == fold(name)))
                or (len(value) > 2 and differs and places_of(value, text))
                for slot, text in slots
                if slot.part != "header"
            )
            for value, slots in zip(values, sent, strict=True)
        )
        if all(found):
            names.setdefault(values, name)
    chosen = list(names.values())
    return (
        chosen
        if len({tuple(map(fields.get, chosen)) for _, fields in rows}) > len(rows) / 2
        else []
    )


def _is_place(values: Sequence[str]) -> bool:
    """Whether a field only counts the rows, so that tomorrow it stands for another entry."""
    columns = zip(*(map(int, re.findall(r"\d{1,9}", value)) for value in values[:5]), strict=False)
    return any(
        len(some) > 1 and some[0] < 4 and list(some) == list(range(some[0], some[0] + len(some)))
        for some in columns
    )


def _identifying(rows: Sequence[Fields]) -> list[str]:
    """A field in which each row differs, and which is not its place in the list."""
    names = [
        name
        for name in rows[0]
        if len({row.get(name) for row in rows if len(row.get(name, "")) < _LONGEST_ID} - {None})
        == len(rows)
        and rows[0][name] not in ("0", "1")
        and "mrcrawl" not in name
    ]
    return sorted(names, key=lambda name: (not fold(name).endswith("id"), len(rows[0][name])))[:1]


def links_rule(page: Received, led: dict[str, str], base: str) -> dict[str, Any] | None:
    """The rule that gives the page's own elements the addresses that their texts have led to."""
    urls = {key_of(text): url for text, url in led.items()}
    found = {
        node: urls[key]
        for node, text in texts_in(page.tree).items()
        if (key := key_of(text)) in urls
    }
    if not found:
        return None
    nodes = list(found)
    link = templates_for(list(zip(fields_of_elements(nodes), found.values(), strict=True)), base)
    return {"css": marked(nodes[0], link) or selector_for(nodes), "link": link} if link else None


def marked(node: Element, link: Sequence[str]) -> str | None:
    """A selector by the class or function that a script would know the element by."""
    for name in sorted(field.partition(".")[0] for field in names_in(list(link))):
        code = (node.attr(name) or "").partition("(")
        if code[1] and (function := code[0].split()[-1:]) and not set("\"'\\") & set(code[0]):
            return f'{node.tag}[{name}*="{function[0]}("]'
        if name in node.attrs:
            classes = (
                c for c in (node.attr("class") or "").split() if c.replace("-", "").isalnum()
            )
            test = next((f".{c}" for c in classes if c[0].isalpha()), "")
            return f"{node.tag}{test}[{name}]" if test or name.startswith("data-") else None
    return None
