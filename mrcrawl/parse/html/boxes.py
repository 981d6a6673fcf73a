"""What the model is told of the elements around a page's lines: their nesting and their names."""

import re
from collections.abc import Callable
from itertools import compress, islice
from typing import Final
from zlib import crc32

import numpy as np

from mrcrawl.parse.html.layout import Layout

_MOST_REMEMBERED: Final = 30_000
"""A task's pages come from hundreds of templates."""
_WORD: Final = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")

Namer = Callable[[str], bytes]
"""Gives the numbers of a name's words, as 16-bit integers."""


def name_words(name: str) -> list[str]:
    """The class `sideBar top-10` has the words `side`, `Bar` and `top`. A tag is `<div`."""
    return [name] if name[:1] == "<" else _WORD.findall(name, 0, 80)


def names_of(layout: Layout, namer: Namer) -> tuple[list[bytes], list[str | None]]:
    """The words of each part and then of each mark, and the class of each part."""
    tags = Memo(lambda tag: namer(f"<{tag}"))
    names, all_classes = [], [node.attr("class") for _, _, node in layout.parts]
    for (first, end, node), classes in zip(layout.parts, all_classes, strict=True):
        name = tags[tag := node.tag]
        if classes:
            name += namer(classes)
        if end - first > 1 or tag == "div":
            if id := node.attr("id"):
                name += namer(id)
            if role := node.attr("role"):
                name += namer(role)
        names.append(name)
    for _, node in layout.marks:
        name = tags[tag := node.tag]
        names.append(name + namer(node.attr("class") or "") if tag == "span" else name)
    return names, all_classes


class Memo(dict[str, bytes]):
    """A namer's answers. It is quicker than `lru_cache`, and forgets everything when it is full."""

    def __init__(self, namer: Namer) -> None:
        self._namer = namer

    def __missing__(self, name: str) -> bytes:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        numbers = self._namer(name)
        if len(name) < 1000:
            self[name] = numbers
        return numbers


class Boxes:
    """The boxes, outer ones first.

    Elements that hold the same lines are one box, and those that hold a single line belong to it.
    """

    def __init__(self, layout: Layout, count: int, namer: Namer) -> None:
        parts, (names, classes) = layout.parts, names_of(layout, namer)
        if len(layout.lines) > count:
            parts = [(min(first, count - 1), min(end, count), node) for first, end, node in parts]
        stretches = {(first, -end) for first, end, _ in parts if end - first > 1}
        boxes = {stretch: box for box, stretch in enumerate(sorted({(0, -count), *stretches}))}
        owners = [
            first if end - first < 2 else count + boxes[first, -end] for first, end, _ in parts
        ]
        size = count + len(boxes)
        outermost = dict(zip(owners, names, strict=False))
        self.signatures = np.zeros(size, np.intp)
        self.signatures[[*outermost]] = [crc32(name[:4]) for name in outermost.values()]
        innermost = dict(compress(zip(owners[::-1], classes[::-1], strict=True), classes[::-1]))
        numbers: dict[str | None, int] = {}
        kin = np.full(size, count)
        kin[[*innermost]] = [*map(numbers.setdefault, innermost.values(), innermost)]
        self.kin_counts = np.bincount(kin[[*innermost]], minlength=size)
        """By the number of a class, how many lines and boxes have it."""
        owners += [line if line < count else count - 1 for line, _ in layout.marks]
        pairs = np.array(owners, np.intp).repeat([len(name) >> 1 for name in names]) << 16
        pairs = np.sort(pairs | np.frombuffer(b"".join(names), np.uint16))
        # Ten wrappers say no more than one.
        pairs = np.concatenate([pairs[:1], pairs[1:][pairs[1:] > pairs[:-1]]])
        self.names, self.name_owners = pairs & 0xFFFF, pairs >> 16

        line_parents, rows = [0] * count, [(0, count, 0, 0, int(kin[count]))]
        for (first, end), box in islice(boxes.items(), 1, None):
            *_, depth, inherited = rows[parent := line_parents[first]]
            name = innermost.get(count + box)
            rows.append((first, -end, parent, depth + 1, numbers[name] if name else inherited))
            line_parents[first:-end] = [box] * (-end - first)
        self.line_parents = np.array(line_parents)
        self.firsts, self.ends, self.box_parents, self.depths, box_kin = np.array(rows).T.copy()
        self.kin = np.where(kin[:count] == count, box_kin.take(self.line_parents), kin[:count])
