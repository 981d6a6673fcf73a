"""What the model is told of the elements around a page's lines: their nesting and their names."""

from collections.abc import Sequence
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrcrawl.parse.html.layout import Layout
from mrcrawl.parse.html.line_text import Numbers
from mrcrawl.parse.html.names import Vocabulary, names_of


def column(rows: Sequence[tuple[Any, ...]], index: int) -> Numbers:
    return np.fromiter(map(itemgetter(index), rows), np.intp, len(rows))


class Boxes:
    """The boxes around the lines that are judged, outer ones first.

    Elements that hold the same lines are one box, and those that hold a single line belong to it.
    An element's owner is the number of its line, or the number of lines plus that of its box.
    """

    def __init__(self, layout: Layout, judged: NDArray[np.bool_], vocabulary: Vocabulary) -> None:
        before = np.concatenate([[0], judged.cumsum()])
        count = int(before[-1])
        firsts, ends = (before.take(column(layout.parts, side)) for side in (0, 1))
        has_lines = ends > firsts
        firsts, ends = firsts[has_lines], ends[has_lines]
        is_box, places = ends - firsts > 1, firsts * count + count - ends
        boxes = _distinct(np.concatenate([[0], places[is_box]]))
        self.firsts, self.ends = boxes // count, count - boxes % count
        owners = np.where(is_box, count + boxes.searchsorted(places), firsts)
        marked = np.minimum(column(layout.marks, 0), len(judged) - 1)
        is_marked = judged.take(marked)
        names = names_of(
            compress(layout.parts, has_lines.tolist()), compress(layout.marks, is_marked.tolist())
        )
        size, words = count + len(boxes), vocabulary.spell(names)
        self._name(words, np.concatenate([owners, before.take(marked[is_marked])]))
        first_two = np.array(words[: len(owners)], "U2").view(np.uint32).astype(np.intp)
        self.signatures = np.zeros(size, np.intp)
        """The tag and first word of the outermost element of each line and box."""
        self.signatures[owners] = first_two[::2] << 16 | first_two[1::2]

        # An owner has the class of its innermost element. A class is numbered by its first owner.
        classes = names.classes[::-1]
        innermost = dict(compress(zip(owners[::-1].tolist(), classes, strict=True), classes))
        numbers: dict[str | None, int] = {}
        named, kin = np.fromiter(innermost, np.intp), np.full(size, -1)
        kin[named] = np.fromiter(map(numbers.setdefault, innermost.values(), innermost), np.intp)
        self.kin_counts = np.bincount(kin[named], minlength=size)
        """By the number of a class, how many lines and boxes have it."""
        box_kin = self._nest(count, kin[count:].tolist())
        self.kin = np.where(kin[:count] < 0, box_kin.take(self.line_parents), kin[:count])

    def _name(self, words: list[str], owners: Numbers) -> None:
        pairs = owners.repeat(np.fromiter(map(len, words), np.intp, len(words))) << 16
        # Ten wrappers say no more than one.
        once = _distinct(pairs | np.frombuffer("".join(words).encode("utf-16-le"), "<u2"))
        self.names, self.name_owners = once & 0xFFFF, once >> 16

    def _nest(self, count: int, kin: list[int]) -> Numbers:
        """Find what is in what. Returns each box's class, which it may have from one around it."""
        line_parents, parents, depths = [0] * count, [0], [0]
        kin[0] = count
        for box, (first, end) in enumerate(
            zip(self.firsts.tolist(), self.ends.tolist(), strict=True)
        ):
            if box:
                parents.append(parent := line_parents[first])
                depths.append(depths[parent] + 1)
                line_parents[first:end] = [box] * (end - first)
                if kin[box] < 0:
                    kin[box] = kin[parent]
        self.line_parents = np.fromiter(line_parents, np.intp, count)
        self.box_parents, self.depths, box_kin = np.array([parents, depths, kin])
        return np.asarray(box_kin)


def _distinct(numbers: Numbers) -> Numbers:
    """As `np.unique`, which takes several times as long."""
    numbers = np.sort(numbers)
    return np.concatenate([numbers[:1], numbers[1:][numbers[1:] > numbers[:-1]]])
