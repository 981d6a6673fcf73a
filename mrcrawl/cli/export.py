"""mrcrawl export"""

import argparse

from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import add_output, write_output
from mrcrawl.reader import VIEWS, Store


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("table", type=str.lower, choices=list(VIEWS))
    add_output(parser)


def run(arguments: argparse.Namespace) -> int:
    write_output(Store(arguments.store).batches(arguments.table), arguments)
    return 0
