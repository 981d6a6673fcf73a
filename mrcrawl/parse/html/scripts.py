"""Addresses that a page's scripts spell out in full."""

import re
from collections.abc import Iterator
from typing import Final

from mrcrawl.parse.html.literals import (
    LITERAL,
    NOT_AN_ADDRESS,
    is_address,
    is_commented_out,
    is_destination,
    unescaped,
)
from mrcrawl.urls.links import is_file_address

_MOST_WRITTEN: Final = 20_000
"""A longer script is a library or an application's state, where only navigations count."""

# A literal counts only as a whole value: next to `+` it is a piece of some other address.
_WHOLE: Final = rf"\s*({LITERAL})(?!\s*[+.\[])"
_NAVIGATIONS: Final = {
    "location": re.compile(r"location(?:(?:\.href)?\s*=|\.(?:assign|replace)\s*\()" + _WHOLE),
    "open": re.compile(
        r"(?:(?<![\w.$])|(?<=window\.)|(?<=top\.)|(?<=self\.)|(?<=parent\.))open\s*\(" + _WHOLE
    ),
    "navigate": re.compile(r"(?:(?<![\w.$])|(?<=window\.))navigate\s*\(" + _WHOLE),
}
"""By the word that each starts with, which is found many times quicker than a pattern."""
_ARGUMENT: Final = re.compile(rf"[(,]\s*({LITERAL})\s*(?=[,)])")
_NOT_NAVIGATION: Final = re.compile(
    r"(?i)sethome|favorite|bookmark|addpanel|_gaq|_hmt|_czc|gtag|track|\bga\(|ajax|\.post\(|delete"
    r"|datalayer|fbq\(|beacon|fetch\("
)
_ENDING: Final = re.compile(
    r"""\.(?:pdf|PDF|docx?|xlsx?|pptx?|ofd|zip|rar|s?html?|jsp|php|aspx?)(?:[?#][^"'\s]{0,500}+)?+(["'])(?!\s*[+:.\[])"""
)
_BEFORE_A_VALUE: Final = re.compile(r"\s*(?:[(,:\[]|=(?![=!+]))")
"""For the code before a literal, spelt backwards."""
_ONLY_AN_ENDING: Final = re.compile(r"\.\w")
_TAKES_A_FILE: Final = re.compile(r"(?i)(?:pdf|url|src|path)[\w.]*\W*\Z")
_SHOWS: Final = re.compile(
    r"(?i)(?<![\w.])(?:go|jump|redirect|forward|open|show|view)_?(?:to)?_?"
    r"(?:url|page|link|win|window|detail)?\s*\(\s*\Z"
)


def passed_addresses(handler: str) -> list[str]:
    """From an onclick or a javascript: link, which may pass an address to any function."""
    values = (unescaped(literal[1:-1]) for literal in _ARGUMENT.findall(handler))
    addresses = list(filter(is_address, values))
    return addresses if addresses and not _NOT_NAVIGATION.search(handler) else []


def navigations(code: str, *words: str) -> Iterator[str]:
    """The literals that some code, in whichever of its functions, sends the browser to."""
    for word in words or _NAVIGATIONS:
        place, match_at = -1, _NAVIGATIONS[word].match
        while (place := code.find(word, place + 1)) >= 0:
            if not (match := match_at(code, place)) or is_commented_out(code, place):
                continue
            if is_destination(address := unescaped(match[1][1:-1]), match[0]):
                yield address


def named_addresses(code: str) -> Iterator[str]:
    """The documents that a script element names, and the pages that it has a function show."""
    for ending in _ENDING.finditer(code) if len(code) < _MOST_WRITTEN else ():
        start = code.rfind(ending[1], 0, ending.start())
        value, before = (
            unescaped(code[start + 1 : ending.end() - 1]),
            code[max(start - 40, 0) : start],
        )
        if start < 0 or not _BEFORE_A_VALUE.match(before[::-1]) or _ONLY_AN_ENDING.match(value):
            continue
        if is_file_address(value):
            # A bare name may be only what a download is to be saved as.
            is_link = "/" in value or bool(_TAKES_A_FILE.search(before))
        else:
            is_link = bool(_SHOWS.search(before))
        if is_link and not NOT_AN_ADDRESS.search(value) and not is_commented_out(code, start):
            yield value
