"""Crawled text as Markdown, in which it must stay text."""

import re
from typing import Final

_SPECIAL: Final = re.compile(
    r"[\\`*\[\]<|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+=-]|(?<= )#(?=#*$)", re.MULTILINE
)
_NUMBERED: Final = re.compile(r"^(\d{1,9})([.)](?:\s|$))", re.MULTILINE)


def escaped(text: str) -> str:
    """Put a backslash before each sign that Markdown would read as markup."""
    return _NUMBERED.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", text))


def paragraphs(text: str) -> str:
    """Make a paragraph of each line of plain text."""
    return escaped("\n\n".join(filter(None, map(str.strip, text.split("\n")))))
