"""Marking pages whose main text another page has too, or has but for a line or two.

A page is a member of two groups: that of its text's digest, and that of its family. Within a
group, each member looks its original up by a hash, so no pairs are compared.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Final, NamedTuple

from mrcrawl.pages.answers import Answer
from mrcrawl.pages.fingerprints import Fingerprint, figures_of, shortened, whole
from mrcrawl.records import Copy, HTMLPage, Likeness, Text
from mrcrawl.urls.normalize import host_of

_FEW: Final = 50
"""In a larger family only one further line is looked for."""
_ANY: Final = "*"


class TextChange(NamedTuple):
    """A page has joined a group, or has left it. The fields mean what they do in Text."""

    digest: str
    url: str
    depth: int
    present: bool
    text_digest: str | None = None
    lines: str | None = None
    canonical: str | None = None
    published: str | None = None
    title_figures: str | None = None


def text_changes(
    answer: Answer, page: HTMLPage | None, found: Fingerprint, canonical: str | None
) -> Iterator[TextChange]:
    """How a page's groups change with an answer. `canonical` is not its own URL."""
    url, depth = answer.url, answer.depth
    for old, new in ((answer.text_digest, found.digest), (answer.family, found.family)):
        if old and old != new:
            yield TextChange(old, url, depth, False)
    if page and found.digest:
        about = (canonical, *labels_of(page))
        yield TextChange(found.digest, url, depth, True, None, None, *about)
        if found.family:
            yield TextChange(found.family, url, depth, True, found.digest, found.lines, *about)


def labels_of(page: HTMLPage) -> tuple[str | None, str | None]:
    """The date and the figures that a web page may have above its main text."""
    if page.format != "html":
        return None, None
    return page.published and page.published[:10], figures_of(page.title) or None


def regroup(known: list[Text], changes: list[TextChange]) -> tuple[list[Text], list[Copy]]:
    """The new members of each changed group, and the pages whose mark changes.

    The first page to have a text is its original, for as long as it keeps the text and names no
    other member as canonical.
    """
    groups: dict[str, dict[str, Text]] = defaultdict(dict)
    for row in sorted(known, key=lambda row: row.duplicate_of is not None):
        groups[row.digest][str(row.url)] = row
    marks = {(row.digest, row.url): (row.duplicate_of, row.text_digest) for row in known}
    for change in sorted(changes, key=lambda c: (c.depth, len(c.lines or ""), len(c.url), c.url)):
        digest, url, _, present, *about = change
        if present:
            groups[digest][url] = Text._make((digest, url, None, *about))
        else:
            groups[digest].pop(url, None)
    texts, copies = list[Text](), list[Copy]()
    for digest, members in groups.items():
        rows = list(_marked(members) if len(members) > 1 else map(_unmarked, members.values()))
        texts += rows or [Text(digest)]
        for row in rows:
            old = marks.get((digest, row.url), (None, row.text_digest))
            if (row.duplicate_of, row.text_digest) != old:
                url, likeness = str(row.url), Likeness.NEAR if row.lines else Likeness.SAME
                own = row.text_digest or digest
                copies.append(Copy(url, host_of(url), own, row.duplicate_of, likeness))
    return texts, copies


def _unmarked(row: Text) -> Text:
    return row._replace(duplicate_of=None) if row.duplicate_of else row


def _marked(members: dict[str, Text]) -> Iterator[Text]:
    wholes, parts, most = _Originals(), _Originals(), 2 if len(members) <= _FEW else 1
    # A member's URL may have a session id that the canonical link lacks.
    paths = {url.partition("?")[0] for url in members}

    def names_member(row: Text) -> bool:
        return (row.canonical or "").partition("?")[0] in paths

    for row in sorted(members.values(), key=names_member):
        own = [whole(row.lines) if row.lines else ()]
        original = wholes.find(row, own)
        if row.lines and original:
            original = None  # The same lines may be in another order. The digest tells.
        elif not original:
            shorter = list(shortened(row.lines, most)) if row.lines else []
            if not (original := wholes.find(row, shorter) or parts.find(row, own)):
                wholes.add(row, own)
                parts.add(row, shorter)
        yield row._replace(duplicate_of=original)


class _Originals:
    """Pages by some keys. A page finds none with another date, or other figures in its title."""

    def __init__(self) -> None:
        self._pages: dict[object, dict[tuple[str | None, ...], str | None]] = {}

    def add(self, row: Text, keys: Iterable[object]) -> None:
        labels = dict.fromkeys(product((row.published, _ANY), (row.title_figures, _ANY)), row.url)
        for key in keys:
            pages = self._pages.setdefault(key, {})
            pages.update({label: row.url for label in labels if label not in pages})

    def find(self, row: Text, keys: Iterable[object]) -> str | None:
        labels = [(own, None) if own else (_ANY,) for own in (row.published, row.title_figures)]
        for pages in filter(None, map(self._pages.get, keys)):
            if found := next(filter(None, map(pages.get, product(*labels))), None):
                return found
        return None
