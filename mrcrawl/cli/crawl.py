"""mrcrawl crawl"""

import argparse
import shlex
import sys

from mrcrawl.cli.display import live_progress, printable
from mrcrawl.cli.flags import add_settings, given_settings
from mrcrawl.cli.status import summary
from mrcrawl.crawler import Crawler
from mrcrawl.driver.progress import Ending
from mrcrawl.reports.health import Sites
from mrcrawl.reports.reader import Store

_EXAMPLES = """\
  mrcrawl crawl https://example.org/ -o crawl --depth 2 --contact you@example.org
  mrcrawl crawl -o crawl        resume it, or revisit what is due

The store remembers its seeds and settings. A TIME is typed as 90s, 15m, 2h or 1d,
and a SIZE as 500kB or 2GiB."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "mrcrawl crawl [SEED ...] -o STORE [--config FILE] [settings]"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.description = f"{parser.description}\n\n{_EXAMPLES}"
    add_seeds_and_store(parser)
    add_settings(parser)


def add_seeds_and_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "seeds", nargs="*", metavar="SEED", help="a URL, or a txt, CSV or Excel file of URLs"
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="STORE",
        help="a folder, or an hdfs:// or s3:// URI",
    )


def run(arguments: argparse.Namespace) -> int:
    settings = given_settings(arguments)
    try:
        with live_progress() as watch:
            crawler = Crawler(arguments.output, settings, arguments.config, watch)
            progress = crawler.run(arguments.seeds)
    except KeyboardInterrupt:
        again = f"mrcrawl crawl -o {shlex.quote(arguments.output)}"
        print(f"Interrupted. To go on: {again}", file=sys.stderr)
        raise
    store = Store(arguments.output)
    print(
        printable("\n".join(["", *summary(store, Sites(store), arguments.output)])), file=sys.stderr
    )
    if not store.commit.pages:
        print("mrcrawl: the store has no page.", file=sys.stderr)
    failed = progress.ending == Ending.DISK_FULL or progress.unanswered
    return 1 if failed or not store.commit.pages else 0
