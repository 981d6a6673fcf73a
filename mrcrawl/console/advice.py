"""Advice that was written for the command line, in terms of the console's settings and buttons."""

import re
from typing import Final, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mrcrawl.base.arrow import strings, with_columns
from mrcrawl.console.forms import LABELS

_REWORDED: Final = {
    r"crawl with --refresh": "check everything again",
    r"run the crawl again": "crawl again",
    r"(?:run )?mrcrawl reparse": "read the stored files again",
    r"mrcrawl mirror writes the files out": "each file's page has its original",
    r"crawl with (--[a-z-]+) (\w+)": r"set \1 to \2",
    r"crawl with (--[a-z-]+)": r"turn on \1",
    r"^--since": "Since",
    r"^--match needs": "A search needs",
}
_BUTTONS: Final = {
    "crawl": "Crawl again",
    "refresh": "Check everything again",
    "reparse": "Read the stored files again",
}
_FLAGS: Final = {f"--{name.replace('_', '-')}": name for name in LABELS}
_FLAG: Final = re.compile(rf"(?<!\S)(?:{'|'.join(_FLAGS)})(?![\w-])")


class Advice(NamedTuple):
    words: str
    settings: dict[str, str]
    actions: dict[str, str]
    """Those that the words name, each with its label."""
    adds_seeds: bool


def advice(text: str) -> Advice:
    for pattern, words in _REWORDED.items():
        text = re.sub(pattern, words, text)
    return Advice(
        words=_FLAG.sub(lambda flag: f"“{LABELS[_FLAGS[flag[0]]]}”", text),
        settings={_FLAGS[flag]: LABELS[_FLAGS[flag]] for flag in _FLAG.findall(text)},
        actions={name: label for name, label in _BUTTONS.items() if label.lower() in text},
        adds_seeds=bool(re.search(r"\bas a seed\b|\bseed list\b", text)),
    )


def with_advice(rows: pa.Table) -> pa.Table:
    """Reword the column `remedy`."""
    remedies = pc.unique(rows["remedy"]).drop_null()
    words = strings(advice(remedy).words for remedy in remedies.to_pylist())
    return with_columns(rows, remedy=words.take(pc.index_in(rows["remedy"], remedies)))
