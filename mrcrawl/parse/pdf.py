"""PDF: PDFium first, and pdfminer.six for the pages whose text comes out empty or garbled."""

import ctypes
import io
import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any, Final

import pypdfium2
import pypdfium2.raw as pdfium

from mrcrawl.parse.archive import MAX_MEMBER_BYTES, Member, write_members
from mrcrawl.parse.blocks import Printed
from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_TEXT_CHARACTERS, Draft, EncryptedError, ParseError
from mrcrawl.parse.installation import raise_if_own
from mrcrawl.parse.pdf_fonts import StandInFonts
from mrcrawl.parse.pdf_pictures import PrintFinder, drawn_on, has_wide_pictures, may_be_a_scan
from mrcrawl.parse.pdf_text import (
    common_characters,
    entry_of,
    largest_lines,
    page_text,
    wide_string,
)

_UNMAPPED: Final = re.compile(r"\(cid:\d+\)")
_SUSPECT: Final = re.compile("[\0\x01\x03-\x08\x0e-\x1f\x7f-\x9f\ue000-\uefff\ufffd\uffff]")
_SCAN_CHARACTERS: Final = 10
"""A page with fewer, and a picture, is a scan with at most a page number or stamp."""
_FEW_CHARACTERS: Final = 100
"""A page with fewer, and mostly picture, is taken for a scan whatever the picture shows."""

StandInFonts().setup()


@dataclass(slots=True)
class _Page:
    text: str = ""
    files: list[Member] = field(default_factory=list)
    has_entries: bool = False
    """Its text holds the values of a form, which pdfminer would lose."""
    has_text_objects: bool = False
    pictured: float = 0.0
    """How much of it is pictures. This and the last may be unknown of a page with much text."""
    is_over_scan: bool = False
    """Its text is only a heading, stamp or watermark on a scan."""

    def is_scan(self) -> bool:
        return self.pictured > 0.03 and len(self.text.strip()) < _SCAN_CHARACTERS


def read_pdf(body: Body, draft: Draft) -> None:
    try:
        document = pypdfium2.PdfDocument(body.data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise EncryptedError from None
        _salvage(body.data, draft)
        return
    with closing(document):
        deadline = time.monotonic() + 0.7 * draft.options.parse_timeout
        with suppress(UnicodeError):
            draft.title = document.get_metadata_value("Title")
            draft.author = document.get_metadata_value("Author")
            draft.description = document.get_metadata_value("Subject")
        pages = _read_pages(body.data, document, draft)
        _read_again(body.data, pages, draft, deadline)
        draft.scanned = 2 * sum(page.is_scan() for page in pages) > len(pages)
        if b"%%EOF" not in body.data[-(2**16) :] and not body.truncated:
            draft.report("the PDF has no end marker: the file is cut off or damaged")
        for number, page in enumerate(pages):
            draft.add_block(Printed(_with_pictures(document, number, page, draft)))
        count = pdfium.FPDFDoc_GetAttachmentCount(document)
        files = (
            _member(pdfium.FPDFDoc_GetAttachment(document, n), len(body.data)) for n in range(count)
        )
        write_members(files, draft)
        write_members((file for page in pages for file in page.files), draft)


def _read_pages(data: bytes, document: Any, draft: Draft) -> list[_Page]:
    with suppress(pypdfium2.PdfiumError):
        document.init_forms()
    pages, size = [], 0
    finder = PrintFinder(draft.options.parse_timeout / 4) if has_wide_pictures(data) else None
    for number in range(len(document)):
        try:
            with closing(document[number]) as page:
                found = _read_page(document, page, draft, number == 0)
                _look_at_pictures(page, found, finder)
            pages.append(found)
        except pypdfium2.PdfiumError:
            draft.report(f"page {number + 1} is damaged")
            pages.append(_Page())
        if (size := size + len(pages[-1].text)) > 2 * MAX_TEXT_CHARACTERS:
            break
    return pages


def _read_page(document: Any, page: Any, draft: Draft, is_first: bool) -> _Page:
    found, entries = _Page(), []
    for number in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, number)
        if entry := entry_of(annotation, document.formenv):
            entries.append(entry)
        elif file := pdfium.FPDFAnnot_GetFileAttachment(annotation):
            found.files.append(_member(file, MAX_MEMBER_BYTES))
        pdfium.FPDFPage_CloseAnnot(annotation)
    with closing(page.get_textpage()) as characters:
        found.text, found.has_entries = page_text(characters, entries), bool(entries)
        if is_first:
            draft.largest_type = largest_lines(characters)
        for href, anchor in _links(document, page, characters):
            draft.link(href, anchor)
    return found


def _look_at_pictures(page: Any, found: _Page, finder: PrintFinder | None) -> None:
    is_bare = len(found.text.strip()) < _FEW_CHARACTERS
    if is_bare or (finder and may_be_a_scan(page)):
        drawn = drawn_on(page, found.text)
        found.pictured, found.has_text_objects = drawn.pictured, drawn.has_text
        found.is_over_scan = drawn.pictured > 0.5 and (
            is_bare
            or bool(finder and not drawn.has_hidden_text and finder.shows_print(drawn.largest))
        )


def _read_again(data: bytes, pages: list[_Page], draft: Draft, deadline: float) -> None:
    """Let pdfminer read the pages that it may read better."""
    chosen = draft.options.pdf_reader == "pdfminer"
    everything = chosen or not any(page.pictured or page.text.strip() for page in pages)
    doubtful = [
        number
        for number, page in enumerate(pages)
        if not page.has_entries and (everything or _is_doubtful(page))
    ]
    for number, text in zip(doubtful, _pdfminer_pages(data, doubtful), strict=False):
        if _worth(text) > (0 if chosen else _worth(pages[number].text)):
            pages[number].text = text
        if time.monotonic() > deadline and number != doubtful[-1]:
            draft.report(f"pdfminer ran out of time; from page {number + 2} the text is PDFium's")
            break


def _with_pictures(document: Any, number: int, page: _Page, draft: Draft) -> str:
    """A page's text, with what OCR finds on it if it is a scan or its text is garbled."""
    garbled = draft.options.ocr_pages and len(_SUSPECT.findall(page.text)) * 4 > len(page.text)
    if not (garbled or page.is_scan() or page.is_over_scan):
        return page.text
    from mrcrawl.parse.ocr.scans import PAGE_PIXELS, scanned_text

    def render() -> Any:
        with closing(document[number]) as drawn:
            width, height = drawn.get_size()
            # A long page is cut up later, so each part of it gets the pixels of a whole one.
            area = width * min(height, max(2 * width, height / 12))
            return drawn.render((PAGE_PIXELS / max(area, 1)) ** 0.5).to_pil()

    text = scanned_text(render, draft)
    if garbled:
        return text or page.text
    seen = "".join(text.split())
    own = [line for line in page.text.split("\n") if "".join(line.split()) not in seen]
    return "\n".join([*own, text])


def _member(file: Any, packed: int) -> Member:
    """An embedded file. PDFium unpacks it even to tell its size."""

    def read() -> bytes:
        buffer = ctypes.create_string_buffer(size.value)
        pdfium.FPDFAttachment_GetFile(file, buffer, size.value, size)
        return buffer.raw

    size = ctypes.c_ulong()
    pdfium.FPDFAttachment_GetFile(file, None, 0, size)
    name = wide_string(pdfium.FPDFAttachment_GetName, file)
    return Member(name, size.value, packed, read, solid=True)


def _links(document: Any, page: Any, characters: Any) -> Iterator[tuple[str, str]]:
    place, link, box = ctypes.c_int(0), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    buffer = ctypes.create_string_buffer(8192)
    while pdfium.FPDFLink_Enumerate(page, place, ctypes.byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        if action and 1 < pdfium.FPDFAction_GetURIPath(document, action, buffer, 8192) <= 8192:
            pdfium.FPDFLink_GetAnnotRect(link, box)
            anchor = characters.get_text_bounded(box.left, box.bottom, box.right, box.top)
            href = buffer.value.decode(errors="replace")
            yield f"http://{href}" if href.startswith("www.") else href, anchor


def _is_doubtful(page: _Page) -> bool:
    if not page.text.strip():
        return page.has_text_objects
    return len(_SUSPECT.findall(page.text)) * 50 > len(page.text)


def _worth(text: str) -> int:
    return sum(map(str.isalnum, text)) - 2 * len(_SUSPECT.findall(text))


def _pdfminer_pages(data: bytes, numbers: list[int] | None) -> Iterator[str]:
    """The text of these pages, or of all. It ends early where pdfminer cannot go on."""
    if numbers == []:
        return
    from pdfminer.high_level import extract_pages
    from pdfminer.layout import LAParams

    wanted = None if numbers is None else set(numbers)
    try:
        for page in extract_pages(
            io.BytesIO(data),
            page_numbers=wanted,
            laparams=LAParams(all_texts=True, detect_vertical=True, boxes_flow=None),
        ):
            text = _UNMAPPED.sub("", _layout_text(page))
            yield common_characters(unicodedata.normalize("NFC", text))
    except Exception as error:  # PDFium's reading stands, or the caller finds that there is none.
        raise_if_own(error)


def _layout_text(page: Any) -> str:
    """Lines from the top down, those on one level joined as the cells of a row."""
    rows: list[list[Any]] = []
    for line in sorted(_text_lines(page), key=lambda line: -line.y1):
        if rows and abs(rows[-1][0].y1 - line.y1) < min(line.height, line.width) / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    return "\n".join(
        "\t".join(line.get_text().strip() for line in sorted(row, key=lambda line: line.x0))
        for row in rows
    )


def _text_lines(item: Any) -> Iterator[Any]:
    from pdfminer.layout import LTContainer, LTTextLine

    if isinstance(item, LTTextLine):
        if item.get_text().strip():
            yield item
    elif isinstance(item, LTContainer):
        for child in item:
            yield from _text_lines(child)


def _salvage(data: bytes, draft: Draft) -> None:
    """Read a file whose index is lost, as a cut-off one's is, by giving it a new trailer."""
    for ending in _endings(data):
        mended = b"%s\nendstream\nendobj\n%s\n%%%%EOF\n" % (data, ending)
        with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(mended)) as document:
            draft.report("the PDF has lost its index: the file is cut off or damaged")
            for page in _read_pages(data, document, draft):
                if not _is_doubtful(page):  # Its fonts may be in the part that is lost.
                    draft.add_block(Printed(page.text))
            return
    texts = list(_pdfminer_pages(data, None)) if b"trailer" in data[-4096:] else []
    for text in texts:
        draft.add_block(Printed(text))
    if not texts:
        raise ParseError("not a readable PDF: the file is cut off or damaged")


def _endings(data: bytes) -> Iterator[bytes]:
    """A trailer for the file's own catalog, then one for a new catalog of the pages that came."""

    def objects(kind: bytes) -> Iterator[bytes]:
        for match in re.finditer(rb"/Type\s*/%s\b" % kind, data):
            end = data.rfind(b" obj", max(match.start() - 4096, 0), match.start())
            if end > 0 and (name := re.search(rb"\d+ \d+$", data[max(end - 16, 0) : end])):
                yield name[0] + b" R"

    if catalog := next(objects(b"Catalog"), None):
        yield b"trailer\n<</Root %s>>" % catalog
    if pages := list(dict.fromkeys(objects(b"Page"))):
        yield (
            b"999998 0 obj\n<</Type/Pages/Count %d/Kids[%s]>>\nendobj\n"
            b"999999 0 obj\n<</Type/Catalog/Pages 999998 0 R>>\nendobj\n"
            b"trailer\n<</Root 999999 0 R>>" % (len(pages), b" ".join(pages))
        )
