"""Split the lines of a text file into cells, by whichever separator it uses."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Final

from mrcrawl.base.errors import UsageError
from mrcrawl.seeds.addresses import find_spans, has_scheme, separates, shown
from mrcrawl.seeds.header import read_header
from mrcrawl.seeds.table import Row, is_comment

_SEPARATORS: Final = "\t,;|，；"
_SAMPLE_LINES: Final = 500
_MAX_LINES_IN_A_CELL: Final = 100
_SEPARATOR_HINT: Final = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_MARKUP: Final = re.compile(r"\s*(?:<(?:\?xml|!doctype|html|table|meta)|\{\\rtf|%PDF|MIME-V)", re.I)


def text_rows(
    lines: Iterator[str], name: str, is_table: bool, report: Callable[[int, str], None]
) -> Iterator[Row]:
    """Numbered rows. `is_table` says that the file's name promises columns."""
    sample = list(islice(lines, _SAMPLE_LINES))
    start = "".join(sample)
    if "\0" in start or _MARKUP.match(start):
        raise UsageError(
            f"{name}: this is not plain text or a workbook. "
            "Save the seeds as UTF-8 text, CSV or xlsx."
        )
    hint = _SEPARATOR_HINT.fullmatch(sample[0]) if sample else None
    if hint:
        sample[0] = ""
    separator, width = _layout(sample, hint[1] if hint else _SEPARATORS, is_table)
    numbered = enumerate(chain(sample, lines), 1)
    if separator is None:
        for number, line in numbered:
            yield number, [line.strip()]
        return
    for number, cells in _split_rows(numbered, separator):
        try:
            yield number, _mend(cells, separator, width) if any(cells[width:]) else cells
        except ValueError as error:
            report(number, str(error))


def _layout(sample: list[str], separators: str, is_table: bool) -> tuple[str | None, int]:
    """The separator and the number of columns, from the header or else the lines with URLs."""
    with_urls, outside_urls = [], []
    for line in sample:
        line = line[:2000]
        spans = [span for span in find_spans(line) if re.search(r"[a-z]{2}|:\d", span.text, re.I)]
        if spans and not is_comment(line.strip(' "')):
            with_urls.append(line)
            for span in reversed(spans):
                line = line[: span.start] + line[span.end :]
            outside_urls.append(re.sub(r'"[^"]*"', "", line.strip()))
        elif not with_urls or not any(has_scheme(s.text) for s in find_spans(with_urls[0])):
            for separator in separators:
                cells = _split(line, separator)
                header = read_header(cells)
                if header and _width(cells) > 1 and (header.urls or header.priority is not None):
                    return separator, _width(cells)

    def votes(separator: str) -> float:
        having = sum(separator in re.sub(r";\w+=", "", line) for line in with_urls)
        plain = sum(separator in line for line in outside_urls)
        if is_table and having == len(with_urls) > 0 and not has_one_column:
            return plain + 0.5
        return plain if 2 * having > len(with_urls) else 0

    has_one_column = any(read_header([line], among_data=True) for line in sample[:20])
    separator = max(separators, key=votes)
    if not votes(separator):
        return None, 1
    widths = Counter(sorted(_width(_split(line, separator)) for line in with_urls))
    return separator, widths.most_common(1)[0][0]


def _width(cells: list[str]) -> int:
    return max((n for n, cell in enumerate(cells, 1) if cell), default=0)


def _split_rows(numbered: Iterator[tuple[int, str]], separator: str) -> Iterator[Row]:
    """A quoted cell may span lines, but a quote that never closes costs no other line."""
    mark = re.escape(separator)
    quoted = r' *"(?:[^"]|"")*+'
    closed = rf'(?:{quoted}"[^\S{mark}]*+|(?! *")[^{mark}]*+)'
    whole_row = re.compile(rf"(?:{closed}{mark})*+{closed}")
    open_row = re.compile(rf"(?:{closed}{mark})*+{quoted}")
    ahead: deque[tuple[int, str]] = deque()
    while item := (ahead.popleft() if ahead else next(numbered, None)):
        number, line = item
        if '"' in line and open_row.fullmatch(line) and not line.startswith("# "):
            ahead.extend(islice(numbered, _MAX_LINES_IN_A_CELL - len(ahead)))
            joined = line
            for count, (_, following) in enumerate(ahead, 1):
                joined += following
                if '"' in following and not open_row.fullmatch(joined):
                    if whole_row.fullmatch(joined):
                        line = joined
                        for _ in range(count):
                            ahead.popleft()
                    break
        is_quoted = '"' in line and not open_row.fullmatch(line)
        yield number, _split(line if is_quoted else line.replace('"', ""), separator)


def _split(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _mend(cells: list[str], separator: str, width: int) -> list[str]:
    """A row with too many cells may hold a URL with the separator in it, and no quotes."""
    column = next((n for n, cell in enumerate(cells) if has_scheme(cell)), None)
    if column is None or separator == "\t" or is_comment(cells[0]):
        return cells
    url, after = cells[column], separator.join(cells[column + 1 : _width(cells)])
    if not after or separates(url, separator, after) or " " in cells[column + 1]:
        return cells
    if column == width - 1 and re.search(r"[?/.=]", url.rpartition("/")[2] + after):
        return [*cells[:column], url + separator + after]
    raise ValueError(
        f"the row has more cells than the others, so {shown(url)!r} may go on after the "
        f"{separator!r}. Put the whole URL in double quotes, and any other cell with that sign."
    )
