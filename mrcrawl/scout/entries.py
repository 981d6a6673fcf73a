"""Finding the lists in what a browser shows: titles that stand in the same place of like rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple, TypeAlias

from turbohtml import Element

from mrcrawl.parse.lists.rows import DATE, above, spaced_text
from mrcrawl.recipes.rows import Fields, fields_of_elements, rows_around
from mrcrawl.scout.controls import is_of_pager, is_safe
from mrcrawl.scout.view import FURNITURE, View, href_of, is_pressable, key_of
from mrcrawl.urls.links import looks_like_file

_HEADINGS: Final = "h1, h2, h3, h4, h5, h6, [class*=title i]"
_CELLS: Final = ("td", "th")
_LEVELS: Final = 9
"""The most between a title and its row."""
_TITLE_BYTES: Final = 90
_MENU_BYTES: Final = 16
"""Undated titles that are shorter than this on average are a menu's."""

_Step: TypeAlias = tuple[str, str, int]
"""An element's tag and first class, and its place among the siblings that share those."""


class Shown(NamedTuple):
    """An entry, as the browser shows it."""

    title: str
    node: Element
    row: Element
    href: str | None
    fields: Fields

    @property
    def key(self) -> object:
        """What it is known by in another view."""
        return self.title, self.href, self.fields.get("date")


@dataclass(frozen=True)
class Column:
    """The titles of one list."""

    view: View
    nodes: Sequence[Element]
    levels: int
    """How far a row is above its title."""

    @cached_property
    def entries(self) -> list[Shown]:
        rows, fields = rows_around(self.nodes), fields_of_elements(self.nodes)
        hrefs = [href_of(node, self.view) for node in self.nodes]
        if not any(hrefs) and not any(map(is_pressable, self.nodes)):
            hrefs = _other_links(rows, self.view) or hrefs
        if len(set(hrefs)) == 1 and len(hrefs) > 1:
            hrefs = [None] * len(hrefs)
        titles = (self.view.texts[node] for node in self.nodes)
        return list(map(Shown, titles, self.nodes, rows, hrefs, fields))

    @cached_property
    def rows(self) -> list[Element]:
        return [above(node, self.levels) for node in self.nodes]

    @cached_property
    def is_dated(self) -> bool:
        dated = [bool(DATE.search(spaced_text(row)[:1000])) for row in self.rows[:20]]
        return sum(dated) >= 0.7 * len(dated)

    @cached_property
    def size(self) -> int:
        return sum(len(key_of(row.text)) for row in self.rows)

    @cached_property
    def weight(self) -> float:
        """How likely it is the list that the page is for; 0 if it is none."""
        texts = [self.view.texts[node] for node in self.nodes]
        sizes = [min(len(text.encode()), _TITLE_BYTES) for text in set(texts) if _is_title(text)]
        if len(sizes) < max(2, 0.6 * len(texts)):
            return 0.0
        first = self.nodes[0]
        can_press, is_long = is_pressable(first), sum(sizes) >= _MENU_BYTES * len(sizes)
        is_row = self.rows[0].tag != "p" and (self.levels > 0 or self.rows[0].tag == "li")
        is_listed = is_row and (self.is_dated or (is_long and len(sizes) > 3))
        if not (is_listed or (can_press and (is_long or self.is_dated))):
            return 0.0
        weight = sum(sizes) * (1 + self.is_dated) * (1 + can_press + bool(first.closest("a")))
        weight *= 3 if any(above(first, n).matches(_HEADINGS) for n in (0, 1)) else 1
        return weight / (8 if first.closest(FURNITURE) else 1)

    def in_view(self, view: View) -> "Column":
        """The same list, after the page has changed."""
        shape, own = self._shape(self.nodes[0]), set(self.nodes)
        others = {
            text
            for node, text in self.view.texts.items()
            if node not in own and node.tag == self.nodes[0].tag and self._shape(node) == shape
        } - {self.view.texts[node] for node in own}
        alike = (
            node for node, text in view.texts.items() if not (text in others or is_of_pager(text))
        )
        nodes = [n for n in alike if n.tag == self.nodes[0].tag and self._shape(n) == shape]
        if others:  # Another list looks the same, and may have been turned too.
            boxes = set(map(self._box, self.nodes))
            nodes = [node for node in nodes if self._box(node) in boxes] or nodes
        return Column(view, nodes, self.levels)

    def _box(self, node: Element) -> tuple[_Step, ...]:
        around = above(node, self.levels).ancestors
        return tuple(_step(box) for box in around if isinstance(box, Element))

    def _shape(self, node: Element) -> tuple[object, ...]:
        tags = (parent.tag for parent in node.ancestors if isinstance(parent, Element))
        return *tags, *(_step(above(node, level)) for level in range(self.levels))


def columns_of(view: View) -> list[Column]:
    """The lists in a view, the likeliest first. Each row is in one only."""
    groups: dict[tuple[object, ...], list[Element]] = defaultdict(list)
    steps = _steps_of(view)
    for node in (node for node, text in view.texts.items() if not is_of_pager(text)):
        way = [node, *(parent for parent in node.ancestors if parent in steps)]
        path = [steps[part] for part in way if isinstance(part, Element)]
        for level, (tag, _, _) in enumerate(path[:_LEVELS]):
            if tag not in (*_CELLS, "option"):
                # Rows may stand in several like boxes, as in a grid or under dates.
                boxes = (step[:2] if step[1] else step for step in path[level + 1 : level + 3])
                groups[level, *path[:level], tag, *boxes, *path[level + 3 :]].append(node)
    columns = (
        Column(view, some, int(str(key[0]))) for key, some in groups.items() if len(some) > 1
    )
    chosen: list[Column] = []
    taken, around = set[object](), set[object]()
    for column in sorted(columns, key=lambda column: (-column.weight, column.levels)):
        if not column.weight or around.issuperset(column.rows):  # As the headings of lists are.
            continue
        if not any(taken.intersection([node, *node.ancestors]) for node in column.nodes):
            chosen.append(column)
            taken.update(column.rows)
            around.update(column.rows[0].ancestors)
    return chosen


def dated_in_order(columns: Sequence[Column]) -> list[Column]:
    """As they stand on the page, which changes less from day to day than their weights do."""
    places = {node: n for column in columns[:1] for n, node in enumerate(column.view.texts)}
    return sorted((c for c in columns if c.is_dated), key=lambda column: places[column.nodes[0]])


def lone_columns(view: View) -> Iterator[Column]:
    """What may be lists of one entry."""
    for node, text in view.texts.items():
        is_long = len(text.encode()) >= _MENU_BYTES and _is_title(text)
        is_own = is_long and is_pressable(node) and not node.closest(FURNITURE)
        if is_own and not looks_like_file(href_of(node, view) or "", text):
            yield Column(view, [node], 1)


def _steps_of(view: View) -> dict[object, _Step]:
    steps: dict[object, _Step] = {}
    counts = Counter[object]()
    for node in view.tree.select("body *"):
        tag, name = _kind(node)
        steps[node] = tag, name, counts[node.parent, tag, name]
        counts[node.parent, tag, name] += 1
    return steps


def _step(node: Element) -> _Step:
    kind = _kind(node)
    before = (other for other in node.previous_siblings if isinstance(other, Element))
    return *kind, sum(_kind(other) == kind for other in before)


def _kind(node: Element) -> tuple[str, str]:
    """A cell is known by its place, and links differ in class by what is new or pinned."""
    names = (node.attr("class") or "").split() if node.tag not in (*_CELLS, "a") else []
    return node.tag, re.sub(r"\d+", "", names[0]) if names else ""


def _is_title(text: str) -> bool:
    return len(re.sub(r"[\W\d_]", "", DATE.sub("", text)).encode()) >= 4


def _other_links(rows: Sequence[Element], view: View) -> list[str | None] | None:
    """Where a title is plain text, a link that each row has to a page of its own."""
    links = [
        [a for a in row.select("a[href]") if href_of(a, view) and is_safe(a, row)] for row in rows
    ]
    places = [[href_of(link, view) for link in some] for some in zip(*links, strict=False)]
    places = [hrefs for hrefs in places if len(set(hrefs)) == len(rows)]
    return min(places, key=lambda hrefs: looks_like_file(hrefs[0] or "", ""), default=None)
