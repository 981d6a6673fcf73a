"""Addresses that a page's scripts spell out in full, and the pages of its script pager."""

import re
from collections.abc import Iterator
from typing import Final

from mrcrawl.parse.html.literals import (
    COMMENT,
    LITERAL,
    NOT_AN_ADDRESS,
    is_address,
    is_commented_out,
    is_destination,
    unescaped,
)
from mrcrawl.urls.links import is_file_address

MAX_PAGER_PAGES: Final = 500
_MOST_WRITTEN: Final = 20_000
"""A longer script is a library or an application's state, where only navigations count."""

# A literal counts only as a whole value: next to `+` it is a piece of some other address.
_WHOLE: Final = rf"\s*({LITERAL})(?!\s*[+.\[])"
_NAVIGATIONS: Final = {
    "location": re.compile(r"location(?:(?:\.href)?\s*=|\.(?:assign|replace)\s*\()" + _WHOLE),
    "open(": re.compile(
        r"(?:(?<![\w.$])|(?<=window\.)|(?<=top\.)|(?<=self\.)|(?<=parent\.))open\(" + _WHOLE
    ),
    "navigate(": re.compile(r"(?:(?<![\w.$])|(?<=window\.))navigate\(" + _WHOLE),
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
_PAGER: Final = re.compile(r"\bcreatePage(?:HTML|Html)?\w{0,8}\s*\(([^()]{5,300})\)")
_PAGE_COUNT: Final = re.compile(r"""\bcountPage\s*=\s*["']?(\d{1,9})\b""")
_PAGE_NAME: Final = re.compile(
    r"""["']([\w-]+?)(?:["']\s*\+\s*["'])?_["']\s*\+[^;\n]{1,60}?\+\s*["']\.(?:["']\s*\+\s*["'])?(s?html?)\b"""
)
_PAGE_EXTENSION: Final = re.compile(r"\.?([sj]?html?|jsp|php|aspx?)")


def passed_addresses(handler: str) -> Iterator[str]:
    """From an onclick or a javascript: link, which may pass an address to any function."""
    for literal in () if _NOT_NAVIGATION.search(handler) else _ARGUMENT.findall(handler):
        if is_address(value := unescaped(literal[1:-1])):
            yield value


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


def pager_pages(code: str) -> tuple[list[str], int]:
    """The file names of a list's pages after the first, up to the cap, and how many it has.

    `createPageHTML(5, 0, "index", "html")` means index_1.html to index_4.html. The form that
    starts with an element's id, `createPageHTML("pager", 5, 1, "index", "shtml", 98)`, counts
    from one: index_2.shtml to index_5.shtml.
    """
    if "createPage" not in code and "countPage" not in code:
        return [], 0
    code = COMMENT.sub("", code)
    for call in _PAGER.finditer(code):
        values = [_value(argument, code) for argument in call[1].split(",")]
        first = 1
        if values[0] and not values[0].isdecimal():
            first, values = 2, values[1:]
        if len(values) >= 4 and values[0].isdecimal() and re.fullmatch(r"[\w./-]+", values[2]):
            extension = _PAGE_EXTENSION.fullmatch(values[3])
            if extension:
                return _pages(values[2], extension[1], first, int(values[0][:9]))
    # The same pager written out in the page, as `"index" + "_" + n + "." + "html"`.
    if (count := _PAGE_COUNT.search(code)) and (name := _PAGE_NAME.search(code)):
        return _pages(name[1], name[2], 1, int(count[1]))
    return [], 0


def _pages(stem: str, extension: str, first: int, count: int) -> tuple[list[str], int]:
    numbers = range(first, first + min(count, MAX_PAGER_PAGES) - 1)
    return [f"{stem}_{number}.{extension}" for number in numbers], count


def _value(argument: str, code: str) -> str:
    """A literal argument, or the literal that the script assigns to a variable; else empty."""
    argument = argument.strip()
    if not argument.isidentifier():
        return argument.strip("\"' ")
    assigned = re.search(rf"""\b{argument}\s*=\s*["']?([\w.-]+)["']?\s*(?:[;,\n]|$)""", code)
    return assigned[1] if assigned else ""
