"""The passage of a page that shows best why it was found."""

import heapq
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from mrcrawl.base.words import CHINESE, simplified, spans
from mrcrawl.search.conditions import Term
from mrcrawl.search.tokens import UNSPACED, stems

_PASSAGE: Final = 320
_STEP: Final = 200
"""Passages overlap, so that a phrase is whole in one of them."""
_MOST_TRIES: Final = 2
_LENGTH: Final = 220
_ACCENTS: Final = re.compile("[\u0300-\u036f]")
_UNPRINTABLE: Final = re.compile(r"[\s\0-\x1f\x7f-\x9f]+")
_LETTER: Final = re.compile(rf"[^\W{UNSPACED.pattern[1:-1]}]")
_STRETCH: Final = re.compile(rf"{UNSPACED.pattern}|[^\s!-/:-@\[-`{{-~{UNSPACED.pattern[1:-1]}]+")

Span = tuple[int, int]


class Marked(NamedTuple):
    text: str
    marks: list[Span]
    """Where the query's words start and end, in order and apart."""

    def parts(self) -> Iterator[tuple[str, bool]]:
        """The text in pieces, each with whether it is marked."""
        at = 0
        for start, end in self.marks:
            yield self.text[at:start], False
            yield self.text[start:end], True
            at = end
        yield self.text[at:], False


class Marker:
    def __init__(self, terms: Sequence[Term]) -> None:
        self._needles = [needle for term in terms if (needle := _units(term.text)[0])]
        hints = dict.fromkeys(hint for term in terms for hint in _hints(term.text))
        self._hints = [re.compile(hint) for hint in list(hints)[:12]]

    def mark(self, text: str) -> Marked:
        marks: list[Span] = []
        for start, end, _ in self._find(text):
            if marks and not text[marks[-1][1] : start].strip():
                marks[-1] = marks[-1][0], max(end, marks[-1][1])
            else:
                marks.append((start, end))
        return Marked(text, marks)

    def snippet(self, text: str) -> Marked:
        best, first = 0, 0
        for at in self._likely_passages(text):
            found = self._find(text[at : at + _PASSAGE])
            if (count := len({needle for *_, needle in found})) > best:
                best, first = count, at + _densest(found)
            if best == len(self._needles):
                break
        return self.mark(_excerpt(text, first))

    def _likely_passages(self, text: str) -> Iterator[int]:
        """A quick look for the beginnings of words saves tokenizing the whole text."""
        partial, tries = [], 0
        for at in range(0, len(text) if self._hints else 0, _STEP):
            passage = _plain(text[at : at + _PASSAGE])
            count = sum(1 for hint in self._hints if hint.search(passage))
            if count == len(self._hints):
                yield at
                if (tries := tries + 1) == 10 * _MOST_TRIES:
                    return
            elif count:
                partial.append((-count, at))
        yield from (at for _, at in heapq.nsmallest(_MOST_TRIES, partial))

    def _find(self, text: str) -> list[tuple[int, int, int]]:
        """The start, end and number of each needle that is in the text."""
        units, places = _units(text)
        return sorted(
            (places[at][0], places[at + len(needle) - 1][1], number)
            for number, needle in enumerate(self._needles)
            for at, unit in enumerate(units)
            if unit == needle[0] and units[at : at + len(needle)] == needle
        )


def context(text: str, terms: Sequence[Term]) -> str:
    """A line of a text with some of the terms. Most are there just as they were typed."""
    for term in sorted(terms, key=lambda term: -len(term.text)):
        at = text.find(term.text)
        around = text[at - 1 : at] + text[at + len(term.text) :][:1]
        if at >= 0 and not _LETTER.search(around):
            return _excerpt(text, at).rstrip(" |")
    return Marker(terms).snippet(text).text.rstrip(" |")


def _units(text: str) -> tuple[list[str], list[Span]]:
    """The stems of a text, and each sign of a script without spaces, with their places."""
    found, places = [], []
    for stretch in _STRETCH.finditer(text):
        at = stretch.start()
        for word, start, end in _words_of(stretch[0]):
            found.append(word)
            places.append((at + start, at + end))
    return stems(found), places


@lru_cache(maxsize=2**15)
def _words_of(stretch: str) -> tuple[tuple[str, int, int], ...]:
    """Most stretches are one common word or sign."""
    return tuple(spans(stretch))


def _hints(text: str) -> Iterator[str]:
    """Patterns that plain text matches if it has the term."""
    units, places = _units(text)
    for number, (unit, (start, end)) in enumerate(zip(units, places, strict=True)):
        word = _plain(text[start:end])
        if not UNSPACED.match(unit):
            shared = os.path.commonprefix([word, unit])  # noqa: RUF071 (these are no paths)
            root = re.escape(shared.rstrip("eiy") or word[:1])
            yield f"{root}(?<![a-z0-9]{root})"
        elif number and UNSPACED.match(units[number - 1]):
            yield rf"{_plain(units[number - 1])}\W*{word}"
        elif len(units) == 1:
            yield word


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    return simplified(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold())


def _densest(found: list[tuple[int, int, int]]) -> int:
    """The start of the match that has most of the others close behind it."""

    def followers(start: int) -> int:
        return len({needle for at, _, needle in found if 0 <= at - start < _LENGTH // 3})

    return max((start for start, *_ in found), key=followers)


def _excerpt(text: str, first: int) -> str:
    """A line of text that begins a little before `first`, at a sentence or word if it can."""
    length = _LENGTH // 2 if CHINESE.search(text, first, first + 20) else _LENGTH
    start = max(0, first - length // 4)
    before = text[start:first]
    sentence = re.match(r"(?s).*(?:[。！？\n]|[.!?] )", before)
    if sentence:
        start += sentence.end()
    elif start:
        start += before.find(" ") + 1
    end = start + length
    if end < len(text) and (space := text.rfind(" ", max(end - 20, first), end)) > 0:
        end = space
    line = _UNPRINTABLE.sub(" ", text[start:end]).strip()
    return (
        ("… " if start and not sentence else "") + line + (" …" if text[end:][:9].strip() else "")
    )
