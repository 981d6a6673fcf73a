"""The pages of the script pager that Chinese government sites have from their common CMS."""

import re
from typing import Final

from mrcrawl.parse.html.literals import COMMENT
from mrcrawl.urls.links import MOST_PAGES

_PAGER: Final = re.compile(r"\bcreatePage(?:HTML|Html)?\w{0,8}\s*\(([^()]{5,300})\)")
_PAGE_COUNT: Final = re.compile(r"""\bcountPage\s*=\s*["']?(\d{1,9})\b""")
_PAGE_NAME: Final = re.compile(
    r"""["']([\w-]+?)(?:["']\s*\+\s*["'])?_["']\s*\+[^;\n]{1,60}?\+\s*["']\.(?:["']\s*\+\s*["'])?(s?html?)\b"""
)
_PAGE_EXTENSION: Final = re.compile(r"\.?([sj]?html?|jsp|php|aspx?)")


def pages(code: str) -> tuple[list[str], int]:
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
    numbers = range(first, first + min(count, MOST_PAGES) - 1)
    return [f"{stem}_{number}.{extension}" for number in numbers], count


def _value(argument: str, code: str) -> str:
    """A literal argument, or the literal that the script assigns to a variable; else empty."""
    argument = argument.strip()
    if not argument.isidentifier():
        return argument.strip("\"' ")
    assigned = re.search(rf"""\b{argument}\s*=\s*["']?([\w.-]+)["']?\s*(?:[;,\n]|$)""", code)
    return assigned[1] if assigned else ""
