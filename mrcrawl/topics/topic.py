"""A topic judges pages, and links before they are fetched."""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Final, NamedTuple
from urllib.parse import unquote

from mrcrawl.errors import UsageError
from mrcrawl.pages.options import parse_options
from mrcrawl.parse.document import Document
from mrcrawl.settings import Settings
from mrcrawl.topics.examples import example_words
from mrcrawl.topics.syntax import read_topic
from mrcrawl.topics.terms import Text
from mrcrawl.topics.vector import Vector, enough_mentions, relevance_of, unit_length
from mrcrawl.urls.links import Link

_NOTHING: Final = Text("")


class Judgement(NamedTuple):
    relevance: float
    keywords: list[str]
    link_scores: list[float]
    """One for each of the document's links."""


def topic_words(settings: Settings) -> dict[str, float]:
    """The topic's terms and their weights. There are none without a topic."""
    weights: dict[str, float] = {}
    if settings.topic_example:
        options = parse_options(settings)
        weights = example_words(settings.topic_example, options, int(settings.max_bytes))
    if topic := settings.topic:
        if os.path.splitext(topic)[1] and os.path.isfile(topic):  # noqa: PTH113, PTH122
            raise UsageError(f"topic: {topic} is a file. Give it as --topic-example.")
        weights |= unit_length(read_topic(topic))
    return weights


class Topic:
    def __init__(self, words: Mapping[str, float]) -> None:
        self._vector = Vector(words)
        # A site repeats its menus on every page.
        self._names = lru_cache(maxsize=2**14)(self._names_topic)

    def judge(self, url: str, document: Document, anchor: str | None) -> Judgement:
        """`anchor` is the text of the link that led here."""
        body, title = document.main_text or document.text, document.title
        if document.format != "html" or not body:
            # An attachment often has no title, and a scan no text.
            title = f"{title}\n{anchor or ''}\n{unquote(url.rpartition('/')[2])}"
        body = body or title
        product, keywords = self._vector.product(Text(body), enough_mentions(body), Text(title))
        relevance = relevance_of(product)
        scores = [self._score(link, relevance) for link in document.links]
        return Judgement(round(relevance, 4), keywords, scores)

    def _score(self, link: Link, parent: float) -> float:
        path = unquote(link.target.split("/", 3)[-1])
        return 0.4 * self._names(link.anchor) + 0.2 * self._names(path) + 0.4 * parent

    def _names_topic(self, text: str) -> float:
        return relevance_of(self._vector.product(Text(text), 0.5, _NOTHING)[0])
