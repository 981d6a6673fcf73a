"""mrcrawl mirror"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final

from mrcrawl.base.arrow import conform, to_rows
from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import add_permitted, output_path
from mrcrawl.export.mirror import Original, write_mirror
from mrcrawl.export.names import markdown_name
from mrcrawl.records import HTMLPage
from mrcrawl.reports.markdown import markdown_of
from mrcrawl.reports.pages import PERMITTED, current_pages
from mrcrawl.reports.reader import Store
from mrcrawl.store.tables import PAGES

_COLUMNS: Final = (
    "url filename format size truncated warc_file warc_offset warc_length noindex opt_out".split()
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument(
        "--markdown", action="store_true", help="write each main text as Markdown instead"
    )
    add_permitted(parser)


def run(arguments: argparse.Namespace) -> int:
    store = Store(arguments.store)
    files = (_markdown_files if arguments.markdown else _originals)(store, arguments.permitted)
    count = write_mirror(files, output_path(arguments.folder, store))
    print(f"Wrote {count:,} files to {arguments.folder}.", file=sys.stderr)
    return 0


def _originals(store: Store, permitted: bool) -> Iterator[Original]:
    for pages in _pages(store, permitted, _COLUMNS):
        for page in pages:
            if page.truncated:
                print(f"Left out, as it was cut at max_bytes: {page.url}", file=sys.stderr)
            else:
                yield Original(page.url, page.filename, page.format, partial(store.body, page))


def _markdown_files(store: Store, permitted: bool) -> Iterator[Original]:
    """The files are read in the order in which they are named, so a second scan gives the texts."""

    def with_text(columns: Sequence[str]) -> Iterator[list[HTMLPage]]:
        return ([p for p in pages if p.main_text] for pages in _pages(store, permitted, columns))

    texts = (
        f"{text}\n".encode()
        for pages in with_text(HTMLPage._fields)
        for text in markdown_of(store.storage, store.settings, pages)
    )
    for pages in with_text([*_COLUMNS, "main_text"]):
        for page in pages:
            name = markdown_name(page.url, page.filename, page.format)
            yield Original(page.url, name, "md", texts.__next__)


def _pages(store: Store, permitted: bool, columns: Sequence[str]) -> Iterator[list[HTMLPage]]:
    for bucket in store.commit.filled(PAGES):
        for piece in current_pages(store, bucket, columns):
            piece = piece.filter(PERMITTED) if permitted else piece
            yield to_rows(HTMLPage, conform(HTMLPage, piece))
