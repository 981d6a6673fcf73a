"""Crawled text as Markdown, in which it must stay text."""

import re
from typing import Final

# It starts with a set of signs, which is found many times quicker than any of several patterns.
_SPECIAL: Final = re.compile(
    r"[\\`*\[\]<|~_&#>+=-](?:(?<![_&#>+=-])|(?<=_)(?:(?<![^\W_]_)|(?![^\W_]))"
    r"|(?<=&)(?=#?\w+;)|(?<=^[#>+=-])|(?<= #)(?=#*$))",
    re.MULTILINE,
)
_NUMBERED: Final = re.compile(r"^(\d{1,9})([.)](?:\s|$))", re.MULTILINE)


def escaped(text: str) -> str:
    """Put a backslash before each sign that Markdown would read as markup."""
    text = _SPECIAL.sub(lambda sign: f"\\{sign[0]}", text)
    return _NUMBERED.sub(r"\1\\\2", text) if text[:1].isdigit() or "\n" in text else text


def paragraphs(text: str) -> str:
    """Make a paragraph of each line of plain text."""
    return escaped("\n\n".join(filter(None, map(str.strip, text.split("\n")))))
