"""Puts the cells of a table's rows under their own headings, whatever they span."""

from collections.abc import Iterable
from typing import Final

from turbohtml import Element

_MAX_COLUMN_SPAN: Final = 30
_MAX_ROW_SPAN: Final = 65_534
_MAX_REPEATED: Final = 1_000_000
"""Characters that the cells which span rows may add to a page."""


class Repeats:
    """What the tables of one page have repeated so far."""

    def __init__(self) -> None:
        self.characters = 0


class Columns:
    """One table, row after row."""

    def __init__(self, repeats: Repeats) -> None:
        self.hanging: dict[int, tuple[int, str]] = {}
        """By column, how many more rows a cell from above fills, and its text."""
        self._repeats = repeats
        self._are_several = False

    def fill(self, cells: Iterable[Element], texts: Iterable[str]) -> list[str]:
        """Give each column of the next row its text. A cell is repeated in each row it spans."""
        above, below = self.hanging, {}
        row: list[str] = []
        for node, text in zip(cells, texts, strict=True):
            while len(row) in above:
                row.append(above[len(row)][1])
            width, height = node.attr("colspan"), node.attr("rowspan")
            if width is None and height is None:
                row.append(text)
                continue
            filled = [text] + [""] * (_span(width, _MAX_COLUMN_SPAN) - 1)
            if (more := _span(height, _MAX_ROW_SPAN) - 1) and len(row) < 2 * _MAX_COLUMN_SPAN:
                self._repeats.characters += more * (len(text) + len(filled))
                if self._repeats.characters < _MAX_REPEATED:
                    for column, part in enumerate(filled, len(row)):
                        below[column] = more, "" if "\n" in part else part
            row += filled
        if above:
            row += [above.get(column, (0, ""))[1] for column in range(len(row), max(above) + 1)]
            below |= {column: (n - 1, text) for column, (n, text) in above.items() if n > 1}
        self.hanging = below
        return row

    def line(self, texts: list[str]) -> str:
        """Empty cells at the start count only once some row has filled two columns."""
        self._are_several |= len(texts) - texts.count("") > 1
        row = "\t".join(texts).rstrip("\t")
        return row if self._are_several else row.lstrip("\t")


def _span(value: str | None, most: int) -> int:
    digits = (value or "").strip()[:6]
    return min(int(digits), most) or 1 if digits.isascii() and digits.isdecimal() else 1
