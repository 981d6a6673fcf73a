"""Finding the lines of two versions that belong together."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import chain
from typing import Final

from mrcrawl.parse.dates import plain
from mrcrawl.watch import figures
from mrcrawl.watch.layout import Line

_ALIGNED: Final = 400
"""Aligning takes quadratic time, so it gets no more lines than this."""
_SPACE: Final = re.compile(r" (?:(?![a-zA-Z\d])|(?<![a-zA-Z\d] ))")
_LABEL: Final = re.compile(r"([^:\t]{1,40}?)\s*(?::(?!\d\d\b)|\t)\s*")


def label_of(line: Line) -> str:
    label = _LABEL.match(plain(line.text[:60]))
    name = label[1] if label else "" if "\t" in line.label else plain(line.label).rstrip(": ")
    return figures.shape_of(name) if label else name


def cells_of(line: Line) -> list[str]:
    """The cells of a row, or the whole line. A bare figure gets the words that name it."""
    cells, heads = line.text.split("\t"), line.label.split("\t")
    if len(heads) != len(cells) or (len(cells) > 1 and re.search(r"\d", line.label)):
        heads = ["", *cells[:-1]]
    return [
        f"{head.rstrip(':：')}: {cell}" if head and re.match(r"\W?\d", cell) else cell
        for head, cell in zip(heads, cells, strict=True)
    ]


def hunks(before: list[Line], after: list[Line]) -> Iterator[tuple[list[Line], list[Line]]]:
    """The stretches of lines that differ in more than where the lines break."""
    was, now = [line.key for line in before], [line.key for line in after]
    start, end, most = 0, 0, min(len(was), len(now))
    while start < most and was[start] == now[start]:
        start += 1
    while end < most - start and was[-1 - end] == now[-1 - end]:
        end += 1
    before, after = before[start : len(was) - end], after[start : len(now) - end]
    if _run_together(before) == _run_together(after):
        return
    if max(len(before), len(after)) > _ALIGNED:
        ours, theirs = (Counter(line.key for line in lines) for lines in (before, after))
        if ours != theirs:
            before = [line for line in before if ours[line.key] != theirs[line.key]]
            after = [line for line in after if ours[line.key] != theirs[line.key]]
    if max(len(before), len(after)) > _ALIGNED:
        yield before, after
        return
    matcher = SequenceMatcher(None, [n.key for n in before], [n.key for n in after], False)
    for kind, a, b, c, d in matcher.get_opcodes():
        if kind != "equal" and _run_together(before[a:b]) != _run_together(after[c:d]):
            yield before[a:b], after[c:d]


def pairs(before: list[Line], after: list[Line]) -> Iterator[tuple[Line | None, Line | None]]:
    """Pair the lines that have the same words, then the same label, and then the same place."""
    keys: list[Callable[[Line], object]] = [
        lambda line: re.sub(r"\d+", "#", line.text),
        lambda line: (line.path, label_of(line)),
        lambda line: line.path,
    ]
    for key in keys:
        waiting = defaultdict(list)
        for at in reversed(range(len(before))):
            waiting[key(before[at])].append(at)
        rest = []
        for line in after:
            if alike := waiting.get(key(line)):
                yield before[alike.pop()], line
            else:
                rest.append(line)
        before, after = [before[at] for at in sorted(chain(*waiting.values()))], rest
    yield from ((line, None) for line in before)
    yield from ((None, line) for line in after)


def _run_together(lines: list[Line]) -> tuple[str, list[str]]:
    """Where lines break does not matter, nor does a space, unless it parts two words or numbers."""
    text = _SPACE.sub("", " ".join(" ".join(line.text for line in lines).split()))
    return text, [href for line in lines for href, _ in line.links]
