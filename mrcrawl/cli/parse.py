"""`mrcrawl parse`: read files as the crawler reads what it downloads."""

import argparse
import json
import mimetypes
import sys
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

from mrcrawl.errors import UsageError
from mrcrawl.parse import supervisor
from mrcrawl.parse.document import Body, Document, ParseOptions
from mrcrawl.urls.normalize import normalize

_NO_SITE: Final = "http://file.invalid/"
"""The address of a file with no --url. Its relative links are shown without this part."""


def configure(parser: argparse.ArgumentParser) -> None:
    defaults = ParseOptions()
    parser.add_argument("files", nargs="+", metavar="FILE", help="a document, or - for stdin")
    parser.add_argument("--json", action="store_true", help="print one JSON object a file")
    parser.add_argument("--main-text", action="store_true", help="leave out menus and footers")
    parser.add_argument("--url", help="the address to resolve relative links against")
    parser.add_argument("--assets", action="store_true", help="list images, styles and scripts too")
    parser.add_argument(
        "--pdf-reader",
        choices=("pdfium", "pdfminer"),
        default=defaults.pdf_reader,
        help="which library reads PDF text first (default: %(default)s)",
    )
    parser.add_argument(
        "--parse-timeout",
        type=float,
        default=defaults.parse_timeout,
        metavar="SECONDS",
        help="the time limit for one file (default: %(default)g)",
    )
    parser.add_argument(
        "--parse-memory",
        type=int,
        default=defaults.parse_memory,
        metavar="BYTES",
        help="the memory limit of the parser (default: %(default)d)",
    )


def run(arguments: argparse.Namespace) -> int:
    """Print each file's text. A file that cannot be parsed is a result, not a failure."""
    url = arguments.url and normalize(arguments.url)
    if arguments.url and not url:
        raise UsageError(f"--url {arguments.url}: not an http or https address.")
    if not 0 < arguments.parse_timeout < 1e9 or not 0 < arguments.parse_memory <= sys.maxsize:
        raise UsageError("--parse-timeout and --parse-memory must be positive numbers.")
    for name in arguments.files:
        if name != "-" and (Path(name).is_dir() or not Path(name).exists()):
            cause = "is a folder" if Path(name).is_dir() else "no such file"
            raise UsageError(f"{name}: {cause}. `mrcrawl parse` reads files on this machine.")
    options = ParseOptions(
        arguments.parse_timeout, arguments.parse_memory, arguments.pdf_reader, arguments.assets
    )
    supervisor.warm_up()
    documents = supervisor.parse_all(_bodies(arguments.files, url), options)
    for name, document in zip(arguments.files, documents, strict=True):
        if arguments.json:
            _print(json.dumps(_record(name, document), ensure_ascii=False).translate(_LINE_ENDS))
            continue
        if len(arguments.files) > 1:
            _print(f"==> {name} ({document.format}) <==")
        _print(document.main_text if arguments.main_text else document.text)
        if remark := _remark(document):
            print(f"{name}: {remark}", file=sys.stderr)
    return 0


# JSON allows these raw, but many programs end a line at them.
_LINE_ENDS: Final = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _bodies(names: list[str], url: str | None) -> Iterator[Body]:
    for name in names:
        try:
            data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        except OSError as error:
            raise UsageError(f"{name}: {error.strerror}.") from error
        address = url or _NO_SITE + quote(Path(name).name, errors="replace")
        yield Body(address, data, mimetypes.types_map.get(Path(name).suffix.lower()))


def _record(name: str, document: Document) -> dict[str, Any]:
    record = {field.name: getattr(document, field.name) for field in fields(document)}
    links = [link._replace(target=link.target.removeprefix(_NO_SITE)) for link in document.links]
    record["links"] = [link.target for link in links]
    return {"source": name, **record, "link_details": [link._asdict() for link in links]}


def _remark(document: Document) -> str | None:
    if document.scanned:
        return document.parse_error or "a scan: its pages are pictures, with no text to read"
    if document.format == "binary":
        return document.parse_error or "not a format that mrcrawl reads"
    return document.parse_error


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
