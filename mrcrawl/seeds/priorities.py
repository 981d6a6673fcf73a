"""Read a column of priorities, with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from collections.abc import Callable
from typing import Final

from mrcrawl.seeds.addresses import shown

_NUMBER: Final = re.compile(r"[+-]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:e[+-]?\d+)?", re.IGNORECASE)
_GROUPED: Final = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<between>[.,' ’])\d{3}(?P<more>(?:(?P=between)\d{3})*"
    r"(?:(?!(?P=between))[.,]\d+)?)"
)


class Priorities:
    """`1.200` and `1,200` read two ways. The column's other numbers tell which is meant."""

    def __init__(self, report: Callable[[int, str], None]) -> None:
        self._report = report
        self.marks: set[str] = set()
        """The decimal marks that its numbers have shown so far."""
        self._doubts: dict[str, tuple[int, str]] = {}
        """For each mark, the first row and text in which it was only taken to be decimal."""

    def read(self, number: int, typed: str) -> float:
        text = unicodedata.normalize("NFKC", typed).replace("−", "-").lstrip("'")
        digits, is_sure = text.removesuffix("%").strip(), True
        if grouped := _GROUPED.fullmatch(digits):
            mark = grouped["between"]
            if grouped["more"] or mark not in ".," or (self.marks and mark not in self.marks):
                digits = digits.replace(mark, "")
            elif not (is_sure := self.marks == {mark}):
                self._doubts.setdefault(mark, (number, typed))
        match = _NUMBER.fullmatch(digits)
        if not match or math.isinf(value := float(digits.replace(",", "."))):
            self._report(number, f"the priority {shown(typed)!r} is not a number; the seed gets 0.")
            return 0.0
        if is_sure:
            self.marks.update(filter(None, match.groups()))
        return value / 100 if text.endswith("%") else value

    def report_doubt(self) -> None:
        """Call it after the last row, since any row may settle the doubt."""
        for mark, (number, typed) in self._doubts.items():
            if self.marks != {mark}:
                self._report(
                    number,
                    f"the priority {shown(typed)!r} can be read in two ways. Here and below, "
                    f"{mark!r} was taken for a decimal mark; write thousands without it.",
                )
