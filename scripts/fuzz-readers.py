#!/usr/bin/env python3
"""Feed mutated files to the readers, and fail if one hangs, crashes or runs out of memory.

    scripts/fuzz-readers.py [--seconds 600] [--seed 1] [--keep FOLDER] [FILE...]

It starts from the doc, ppt and RTF files that the tests build, and from any FILE given.
"""

import argparse
import random
import sys
import time
from collections import Counter
from pathlib import Path

from mrcrawl.parse.document import Body, ParseOptions
from mrcrawl.parse.process.supervisor import parse_all

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
import documents


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the inputs that fail")
    arguments = parser.parse_args()

    built = [documents.doc(), documents.ppt(), documents.rtf()]
    given = [path.read_bytes() for path in arguments.files]
    chance = random.Random(arguments.seed)
    options = ParseOptions(parse_timeout=20, parse_memory=512 * 2**20)
    counts: Counter[str] = Counter()
    end = time.monotonic() + arguments.seconds
    while time.monotonic() < end:
        originals = chance.choices(built, k=16) + (chance.choices(given, k=16) if given else [])
        bodies = [Body(documents.URL, documents.mutated(data, chance)) for data in originals]
        for body, document in zip(bodies, parse_all(bodies, options), strict=True):
            error = document.parse_error or ""
            failed = "(parse_timeout)" in error or "(parse_memory)" in error
            counts["failed" if failed else "parse_error" if error else "read"] += 1
            if failed:
                print(f"input {counts.total()} ({document.format}): {error}")
                if arguments.keep:
                    arguments.keep.mkdir(parents=True, exist_ok=True)
                    (arguments.keep / f"{counts.total()}.{document.format}").write_bytes(body.data)
    print(
        f"{counts.total():,} inputs: {counts['read']:,} read, {counts['parse_error']:,} with a "
        f"parse_error, {counts['failed']:,} hung, crashed or ran out of memory"
    )
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
