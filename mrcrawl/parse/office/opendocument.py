"""OpenDocument text, spreadsheets and presentations."""

import re
from collections.abc import Hashable, Iterator
from typing import Any, Final

from mrcrawl.parse.blocks import (
    BULLET,
    LOWERED,
    RAISED,
    Block,
    Paragraph,
    Table,
    flattened,
    shifted,
)
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_TEXT_CHARACTERS, Draft, EncryptedError
from mrcrawl.parse.ocr.scans import write_pasted_scans
from mrcrawl.parse.office.elements import attribute, integer, local_name
from mrcrawl.parse.office.markup import parse_part
from mrcrawl.parse.office.numbering import Counters, Level
from mrcrawl.parse.office.sheets import write_sheet_name
from mrcrawl.parse.symbols import TICKED, UNTICKED, in_font
from mrcrawl.parse.unpack import open_package, read_member

_MAX_REPEATS: Final = 1024
"""A sheet fills its unused space with a million repeats of an empty row or cell."""
_CHARACTERS: Final = {"tab": "\t", "line-break": "\n", "s": " "}
_PARAGRAPHS: Final = ("p", "h", "footer-decl", "header-decl")
_UNSEEN: Final = frozenset(
    "tracked-changes binary-data desc page-number page-count ruby-text number forms".split()
)
_ASIDES: Final = ("note-body", "annotation", "frame", "custom-shape")
_OF_TEXT: Final = ("text-position", "text-line-through-style", "display", "font-name")

_Look = dict[str, str]


def read_opendocument(body: Body, draft: Draft) -> None:
    archive = open_package(body.data, draft)
    names = archive.namelist()
    manifest = "META-INF/manifest.xml"
    if manifest in names and b"encryption-data" in read_member(archive, manifest):
        raise EncryptedError
    content = parse_part(archive, "content.xml", draft)
    styles = [parse_part(archive, "styles.xml", draft)] if "styles.xml" in names else []
    write_content(content, draft, *styles)
    # A sheet's print headers hold only stand-ins for its name and page number.
    if styles and content.find("{*}body/{*}spreadsheet") is None:
        reader = _Reader(draft, styles)
        for part in styles[0].iterfind("{*}master-styles/{*}master-page/*"):
            if local_name(part.tag).startswith(("header", "footer")):
                reader.write(part)
    write_pasted_scans(archive, "Pictures/", draft)
    if "meta.xml" in names:
        find = parse_part(archive, "meta.xml", draft).findtext
        draft.title, draft.author = find(".//{*}title") or "", find(".//{*}initial-creator") or ""
        draft.description = find(".//{*}subject") or ""


def write_content(root: Any, draft: Draft, *styles: Any) -> None:
    reader = _Reader(draft, [*styles, root])
    for body in root.iterfind("{*}body"):
        reader.write(body)


class _Reader:
    def __init__(self, draft: Draft, roots: list[Any]) -> None:
        self.draft = draft
        self.styles = {
            (local_name(style.tag), attribute(style, "name")): style
            for root in roots
            for kind in ("styles", "automatic-styles")
            for style in root.iterfind(f"{{*}}{kind}/*")
        }
        outlines = (s for (kind, _), s in self.styles.items() if kind == "outline-style")
        self.outline = _levels(next(outlines, ()))
        self.boxes = {
            attribute(box, "id"): box
            for forms in roots[-1].iter("{*}forms")
            for box in forms.iter("{*}checkbox", "{*}radio")
        }
        self.looks: dict[str, _Look] = {}
        self.counters = Counters()
        self.lists: dict[str, Hashable] = {}
        """What counts the items of each list, by its id; and of the last list of each style."""
        self.notes: list[Block] = []

    def write(self, element: Any) -> None:
        for block in self.blocks(element, {}):
            self.draft.add_block(block)
        for note in self.notes:
            self.draft.add_block(note)
        self.notes.clear()

    def blocks(self, parent: Any, look: _Look) -> Iterator[Block]:
        for element in parent:
            name = local_name(element.tag)
            if name in _PARAGRAPHS:
                yield self._paragraph(element, look)
            elif name == "table":
                if local_name(element.getparent().tag) == "spreadsheet":
                    write_sheet_name(attribute(element, "name"), self.draft)
                yield from self.blocks(element.findall("{*}shapes"), {})
                yield Table(list(self._rows(element)))
            elif name == "list":
                yield from self._list(element, look, 0, "", None)
            elif name == "frame" and attribute(element, "class") == "title":
                yield Paragraph(flattened(self.blocks(element, look)), heading=2)
            elif name and name not in _UNSEEN:
                yield from self.blocks(element, look)

    def _paragraph(self, element: Any, look: _Look) -> Paragraph:
        text = self._text(element, look)
        if local_name(element.tag) != "h":
            return Paragraph(text)
        rank = max(integer(attribute(element, "outline-level"), 1), 1)
        own = self._look(attribute(element, "style-name"))
        if own.get("list-style-name") == "" or attribute(element, "is-list-header") == "true":
            return Paragraph(text, rank)
        if local_name(element.getparent().tag) in ("list-item", "list-header"):
            return Paragraph(text, rank)
        if attribute(element, "restart-numbering") == "true":
            self.counters.restart("", rank - 1, integer(attribute(element, "start-value"), 1))
        return Paragraph(text, rank, self.counters.label("", self.outline, rank - 1))

    def _list(
        self, element: Any, look: _Look, depth: int, style: str, key: Hashable
    ) -> Iterator[Block]:
        style = attribute(element, "style-name") or style
        if key is None:
            goes_on = attribute(element, "continue-numbering") == "true"
            earlier = attribute(element, "continue-list") or (f" {style}" if goes_on else None)
            key = self.lists.get(earlier or "?", element)
            self.lists[attribute(element, "id")] = self.lists[f" {style}"] = key
        defined = self.styles.get(("list-style", style))
        levels = self.outline if ("outline-style", style) in self.styles else _levels(defined)
        for item in element:
            if start := attribute(item, "start-value"):
                self.counters.restart(key, depth, integer(start, 1))
            numbered = local_name(item.tag) == "list-item"
            for child in item:
                if local_name(child.tag) == "list":
                    yield from self._list(child, look, depth + 1, style, key)
                elif numbered and local_name(child.tag) in _PARAGRAPHS:
                    label = self.counters.label(key, levels, depth) if levels else BULLET
                    yield self._paragraph(child, look)._replace(label=label, depth=depth)
                else:
                    yield from self.blocks([child], look)
                numbered &= local_name(child.tag) == "soft-page-break"

    def _rows(self, table: Any) -> Iterator[list[str]]:
        size = 0
        for row in _table_rows(table):
            cells: list[str] = []
            for cell in row:
                look = self._look(attribute(cell, "style-name"))
                text = flattened(self.blocks(cell, look))
                cells += [text] * _repeats(cell, "number-columns-repeated")
            while cells and not cells[-1]:
                cells.pop()
            for _ in range(_repeats(row, "number-rows-repeated") if cells else 0):
                yield cells
                if (size := size + len(cells) + sum(map(len, cells))) > 2 * MAX_TEXT_CHARACTERS:
                    self.draft.report("a table is cut at the limit on text")
                    return

    def _text(self, element: Any, look: _Look) -> str:
        name = local_name(element.tag)
        if name in _CHARACTERS:
            return _CHARACTERS[name]
        if name in _UNSEEN or not name:
            return ""
        if name == "note":
            mark = f"[{element.findtext('{*}note-citation', '').strip()}]"
            self.notes.append(Paragraph(f"{mark} {flattened(self.blocks(element, {}))}"))
            return mark
        if name in _ASIDES or element.tag.startswith("{urn:oasis:names:tc:opendocument:xmlns:draw"):
            if (box := self.boxes.get(attribute(element, "control"))) is not None:
                return _box(box)
            return f"\n{text}\n" if (text := flattened(self.blocks(element, {}))) else ""
        if name == "fieldmark" and attribute(element, "type").endswith("FORMCHECKBOX"):
            values = {attribute(p, "name"): attribute(p, "value") for p in element}
            return TICKED if values.get("Checkbox_Checked") == "true" else UNTICKED
        look = look | self._look(attribute(element, "style-name"))
        pieces = [_styled(element.text, look)]
        for child in element:
            pieces += self._text(child, look), _styled(child.tail, look)
        text = "".join(pieces)
        if name == "a" and "://" in (href := attribute(element, "href")):
            return self.draft.link(href, text)
        return text

    def _look(self, name: str) -> _Look:
        """What a style and those that it is based on say."""
        if name not in self.looks:
            self.looks[name] = {}
            if (style := self.styles.get(("style", name))) is not None:
                own = {
                    local_name(key): value
                    for properties in style.iterfind("{*}text-properties")
                    for key, value in properties.items()
                    if local_name(key) in _OF_TEXT
                }
                own |= {local_name(k): v for k, v in style.items() if k.endswith("list-style-name")}
                self.looks[name] = self._look(attribute(style, "parent-style-name")) | own
        return self.looks[name]


def _table_rows(parent: Any) -> Iterator[Any]:
    for child in parent:
        if (name := local_name(child.tag)) == "table-row":
            yield child
        elif "-row" in name:  # A group of rows.
            yield from _table_rows(child)


def _styled(text: str | None, look: _Look) -> str:
    if not text or not look:
        return text or ""
    if look.get("text-line-through-style", "none") != "none" or look.get("display") == "none":
        return ""
    place = look.get("text-position", "0")
    way = "" if re.match(r"-?0+(?:%|$)", place) else LOWERED if place[:3] == "sub" else RAISED
    text = in_font(text, look.get("font-name", ""))
    return shifted(text, LOWERED if way and place[:1] == "-" else way)


def _box(control: Any) -> str:
    states = {attribute(control, name) for name in ("current-state", "current-selected")}
    return f"{TICKED if states & {'checked', 'true'} else UNTICKED}{attribute(control, 'label')} "


def _levels(style: Any) -> dict[int, Level]:
    levels = {}
    for element in () if style is None else style:
        depth = integer(attribute(element, "level"), 1) - 1
        if not local_name(element.tag).endswith(("number", "outline-level-style")):
            fonts = (attribute(child, "font-name") for child in element)
            sign = in_font(attribute(element, "bullet-char"), "".join(fonts))
            levels[depth] = Level(sign, BULLET)
            continue
        first = max(depth + 1 - integer(attribute(element, "display-levels"), 1), 0)
        style = attribute(element, "num-format").partition(",")[0]
        numbers = ".".join(f"%{n + 1}" for n in range(first, min(depth + 1, 9))) if style else ""
        template = attribute(element, "num-prefix") + numbers + attribute(element, "num-suffix")
        template = re.sub(r"(%\d)%", r"\1", attribute(element, "num-list-format")) or template
        levels[depth] = Level(template, style, integer(attribute(element, "start-value"), 1))
    return levels


def _repeats(element: Any, name: str) -> int:
    return min(integer(attribute(element, name), 1), _MAX_REPEATS)
