"""Addresses that a page's scripts spell out in full, and the pages of its script pager."""

import html
import re
from collections.abc import Iterator
from typing import Final

from mrcrawl.parse.filenames import FILE_NAME

MAX_PAGER_PAGES: Final = 500

# A literal counts only as a whole value: next to `+` it is a piece of some other address.
_LITERAL: Final = r"""\s*(?P<quote>["'`])(?P<value>(?:(?!(?P=quote))[^\n]){1,2000}+)(?P=quote)"""
_WHOLE: Final = r"(?!\s*[+.\[])"
_NAVIGATION: Final = re.compile(
    r"(?:location(?:(?:\.href)?\s*=|\.(?:assign|replace)\s*\()|open\s*\(|navigate\s*\()"
    + _LITERAL
    + _WHOLE
)
_OF_THE_WINDOW: Final = re.compile(
    r"location|(?<![\w.$])|(?<=window\.)|(?<=top\.)|(?<=self\.)|(?<=parent\.)"
)
"""Apart from _NAVIGATION, which is found many times quicker if it starts with plain letters."""
_ARGUMENT: Final = re.compile(r"[(,]" + _LITERAL + r"\s*(?=[,)])")
_WRITTEN_LINK: Final = re.compile(
    r"""<a\s[^<>]{0,300}?href=\\?(["'])([^"'<>\n]{1,2000}?)\\?\1(?!\s*\+)[^<>]{0,500}>([^<]{0,300})""",
    re.IGNORECASE,
)
_COMMENT: Final = re.compile(r"(?:^|(?<=[\s;{}]))(?://[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_ESCAPE: Final = re.compile(r"\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))")
_NOT_AN_ADDRESS: Final = re.compile(r"""[<>{}"'`*^\ud800-\udfff]|\+ | \+|^[#\s]|^$|[=?&]$""")
_PAGE: Final = re.compile(
    r"(?:https?://\w|\.{0,2}/[\w.%-]|\?\w+=)|[\w./%-]+\.(?:[sjx]?html?|jspx?|php|aspx?|do|action)(?:$|[?#])"
    r"|[\w./-]+\?\w+=",
    re.IGNORECASE,
)
_ASSET: Final = re.compile(r"\.(?:jpe?g|png|gif|svg|webp|ico|bmp|css|js|swf)(?:$|\?)", re.I)
_NOT_NAVIGATION: Final = re.compile(
    r"(?i)sethome|favorite|bookmark|addpanel|_gaq|_hmt|_czc|gtag|track|\bga\(|ajax|\.post\(|delete"
)
_PAGER: Final = re.compile(r"\bcreatePage(?:HTML|Html)?\w{0,8}\s*\(([^()]{5,300})\)")
_PAGE_COUNT: Final = re.compile(r"""\bcountPage\s*=\s*["']?(\d{1,9})\b""")
_PAGE_NAME: Final = re.compile(
    r"""["']([\w-]+?)(?:["']\s*\+\s*["'])?_["']\s*\+[^;\n]{1,60}?\+\s*["']\.(?:["']\s*\+\s*["'])?(s?html?)\b"""
)
_PAGE_EXTENSION: Final = re.compile(r"\.?([sj]?html?|jsp|php|aspx?)")


def is_address(value: str) -> bool:
    """Whether a bare string, such as an option's value, is plainly the address of a page."""
    if _NOT_AN_ADDRESS.search(value) or " " in value or _ASSET.search(value):
        return False
    return bool(_PAGE.match(value) or ("/" in value and FILE_NAME.fullmatch(value)))


def handler_addresses(code: str) -> Iterator[str]:
    """From an onclick or a javascript: link, which may pass an address to any function."""
    yield from _navigations(code)
    if not _NOT_NAVIGATION.search(code):
        for match in _ARGUMENT.finditer(code):
            if is_address(value := _unescaped(match["value"])):
                yield value


def script_links(code: str) -> Iterator[tuple[str, str]]:
    """Addresses and anchors from a script element: where it navigates, and links it writes."""
    if "location" in code or "open" in code or "href" in code:
        code = _COMMENT.sub("", code)
        for href in _navigations(code):
            yield href, ""
        for _, written, anchor in _WRITTEN_LINK.findall(code):
            href = html.unescape(_unescaped(written))
            if not _NOT_AN_ADDRESS.search(href) and not re.search(r"^\+|\+$|\$|%[sd]\b", href):
                yield href, "" if "+" in anchor else html.unescape(_unescaped(anchor))


def pager_pages(code: str) -> tuple[list[str], int]:
    """The file names of a list's pages after the first, up to the cap, and how many it has.

    `createPageHTML(5, 0, "index", "html")` means index_1.html to index_4.html. The form that
    starts with an element's id, `createPageHTML("pager", 5, 1, "index", "shtml", 98)`, counts
    from one: index_2.shtml to index_5.shtml.
    """
    if "createPage" not in code and "countPage" not in code:
        return [], 0
    code = _COMMENT.sub("", code)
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


def _navigations(code: str) -> Iterator[str]:
    for match in _NAVIGATION.finditer(code):
        if not _OF_THE_WINDOW.match(code, match.start()):
            continue
        value = _unescaped(match["value"])
        # A variable or function of the page's own may also be called location or open.
        plain_word = re.fullmatch(r"[\w -]+|text/\w+", value) and ".href" not in match[0]
        if not plain_word and not _NOT_AN_ADDRESS.search(value):
            yield value


def _unescaped(literal: str) -> str:
    return _ESCAPE.sub(lambda m: m[3] or chr(int(m[1] or m[2], 16)), literal)
