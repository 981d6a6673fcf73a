"""mrcrawl rules"""

import argparse
import sys

from mrcrawl.base.errors import UsageError
from mrcrawl.cli.flags import add_store
from mrcrawl.reports.learnt import as_toml, learnt_rules
from mrcrawl.reports.reader import Store
from mrcrawl.urls.normalize import host_of, normalize


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("host", metavar="HOST", nargs="?", help="only this host and its subdomains")


def run(arguments: argparse.Namespace) -> int:
    store, host = Store(arguments.store), arguments.host and _host(arguments.host.strip())
    if rules := learnt_rules(store, host):
        print(as_toml(store, rules), end="")
    else:
        print(f"Nothing has been learnt of {host or 'any site'}.", file=sys.stderr)
    return 0


def _host(typed: str) -> str:
    if not (url := normalize(typed if "://" in typed else f"http://{typed}")):
        raise UsageError(f"{typed!r} is no host name.")
    return host_of(url)
