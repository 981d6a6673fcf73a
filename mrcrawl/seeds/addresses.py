"""Find the web addresses in what a person typed."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any, Final, NamedTuple

from mrcrawl.urls.normalize import host_of, normalize

MAX_URL_LENGTH: Final = 8192

# A URL about whose two ends there is no doubt: nearly every line of a large file.
PLAIN_URL: Final = re.compile(
    r"https?://(?:(?:[\w-]{1,63}\.){1,20}[a-z]{2,24}|(?:0|[1-9]\d{0,2})(?:\.(?:0|[1-9]\d{0,2})){3})"
    r"(?::\d{1,5})?(?:/[\w/%?=&+~.#-]{0,4000}(?<!\.))?",
    re.ASCII,
)
INVISIBLE: Final = re.compile("[\ufeff\u200b\u200e\u200f\u202a-\u202e\u2060\u00ad\x1a]")

_HAN: Final = "\u3400-\u9fff"
_LETTER: Final = "A-Za-zＡ-Ｚａ-ｚ"
_SCHEME: Final = (
    rf"(?:[{_LETTER}]{{2,12}}[:：;]?[/／\\]{{2}}|(?i:https?)[:：][/／]?)(?=[^\s/／]|[/／]\w)"
)
_DOTTED: Final = r"\w[\w－-]*+(?:[.．。]++\w[\w－-]*+)+"
_START: Final = re.compile(
    rf"(?P<scheme>https?://|(?<![{_LETTER}]){_SCHEME})"
    rf"|(?<![\w.@＠/\\-])(?:{_DOTTED}|\w[\w.+-]{{0,64}}+[@＠:]"
    rf"(?:(?<=:)[^\s@,;/]{{1,200}}+@)?(?<!:){_DOTTED}|localhost\b|\[[0-9a-fA-F:]{{2,45}}\])"
    rf"|(?<=[{_HAN}])www\."
)
_NAME_IN_FRONT: Final = re.compile(rf".*?(?=https?:)|[^.]*?[{_HAN}]。?(?=[a-z0-9-]{{1,63}}\.[a-z])")
_HAS_SCHEME: Final = re.compile(_SCHEME)
_WORD: Final = re.compile(r'[^\s"<>“”‘’「」]*')
_AUTHORITY: Final = re.compile(
    r"(?:[^/?#:,;|，；]*(?::[^/?#]*)?@)?"
    r"(?:\[[0-9a-fA-F:.]+\]|(?:[\w.．＠%*－-]|。(?=[A-Za-z0-9])|(?<=www),)*)"
    r"(?:[:：](?!\Z)(?:[^\W\u3400-\u9fff])*)?"
)
_NOTE_AFTER_HOST: Final = re.compile(rf"(?:\.[a-z]{{2,}}|\.\d+)(?=[{_HAN}][^.]*$)")
_SEPARATOR: Final = re.compile(r"[,;|，；、。（【(]|\]\(|(?<![=/:])(?=https?://)(?<!^)")
_EXTENSION: Final = (
    r"\.(?:[sxjp]?html?|php|aspx?|jspx?|do|action|cgi|pdf|docx?|xlsx?|pptx?|rtf|txt|csv|xml|json"
    r"|zip|rar|wps|od[tsp]|css|js|jpe?g|png|gif|mp4)"
)
_FILE: Final = re.compile(rf"{_EXTENSION}(?:[?#]\S*)?$", re.IGNORECASE)
_COMPLETE: Final = re.compile(rf"(?:\w+://)?[^/?]*(?:/|/[^?]*(?:/|{_EXTENSION}))?", re.IGNORECASE)
_REST_OF_FILE_NAME: Final = re.compile(
    rf"(?: [^\s,;|:#]{{1,200}}?){{1,12}}?{_EXTENSION}(?:\?\S*)?(?![\w.])", re.IGNORECASE
)
_LOGIN: Final = re.compile(r"[^/?#]*@|[^/?#:\[]*:(?!\d+[/?#]).*@")
_HOST: Final = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}|\[.+\]")
_IPV4: Final = re.compile(r"(?:0|[1-9]\d{0,2})(?:\.(?:0|[1-9]\d{0,2})){3}")
_PRIVATE_ENDINGS: Final = {"localhost", "local", "internal", "lan", "test", "example"}
# Top-level domains that more often end the name of a file.
_FILE_ENDINGS: Final = {"zip", "mov", "md", "py", "sh", "java", "cab", "data", "new", "save"}
_BRACKETS: Final = {")": "(", "]": "[", "}": "{", "）": "（", "】": "【", "》": "《"}


class AddressError(ValueError):
    """Text that is no seed. The message quotes it and gives the cause."""

    def __init__(self, text: str, cause: str, *, is_login: bool = False) -> None:
        super().__init__(f"{shown(text)!r} {cause}")
        self.is_login = is_login


class Span(NamedTuple):
    """A stretch of text that may be an address."""

    text: str
    start: int
    end: int


def shown(text: str, limit: int = 100) -> str:
    """Text fit for a message: short, on one line, and without what may be a password."""
    text = " ".join(unicodedata.normalize("NFKC", text[:MAX_URL_LENGTH]).split())
    text = re.sub(r"(?<=//).*@|(?<!\S)[^\s:/]*:(?!//).*@", "…@", text, count=1)
    # A separator may have cut a login in two.
    text = re.sub(r"((?://|^)[\w.-]+:)(?![/\\ ]|\d+(?:/|$))[ -~]+", r"\1…", text, count=1)
    return text if len(text) <= limit else text[:limit] + "…"


def has_scheme(text: str) -> bool:
    return bool(_HAS_SCHEME.match(text.strip()))


def read_address(typed: str) -> str:
    """The normal URL of text that is one address and nothing else. Raises AddressError."""
    text = _half_width(INVISIBLE.sub("", typed).strip())
    if len(text) > MAX_URL_LENGTH:
        raise AddressError(typed, f"is longer than {MAX_URL_LENGTH} characters.")
    scheme = _HAS_SCHEME.match(text)
    rest = text[scheme.end() :] if scheme else text
    if _LOGIN.match(rest):
        if not scheme and (":" not in rest.partition("@")[0] or rest.startswith("mailto:")):
            raise AddressError(typed, "is an e-mail address, not a URL.")
        cause = "holds a login, which would be stored. Put the login in the `hosts` setting."
        raise AddressError(typed, cause, is_login=True)
    if scheme and not re.match("https?:", text, re.IGNORECASE):
        raise AddressError(typed, "does not start with http:// or https://.")
    if re.search("[\ufffd\ud800-\udfff\0-\x1f]", text):
        raise AddressError(typed, "has unreadable characters. Save the seeds as UTF-8.")
    url = normalize(text if scheme else "http://" + text)
    if url is None or not _HOST.fullmatch(host := host_of(url)) or host in ("www", "http", "https"):
        raise AddressError(typed, "has no valid host name and port." if scheme else "is no URL.")
    authority = re.split(r"[/\\?#]", rest.lstrip("/") if scheme else rest, maxsplit=1)[0]
    is_number = host.rpartition(".")[2].isdigit()
    if not authority or (is_number and not _IPV4.fullmatch(authority.partition(":")[0])):
        raise AddressError(typed, "is no URL.")
    if not scheme:
        _check_bare_host(typed, host, is_alone=rest == authority and ":" not in rest)
    return url


def _check_bare_host(typed: str, host: str, is_alone: bool) -> None:
    labels = host.split(".")
    ending = labels[-1]
    if ending.isdigit():
        looks_like = "a version number" if is_alone and len(host) == len("1.2.3.4") else None
    elif host == "localhost" or host.startswith("["):
        looks_like = None
    elif len(labels) == 1 or not (ending in _PRIVATE_ENDINGS or _suffixes().publicsuffix(ending)):
        raise AddressError(typed, "is no URL.")
    else:
        is_file = is_alone and ending in _FILE_ENDINGS and not {"www", "gov", "com"} & {*labels}
        looks_like = "a file name" if is_file else None
    if looks_like:
        raise AddressError(typed, f"looks like {looks_like}. If it is a site, put http:// first.")


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False, only_icann=True)


def _half_width(text: str) -> str:
    """Undo a Chinese input method. In a path, full-width signs may well be meant."""
    if text.isascii():
        return text
    narrow = unicodedata.normalize("NFKC", text)
    if re.match(r"[^/]*[Ａ-Ｚａ-ｚ]", text):
        return narrow.replace("。", ".")
    if re.match(r"(?:\w+[:：]//)?[^/]*／", text):
        text = text.replace("／", "/")
    start = re.match(r"(?:\w+[:：]/*)?[^/?？]*", text)
    assert start
    rest = re.sub(r"[？＆](?=[A-Za-z_]\w*[=＝])|(?<=[A-Za-z_])＝", _narrow, text[start.end() :])
    return _narrow(start).replace("。", ".") + rest


def _narrow(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def find_spans(text: str) -> Iterator[Span]:
    """What may be addresses in a line or a cell, among names, notes and punctuation."""
    position = 0
    while match := _START.search(text, position):
        start = match.start()
        if not match["scheme"] and (name := _NAME_IN_FRONT.match(text, start, match.end() + 1)):
            start = name.end()
        end = _end_of_address(text, start)
        yield Span(text[start:end], start, end)
        position = max(end, start + 1)


def _end_of_address(text: str, start: int) -> int:
    word = _match(_WORD, text, start, start + MAX_URL_LENGTH + 1)
    if start and text[start - 1] == "'" and "'" in word:
        word = re.split(r"'(?!\w)", word)[0]
    scheme = _match(_HAS_SCHEME, word, 0, len(word))
    if _HAS_SCHEME.match(word, len(scheme)) and scheme:
        return start + len(word)
    authority = _match(_AUTHORITY, word, len(scheme), len(word))
    if note := _NOTE_AFTER_HOST.search(authority):
        return start + len(scheme) + note.end()
    length = len(scheme) + len(authority)
    if scheme and ":" in authority and _LOGIN.match(word, len(scheme)):
        return start + len(word)
    if not word.startswith(tuple("/\\?#／？"), length):
        return start + len(word[:length].rstrip("."))
    for cut in _SEPARATOR.finditer(word, length):
        if separates(word[: cut.start()], cut[0], word[cut.end() :]):
            return start + len(_without_closing_marks(word[: cut.start()]))
    end = start + len(word)
    if not _COMPLETE.fullmatch(word) and (rest := _REST_OF_FILE_NAME.match(text, end)):
        is_next_address = "/" in rest[0] and re.search(r" [\w-]+\.[\w.-]+/", rest[0])
        return end if is_next_address else rest.end()
    return start + len(_without_closing_marks(word))


def _match(pattern: re.Pattern[str], text: str, start: int, end: int) -> str:
    match = pattern.match(text, start, end)
    return match[0] if match else ""


def _without_closing_marks(url: str) -> str:
    while url[-1] in _BRACKETS and url.count(url[-1]) > url.count(_BRACKETS[url[-1]]):
        url = url[:-1]
    if url[-1] in ".:：！" and _COMPLETE.fullmatch(url[:-1]):
        return url[:-1]
    return url


def separates(url: str, mark: str, after: str) -> bool:
    """Whether `mark` plainly ends the URL. Commas and the like are also legal inside one."""
    if mark == "](" or not after.strip(",;|，；、。"):
        return True
    if re.match(r"https?[:：]|www\.", after, re.IGNORECASE):
        return "=http" not in url and not (mark == "" and "?" in url)
    if mark == ";" and re.match(r"\w+=", after):
        return False
    next_word = re.split("[,;|，；、]", after, maxsplit=1)[0]
    if "?" not in url and mark in ",;|" and re.match(r"[a-z0-9.-]+\.[a-z]+(/|$)", next_word):
        try:
            return bool(read_address(next_word))
        except AddressError:
            pass
    if _FILE.search(re.split("https?:", after)[0]) or (mark in "(（【" and "/" in after):
        return False
    if _COMPLETE.fullmatch(url):
        return mark != "(" or not after.isascii()
    if not url[-1].isascii() or url[-1] == "=":
        return False
    return not mark.isascii() or (not after[0].isascii() and "?" not in url)
