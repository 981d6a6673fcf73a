"""Where a command's table goes, and in which format."""

import argparse
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from mrcrawl.base.errors import UsageError
from mrcrawl.export.writers import FORMATS, write_table
from mrcrawl.store.layout import StoreFiles, real_path
from mrcrawl.store.snapshot import Snapshot


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=list(FORMATS),
        help="by default the file's ending says, or else jsonl",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="instead of standard output")


def add_permitted(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--permitted",
        action="store_true",
        help="leave out pages that say noindex, or opt out of AI or text and data mining",
    )


def output_path(typed: str, store: Snapshot) -> Path:
    """The place that a user has named, unless it is among the files of this store or another."""
    if "://" in typed:
        raise UsageError(f"{typed}: only a place on disk can be written to.")
    path = Path(typed).expanduser()
    StoreFiles(store.storage.uri).refuse(path)
    return path


def write_output(
    rows: pa.RecordBatchReader,
    store: Snapshot,
    arguments: argparse.Namespace,
    notes: Mapping[str, pa.Table] | None = None,
) -> None:
    """A workbook gets a further sheet for each of the `notes`."""
    path = None if arguments.output in (None, "-") else output_path(arguments.output, store)
    ending = path.suffix[1:].lower() if path else ""
    if not arguments.format and ending in ("xls", "tsv", "ods"):
        raise UsageError(f"{path}: .{ending} cannot be written. Use .xlsx or .csv.")
    if path and path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file, such as {path / 'table.xlsx'}.")
    format = arguments.format or (ending if ending in FORMATS else "jsonl")
    if path is None:
        if format in ("xlsx", "parquet") and sys.stdout.isatty():
            raise UsageError(f"{format} is not text. Name a file with -o.")
        write_table(rows, format, sys.stdout.buffer, notes)
    elif path.exists() and not real_path(path).is_file():
        with path.open("wb") as stream:
            write_table(rows, format, stream, notes)
    else:
        # An export that fails must not take the place of the last good one.
        target = real_path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".mrcrawl-{uuid.uuid4().hex[:8]}")
        try:
            with draft.open("wb") as stream:
                count = write_table(rows, format, stream, notes)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        print(f"Wrote {count:,} rows to {path}.", file=sys.stderr)
