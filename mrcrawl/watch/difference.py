"""What has changed in a page, in a few words."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Final

from mrcrawl.records import HTMLPage
from mrcrawl.watch.compare import is_opaque
from mrcrawl.watch.edits import Edit
from mrcrawl.watch.layout import Line

MOST_CHARACTERS: Final = 500
_PART_CHARACTERS: Final = 110
_CONTEXT: Final = 20
_ALIGNED: Final = 400
"""Aligning takes quadratic time, so it gets no more words of a line than this."""
_MOST_EDITS: Final = 200
_WORD: Final = re.compile(r"\d+(?:[-/.,:年月]\d+)*日?|[^\W\d_\u2e80-\U0003ffff]+|\s+|.")


def describe(old: HTMLPage, new: HTMLPage, found: list[Edit]) -> str:
    """`old → new` for each edit, and the lines that were added or removed.

    Edits with figures come first, so that an amount or a date is not what gets cut.
    """
    edits = list(dict.fromkeys(islice(_edits(found), _MOST_EDITS)))
    if not edits and is_opaque(old, new):
        return f"another file, with no text to compare: {old.size:,} → {new.size:,} bytes"
    edits.sort(key=lambda edit: not edit[1])
    shown: list[str] = []
    for edit, _ in edits:
        if sum(map(len, shown)) + 3 * len(shown) + len(edit) > MOST_CHARACTERS - 20:
            return " | ".join([*shown, "and more"])
        shown.append(edit)
    return " | ".join(shown)


def _edits(found: list[Edit]) -> Iterator[tuple[str, bool]]:
    """Each edit, and whether it touches a figure."""
    for old, new in dict.fromkeys((edit.old, edit.new) for edit in found):
        if old and new:
            yield from _within(_with_label(old), _with_label(new))
        elif line := old or new:
            text = _cut(_with_label(line))
            yield f"removed: {text}" if old else f"added: {text}", _has_figure(line.text)


def _with_label(line: Line) -> str:
    is_value = re.match(r"\W?\d", line.text) or re.search(r"> dd[^>]*$", line.path)
    bare = line.label and is_value and len(line.text) < 40 and "\t" not in line.text
    return " ".join((f"{line.label} {line.text}" if bare else line.text).split())


def _within(old: str, new: str) -> Iterator[tuple[str, bool]]:
    ours, theirs = _WORD.findall(old), _WORD.findall(new)
    pairs = enumerate(zip(ours, theirs, strict=False))
    first = next((n for n, (one, other) in pairs if one != other), min(len(ours), len(theirs)))
    start = max(first - _CONTEXT, 0)
    # Matching each space with every other would take most of the time.
    matcher = SequenceMatcher(
        str.isspace, ours[start:][:_ALIGNED], theirs[start:][:_ALIGNED], False
    )
    groups = list(matcher.get_grouped_opcodes(_CONTEXT // 2))
    figures = [
        any(_has_figure("".join(ours[start + a : start + b] + theirs[start + c : start + d]))
            for kind, a, b, c, d in group if kind != "equal")
        for group in groups
    ]  # fmt: skip
    if max(len(old), len(new)) <= _PART_CHARACTERS // 2:
        yield f"{old} → {new}", any(figures)
        return
    for group, has_figure in zip(groups, figures, strict=True):
        was = _stretch(ours, start + group[0][1], start + group[-1][2])
        now = _stretch(theirs, start + group[0][3], start + group[-1][4])
        yield f"{was} → {now}", has_figure


def _stretch(words: list[str], start: int, end: int) -> str:
    return _cut("…" * (start > 0) + "".join(words[start:end]).strip() + "…" * (end < len(words)))


def _cut(text: str) -> str:
    return text if len(text) <= _PART_CHARACTERS else f"{text[: _PART_CHARACTERS - 1]}…"


def _has_figure(text: str) -> bool:
    return re.search(r"[\d〇壹贰叁肆伍陆柒捌玖拾佰仟万]", text) is not None
