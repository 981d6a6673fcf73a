"""mrcrawl index"""

import argparse
import sys

from mrcrawl.cli.display import log_lines
from mrcrawl.cli.flags import RUNNER_FLAGS, add_settings, add_store, given_settings
from mrcrawl.crawler import Crawler
from mrcrawl.driver.indexing import update_index


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("--rebuild", action="store_true", help="index every page afresh")
    add_settings(parser, RUNNER_FLAGS)


def run(arguments: argparse.Namespace) -> int:
    crawler = Crawler(arguments.store, given_settings(arguments), arguments.config)
    with log_lines(), crawler.session() as session:
        done, pages = update_index(session, arguments.rebuild), session.draft.pages
    print(
        f"The index is up to date. Pages: {pages:,} in all, "
        f"{done['indexed']:,} indexed now, {done['dropped']:,} dropped.",
        file=sys.stderr,
    )
    return 0
