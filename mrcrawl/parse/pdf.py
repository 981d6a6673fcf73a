"""PDF: PDFium first, and pdfminer.six for the pages whose text comes out empty or garbled."""

import ctypes
import io
import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, Final

import pypdfium2
import pypdfium2.raw as pdfium

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_TEXT_CHARACTERS, Draft, EncryptedError, ParseError
from mrcrawl.parse.installation import raise_if_own
from mrcrawl.parse.pdf_fonts import StandInFonts

_UNMAPPED: Final = re.compile(r"\(cid:\d+\)")
_SUSPECT: Final = re.compile("[\0\x01\x03-\x08\x0e-\x1f\x7f-\x9f\ue000-\uefff\ufffd\uffff]")
_SCAN_CHARACTERS: Final = 10
"""A page with fewer, and a picture, is a scan with at most a page number or stamp."""

StandInFonts().setup()


def read_pdf(body: Body, draft: Draft) -> None:
    deadline = time.monotonic() + 0.7 * draft.options.parse_timeout
    try:
        document = pypdfium2.PdfDocument(body.data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise EncryptedError from None
        _salvage(body.data, draft)
        return
    with closing(document):
        with suppress(UnicodeError):
            draft.title = document.get_metadata_value("Title")
        texts, sparse = _read_pages(document, draft)
    pictured = [n for n, kinds in sparse.items() if pdfium.FPDF_PAGEOBJ_IMAGE in kinds]
    chosen = draft.options.pdf_reader == "pdfminer"
    if chosen or not (pictured or any(map(str.strip, texts))):
        doubtful = list(range(len(texts)))
    else:
        doubtful = [n for n, text in enumerate(texts) if _is_doubtful(text, sparse.get(n, set()))]
    for number, text in zip(doubtful, _pdfminer_pages(body.data, doubtful), strict=False):
        if _worth(text) > (0 if chosen else _worth(texts[number])):
            texts[number] = text
        if time.monotonic() > deadline and number != doubtful[-1]:
            draft.report(f"pdfminer ran out of time; from page {number + 2} the text is PDFium's")
            break
    draft.scanned = 2 * sum(len(texts[n].strip()) < _SCAN_CHARACTERS for n in pictured) > len(texts)
    if b"%%EOF" not in body.data[-(2**16) :] and not body.truncated:
        draft.report("the PDF has no end marker: the file is cut off or damaged")
    for text in texts:
        draft.write(text)


def _read_pages(document: Any, draft: Draft) -> tuple[list[str], dict[int, set[int]]]:
    """Each page's text, and the kinds of object on each page that has next to none."""
    texts: list[str] = []
    sparse = {}
    size = 0
    for number in range(len(document)):
        try:
            page = document[number]
        except pypdfium2.PdfiumError:
            draft.report(f"page {number + 1} is damaged")
            texts.append("")
            continue
        with closing(page), closing(page.get_textpage()) as characters:
            texts.append(_page_text(characters))
            for href, anchor in _links(document, page, characters):
                draft.link(href, anchor)
            if len(texts[-1].strip()) < _SCAN_CHARACTERS:
                sparse[number] = {item.type for item in page.get_objects()}
        if (size := size + len(texts[-1])) > 2 * MAX_TEXT_CHARACTERS:
            break
    return texts, sparse


def _page_text(characters: Any) -> str:
    """PDFium joins a row's cells with a space; a gap wider than the letters are high is a tab."""
    text: str = characters.get_text_range(errors="replace")
    if len(text) == characters.count_chars():
        left, right = pdfium.FS_RECTF(), pdfium.FS_RECTF()
        handle, box = characters.raw, pdfium.FPDFText_GetLooseCharBox
        pieces, start = [], 0
        for gap in re.finditer(r"(?<=\S) +(?=\S)", text):
            if box(handle, gap.start() - 1, left) and box(handle, gap.end(), right):
                height = max(left.top - left.bottom, right.top - right.bottom)
                if right.left - left.right > 0.9 * height > 0:
                    pieces.append(text[start : gap.start()])
                    start = gap.end()
        text = "\t".join([*pieces, text[start:]])
    # PDFium's two marks for a word hyphenated at the end of a line.
    return re.sub("(?<=[^\\W\\d])[\x02\ufffe]", "", text.replace("\r\n", "\n"))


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


def _is_doubtful(text: str, objects: set[int]) -> bool:
    if not text.strip():
        return pdfium.FPDF_PAGEOBJ_TEXT in objects
    return len(_SUSPECT.findall(text)) * 50 > len(text)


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
            yield unicodedata.normalize("NFC", _UNMAPPED.sub("", _layout_text(page)))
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
            for text in _read_pages(document, draft)[0]:
                if not _is_doubtful(text, set()):  # Its fonts may be in the part that is lost.
                    draft.write(text)
            return
    texts = list(_pdfminer_pages(data, None)) if b"trailer" in data[-4096:] else []
    for text in texts:
        draft.write(text)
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
