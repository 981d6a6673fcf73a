"""Plain text, JSON and style sheets."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from w3lib.encoding import html_to_unicode

from mrcrawl.parse.blocks import Paragraph, Table
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_TEXT_CHARACTERS, Draft, TextLimitError
from mrcrawl.parse.html.embedded import add_embedded_links
from mrcrawl.urls.links import Link, LinkKind
from mrcrawl.urls.normalize import normalize, resolve

_MAX_BYTES: Final = 4 * MAX_TEXT_CHARACTERS
_URL_LIST: Final = re.compile(r"(?:\s*+https?://\S++)++\s*+")
CSS_ADDRESS: Final = re.compile(
    r"""/\*.*?(?:\*/|\Z)|(?:url\(\s*|@import\s*)(?:"([^"\n]*)"|'([^'\n]*)')|url\(\s*([^\s"'()]+)""",
    re.IGNORECASE | re.DOTALL,
)


def read_text(body: Body, draft: Draft) -> None:
    text = _decode(body, draft)
    if _URL_LIST.fullmatch(text):  # The text form of a sitemap.
        for line in re.finditer(r"\S+", text):
            if target := normalize(line[0]):
                draft.add(Link(target, kind=LinkKind.LISTED.value))
    if body.url.lower().endswith(".csv") or "/csv" in (body.content_type or ""):
        draft.add_block(_csv_table(text))
    else:
        draft.write(text)


def read_json(body: Body, draft: Draft) -> None:
    text = _decode(body, draft)
    add_embedded_links(text, draft)
    if "\\u" in text and len(text) <= MAX_TEXT_CHARACTERS:
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text), ensure_ascii=False)
    draft.write(text)


def read_css(body: Body, draft: Draft) -> None:
    if draft.options.assets:
        for href in css_addresses(_decode(body, draft)):
            if target := resolve(body.url, href):
                draft.add(Link(target, kind=LinkKind.ASSET.value))


def css_addresses(css: str) -> Iterator[str]:
    for match in CSS_ADDRESS.finditer(css):
        href = match[1] or match[2] or match[3]
        if href and not href.startswith("#"):
            yield href


def _decode(body: Body, draft: Draft) -> str:
    data = body.data
    if len(data) > _MAX_BYTES:
        draft.report(str(TextLimitError()))
        data = data[:_MAX_BYTES]
    draft.charset, text = html_to_unicode(body.content_type, data, url=body.url)
    return text


def _csv_table(text: str) -> Table | Paragraph:
    """A CSV file's cells, kept apart as every other table's are."""
    import csv
    import io

    delimiter = max(",;\t", key=text[:4096].count)
    try:
        rows = csv.reader(io.StringIO(text[: MAX_TEXT_CHARACTERS + 1], ""), delimiter=delimiter)
        return Table(list(rows)) if len(text) <= MAX_TEXT_CHARACTERS else Paragraph(text)
    except csv.Error:
        return Paragraph(text)
