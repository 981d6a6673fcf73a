"""Makes the text that PDFium finds independent of the fonts on the machine.

PDFium drops a piece of text whose glyphs have no width, so a Chinese character that is placed
on its own vanishes unless some font has it. box.ttf has one square for every character
(scripts/box-font.py makes it), and stands in for each font that a file does not embed.
"""

import ctypes
from pathlib import Path
from typing import Any, Final

import pypdfium2

_FONT: Final = Path(__file__).with_name("box.ttf").read_bytes()
_SHIFT_JIS, _HANGUL, _GB2312, _BIG5 = 128, 129, 134, 136


class StandInFonts(pypdfium2.PdfSysfontBase):  # type: ignore[misc]
    """Hides the system's fonts. PDFium has its own for Latin text."""

    def EnumFonts(self, *_: Any) -> None:
        pass

    def MapFont(self, _: Any, weight: int, italic: int, charset: int, *others: Any) -> int | None:
        return 1 if charset in (_SHIFT_JIS, _HANGUL, _GB2312, _BIG5) else None

    def GetFont(self, *_: Any) -> None:
        return None

    def GetFontData(self, _: Any, font: int, table: int, buffer: Any, size: int) -> int:
        if table:
            return 0
        if size >= len(_FONT):
            ctypes.memmove(buffer, _FONT, len(_FONT))
        return len(_FONT)

    def GetFaceName(self, *_: Any) -> int:
        return 0

    def GetFontCharset(self, *_: Any) -> int:
        return _GB2312

    def DeleteFont(self, *_: Any) -> None:
        pass
