"""mrcrawl set"""

import argparse
import sys

from mrcrawl.base.errors import UsageError
from mrcrawl.cli.display import log_lines
from mrcrawl.cli.flags import add_settings, add_store, given_settings
from mrcrawl.crawler import Crawler
from mrcrawl.settings import RUN_ONLY, Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "mrcrawl set STORE [--config FILE] [settings]"
    add_store(parser)
    add_settings(parser, Settings.model_fields.keys() - RUN_ONLY)


def run(arguments: argparse.Namespace) -> int:
    settings = given_settings(arguments)
    if not (settings.given() or arguments.config):
        raise UsageError("Name a setting, such as --depth 5, or a file of them with --config.")
    with log_lines():
        Crawler(arguments.store, settings, arguments.config).remember()
    print("The settings are saved. The next crawl applies them.", file=sys.stderr)
    return 0
