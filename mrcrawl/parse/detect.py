"""Tells a body's format from its bytes. Labels only settle what the bytes leave open."""

import re
from dataclasses import replace
from typing import Final

from mrcrawl.parse.document import Body
from mrcrawl.parse.draft import Draft

TAR: Final = re.compile(
    rb"(?s)[^\0].{99}[ 0-7]{6,7}[ \0].{40}[ 0-7]{6}[\0 0-7][\0 ].{101}(?:ustar|\0{5})"
)

_HEAD_BYTES: Final = 4096
_COMPRESSED: Final = re.compile(rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\0")
_IMAGE: Final = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0|\0\0\x01\0.\0"
    rb"|....ftyp(?:avif|heic)",
    re.DOTALL,
)
# Download scripts often print blank lines, a byte order mark or a warning ahead of the file.
_PADDED: Final = re.compile(
    rb"(?:\s|\xef\xbb\xbf){1,1024}(?=PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf|Rar!\x1a|7z\xbc\xaf)"
)
_PDF: Final = re.compile(rb"%PDF-\d\.\d[ \t]*[\r\n%]")
_EARLY_EXCEL: Final = (b"\x09\x00\x04\x00", b"\x09\x02\x06\x00", b"\x09\x04\x06\x00")
_ROOT: Final = re.compile(
    rb"(?:\s|\xef\xbb\xbf|<\?.*?>|<!--.*?-->|<!doctype\s+(?!html)(?:[^>\[]|\[.*?\])*+>)*+"
    rb"<(?:[\w.-]+:)?(!doctype|[a-z][\w.-]*)",
    re.IGNORECASE | re.DOTALL,
)
_ROOTS: Final = {
    b"!doctype": "html",
    b"html": "html",
    b"urlset": "sitemap",
    b"sitemapindex": "sitemap",
    b"rss": "feed",
    b"feed": "feed",
    b"svg": "image",
}
_HTML_TAG: Final = re.compile(
    rb"<(?:html|head|body|meta|script|style|div|table|p|br|h[1-6]|frameset|iframe|ul|li|span|font"
    rb"|a\s+href)[\s>/=]|\A\s*<title>",
    re.IGNORECASE,
)
_CONTROLS: Final = bytes([*range(9), *range(14, 27), *range(28, 32)])
_PAGE_LABEL: Final = re.compile(r"[^;]*(?:html|/xml)", re.IGNORECASE)
_OWN_CHARSET: Final = re.compile(rb"(?:charset|encoding)=", re.IGNORECASE)
_OFFICE_MADE: Final = re.compile(rb"(?i)content=.?(?:Microsoft (?:Word|Excel)|Word\.Doc|Excel\.Sh)")
_MHTML: Final = re.compile(rb"(?im)^content-type:\s*multipart/related")


def detect(body: Body, draft: Draft) -> tuple[str, Body]:
    """The format, and the body with any compression or leading padding taken off."""
    if _COMPRESSED.match(body.data):
        from mrcrawl.parse.unpack import unwrapped

        if (data := unwrapped(body.data, draft)) is None:
            return "tar", body
        body = replace(body, data=data, content_type=None)
    if padding := _PADDED.match(body.data):
        body = replace(body, data=body.data[padding.end() :])
    format = _by_signature(body) or _kind_of_text(body)
    if format in ("html", "xml") and body.content_type and _is_download(body):
        body = replace(body, content_type=None)
    return format, body


def possible_formats(start: Body) -> tuple[str, ...]:
    """What a body that starts so may turn out to be. With none, it may be anything."""
    data = start.data[padding.end() :] if (padding := _PADDED.match(start.data)) else start.data
    if _COMPRESSED.match(data):
        return ("tar",) if re.search(r"\.t(?:ar\.\w+|gz)(?:\?|$)", start.url) else ()
    if not data.strip() or _PDF.search(data, 1, 1024):
        return ()
    if data.startswith(b"PK") and data[2:4] in (b"\x03\x04", b"\x05\x06", b"\x07\x08"):
        return "zip", "docx", "xlsx", "pptx", "odt", "ods", "odp", "ofd"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return "doc", "xls", "ppt", "ooxml", "binary"
    start = replace(start, data=data)
    return (_by_signature(start) or _kind_of_text(start),)


def _is_download(body: Body) -> bool:
    """A saved file that names its own encoding knows better than the script that serves it."""
    is_page = _PAGE_LABEL.match(body.content_type or "")
    if is_page and body.data.find(b"schemas-microsoft-com:office", 0, 400) < 0:
        return False
    return _OWN_CHARSET.search(body.data, 0, _HEAD_BYTES) is not None and (
        not is_page or _OFFICE_MADE.search(body.data, 0, _HEAD_BYTES) is not None
    )


def _by_signature(body: Body) -> str | None:
    data = body.data
    # These come first, since what they store as it is may look like a PDF after a warning.
    if data.startswith((b"Rar!\x1a\x07", b"RE~^")):
        return "rar"
    if data.startswith(b"7z\xbc\xaf\x27\x1c"):
        return "7z"
    if TAR.match(data):
        return "tar"
    if data.startswith(b"PK\x07\x08PK"):
        return "zip"
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from mrcrawl.parse.unpack import zip_format

        return zip_format(data)
    if data.startswith(b"%PDF-") or (_PDF.search(data, 0, 1024) and b"endobj" in data[:65536]):
        return None if data[:1] == b"<" and b"</html>" in data[-64:] else "pdf"
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        from mrcrawl.parse.office.ole import ole_format

        return ole_format(body)
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if data.startswith(_EARLY_EXCEL):
        return "xls"
    return "image" if _IMAGE.match(data) else None


def _kind_of_text(body: Body) -> str:
    head = body.data[:_HEAD_BYTES]
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        head = head.decode("utf-16", "ignore").encode()
    elif "utf-16" in (body.content_type or "").lower():
        head = head.replace(b"\0", b"")
    match = _ROOT.match(head)
    root = match[1].lower() if match else b""
    if root in _ROOTS and not (root == b"svg" and _HTML_TAG.search(head)):
        return _ROOTS[root]
    if root == b"rdf" and b"purl.org/rss" in head:
        return "feed"
    label = (body.content_type or "").partition(";")[0].strip().lower()
    if len(head) - len(head.translate(None, _CONTROLS)) > 2 + len(head) // 50:
        return "html" if _HTML_TAG.match(head.lstrip(b"\0 \t\r\n")) else "binary"
    path = body.url.partition("?")[0].lower()
    if root or head.lstrip().startswith(b"<!--"):
        is_xml = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<?xml") or "/xml" in label
        tagged = _HTML_TAG.match(b"<" + root + b">") if is_xml else _HTML_TAG.search(head)
        return "html" if tagged or (not is_xml and ("html" in label or not root)) else "xml"
    if label == "text/css" or path.endswith(".css"):
        return "css"
    if re.match(rb'(?:\s|\xef\xbb\xbf)*(?:\{\s*["}]|\[\s*[{\["\]])', head):
        return "json"
    if label.endswith(("javascript", "ecmascript")) or path.endswith((".js", ".mjs")):
        return "javascript"
    if b"mime-version:" in head[:1024].lower() and _MHTML.search(head):
        return "mhtml"
    if "html" in label:
        return "html" if b"<" in head or not head.strip() else "text"
    return "html" if label != "text/plain" and re.search(rb"(?i)<html[\s>]", head) else "text"
