"""mrcrawl inject"""

import argparse
import shlex
import sys

from mrcrawl.cli.crawl import add_seeds_and_store
from mrcrawl.cli.display import log_lines
from mrcrawl.cli.flags import RUNNER_FLAGS, add_settings, given_settings
from mrcrawl.crawler import Crawler


def configure(parser: argparse.ArgumentParser) -> None:
    add_seeds_and_store(parser)
    add_settings(parser, RUNNER_FLAGS | {"buckets"})


def run(arguments: argparse.Namespace) -> int:
    with log_lines():
        crawler = Crawler(arguments.output, given_settings(arguments), arguments.config)
        added = crawler.inject(arguments.seeds)
    if added is None:
        message = "The store is in use. The running crawl, or the next, will take the seeds in."
    else:
        message = (
            f"New seeds: {added:,}. To crawl: mrcrawl crawl -o {shlex.quote(arguments.output)}"
        )
    print(message, file=sys.stderr)
    return 0
