"""mrcrawl mirror"""

import argparse
import sys
from collections.abc import Iterator
from functools import partial

from mrcrawl.base.arrow import conform, to_rows
from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import output_path
from mrcrawl.export.mirror import Original, write_mirror
from mrcrawl.records import HTMLPage
from mrcrawl.reports.pages import current_pages
from mrcrawl.reports.reader import Store
from mrcrawl.store.tables import PAGES


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("folder", metavar="FOLDER")


def run(arguments: argparse.Namespace) -> int:
    store = Store(arguments.store)
    count = write_mirror(_originals(store), output_path(arguments.folder, store))
    print(f"Wrote {count:,} files to {arguments.folder}.", file=sys.stderr)
    return 0


def _originals(store: Store) -> Iterator[Original]:
    columns = ["url", "filename", "format", "size", "truncated"]
    columns += ["warc_file", "warc_offset", "warc_length"]
    for bucket in store.commit.filled(PAGES):
        for piece in current_pages(store, bucket, columns):
            for page in to_rows(HTMLPage, conform(HTMLPage, piece)):
                if page.truncated:
                    print(f"Left out, as it was cut at max_bytes: {page.url}", file=sys.stderr)
                else:
                    yield Original(page.url, page.filename, page.format, partial(store.body, page))
