"""The characters that symbol fonts show in place of letters, such as ticked and empty boxes."""

from functools import lru_cache
from typing import Final

TICKED: Final = "☑"
UNTICKED: Final = "☐"

_FONTS: Final = {
    "wingdings": dict(
        zip(
            b"lmnopqrux\x9e\x9f\xa1\xa4\xa7\xa8\xab\xd8\xdf\xe0\xe8\xfb\xfc\xfd\xfe",
            "●○■☐☐☐☐◆☒·•○◉▪☐★➢←→➔✗✓☒☑",
            strict=True,
        )
    ),
    "wingdings2": dict(
        zip(
            b"*0OPQRSTUVjklmnopqrs\x97\x98\x99\x9a\x9b\x9c\x9d\x9e\xa2\xa3\xa4\xa5",
            "☐☐✗✓☒☑☒☒⊗⊗①②③④⑤⑥⑦⑧⑨⑩•●○○○○◉◉■☐☐☐",
            strict=True,
        )
    ),
    "webdings": dict(zip(b"acgr", "✓☐■✗", strict=True)),
    "symbol": dict(
        zip(
            b" !#%&()+,-./0123456789:;<=>?[]{|}abcdefghiklmnopqrstuwxyzDFGLPQSW"
            b"\xa2\xa3\xa5\xac\xae\xb0\xb1\xb2\xb3\xb4\xb7\xb8\xb9\xbb\xc6\xd6\xd7\xe5",
            " !#%&()+,-./0123456789:;<=>?[]{|}αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩ′≤∞←→°±″≥×•÷≠≈∅√⋅∑",
            strict=True,
        )
    ),
}


@lru_cache(maxsize=256)
def signs_of(font: str) -> dict[int, str] | None:
    """A table for `str.translate`, or None for a font of letters.

    Files give a symbol by its place in the font, or by that place in the private use area.
    """
    name = font.rpartition("+")[2].lower().strip("'\"").replace(" ", "")
    signs = _FONTS.get(name.partition("-")[0].partition(",")[0].removesuffix("mt"))
    return signs and signs | {0xF000 + code: sign for code, sign in signs.items()}


def in_font(text: str, font: str) -> str:
    signs = signs_of(font)
    return text.translate(signs) if signs else text
