"""First guesses from the files in words/. Patterns are for text as `dates.plain` gives it."""

import re
import tomllib
from collections import defaultdict
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Final

from mrcrawl.parse.dates import plain

LETTER: Final = r"(?:[^\W\d_](?<=[\0-\u2e7f]))"
"""Of a script that parts its words with spaces. A range takes as long to compile as it is wide."""
MOMENT: Final = "\ue000"
"""Stands for a date or a time of day."""
_GAP: Final = r"[\s:=(\[【\]】\"]*"
_NUMBER: Final = r"\d++(?:[,.]\d+)*+(?:k\b|万(?!元))?(?![-/:]\d| ?[%€$£元年月日])"
_STARTS_CLAUSE: Final = rf"(?<!{LETTER} )(?<![^\W\d])"
_ENDS_CLAUSE: Final = rf"(?![^\W\d]| {LETTER}+(?: {LETTER}|\.?$))"


@cache
def _lists() -> dict[str, list[str]]:
    lists: dict[str, list[str]] = defaultdict(list)
    for path in sorted(Path(__file__).with_name("words").glob("*.toml")):
        for name, text in tomllib.loads(path.read_text("utf-8")).items():
            lists[name] += (plain(phrase.strip()) for phrase in text.split(","))
    return lists


def _literal(phrase: str) -> str:
    return re.escape(phrase).replace(r"\.\.\.", ".{0,40}?")


@cache
def words(*names: str) -> re.Pattern[str]:
    """Finds any word of some lists."""
    spaced, others = [], []
    for word in sorted({word for name in names for word in _lists()[name]}, key=lambda w: -len(w)):
        if word[0] == "*":
            others.append(rf"{word[1:]}\b")
        elif re.match(LETTER, word):
            spaced.append(re.escape(word).replace(r"\*", r"\w*"))
        else:
            others.append(word)
    return re.compile("|".join([rf"(?<!{LETTER})(?:{'|'.join(spaced)})(?!{LETTER})", *others]))


@cache
def labels(name: str) -> re.Pattern[str]:
    """Matches a whole label of a list, with any signs around it."""
    signs = {r"\.\.\.": ".*", r"\#": r"\d{1,3}", r"\?": ".?"}
    phrases = "|".join(map(re.escape, _lists()[name]))
    for sign, pattern in signs.items():
        phrases = phrases.replace(sign, pattern)
    return re.compile(rf"\W*(?:{phrases})\W*")


@cache
def sayings(name: str) -> re.Pattern[str]:
    """Finds what an error page of one kind says."""
    phrases = (
        rf"^\W*{_literal(p[1:])}\W*$" if p[0] == "^" else _literal(p) for p in _lists()[name]
    )
    return re.compile("|".join(phrases), re.M)


@cache
def clauses(name: str) -> re.Pattern[str]:
    """Finds the counters or the stamps. Each must be a whole clause, not the end of a label."""
    signs = {
        "#": _NUMBER,
        "~": rf"(?:(?:-?\d[\d.]{{0,9}}|an?) ?(?:{words('units').pattern})[ ,]*?){{1,4}}",
        "@": rf"(?:[^\W\d]+[ ,\d]+){{0,2}}{MOMENT}[^|\t]{{0,40}}",
        "$": r"[a-z\d+/=._-]{4,}",
    }

    def pattern(phrase: str) -> tuple[str, str, str]:
        first, *_, last = parts = [phrase] * (" " not in phrase) + phrase.split()
        body = _GAP.join(signs.get(part) or _literal(part) for part in parts[" " not in phrase :])
        start = {"~": r"(?<![\w.])", "#": rf"{_STARTS_CLAUSE}(?<![\d:])(?<!: )"}
        end = {"#": "[次人]?", "@": "", "$": "", "~": r"(?![^\W\d])"}
        return start.get(first, _STARTS_CLAUSE), end.get(last, _ENDS_CLAUSE), body

    # To save compiling and matching, neighbours share their start and end.
    patterns = map(pattern, sorted(_lists()[name], key=lambda p: -len(p)))
    groups = (
        f"{start}(?:{'|'.join(body for *_, body in group)}){end}"
        for (start, end), group in groupby(patterns, itemgetter(0, 1))
    )
    return re.compile("|".join(groups))
