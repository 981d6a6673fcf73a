"""mrcrawl sql"""

import argparse
import sys

from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import add_output
from mrcrawl.cli.terminal import show_or_write
from mrcrawl.reports.reader import Store


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument(
        "query",
        metavar="QUERY",
        help='such as "SELECT url, title FROM pages" or "DESCRIBE urls"; - reads standard input',
    )
    add_output(parser)


def run(arguments: argparse.Namespace) -> int:
    store = Store(arguments.store)
    rows = store.sql(sys.stdin.read() if arguments.query == "-" else arguments.query)
    show_or_write(rows, store, arguments, "query")
    return 0
