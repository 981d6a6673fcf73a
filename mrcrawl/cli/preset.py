"""mrcrawl preset"""

import argparse
import sys

from mrcrawl.settings import presets


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=str.lower, choices=presets.shipped())


def run(arguments: argparse.Namespace) -> int:
    sys.stdout.buffer.write(presets.file_of(arguments.name).read_bytes())
    return 0
