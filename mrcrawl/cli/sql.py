"""mrcrawl sql"""

import argparse
import sys

from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import add_output, write_output
from mrcrawl.cli.terminal import is_for_terminal, show_table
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
    if is_for_terminal(arguments):
        show_table(rows)
    else:
        write_output(rows, store, arguments, "query")
    return 0
