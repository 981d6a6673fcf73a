"""mrcrawl changes"""

import argparse
import sys

from mrcrawl.cli.display import printable
from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import add_output, write_output
from mrcrawl.cli.sites import sites_to_look_at
from mrcrawl.reports.health import Sites
from mrcrawl.reports.reader import Store


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument(
        "--since",
        metavar="WHEN",
        help="from this pass, date or time ago, such as 3, 2025-03-31 or 7d; "
        "by default, the last pass",
    )
    parser.add_argument(
        "--match",
        metavar="QUERY",
        action="append",
        help="keep pages that match a query as in `mrcrawl search`, with their attachments; "
        "commas part alternatives, as does repeating the flag",
    )
    parser.add_argument(
        "--lists", action="store_true", help="also show lists whose entries have only come and gone"
    )
    add_output(parser)


def run(arguments: argparse.Namespace) -> int:
    store = Store(arguments.store)
    rows = store.changes(arguments.since, arguments.match, arguments.lists)
    sites = Sites(store)
    notes = {"Sites to check": sheet} if (sheet := sites.table()) else {}
    write_output(rows, store, arguments, "changes", notes)
    if lines := list(sites_to_look_at(sites)):
        print(printable("\n".join(["These rows may not be all.", *lines])), file=sys.stderr)
    passes = store.commit.passes
    if passes and passes[-1].finished_at is None:
        print(f"Pass {len(passes)} is unfinished, so more may come.", file=sys.stderr)
    elif passes and (dropped := passes[-1].dropped):
        print(
            f"Pass {len(passes)} is incomplete, so more may come. Sites that stopped answering: "
            f"{dropped:,}, such as {', '.join(passes[-1].dropped_examples)}.",
            file=sys.stderr,
        )
    return 0
