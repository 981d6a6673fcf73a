"""mrcrawl export"""

import argparse
import sys
from typing import Final

from mrcrawl.base.errors import UsageError
from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import add_output, add_permitted, is_for_a_sheet, write_output
from mrcrawl.reports.reader import PAGE_OPTIONS, VIEWS, Store
from mrcrawl.store.tables import PAGES

_MANY_PAGES: Final = 5000
_NO_FIELDS: Final = (
    "Notices are pages with fields, and this store has none. "
    "Give it some: mrcrawl reparse STORE --preset tenders"
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("table", type=str.lower, choices=list(VIEWS))
    add_output(parser)
    parser.add_argument("--on-topic", action="store_true", help="leave out off-topic pages")
    add_permitted(parser)
    parser.add_argument(
        "--since",
        metavar="WHEN",
        help="only the notices that are new, amended or gone since this pass, date or time ago",
    )
    parser.add_argument(
        "--markdown",
        action=argparse.BooleanOptionalAction,
        help="give pages the column markdown, for which every body is read again; "
        "by default in all formats but csv and xlsx",
    )


def run(arguments: argparse.Namespace) -> int:
    store = Store(arguments.store)
    options = {name: True for name in PAGE_OPTIONS if getattr(arguments, name)}
    if options and arguments.table != "pages":
        raise UsageError(f"--{min(options).replace('_', '-')} is for the table pages.")
    if arguments.table == "notices":
        if not store.columns.names:
            print(_NO_FIELDS, file=sys.stderr)
        write_output(store.notices(arguments.since), store, arguments, "notices")
        return 0
    if arguments.since is not None:
        raise UsageError("--since is for the table notices, and for mrcrawl changes.")
    if arguments.on_topic and not store.settings.has_topic:
        raise UsageError("--on-topic needs a topic. Give the store one: mrcrawl crawl --topic.")
    if arguments.table == "pages" and arguments.markdown is None and not is_for_a_sheet(arguments):
        options["markdown"] = True
        files = (file for n in store.commit.filled(PAGES) for file in store.files(PAGES, n))
        if sum(file.rows for file in files) > _MANY_PAGES:
            print("Reading every body for its Markdown; --no-markdown is quicker.", file=sys.stderr)
    write_output(
        store.batches(arguments.table, None, None, **options), store, arguments, arguments.table
    )
    return 0
