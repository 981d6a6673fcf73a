"""What the model is told of the characters and words of a page's lines."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Numbers = NDArray[np.integer[Any]]

STEMS: Final = 2**16
_SAMPLE: Final = 120
"""How many characters of a line are looked at."""

_OTHER, _SPACE, _COMMA, _STOP, _COLON, _TAB, _BAR, _MONEY, _DIGIT, _LOWER, _UPPER, _HAN = range(12)
_RANGES: Final = {
    _LOWER: ["az", "\xdf\u1fff", "\uac00\ud7af", "©©"],
    _UPPER: ["AZ", "\xc0\xde", "\u0391\u03a9", "\u0400\u042f"],
    _HAN: ["\u0e00\u0eff", "\u3040\u9fff"],  # The scripts that put no spaces between words.
    _DIGIT: ["09", "０９"],
}
_SIGNS: Final = {
    _SPACE: " \n",
    _COMMA: ",;，；、،",
    _STOP: ".!?。！？।؟",
    _COLON: ":：",
    _TAB: "\t",
    _BAR: "|>»›·•/｜",
    _MONEY: "$€£¥￥₹₽₩",
}


def _kinds() -> Numbers:
    kinds = np.full(2**16, _OTHER, np.intp)
    for kind, ranges in _RANGES.items():
        for ends in ranges:
            kinds[ord(ends[0]) : ord(ends[1]) + 1] = kind
    for kind, signs in _SIGNS.items():
        kinds[list(map(ord, signs))] = kind
    return kinds


_KINDS: Final = _kinds()
# What a character adds to its word's stem: nothing of its case, nor of which digit it is.
_LETTERS: Final = np.select(
    [_KINDS == _DIGIT, _KINDS == _UPPER, _KINDS > _DIGIT],
    [ord("0"), np.arange(2**16) + 32, np.arange(2**16)],
).astype("<u2")
_FIRST_LETTERS: Final = np.array([2 ** (16 * count) - 1 for count in range(5)], np.uint64)
_SCATTER: Final = np.uint64(0x9E3779B97F4A7C15)
_ENDINGS: Final = np.eye(_HAN + 1, dtype=np.float32)[[_OTHER, _STOP, _COLON, _DIGIT]]


class LineText:
    """The characters and words of the lines. A word of Chinese is any two characters."""

    def __init__(self, lines: list[str], summaries: list[str]) -> None:
        self._count = count = len(lines)
        samples = [
            line if len(line) <= _SAMPLE else line[: _SAMPLE - 10] + line[-10:]
            for line in (*lines, *summaries)
        ]
        joined = "\n".join(["", *samples, "    "])
        codes = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u2")[::2].astype(np.intp)
        sampled = np.fromiter(map(len, samples), np.intp, len(samples)) + 1
        stops = sampled.cumsum()
        owners = np.arange(len(samples)).repeat(sampled)
        kinds = _KINDS.take(codes)
        cells = kinds[1 : stops[-1] + 1] * len(samples) + owners
        counts = np.bincount(cells, minlength=(_HAN + 1) * len(samples))
        counts = counts.reshape(_HAN + 1, -1)[:, :count]
        self.signs, self.stops = counts[_COMMA:_DIGIT], counts[_STOP]
        """How many signs of each kind, and how many full stops, are in each line's sample."""
        weighed = sampled[:count] + 1.7 * counts[_HAN]
        self.shares = counts[[_OTHER, _DIGIT, _UPPER, _BAR]] / weighed
        self.endings = _ENDINGS.take(kinds.take(stops[:count] - 1), 1)
        self.sizes = np.fromiter(map(len, lines), float, count) * weighed / sampled[:count]

        is_letter, is_han = kinds >= _DIGIT, kinds == _HAN
        goes_on = is_letter & ~is_han
        joins = goes_on[1:] & goes_on[:-1]
        starts, ends = (is_letter[1:] > joins).nonzero()[0], (is_letter[:-1] > joins).nonzero()[0]
        lengths = np.minimum(ends - starts, 4) + is_han[1:].take(starts)
        # Each item of this view is the four letters from one place on.
        fours = np.ndarray(len(codes) - 4, "<u8", _LETTERS.take(codes).data, offset=2, strides=(2,))
        stems = ((fours[starts] & _FIRST_LETTERS.take(lengths)) * _SCATTER >> 48).astype(np.intp)
        stem_lines = owners.take(starts)
        body, title = stem_lines.searchsorted([count, count + 1]).tolist()
        self.stems, self.stem_lines = stems[:body], stem_lines[:body]
        self._summaries = stems[body:title], stems[title:]
        self._words = np.bincount(self.stem_lines, minlength=count) + 0.5

    def overlap(self, summary: int) -> tuple[Floats, Floats]:
        """The share of each line's words that are in a summary, and of the summary's in it."""
        known = np.zeros(STEMS, bool)
        known[self._summaries[summary]] = True
        shared = np.bincount(self.stem_lines[known.take(self.stems)], minlength=self._count)
        return shared / self._words, np.minimum(shared / (len(self._summaries[summary]) + 0.5), 1)
