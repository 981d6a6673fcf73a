"""A topic is a vector of terms, and so is a page. Their product is the page's relevance."""

import math
import re
from collections.abc import Mapping
from statistics import fmean
from typing import Final

from mrcrawl.topics.terms import Text, Word, split_term

_DAMPING: Final = 0.7
"""The power of a count: the tenth mention says less than the first."""
_TITLE_COUNTS: Final = 0.75
"""Not quite enough alone, since all of a site's titles may carry its name."""
_TITLED_FACTOR: Final = 2.5
"""The mentions of a word that the title announces are not in passing."""
_LETTERS_A_WORD: Final = 6.5
_THRESHOLD: Final = 0.6
_TITLE_BREAK: Final = re.compile(r"\s[-–—·:»]+\s|\s*[|｜]\s*|(?<=[^\0-\x7f])[-_—]+(?=[^\0-\x7f])")
_START_CHARACTERS: Final = 300


def enough_mentions(text: str) -> float:
    """How often a text of this length names its subject: 2 times in 70 words, 7 in 1,000."""
    # By its bytes, a Chinese word is about as long as an English one.
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return 0.5 + 0.2 * math.sqrt(size / _LETTERS_A_WORD)


def heading_of(title: str, body: str) -> str:
    """What a page calls itself: its title without the site's name, and a short first line."""
    parts = [part for part in _TITLE_BREAK.split(title) if part]
    start = body[:_START_CHARACTERS]
    own = [part for part in parts if part in start] or parts[:-1] or parts
    first, newline, _ = start.partition("\n")
    is_heading = newline and len(first.encode(errors="replace")) <= 120 and first[-1:] not in ".。"
    return "\n".join([*own, first if is_heading else ""])


def relevance_of(product: float) -> float:
    """A product of 1 means "about this topic"."""
    square = max(product, 0.0) ** 2
    return square / (square + 1 / _THRESHOLD - 1)


def unit_length(weights: Mapping[str, float]) -> dict[str, float]:
    """Scale typed terms. They are mostly alternatives, so only the heaviest two count in full."""
    wanted = sorted((weight for weight in weights.values() if weight > 0), reverse=True)
    length = math.hypot(*wanted[:2], *(weight / 2 for weight in wanted[2:4]))
    return {term: weight / length for term, weight in weights.items()}


class Vector:
    def __init__(self, weights: Mapping[str, float]) -> None:
        self._terms = [(split_term(term), weight) for term, weight in weights.items()]
        words = (word for keywords, _ in self._terms for _, parts in keywords for word in parts)
        self._clues = re.compile("|".join({re.escape(word.clue) for word in words}))

    def product(self, body: Text, enough: float, title: Text) -> tuple[float, list[str]]:
        """The product with a page, and the keywords that it holds, strongest first."""
        if not (self._clues.search(body.folded) or self._clues.search(title.folded)):
            return 0.0, []
        total, found = 0.0, dict[str, float]()
        for keywords, weight in self._terms:
            strengths: list[float] = []
            for keyword, parts in keywords:
                mentions = [_mentions(part, body, enough, title) for part in parts]
                strengths += (amount**_DAMPING for amount in mentions)
                if weight > 0 and all(mentions):
                    found[keyword] = max(weight * min(mentions), found.get(keyword, 0.0))
            total += weight * _together(strengths)
        return total, sorted(found, key=found.__getitem__, reverse=True)


def _mentions(word: Word, body: Text, enough: float, title: Text) -> float:
    share, titled = word.count(body) / enough, min(word.count(title), 1)
    return share + titled * (_TITLE_COUNTS + (_TITLED_FACTOR - 1) * share)


def _together(strengths: list[float]) -> float:
    """A term's words narrow each other: no amount of 办公设备 makes 医疗设备."""
    present = sum(strength > 0 for strength in strengths) / len(strengths)
    if present == 1:
        return fmean(strengths)
    return present * fmean(min(strength, 2.0) for strength in strengths)
