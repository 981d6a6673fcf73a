"""The automatic numbers of paragraphs, which files leave to the program that shows them."""

import re
from collections.abc import Hashable, Mapping
from typing import Final, NamedTuple

from mrcrawl.parse.blocks import BULLET

_BOXES: Final = "☐□☑☒✓✔√✗"
"""As bullets, these say something."""
_ROMAN: Final = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        "M CM D CD C XC L XL X IX V IV I".split(),
        strict=True,
    )
)
_SERIES: Final = {
    "①": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "⑴": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "⒈": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "㈠": "㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩",
    "甲": "甲乙丙丁戊己庚辛壬癸",
    "子": "子丑寅卯辰巳午未申酉戌亥",
    "ア": "アイウエオカキクケコサシスセソタチツテト",
    "イ": "イロハニホヘトチリヌルヲワカヨタレソツネ",
    "가": "가나다라마바사아자차카타파하",
    "а": "абвгдежзиклмнопрстуфхцчшщ",
    "А": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩ",
}
_CHINESE: Final = {
    "一": ("零一二三四五六七八九", "十百千"),
    "壹": ("零壹贰叁肆伍陆柒捌玖", "拾佰仟"),
}


class Level(NamedTuple):
    """How one level of a list is numbered."""

    template: str
    """`%1` stands for the number at the first level, and so on."""
    style: str = "1"
    """How one is written: `1`, `a`, `I`, `一`, `①`; or BULLET, or nothing."""
    start: int = 1
    legal: bool = False
    """The numbers of all levels are shown in digits."""
    restarts: bool = True


class Counters:
    """Where each list has come to."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, dict[int, int]] = {}

    def restart(self, key: Hashable, depth: int, number: int) -> None:
        """Give the next item at this depth this number."""
        self._counts.setdefault(key, {})[depth] = number - 1

    def forget(self, key: Hashable, depth: int) -> None:
        """Give the next item at this depth its level's first number."""
        self._counts.get(key, {}).pop(depth, None)

    def label(self, key: Hashable, levels: Mapping[int, Level], depth: int) -> str:
        """Count one more item of a list, and return what stands before it."""
        if not (level := levels.get(depth)):
            return ""
        counts = self._counts.setdefault(key, {})
        counts[depth] = counts.get(depth, level.start - 1) + 1
        for other, known in levels.items():
            if other < depth and known.style != BULLET:
                counts.setdefault(other, known.start)
            elif other > depth and known.restarts:
                counts.pop(other, None)
        if level.style == BULLET:
            return level.template if level.template and level.template in _BOXES else BULLET

        def number(match: re.Match[str]) -> str:
            known = levels.get(other := int(match[1]) - 1, level)
            return spelt(counts.get(other, known.start), "1" if level.legal else known.style)

        return re.sub("%([1-9])", number, level.template[:200]).strip()


def spelt(number: int, style: str) -> str:
    """A number, in the style in which one is written as `style`."""
    if style in ("", BULLET):
        return ""
    if 0 < number < 4000:
        if style in ("a", "A"):
            return chr(ord(style) + (number - 1) % 26) * ((number + 25) // 26)
        if style in ("i", "I"):
            letters = ""
            for value, sign in _ROMAN:
                count, number = divmod(number, value)
                letters += sign * count
            return letters if style == "I" else letters.lower()
        if style in _CHINESE:
            return re.sub("^一十", "十", in_chinese(number, style))
        if style == "1st":
            return f"{number}{'th' if 10 < number % 100 < 14 else _ending(number % 10)}"
        if number <= len(series := _SERIES.get(style, "")):
            return series[number - 1]
    return f"{number:02}" if style == "01" else str(number)


def in_chinese(number: int, one: str) -> str:
    """A whole number in everyday characters (`一`), or in those of cheques (`壹`)."""
    digits, units = _CHINESE[one]
    for size, unit in (
        (10**8, "亿"),
        (10**4, "万"),
        *zip((1000, 100, 10), units[::-1], strict=True),
    ):
        if number >= size:
            high, low = divmod(number, size)
            zero = digits[0] if low < size // 10 else ""
            return in_chinese(high, one) + unit + (zero + in_chinese(low, one) if low else "")
    return digits[number]


def _ending(digit: int) -> str:
    return {1: "st", 2: "nd", 3: "rd"}.get(digit, "th")
