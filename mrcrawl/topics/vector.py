"""A topic is a vector of terms, and so is a page. Their product is the page's relevance."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Final

from mrcrawl.topics.terms import Text, split_term

_DAMPING: Final = 0.7
"""The power of a count: the tenth mention says less than the first."""
_TITLE_COUNTS: Final = 0.75
"""Not quite enough alone, since all of a site's titles may carry its name."""
_LETTERS_A_WORD: Final = 6.5
_THRESHOLD: Final = 0.6


def enough_mentions(text: str) -> float:
    """How often a text of this length names its subject: 2 times in 70 words, 7 in 1,000."""
    # By its bytes, a Chinese word is about as long as an English one.
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return 0.5 + 0.2 * math.sqrt(size / _LETTERS_A_WORD)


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

    def product(self, body: Text, enough: float, title: Text) -> tuple[float, list[str]]:
        """The product with a page, and the keywords that it holds, strongest first."""
        total, found = 0.0, dict[str, float]()
        for keywords, weight in self._terms:
            strengths: list[float] = []
            for keyword, parts in keywords:
                mentions = [
                    part.count(body) / enough + _TITLE_COUNTS * min(part.count(title), 1)
                    for part in parts
                ]
                strengths += (amount**_DAMPING for amount in mentions)
                if weight > 0 and all(mentions):
                    found[keyword] = max(weight * min(mentions), found.get(keyword, 0.0))
            total += weight * _together(strengths)
        return total, sorted(found, key=found.__getitem__, reverse=True)


def _together(strengths: list[float]) -> float:
    """The words of one term narrow each other: 办公设备 is not 医疗设备, however often it is named."""
    present = sum(strength > 0 for strength in strengths) / len(strengths)
    if present == 1:
        return fmean(strengths)
    return present * fmean(min(strength, 2.0) for strength in strengths)
