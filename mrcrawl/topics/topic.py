"""A topic judges pages, and links before they are fetched."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Final, NamedTuple
from urllib.parse import unquote

from mrcrawl.base.errors import UsageError
from mrcrawl.parse.document import Document
from mrcrawl.parse.options import parse_options
from mrcrawl.settings import Settings
from mrcrawl.settings.topic_syntax import read_topic
from mrcrawl.topics.examples import example_words
from mrcrawl.topics.terms import Text
from mrcrawl.topics.vector import Vector, enough_mentions, heading_of, relevance_of, unit_length
from mrcrawl.urls.links import Link, LinkKind

_NOTHING: Final = Text("")
GUIDE_SCORE: Final = 0.05
"""In the topic order, a sitemap or index comes before the links that nothing speaks for."""
# The parts of a link's score. With GUIDE_SCORE they come to 1.
_ANCHOR: Final = 0.45
_URL: Final = 0.3
_PARENT: Final = 0.2
_CROWD: Final = 30
_MENU: Final = 0.8
_GUIDE: Final = re.compile(
    r"(?:(?:general|subject|site|a.z) )?index|(?:table of )?contents|site ?map|a.z"
    r"|(?:网站|站点|網站)(?:地图|地圖|导航|導覽)|索引|目录|目錄",
    re.IGNORECASE,
)
"""A site's own guide is never on topic, but names many pages that may be."""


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
        body = document.main_text or document.text
        title = heading_of(document.title, body)
        if document.format != "html" or not body:
            # An attachment often has no title, and a scan no text.
            title = f"{title}\n{anchor or ''}\n{unquote(url.rpartition('/')[2])}"
        body = body or title
        product, keywords = self._vector.product(Text(body), enough_mentions(body), Text(title))
        relevance = relevance_of(product)
        # A page vouches less for each of many links. Its menus are a crowd of their own.
        crowds = Counter(link.boilerplate for link in document.links)
        inherited = {
            menu: _PARENT * relevance**2 * (_MENU if menu else 1) / (1 + count / _CROWD)
            for menu, count in crowds.items()
        }
        scores = [self._promise(link) + inherited[link.boilerplate] for link in document.links]
        return Judgement(round(relevance, 4), keywords, scores)

    def _promise(self, link: Link) -> float:
        """What a link says of itself. A host's name is no clue to which of its pages to take."""
        address = unquote(link.target.split("/", 3)[-1])
        guide = link.kind == LinkKind.SITEMAP or bool(_GUIDE.fullmatch(link.anchor))
        return (
            _ANCHOR * self._names(link.anchor) + _URL * self._names(address) + guide * GUIDE_SCORE
        )

    def _names_topic(self, text: str) -> float:
        return relevance_of(self._vector.product(Text(text), 0.5, _NOTHING)[0])
