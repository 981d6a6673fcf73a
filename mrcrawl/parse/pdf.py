"""PDF: PDFium first, and pdfminer.six for the pages whose text comes out empty or garbled."""

import ctypes
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, Final

import pypdfium2
import pypdfium2.raw as pdfium

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import MAX_TEXT_CHARACTERS, Draft, EncryptedError, ParseError

_UNMAPPED: Final = re.compile(r"\(cid:\d+\)")
_SUSPECT: Final = re.compile("[\0\x01\x03-\x08\x0e-\x1f\x7f-\x9f\ue000-\uefff\ufffd\uffff]")
_SCAN_CHARACTERS: Final = 10
"""A page with fewer, and a picture, is a scan with at most a page number or stamp."""


def read_pdf(body: Body, draft: Draft) -> None:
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
        texts, pictured = _read_pages(document, draft)
    chosen = draft.options.pdf_reader == "pdfminer"
    doubtful = [n for n, text in enumerate(texts) if chosen or _is_doubtful(text, n in pictured)]
    for number, text in zip(doubtful, _pdfminer_pages(body.data, doubtful), strict=False):
        if _worth(text) > (0 if chosen else _worth(texts[number])):
            texts[number] = text
    draft.scanned = 2 * sum(len(texts[n].strip()) < _SCAN_CHARACTERS for n in pictured) > len(texts)
    if b"%%EOF" not in body.data[-(2**16) :] and not body.truncated:
        draft.report("the PDF has no end marker: the file is cut off or damaged")
    for text in texts:
        draft.write(text)


def _read_pages(document: Any, draft: Draft) -> tuple[list[str], set[int]]:
    """Each page's text, and the numbers of the pages that have a picture and next to no text."""
    texts: list[str] = []
    pictured = set()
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
            if len(texts[-1].strip()) < _SCAN_CHARACTERS and _has_picture(page):
                pictured.add(number)
        if (size := size + len(texts[-1])) > 2 * MAX_TEXT_CHARACTERS:
            break
    return texts, pictured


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
    return re.sub("(?<=[^\\W\\d])[\x02\ufffe]", "", text)


def _has_picture(page: Any) -> bool:
    return any(True for _ in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))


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


def _is_doubtful(text: str, pictured: bool) -> bool:
    if not text.strip():
        return not pictured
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
    except MemoryError:
        raise
    except Exception:  # PDFium's reading stands, or the caller finds that there is none.
        return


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
    catalog = data.find(b"/Catalog")
    start = max(data.rfind(b" obj", 0, max(catalog, 0)) - 16, 0)
    if catalog >= 0 and (root := re.search(rb"(\d+ \d+) obj", data[start:catalog])):
        mended = data + b"\nendstream\nendobj\ntrailer\n<</Root %s R>>\n%%%%EOF\n" % root[1]
        with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(mended)) as document:
            draft.report("the PDF has lost its index: the file is cut off or damaged")
            for text in _read_pages(document, draft)[0]:
                draft.write(text)
            return
    texts = list(_pdfminer_pages(data, None)) if b"trailer" in data else []
    for text in texts:
        draft.write(text)
    if not texts:
        raise ParseError("not a readable PDF: the file is cut off or damaged")
