"""Two texts compared in full, line by line and within a line word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Final, NamedTuple

from mrcrawl.search.snippets import Marked

_CONTEXT: Final = 2
_MOST_WORDS: Final = 1000
"""Aligning takes quadratic time, so a longer stretch is marked as a whole."""
_ALIKE: Final = 0.4
_WORD: Final = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d\u2e80-\U0003ffff]+|[^\S\n]+|\n|.")


class Block(NamedTuple):
    kind: str
    """`removed`, `added`, `same`, or `folded` for same lines far from any edit."""
    lines: list[Marked]


def compared(old: str, new: str) -> list[Block]:
    """Without the removed lines the blocks are the new text, and without the added the old."""
    ours, theirs = old.split("\n") if old else [], new.split("\n") if new else []
    steps = SequenceMatcher(None, ours, theirs).get_opcodes()
    blocks: list[Block] = []
    for number, (step, start, end, other_start, other_end) in enumerate(steps):
        were, are = ours[start:end], theirs[other_start:other_end]
        if step == "equal":
            blocks += _unchanged(
                were, _CONTEXT * (number > 0), _CONTEXT * (number < len(steps) - 1)
            )
        elif len(were) == len(are):
            for pair in zip(were, are, strict=True):
                blocks += _edited(*pair)
        elif were and are:
            blocks += _edited("\n".join(were), "\n".join(are))
        else:
            blocks += Block("removed", _plain(were)), Block("added", _plain(are))
    return [block for block in blocks if block.lines]


def _plain(lines: list[str]) -> list[Marked]:
    return [Marked(line, []) for line in lines]


def _unchanged(lines: list[str], head: int, tail: int) -> Iterator[Block]:
    if len(lines) <= head + tail + _CONTEXT:
        yield Block("same", _plain(lines))
        return
    end = len(lines) - tail
    for kind, some in (("same", lines[:head]), ("folded", lines[head:end]), ("same", lines[end:])):
        yield Block(kind, _plain(some))


def _edited(old: str, new: str) -> list[Block]:
    if old == new:
        return [Block("same", _plain([old]))]
    ours, theirs = _WORD.findall(old), _WORD.findall(new)
    head = _shared(ours, theirs)
    tail = _shared(ours[head:][::-1], theirs[head:][::-1])
    were, are = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    edits = [(0, len(were), 0, len(are))]
    if max(len(were), len(are)) <= _MOST_WORDS:
        matcher = SequenceMatcher(str.isspace, were, are)
        # Texts that have little in common are marked as a whole.
        if matcher.ratio() > _ALIKE:
            edits = [step[1:] for step in matcher.get_opcodes() if step[0] != "equal"]
    return [
        Block("removed", _marked(ours, [(head + a, head + b) for a, b, _, _ in edits])),
        Block("added", _marked(theirs, [(head + a, head + b) for _, _, a, b in edits])),
    ]


def _shared(ours: list[str], theirs: list[str]) -> int:
    """How many words they begin with alike."""
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((n for n, (one, other) in pairs if one != other), min(len(ours), len(theirs)))


def _marked(words: list[str], stretches: list[tuple[int, int]]) -> list[Marked]:
    """The lines of the words, with some stretches of them marked."""
    edited = {number for start, end in stretches for number in range(start, end)}
    lines: list[tuple[list[str], list[tuple[int, int]]]] = [([], [])]
    at = 0
    for number, word in enumerate(words):
        if word == "\n":
            lines.append(([], []))
            at = 0
            continue
        text, marks = lines[-1]
        text.append(word)
        if number in edited:
            start = marks.pop()[0] if marks and marks[-1][1] == at else at
            marks.append((start, at + len(word)))
        at += len(word)
    return [Marked("".join(text), marks) for text, marks in lines]
