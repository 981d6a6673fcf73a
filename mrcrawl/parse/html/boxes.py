"""What the model is told of the elements around a page's lines: their nesting and their names."""

from itertools import compress, islice

import numpy as np

from mrcrawl.parse.html.layout import Layout
from mrcrawl.parse.html.names import Vocabulary, names_of


class Boxes:
    """The boxes, outer ones first.

    Elements that hold the same lines are one box, and those that hold a single line belong to it.
    """

    def __init__(self, layout: Layout, count: int, vocabulary: Vocabulary) -> None:
        parts, names = layout.parts, names_of(layout)
        words, classes = vocabulary.spell(names), names.classes
        if len(layout.lines) > count:
            parts = [(min(first, count - 1), min(end, count), node) for first, end, node in parts]
        stretches = {(first, -end) for first, end, _ in parts if end - first > 1}
        boxes = {stretch: box for box, stretch in enumerate(sorted({(0, -count), *stretches}))}
        owners = [
            first if end - first < 2 else count + boxes[first, -end] for first, end, _ in parts
        ]
        size = count + len(boxes)
        first_two = np.array(words[: len(parts)], "U2").view(np.uint32).astype(np.intp)
        self.signatures = np.zeros(size, np.intp)
        """The tag and first word of the outermost element of each line and box."""
        self.signatures[owners] = first_two[::2] << 16 | first_two[1::2]
        innermost = dict(compress(zip(owners[::-1], classes[::-1], strict=True), classes[::-1]))
        numbers: dict[str | None, int] = {}
        kin = np.full(size, count)
        named = np.fromiter(innermost, np.intp)
        kin[named] = np.fromiter(map(numbers.setdefault, innermost.values(), innermost), np.intp)
        self.kin_counts = np.bincount(kin[named], minlength=size)
        """By the number of a class, how many lines and boxes have it."""
        owners += [line if line < count else count - 1 for line, _ in layout.marks]
        pairs = np.fromiter(owners, np.intp).repeat(np.fromiter(map(len, words), np.intp)) << 16
        pairs = np.sort(pairs | np.frombuffer("".join(words).encode("utf-16-le"), "<u2"))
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
