"""The settings that bear on how bodies are read."""

from importlib.util import find_spec
from typing import Final

from mrcrawl.parse.document import ParseOptions
from mrcrawl.settings import Settings

PARSE_FLAGS: Final = frozenset(
    "assets parse_timeout parse_memory pdf_reader ocr_pages ocr_timeout ocr_memory".split()
)
OCR_PACKAGES: Final = ("rapidocr", "onnxruntime")
NO_OCR: Final = "OCR is off or not installed (pip install '.[ocr]' in the source folder)"


def parse_options(settings: Settings) -> ParseOptions:
    return ParseOptions(
        parse_timeout=settings.parse_timeout,
        parse_memory=int(settings.parse_memory),
        pdf_reader=settings.pdf_reader,
        assets=settings.assets,
        ocr_pages=settings.ocr_pages if has_ocr() else 0,
        ocr_timeout=settings.ocr_timeout,
        ocr_memory=int(settings.ocr_memory),
    )


def has_ocr() -> bool:
    return all(map(find_spec, OCR_PACKAGES))
