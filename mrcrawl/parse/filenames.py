"""The name that a person who downloads a file would know it by."""

import re
import unicodedata
from contextlib import suppress
from typing import Final
from urllib.parse import unquote_to_bytes

MAX_NAME_CHARACTERS: Final = 200

_PARAMETER: Final = re.compile(
    rb'(?:^|[;\s])filename(?:\*(\d{1,2}))?(\*?)\s*=\s*(?:"(.*?)"\s*(?=;|,|$)|([^;]*))',
    re.IGNORECASE | re.DOTALL,
)
_EXTENDED: Final = re.compile(rb"([\w-]*)'[\w-]*'(.*)", re.DOTALL)
_FILE_TYPES: Final = (
    "pdf|docx?|docm|xlsx?|xls[mb]|pptx?|ppsx?|rtf|od[tsp]|ofd|wps|et|dps|zip|rar|7z|gz|tgz|bz2|xz|tar|txt|csv"
    "|xml|json|dwg|jpe?g|png|gif|tiff?|svg|webp|css|js|mp[34]|exe"
)
FILE_NAME: Final = re.compile(rf".*\S\.(?:{_FILE_TYPES})(?![a-z\d.])", re.IGNORECASE)
"""Matches up to the extension, leaving out a size that follows it."""

_SCRIPT: Final = re.compile(r"\.(?:jspx?|php\d?|as[phm]x?|do|action|cgi|[sjx]?html?)$", re.I)
_GENERIC_ANCHOR: Final = re.compile(
    r"(?:\W|\d|[点點][击擊此]|这里|此处|立即|在线|下[载載]|附件|文件|查看|预览|详情|更多"
    r"|click|here|to|download|view|open|read|more|the|file|link|attachment|pdf|word|excel)*+",
    re.IGNORECASE,
)
_ANCHOR_LABEL: Final = re.compile(r"^(?:附件|下载|点击下载|download|attachment)\s*[:：]\s*", re.I)
_MACHINE_MADE: Final = re.compile(r"[a-z]{0,2}[\da-f_-]*\d[\da-f_-]*\.\w+", re.IGNORECASE)
_UNSAFE: Final = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_GB2312: Final = re.compile(rb"(?:[\0-\x7f]|[\xb0-\xd7][\xa1-\xfe])*+")
_NO_EXTENSION: Final = ("binary", "image")
_EXTENSIONS: Final = {"text": "txt", "javascript": "js", "sitemap": "xml", "feed": "xml"}


def file_name(
    url: str, content_disposition: bytes | None, anchor: str | None, format: str
) -> str | None:
    """From the header, else the anchor or the URL. None for an ordinary web page."""
    if content_disposition and (name := _safe(_from_header(content_disposition))):
        return name
    if format == "html" and not _looks_saved(url):
        return None
    in_url = _safe(_from_url(url))
    anchor = _ANCHOR_LABEL.sub("", (anchor or "").strip()[: 2 * MAX_NAME_CHARACTERS])
    if "://" in anchor or anchor.startswith("/") or _GENERIC_ANCHOR.fullmatch(anchor):
        anchor = ""
    anchor = re.sub(r"[/\\]", "_", anchor)
    if named := FILE_NAME.match(anchor):
        return _safe(named[0])
    is_file = "." in in_url and not _SCRIPT.search(in_url)
    if is_file and not (anchor and _MACHINE_MADE.fullmatch(in_url)):
        return in_url
    if is_file:
        extension = "." + in_url.rpartition(".")[2]
    else:
        extension = "" if format in _NO_EXTENSION else "." + _EXTENSIONS.get(format, format)
    return _safe((anchor or _SCRIPT.sub("", in_url) or "index") + extension)


def decode_name(raw: bytes) -> str:
    """A name in an unstated encoding: UTF-8, GBK, or else Western European.

    Names are too short for statistical detection. Latin-1 has its high bytes singly or inside
    words. Some GBK is also valid UTF-8, but then spells a jumble of unrelated alphabets.
    """
    with suppress(UnicodeDecodeError):
        name = raw.decode()
        return raw.decode("gb2312") if _is_jumble(name) and _GB2312.fullmatch(raw) else name
    if re.search(rb"[\x80-\xff]{2}", raw) and not re.search(rb"[a-z][\xc0-\xff]{2}[a-z]", raw):
        with suppress(UnicodeDecodeError):
            return raw.decode("gb18030")
    return raw.decode("cp1252", "replace")


def _is_jumble(name: str) -> bool:
    return max(name, default="") < "\u0800" and any(
        len({unicodedata.name(character, "").partition(" ")[0] for character in run}) > 1
        for run in re.findall(r"(?<![a-zA-Z])[^\0-\x7f«»¿¡]{2,}+(?![a-zA-Z])", name)
        if not re.search("[\u0400-\u06ff]{3}", run)
    )


def _looks_saved(url: str) -> bool:
    """Whether the address names an Office file, as HTML saved under such a name does."""
    return url[-4:].lower() in (".doc", ".xls")


def _from_header(header: bytes) -> str:
    plain = b""
    extended: dict[int, bytes] = {}
    for number, star, quoted, token in _PARAMETER.findall(header[:4096]):
        value = quoted.replace(b'\\"', b'"') or token.strip().strip(b'"')
        if star or number:
            extended.setdefault(int(number or 0), value)
        else:
            plain = plain or value
    value = b"".join(extended[number] for number in sorted(extended)) or plain
    if match := _EXTENDED.match(value):
        try:
            return unquote_to_bytes(match[2]).decode(match[1].decode())
        except (LookupError, ValueError):
            value = match[2] if extended else value
    if value.startswith(b"=?"):
        return _from_mail_words(value)
    if re.search(rb"%[89a-fA-F][\da-fA-F]", value) and not re.search(rb" |%2[0bB]", value):
        value = value.replace(b"+", b" ")  # Java's URLEncoder
    if value.startswith(b"'") and value.endswith(b"'"):
        value = value[1:-1]
    return _unescaped(value)


def _from_mail_words(value: bytes) -> str:
    from email.errors import HeaderParseError
    from email.header import decode_header

    try:
        words = decode_header(value.decode("latin-1"))
    except HeaderParseError:
        return ""
    return decode_name(b"".join(w if isinstance(w, bytes) else w.encode() for w, _ in words))


def _from_url(url: str) -> str:
    """The last path segment, unless only a query value names a file."""
    path, _, query = url.partition("?")
    segment = _unescaped(path.rpartition("/")[2].partition(";")[0].encode())
    if not FILE_NAME.fullmatch(segment):
        values = (pair.rpartition("=")[2].replace("+", " ") for pair in query.split("&"))
        names = [name for v in values if FILE_NAME.fullmatch(name := _unescaped(v.encode()))]
        return min(names, key=lambda n: bool(_MACHINE_MADE.fullmatch(_safe(n))), default=segment)
    return segment


def _unescaped(value: bytes) -> str:
    if re.search(rb"%25[89a-fA-F][\da-fA-F]", value):
        value = unquote_to_bytes(value)
    return decode_name(unquote_to_bytes(value))


def _safe(name: str) -> str:
    """Without folders, control characters or leading dots, and of bounded length."""
    name = _UNSAFE.sub("", name).replace("\\", "/").rpartition("/")[2].strip(" .")
    if len(name) > MAX_NAME_CHARACTERS:
        extension = name[-8:][name[-8:].rfind(".") :]
        name = name[: MAX_NAME_CHARACTERS - len(extension)] + extension
    return name
