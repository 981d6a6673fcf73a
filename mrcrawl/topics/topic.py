"""A topic is a vector of words. It judges pages, and links before they are fetched."""

from collections.abc import Mapping
from typing import NamedTuple

from mrcrawl.parse.document import Document
from mrcrawl.settings import Settings
from mrcrawl.words import fold, words


class Judgement(NamedTuple):
    relevance: float
    keywords: list[str]
    link_scores: list[float]
    """One for each of the document's links."""


def topic_words(settings: Settings) -> dict[str, float]:
    """The topic's words and their weights. There are none without a topic."""
    return dict.fromkeys(words(settings.topic or ""), 1.0)


class Topic:
    def __init__(self, words: Mapping[str, float]) -> None:
        self._words = dict(words)

    def judge(self, url: str, document: Document, anchor: str | None) -> Judgement:
        text = fold(document.main_text)
        relevance = self._nearness(text)
        scores = [
            (relevance + self._nearness(fold(f"{link.anchor} {link.target}"))) / 2
            for link in document.links
        ]
        return Judgement(relevance, [word for word in self._words if word in text], scores)

    def _nearness(self, text: str) -> float:
        count = sum(text.count(word) * weight for word, weight in self._words.items())
        return count / (count + 4)
