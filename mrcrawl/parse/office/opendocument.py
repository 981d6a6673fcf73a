"""OpenDocument text, spreadsheets and presentations."""

from typing import Any, Final

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, EncryptedError, table_row
from mrcrawl.parse.office.markup import attribute, local_name, parse_part
from mrcrawl.parse.unpack import open_package, read_member

_MAX_REPEATS: Final = 1024
"""A sheet fills its unused space with a million repeats of an empty row or cell."""
_CHARACTERS: Final = {"tab": "\t", "line-break": "\n", "s": " ", "note-citation": " "}
_PARAGRAPHS: Final = ("p", "h", "footer-decl", "header-decl")
_UNSEEN: Final = frozenset(
    ("tracked-changes", "binary-data", "desc", "page-number", "page-count", "ruby-text")
)
_CONTAINERS: Final = ("body", "text", "spreadsheet", "presentation", "table", "section")


def read_opendocument(body: Body, draft: Draft) -> None:
    archive = open_package(body.data, draft)
    names = archive.namelist()
    manifest = "META-INF/manifest.xml"
    if manifest in names and b"encryption-data" in read_member(archive, manifest):
        raise EncryptedError
    content = parse_part(archive, "content.xml", draft)
    write_content(content, draft)
    # A sheet's print headers hold only stand-ins for its name and page number.
    if "styles.xml" in names and content.find("{*}body/{*}spreadsheet") is None:
        styles = parse_part(archive, "styles.xml", draft)
        for part in styles.iterfind("{*}master-styles/{*}master-page/*"):
            if local_name(part.tag).startswith(("header", "footer")):
                _write(part, draft)
    if "meta.xml" in names:
        draft.title = parse_part(archive, "meta.xml", draft).findtext(".//{*}title") or ""


def write_content(root: Any, draft: Draft) -> None:
    for body in root.iterfind("{*}body"):
        _write(body, draft)


def _write(element: Any, draft: Draft) -> None:
    for child in element:
        name = local_name(child.tag)
        if name in _CONTAINERS:
            _write(child, draft)
        elif text := _lines(_text(child, draft, False)):
            for _ in range(_repeats(child, "number-rows-repeated")):
                draft.write(text)


def _text(element: Any, draft: Draft, in_paragraph: bool) -> str:
    name = local_name(element.tag)
    if name in _CHARACTERS:
        return _CHARACTERS[name]
    if name in _UNSEEN or not name or element.tag.endswith("svg-compatible:1.0}title"):
        return ""
    if name == "table-row":
        return f"\n{_row(element, draft)}\n"
    in_paragraph = (in_paragraph and name != "annotation") or name in _PARAGRAPHS
    pieces = [element.text or ""] if in_paragraph else []
    for child in element:
        pieces.append(_text(child, draft, in_paragraph))
        if in_paragraph:
            pieces.append(child.tail or "")
    text = "".join(pieces)
    if name == "a" and "://" in (href := attribute(element, "href")):
        draft.link(href, text)
    return f"\n{text}\n" if name in _PARAGRAPHS else text


def _row(row: Any, draft: Draft) -> str:
    cells: list[str] = []
    for cell in row:
        text = _lines(_text(cell, draft, False))
        if text or local_name(cell.tag) != "covered-table-cell":
            cells += [text] * _repeats(cell, "number-columns-repeated")
    while cells and not cells[-1]:
        cells.pop()
    return table_row(cells)


def _repeats(element: Any, name: str) -> int:
    count = attribute(element, name)
    return min(int(count), _MAX_REPEATS) if count.isdecimal() else 1


def _lines(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))
