"""Tell a table's header, and which of its columns hold URLs and priorities."""

import re
import unicodedata
from typing import Final, NamedTuple

_URL_WORD: Final = r"(?:urls?|uris?|links?|web ?sites?|home ?pages?|web address)"
_URL_WORD_ZH: Final = r"(?:[网網]址|链接|連結|鏈接|官[网網]|(?:网站|网页|页面|栏目)地址)(?:地址)?"
_URL: Final = re.compile(rf"(?:(?:seed|start|site|page) ?)?{_URL_WORD}|{_URL_WORD_ZH}|url地址")
_LIKE_URL: Final = re.compile(
    rf"(?!no |not |[暂没]?[无有])(?:(?:\w+ ){{0,2}}{_URL_WORD}|\w{{0,8}}(?:url|{_URL_WORD_ZH}))"
)
_PRIORITY: Final = re.compile(
    r"(?:\w+ )?(?:priority|prio|weight)|score|\w{0,4}(?:[优優]先[级級度]?|[权權]重)"
)
_PLACE: Final = r"sites?|hosts?|host ?names?|domains?|address|[网網]站|站点|域名|地址"
_OTHER: Final = re.compile(
    rf"{_PLACE}|(?:site )?name|title|no|id|notes?|phone|seeds?"
    r"|种子|序号|编号|\w{0,4}名称|备注|电话"
)


class Header(NamedTuple):
    names: list[str]
    urls: list[int]
    """The columns named as holding URLs. If there are none, any column may."""
    priority: int | None
    spares: tuple[int, ...] = ()
    """Columns such as "address", which count in a row whose `urls` columns hold no URL."""


def read_header(cells: list[str], *, among_data: bool = False) -> Header | None:
    """The header that a row is, if it is one. Below the first seed, only plain names count."""
    names = [_plain(cell) for cell in cells]
    urls = [n for n, name in enumerate(names) if _LIKE_URL.fullmatch(name)]
    priorities = [n for n, name in enumerate(names) if _PRIORITY.fullmatch(name)]
    filled = [name for name in names if name]
    # A row such as "City Hall website,none" is a site that lacks its URL.
    is_plain = all(map(_URL.fullmatch, filled)) or sum(map(_is_name, filled)) > 1
    if among_data and not (urls and is_plain):
        return None
    if len(filled) == 1:
        # One cell says nothing about columns: it may be a title, or names with spaces between.
        is_header = urls or all(_is_name(word) for word in filled[0].split())
        return Header(cells, [], None) if is_header else None
    if urls or priorities or any(_OTHER.fullmatch(name) for name in filled):
        spares = tuple(n for n, name in enumerate(names) if re.fullmatch(_PLACE, name))
        return Header(cells, urls, priorities[0] if priorities else None, spares)
    return None


def _is_name(word: str) -> bool:
    return any(pattern.fullmatch(word) for pattern in (_LIKE_URL, _PRIORITY, _OTHER))


def _plain(cell: str) -> str:
    """A column name without its case, marks, numbering and remark in brackets."""
    name = unicodedata.normalize("NFKC", cell[:200]).casefold()
    name = re.sub(r"(?s)[(\[【].*", "", name) or name
    name = " ".join(re.sub(r"[_*#:'\"()\[\]【】-]|\.$|(?<=\D)\d$", " ", name).split())
    return re.sub(r"(?<=[^\0-\x7f]) (?=[^\0-\x7f](?: |$))", "", name)
