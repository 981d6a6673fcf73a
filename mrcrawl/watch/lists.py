"""Telling the pages on which new links appear.

A list taken for an article means missed notices, and an article taken for a list costs one
request a pass. So when unsure, it is a list.
"""

import re
from typing import Final

from mrcrawl.parse.document import Document
from mrcrawl.parse.lists.labels import says_empty
from mrcrawl.urls.links import Link, LinkKind, looks_like_file
from mrcrawl.watch.wording import labels, words

_ORDINARY: Final = LinkKind.LINK.value
_LOOKED_AT: Final = 24
_OWN_FACTS: Final = 3
"""A page with so many typed fields of its own is about one thing."""
_ENTRY_CHARACTERS: Final = 1200
"""The most that a list says of each entry, on average."""
_ROW_CHARACTERS: Final = 80
"""What a row may hold beside its link: a number, a date, a place, an amount."""
_FIGURE_SOON: Final = re.compile(r"[^\n\d]{0,20}\n?[^\n\d]{0,12}\d")


def is_list(url: str, document: Document) -> bool:
    facts = sum(not proof.get("weak") for proof in (document.evidence or {}).values())
    if facts >= _OWN_FACTS and not document.listing:
        return False
    if document.format != "html":
        return document.format == "feed" or (
            document.format in ("json", "xml") and bool(document.links)
        )
    if document.listing:
        return True
    text, at_index = document.main_text, _is_index(url)
    own: list[Link] = []
    others: list[Link] = []
    for link in document.links:
        if link.kind == _ORDINARY:
            (others if link.boilerplate else own).append(link)
        elif link.kind == LinkKind.PAGER:
            return True
    if not own and len(text) < 300 and (says_empty(text) or (at_index and not _is_notice(text))):
        return True
    # Beside a long introduction a list looks like a sidebar, and with short titles like a menu.
    hidden = (at_index and sum(len(link.anchor.encode()) > 20 for link in others[:200]) > 2) or (
        len(text[:100].encode()) < 100
        and any(not _leads_out(link, url) and not _is_index(link.target) for link in others[:200])
    )
    if hidden and not document.published and not _is_notice(text):
        return True
    if len(text) > _ENTRY_CHARACTERS * (len(own) + 1) and not at_index:
        return False
    step = len(own) // _LOOKED_AT + 1
    return _has_entries(url, document, own[::step], step, at_index)


def _has_entries(
    url: str, document: Document, links: list[Link], step: int, at_index: bool
) -> bool:
    """`links` holds one in every `step` of those in the main text."""
    text = document.main_text
    rows: dict[int, int] = {}
    pages = files = unseen = 0
    for done, link in enumerate(links):
        most = pages + files + unseen + step * (len(links) - done)
        if len(text) > _ENTRY_CHARACTERS * (most + 1) and not at_index:
            return False  # Even if all the rest are entries.
        target, anchor = link.target, link.anchor
        if _leads_out(link, url):
            continue
        at = text.find(anchor[:12]) if anchor else -1
        if at < 0 and len(anchor) > 12:
            at = text.find(anchor[:5])  # The cells of a row that is one link are run together.
        if at < 0:
            # A frame, a picture, or a link that a script writes. A dated page may show a file so.
            unseen += not (document.published and (link.attachment or looks_like_file(target, "")))
            continue
        if (further := text.find(f"\n{anchor}", at)) >= 0:
            at = further + 1
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
        line = text[start : end if end >= 0 else None]
        if _is_row(line, anchor):
            rows[start] = min(rows.get(start, _ROW_CHARACTERS) + len(anchor), len(line) + 1)
            is_file = looks_like_file(target, anchor)
            pages, files = pages + step * (not is_file), files + step * is_file
    share = step * sum(rows.values()) / max(len(text), 1)
    if len(text) > _ENTRY_CHARACTERS * (pages + files + unseen + 1) and not at_index:
        return False
    if pages >= 8 or (pages >= 3 and share > 0.4):
        return True
    if not (pages or unseen or files):
        return False
    if at_index and (pages + unseen + files >= 3 or not document.published):
        return True
    if not (pages >= 2 or unseen or (share > 0.25 and (pages or files >= 3))):
        return False
    rest = text
    for start in sorted(rows, reverse=True):
        rest = rest[:start] + rest[start + rows[start] :]
    likely = pages >= 2 or (share > 0.25 and (pages > 0 or files >= 3)) or len(rest) < 60
    return likely and not (document.published and len(rest) > 60) and not _is_notice(rest, pages)


def _is_row(line: str, anchor: str) -> bool:
    """Whether a line is there for its link, unlike a sentence that happens to hold one."""
    beside = len(line) - len(anchor)
    is_sentence = line.endswith(("。", ".", "：", ":")) and not line.endswith("...")
    if "\t" in line or beside < 3 or (beside < 30 and not is_sentence):
        return True
    is_title = " " in anchor or not anchor.isascii()
    at_an_end = line.startswith(anchor) or line.endswith(anchor)
    return (is_title and at_an_end) or (not is_sentence and beside < _ROW_CHARACTERS)


def _is_index(url: str) -> bool:
    """Whether an address is a folder's, or is named as those of lists are."""
    path, _, query = url.lower().partition("?")
    folder, _, name = path.rpartition("/")
    name = name.partition(".")[0]
    if labels("list_programs").fullmatch(name):
        return True
    if not query and (not name or labels("list_pages").fullmatch(name)):
        return True
    keys = [pair.partition("=")[0] for pair in query.split("&")] + folder.split("/")[3:]
    return any(map(labels("list_parameters").fullmatch, keys))


def _leads_out(link: Link, url: str) -> bool:
    """Back, up to a folder that the page is in, or to a view of it, as with ?title=Page&do=edit."""
    folder, _, name = link.target.rpartition("/")
    is_folder = not name or (name.startswith(("index.", "default.")) and "?" not in name)
    above = link.target == url or (is_folder and url.startswith(f"{folder}/"))
    is_view = f"={url.rpartition('/')[2] or '/'}&" in link.target and not url[-1].isdigit()
    return above or is_view or labels("ways_out").fullmatch(link.anchor.lower()) is not None


def _is_notice(text: str, entries: int = 0) -> bool:
    """It states a deadline or an amount, and not once for each entry."""
    labels, done, text = [], 0, text[:4000].lower()
    for cue in words("facts").finditer(text):
        if cue.start() >= done and (figure := _FIGURE_SOON.match(text, cue.end())):
            labels.append(cue[0])
            done = figure.end()
    return bool(labels) and not 1 < entries <= 2 * (max(map(labels.count, labels)) - 1)
