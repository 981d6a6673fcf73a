"""mrcrawl pause"""

import argparse
import shlex
import sys

from mrcrawl.cli.flags import add_store
from mrcrawl.reports.reader import Store
from mrcrawl.store.paths import STOP_FILE


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)


def run(arguments: argparse.Namespace) -> int:
    storage = Store(arguments.store).storage
    if storage.is_leased():
        storage.write(STOP_FILE, b"")
        again = f"mrcrawl crawl -o {shlex.quote(arguments.store)}"
        print(f"The crawl will commit its round and end. To go on: {again}", file=sys.stderr)
    else:
        print("No crawl is running on this store.", file=sys.stderr)
    return 0
