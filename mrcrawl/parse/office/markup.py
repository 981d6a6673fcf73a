"""Text from the XML of Office documents, and from other XML."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Final

from lxml import etree

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft, table_row, within_tag_limit
from mrcrawl.parse.feeds import tolerant_xml
from mrcrawl.parse.html.embedded import add_embedded_links
from mrcrawl.parse.office.windows import field_address
from mrcrawl.parse.unpack import read_member

MAX_TAGS: Final = 1_000_000

_CHARACTERS: Final = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSEEN: Final = frozenset(
    ("del", "moveFrom", "pPr", "rPr", "tblPr", "tcPr", "spPr", "rt", "rPh", "binData", "styles")
)
_ROWS: Final = ("tr", "Row")
_CELLS: Final = ("tc", "Cell")
_LINKS: Final = ("hyperlink", "hlink", "hlinkClick")


def parse_xml(data: bytes) -> Any:
    """Entities are left as they are, and nothing is fetched."""
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, huge_tree=True))


def parse_part(archive: zipfile.ZipFile, name: str, draft: Draft) -> Any:
    """As much of a package's XML part as is well formed; the draft is told of any damage."""
    parser = etree.XMLParser(resolve_entities=False, recover=True, huge_tree=True)
    root = etree.fromstring(read_member(archive, name) or b"<empty/>", parser)
    if parser.error_log.filter_from_fatals():
        draft.report(f"{name} is cut off or damaged")
    return etree.Element("empty") if root is None else root


@lru_cache(maxsize=4096)
def local_name(tag: Any) -> str:
    """Without the namespace, in which Transitional, Strict and Office 2003 files differ."""
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def attribute(element: Any, name: str) -> str:
    return next((value for key, value in element.items() if local_name(key) == name), "")


class OfficeText:
    """Walks WordprocessingML and DrawingML, which name text, paragraphs and tables alike."""

    def __init__(
        self,
        draft: Draft,
        addresses: Mapping[str, str] | None = None,
        include: Callable[[str], str] = lambda _: "",
    ) -> None:
        self.draft = draft
        self.addresses = addresses or {}
        """The part's links by relationship id."""
        self.include = include
        """Gives the text of a file that the part includes, by relationship id."""
        self.instruction = ""

    def write(self, root: Any) -> None:
        for child in root:
            if local_name(child.tag) in ("body", "sect", "tbl", "Worksheet", "Table"):
                self.write(child)
            else:
                lines = self.text(child).split("\n")
                self.draft.write("\n".join(filter(None, map(str.strip, lines))))

    def text(self, element: Any) -> str:
        name = local_name(element.tag)
        if name == "t" and not len(element):
            return element.text or ""
        if name in _CHARACTERS:
            return _CHARACTERS[name]
        if name in _UNSEEN:
            return ""
        if name in _ROWS:
            return f"\n{table_row(map(self._cell, _cells(element)))}\n"
        if name == "AlternateContent":  # The same content twice, for new readers and old.
            return next(filter(str.strip, map(self.text, element)), "")
        if name == "altChunk":
            return f"\n{self.include(attribute(element, 'id'))}\n"
        if name == "textpath":
            return f"\n{element.get('string', '')}\n"
        if name == "instrText":
            self.instruction += element.text or ""
        text = "".join(map(self.text, element)) if len(element) else ""
        if name in ("fldChar", "fldSimple"):
            if href := field_address(attribute(element, "instr") or self.instruction):
                self.draft.link(href, text)
            self.instruction = ""
        elif name in _LINKS or (name == "r" and element.find("{*}rPr/{*}hlinkClick") is not None):
            link = element.find("{*}rPr/{*}hlinkClick") if name == "r" else element
            if href := self.addresses.get(attribute(link, "id")) or attribute(link, "dest"):
                self.draft.link(href, text)
        return f"\n{text}\n" if name == "p" else text

    def _cell(self, cell: Any) -> str:
        data = cell.find("{*}Data")
        text = self.text(cell) if data is None else "".join(data.itertext())
        return "\n".join(filter(None, map(str.strip, text.split("\n"))))


def _cells(row: Any) -> Iterator[Any]:
    for child in row:
        if local_name(child.tag) not in _CELLS:
            yield from _cells(child)  # Content controls may wrap cells.
        elif child.get("hMerge") not in ("1", "true"):
            yield child


def read_xml(body: Body, draft: Draft) -> None:
    """Any XML. Sites also serve Word's and Excel's single-file XML under .doc and .xls names."""
    parser = etree.XMLParser(resolve_entities=False, recover=True, huge_tree=True)
    data = within_tag_limit(tolerant_xml(body, draft), MAX_TAGS, draft)
    root = etree.fromstring(data, parser)
    if "schemas-microsoft-com:office" in root.tag or "schemas.microsoft.com/office" in root.tag:
        draft.title = root.findtext("{*}DocumentProperties/{*}Title") or ""
        OfficeText(draft).write(root)
    elif "opendocument" in root.tag:
        from mrcrawl.parse.office.opendocument import write_content

        write_content(root, draft)
    else:
        add_embedded_links(data.decode(errors="replace"), draft)
        for text in root.itertext():
            draft.write(text)
