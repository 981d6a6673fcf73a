"""mrcrawl export"""

import argparse

import pyarrow as pa

from mrcrawl.base.errors import UsageError
from mrcrawl.cli.flags import add_store
from mrcrawl.cli.output import add_output, write_output
from mrcrawl.reports.reader import VIEWS, Store


def configure(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument("table", type=str.lower, choices=list(VIEWS))
    add_output(parser)
    parser.add_argument("--on-topic", action="store_true", help="leave out off-topic pages")


def run(arguments: argparse.Namespace) -> int:
    store = Store(arguments.store)
    if arguments.on_topic and arguments.table != "pages":
        raise UsageError("--on-topic is for the table pages.")
    if arguments.on_topic and not store.settings.has_topic:
        raise UsageError("--on-topic needs a topic. Give the store one: mrcrawl crawl --topic.")
    rows = store.batches(arguments.table)
    if arguments.on_topic:
        kept = (batch.filter(batch["on_topic"]) for batch in store.batches("pages"))
        rows = pa.RecordBatchReader.from_batches(rows.schema, kept)
    write_output(rows, store, arguments)
    return 0
