"""String literals in scripts and attributes, and which of them are whole addresses."""

import re
from typing import Final

from mrcrawl.parse.filenames import FILE_NAME

LITERAL: Final = r"""(?:"(?:[^"\\\n]|\\.){0,2000}+"|'(?:[^'\\\n]|\\.){0,2000}+'|`[^`]{0,2000}+`)"""
NOT_AN_ADDRESS: Final = re.compile(r"""[<>{}"'`*^\ud800-\udfff]|\+ | \+|^[#\s]|^$|[=?&]$""")
COMMENT: Final = re.compile(r"(?:^|(?<=[\s;{}]))(?://[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)

_ESCAPE: Final = re.compile(r"\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|([ntr])|(.))")
_PAGE: Final = re.compile(
    r"(?:https?://\w|\.{0,2}/[\w.%-]|\?\w+=)|[\w./%-]+\.(?:[sjx]?html?|jspx?|php|aspx?|do|action)(?:$|[?#])"
    r"|[\w./-]+\?\w+=",
    re.IGNORECASE,
)
_ASSET: Final = re.compile(
    r"\.(?:jpe?g|png|gif|svg|webp|avif|ico|bmp|css|m?js|json|swf|mp[34]|webm|m3u8)(?:$|[?#])", re.I
)
_WORD: Final = re.compile(r"[\w -]+|text/\w+")
_LINE_COMMENT: Final = re.compile(r"//(?<![^\s;{}]//)")


def is_address(value: str) -> bool:
    """Whether a bare string, such as an option's value, is plainly the address of a page."""
    if " " in value or not (_PAGE.match(value) or ("/" in value and FILE_NAME.fullmatch(value))):
        return False
    return not (_ASSET.search(value) or NOT_AN_ADDRESS.search(value))


def is_destination(value: str, navigation: str) -> bool:
    """Whether what a script navigates to is an address. Its own names may be location or open."""
    is_word = _WORD.fullmatch(value) and not re.search(r"\.href|window\.location", navigation)
    return not (is_word or NOT_AN_ADDRESS.search(value))


def unescaped(literal: str) -> str:
    if "\\" not in literal:
        return literal
    return _ESCAPE.sub(lambda m: m[4] or (" " if m[3] else chr(int(m[1] or m[2], 16))), literal)


def is_commented_out(code: str, place: int) -> bool:
    """Looking back from each find is many times quicker than taking all comments out."""
    start = max(place - 5000, 0)
    opened = code.rfind("/*", start, place)
    if opened > code.rfind("*/", start, place) and not code[opened - 1 : opened].strip(
        " \t\r\n;{}"
    ):
        return True
    line = max(code.rfind("\n", start, place), start)
    return _LINE_COMMENT.search(code, line, place) is not None
