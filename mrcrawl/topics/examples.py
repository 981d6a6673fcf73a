"""A topic from example documents: the words that they use most, and have in common."""

import logging
import math
import mimetypes
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Final
from urllib.parse import quote

from mrcrawl.base.errors import UsageError
from mrcrawl.base.stopwords import COMMON_WORDS, COMMON_WORDS_OF
from mrcrawl.base.words import CHINESE, words
from mrcrawl.parse.document import Body, Document, ParseOptions
from mrcrawl.parse.process.supervisor import parse_all
from mrcrawl.topics.terms import Text, inflections
from mrcrawl.topics.vector import Vector, enough_mentions, heading_of

log = logging.getLogger("mrcrawl")

MOST_EXAMPLES: Final = 1000
_WORDS: Final = 12
_SAMPLE_CHARACTERS: Final = 200_000
_TITLE_MENTIONS: Final = 3
_LENGTH: Final = 0.65
"""Of the topic's vector. Some of an example's words are common, so a page needs more of them."""
_LEAST_PRODUCT: Final = 1.5
"""The vector is made longer if a typical example would have less than this."""


def example_words(
    paths: Iterable[Path], options: ParseOptions, most_bytes: int
) -> dict[str, float]:
    documents = [document for path in paths for document in _read(path, options, most_bytes)]
    texts = [(d.main_text or d.text)[:_SAMPLE_CHARACTERS] for d in documents]
    holders = Counter[str]()
    totals: dict[str, float] = {}
    for document, text in zip(documents, texts, strict=True):
        counts = _counts(document, text)
        length = math.hypot(*counts.values())
        holders.update(counts.keys())
        for word, count in counts.items():
            totals[word] = totals.get(word, 0.0) + count / length
    best = _best({word: total * holders[word] for word, total in totals.items()})
    # Squares put the subject well above the words that merely come with it.
    best = {word: weight**2 for word, weight in best.items()}
    vector = Vector(best)
    typical = median(
        vector.product(Text(text), enough_mentions(text), Text(heading_of(d.title, text)))[0]
        for d, text in zip(documents, texts, strict=True)
    )
    if not typical:
        raise UsageError("topic_example: the documents have no telling words in common.")
    log.info("The examples' topic: %s", ", ".join(best))
    scale = max(_LENGTH / math.hypot(*best.values()), _LEAST_PRODUCT / typical)
    return {word: weight * scale for word, weight in best.items()}


def _counts(document: Document, text: str) -> Counter[str]:
    common = COMMON_WORDS.union(COMMON_WORDS_OF.get(document.language or "", "").split())
    return Counter(
        word
        for word in words(text) + _TITLE_MENTIONS * words(heading_of(document.title, text))
        if len(word) >= (2 if CHINESE.match(word) else 3)
        and word not in common
        and not word[0].isdigit()
    )


def _best(weights: dict[str, float]) -> dict[str, float]:
    """The heaviest words, each with the weight of all its forms."""
    heads: dict[str, str] = {}
    merged: dict[str, float] = {}
    for word in sorted(weights, key=weights.__getitem__, reverse=True)[: 20 * _WORDS]:
        head = heads.get(word, word)
        merged[head] = merged.get(head, 0.0) + weights[word]
        if head == word:
            heads = dict.fromkeys(inflections(word), word) | heads
    return dict(sorted(merged.items(), key=lambda item: -item[1])[:_WORDS])


def _read(path: Path, options: ParseOptions, most_bytes: int) -> list[Document]:
    """In a folder, what has no text is passed over."""
    files = list(islice(_files(path), MOST_EXAMPLES + 1))
    if len(files) > MOST_EXAMPLES:
        raise UsageError(f"topic_example: {path} has over {MOST_EXAMPLES:,} files. A few will do.")
    documents, cause = [], "it is empty"
    for document in parse_all((_body(file, most_bytes) for file in sorted(files)), options):
        if document.text.strip() and document.format not in ("css", "javascript"):
            documents.append(document)
        else:
            cause = document.parse_error or ("it is a scan" if document.scanned else "no text")
    if not documents:
        raise UsageError(f"topic_example: nothing can be read from {path} ({cause}).")
    return documents


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for file in path.rglob("*"):
        hidden = any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        if file.is_file() and not hidden:
            yield file


def _body(file: Path, most_bytes: int) -> Body:
    try:
        with file.open("rb") as stream:
            data = stream.read(most_bytes)
    except OSError as error:
        advice = "An example is a file or folder on this machine."
        raise UsageError(f"topic_example: {file}: {error.strerror}. {advice}") from None
    url = f"http://file.invalid/{quote(file.name, errors='replace')}"
    label = mimetypes.types_map.get(file.suffix.lower())
    return Body(url, data, label, len(data) == most_bytes, attached=True)
