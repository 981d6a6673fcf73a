"""`mrcrawl parse`: read files as the crawler reads what it downloads."""

import argparse
import mimetypes
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

from mrcrawl.base.errors import CrawlError, UsageError
from mrcrawl.cli.display import cited, printable
from mrcrawl.cli.flags import add_settings, given_settings
from mrcrawl.export.writers import json_lines
from mrcrawl.parse.document import Body, Document, ParseOptions
from mrcrawl.parse.options import NO_OCR, PARSE_FLAGS, parse_options
from mrcrawl.parse.process import supervisor
from mrcrawl.parse.process.parallel import parse_on_all_cores
from mrcrawl.records import Gap
from mrcrawl.reports.trial import Trial
from mrcrawl.settings.files import Remembered, read_settings
from mrcrawl.urls.links import Link
from mrcrawl.urls.normalize import normalize

_NO_SITE: Final = "http://file.invalid/"
"""The address of a file with no --url. Its relative links are shown without this part."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a file, a URL, or - for stdin")
    parser.add_argument("--json", action="store_true", help="print one JSON object a file")
    parser.add_argument("--main-text", action="store_true", help="leave out menus and footers")
    parser.add_argument("--url", help="the file's address, for its links and for site rules")
    add_settings(parser, PARSE_FLAGS | {"preset", "hooks", "hook_timeout", "keywords"})


def run(arguments: argparse.Namespace) -> int:
    """Print each file's text. A file that cannot be parsed is a result, not a failure."""
    url = arguments.url and normalize(arguments.url)
    if arguments.url and not url:
        raise UsageError(f"--url {arguments.url}: not an http or https address.")
    for name in arguments.files:
        if name != "-" and not _is_url(name) and (Path(name).is_dir() or not Path(name).exists()):
            raise UsageError(f"{name}: {'is a folder' if Path(name).is_dir() else 'no such file'}.")
    supervisor.warm_up()
    file = read_settings(arguments.config) if arguments.config else None
    settings = Remembered().updated(given_settings(arguments), file).settings()
    trial, options = Trial(settings), replace(parse_options(settings), markdown=arguments.json)
    for name, body, parsed in _parsed(arguments.files, url, trial, options):
        document = trial.finish(body, parsed)
        if arguments.json:
            sys.stdout.buffer.write(json_lines([_record(name, document)]))
            continue
        if len(arguments.files) > 1:
            _print(f"==> {name} ({document.format}) <==")
        if settings.site_rules or settings.hooks:
            _print(printable("\n".join(_findings(trial, body, document))))
        else:
            _print(document.main_text if arguments.main_text else document.text)
        if remark := _remark(document):
            print(printable(f"{name}: {remark}"), file=sys.stderr)
    return 0


def _parsed(
    names: list[str], url: str | None, trial: Trial, options: ParseOptions
) -> Iterator[tuple[str, Body, Document]]:
    """A file that cannot be had ends the run, once those before it are done."""
    waiting: deque[tuple[str, Body]] = deque()
    failures: list[CrawlError] = []

    def bodies() -> Iterator[Body]:
        for name in names:
            try:
                body = trial.download(name) if _is_url(name) else _read(name, url)
            except CrawlError as error:
                failures.append(error)
                return
            body = replace(body, plan=trial.plan(body, not body.url.startswith(_NO_SITE)))
            waiting.append((name, body))
            yield body

    for document in parse_on_all_cores(bodies(), options):
        yield *waiting.popleft(), document
    if failures:
        raise failures[0]


def _is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def _read(name: str, url: str | None) -> Body:
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}.") from error
    address = url or _NO_SITE + quote(Path(name).name, errors="replace")
    return Body(address, data, mimetypes.types_map.get(Path(name).suffix.lower()), attached=True)


def _findings(trial: Trial, body: Body, document: Document) -> Iterator[str]:
    yield f"title: {document.title}"
    yield f"published: {document.published or '(not found)'}"
    wanted = [field.name for field in (body.plan.fields if body.plan else ())]
    found = dict.fromkeys(wanted, "(not found)") | (document.fields or {})
    for name in (name for name in found if name not in ("title", "published")):
        yield f"{name}: {found[name]}"
        if proof := (document.evidence or {}).get(name):
            yield f"    {cited(proof)}"
    yield ""
    for link in document.links:
        reason = trial.rejection(body.url, link)
        target = link.target.removeprefix(_NO_SITE)
        yield f"skip   {target} ({reason})" if reason else f"{link.kind:<6} {target} {link.anchor}"


def _record(name: str, document: Document) -> dict[str, Any]:
    record = {field.name: getattr(document, field.name) for field in fields(document)}
    del record["spellings"]
    links: list[dict[str, Any]] = [
        dict(zip(Link._fields, link, strict=True)) for link in document.links
    ]
    for link in links:
        link["target"] = link["target"].removeprefix(_NO_SITE)
    record["canonical"] = document.canonical and document.canonical.removeprefix(_NO_SITE)
    record["links"] = [link["target"] for link in links]
    source = name.encode(errors="backslashreplace").decode()
    return {"source": source, **record, "link_details": links}


def _remark(document: Document) -> str | None:
    if document.gap == Gap.SCAN:
        return "; ".join(
            filter(None, [document.parse_error, f"scanned pages were not read: {NO_OCR}"])
        )
    if document.format == "binary":
        return document.parse_error or "not a format that mrcrawl reads"
    return document.parse_error


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")
