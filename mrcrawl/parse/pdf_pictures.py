"""What a PDF page's pictures are: an illustration, a background, or a scan that nobody has read."""

import re
import time
from functools import partial
from typing import Any, Final, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

_OUTLINES: Final = 200
"""A page with so many shapes and no text has had its letters turned into outlines."""
_WIDE_PICTURE: Final = re.compile(rb"/Width\s*(?:[4-9]\d\d|\d{4}|\d+ \d+ R)")
_MOST_STAMPS: Final = 300
"""A page with more objects than this is typed."""
_MOST_PIXELS: Final = 40_000_000
_SAMPLE_SIDE: Final = 800
_LEAST_STROKES: Final = 2500
"""Edges that the rows of a sample cross in about three lines of print."""


class Drawn(NamedTuple):
    pictured: float = 0.0
    """How much of the page is pictures."""
    has_text: bool = False
    has_hidden_text: bool = False
    """It has the layer that an OCR program leaves: invisible, or beneath the picture."""
    largest: Any = None
    """The picture with the most pixels."""


def has_wide_pictures(data: bytes) -> bool:
    """Most files have none, which spares looking at each object on their pages."""
    return _WIDE_PICTURE.search(data) is not None


def may_be_a_scan(page: Any) -> bool:
    """Many times quicker than `drawn_on`."""
    count = pdfium.FPDFPage_CountObjects(page.raw)
    items = map(partial(pdfium.FPDFPage_GetObject, page.raw), range(count))
    holders = {pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_FORM}
    return count <= _MOST_STAMPS and not holders.isdisjoint(map(pdfium.FPDFPageObj_GetType, items))


def drawn_on(page: Any, text: str) -> Drawn:
    whole = max(page.get_width() * page.get_height(), 1)
    pictures, shapes, has_text, is_hidden = [], 0, False, False
    for item in page.get_objects():
        if item.type == pdfium.FPDF_PAGEOBJ_TEXT:
            mode = pdfium.FPDFTextObj_GetTextRenderMode(item)
            has_text, is_hidden = True, is_hidden or mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
        elif item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            pictures.append(item)
            is_hidden |= has_text and _area(item) > 0.9 * whole
        shapes += item.type == pdfium.FPDF_PAGEOBJ_PATH
    is_outlined = shapes >= _OUTLINES and not text.strip()
    pictured = 1.0 if is_outlined else sum(map(_area, pictures)) / whole
    return Drawn(pictured, has_text, is_hidden, max(pictures, key=_pixels, default=None))


class PrintFinder:
    """Tells a picture of a printed sheet from a photograph or a slide's background."""

    def __init__(self, seconds: float) -> None:
        """Once the time is up, each further picture is taken to be like the last."""
        self._deadline, self._last = time.monotonic() + seconds, False
        self._known: dict[tuple[int, int], bool] = {}
        """By its pixels and bytes, since one background is on every page."""

    def shows_print(self, picture: Any) -> bool:
        key = _pixels(picture), pdfium.FPDFImageObj_GetImageDataRaw(picture, None, 0)
        if key not in self._known and time.monotonic() < self._deadline:
            self._known[key] = self._last = key[0] > _MOST_PIXELS or _is_print(picture)
        return self._known.get(key, self._last)


def _is_print(picture: Any) -> bool:
    """Whether it is mostly one tone, with many small marks in another."""
    import numpy as np

    try:
        grey = picture.get_bitmap().to_pil().convert("L")
    except pypdfium2.PdfiumError:
        return False
    tones = np.asarray(grey.reduce(round(max(grey.size) / _SAMPLE_SIDE) or 1), np.int16)
    contrast = abs(tones - np.bincount(tones.ravel()).cumsum().searchsorted(tones.size / 2))
    ink = contrast > 50
    strokes = np.count_nonzero(ink[:, 1:] != ink[:, :-1])
    return bool((contrast < 25).mean() > 0.7 and strokes > max(_LEAST_STROKES, ink.sum() / 4))


def _pixels(picture: Any) -> int:
    try:
        width, height = picture.get_px_size()
    except pypdfium2.PdfiumError:
        return 0
    return int(width * height)


def _area(item: Any) -> float:
    """A picture is a square of side 1, stretched by its matrix and those of forms around it."""
    a, b, c, d, _, _ = item.get_matrix().get()
    return float(abs(a * d - b * c) * (_area(item.container) if item.container else 1))
