"""Turn rows of cells into seeds, and say which rows hold none."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Final, NamedTuple

from mrcrawl.base.text import guess_note
from mrcrawl.seeds.addresses import (
    INVISIBLE,
    PLAIN_URL,
    AddressError,
    Span,
    find_spans,
    has_scheme,
    read_address,
    shown,
)
from mrcrawl.seeds.header import Header, read_header
from mrcrawl.seeds.priorities import Priorities
from mrcrawl.urls.normalize import domain_of, host_of, normalize

Row = tuple[int, list[str]]
"""A row's number in its file, and its cells without surrounding space."""

_MAX_TITLE_ROWS: Final = 50
_SAMPLE_ROWS: Final = 500
_COMMENT: Final = re.compile(r"[#＃](?!\d{1,3}(?:$|[,;\s]))|//(?![\w-]+\.\w)|; ")
_TRAILING_COMMENT: Final = re.compile(r"\s(?:[#＃]|// ).*")
_RULE: Final = re.compile(r"[\s\"'`,;|:=*_\[\]-]*")
# Seven digits or a leading zero make a telephone number or a code.
_SMALL_NUMBER: Final = re.compile(r"[+-]?(?:(?:0|[1-9]\d{0,5})(?:[.,]\d+)?|\.\d+)")


class Seed(NamedTuple):
    url: str
    priority: float = 0.0


class _Found(NamedTuple):
    url: str
    span: Span
    column: int


def is_comment(first_cell: str) -> bool:
    return bool(_COMMENT.match(first_cell))


def table_seeds(
    rows: Iterable[Row],
    report: Callable[[int, str], None],
    *,
    number_is_priority: bool = False,
    guesses: Sequence[str] = (),
) -> Iterator[Seed]:
    """The seeds of one file or sheet. `number_is_priority` applies where no header says more.

    `guesses` are the encodings that have been guessed for the rows so far.
    """
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    # A trial reading finds the decimal mark, which the first priorities may not show.
    trial = _Table(lambda *_: None, number_is_priority, ())
    for row in sample:
        trial.read(*row)
    table = _Table(report, number_is_priority, guesses)
    table.priorities.marks = trial.priorities.marks
    is_plain = PLAIN_URL.fullmatch
    for number, cells in chain(sample, rows):
        if (
            table.is_list
            and len(cells) == 1
            and is_plain(cells[0])
            and (url := normalize(cells[0]))
        ):
            yield Seed(url)
        else:
            yield from table.read(number, cells)
    table.report_titles()
    table.priorities.report_doubt()


class _Table:
    def __init__(
        self, report: Callable[[int, str], None], number_is_priority: bool, guesses: Sequence[str]
    ) -> None:
        self._report = report
        self._guesses = guesses
        self._named_guesses: set[str] = set()
        self.priorities = Priorities(report)
        self._number_is_priority = number_is_priority
        self._header = Header([], [], None)
        self._has_data = False
        self._titles: list[tuple[int, str]] = []
        """Rows without a URL at the top: a title if a header follows, and otherwise mistakes."""
        self._unread_columns: set[int] = set()
        self.is_list = False
        """Whether a row that is just a URL needs no further look."""

    def read(self, number: int, cells: list[str]) -> list[Seed]:
        cells = [cell if cell.isascii() else INVISIBLE.sub("", cell).strip() for cell in cells]
        first = next((cell for cell in cells if not _RULE.fullmatch(cell)), None)
        if first is None:
            return []
        if is_comment(first.lstrip('"')):
            # The first column may be called "#", and some programs put that before a header.
            if not self._has_data and (header := read_header(cells, among_data=True)):
                self._start(header)
            return []
        columns = self._header.urls or range(len(cells))
        found, errors = _addresses(cells, columns)
        if not found and not errors and self._header.urls:
            found, errors = _addresses(cells, self._header.spares)
        among_data = self._has_data or bool(self._header.urls)
        if not found and not errors and (header := read_header(cells, among_data=among_data)):
            self._start(header)
            return []
        if not found:
            self._report_no_url(number, cells, first, errors)
            return []
        self.report_titles()
        self._has_data = True
        self.is_list = 0 in columns
        for error in errors:
            self._report(number, error)
        self._report_unread_columns(number, cells, found[0].column)
        if self._guesses:
            self._report_guess(number, cells, found)
        priority = self._priority(number, cells, found[-1])
        return [Seed(url, priority) for url in dict.fromkeys(each.url for each in found)]

    def _start(self, header: Header) -> None:
        self._titles.clear()
        if len([name for name in header.names if name]) > 1:
            self._header = header
            self._number_is_priority = False
            self.is_list = False

    def _report_no_url(self, number: int, cells: list[str], first: str, errors: list[str]) -> None:
        if errors:
            for error in errors:
                self._report(number, error)
            return
        text = first
        if self._header.urls:
            column = self._header.urls[0]
            text = "".join(cells[column : column + 1])
        try:
            read_address(text)
            cause = f"{shown(text)!r} reads as a name. If it is a site, put http:// first."
        except AddressError as error:
            cause = str(error) if text else f"{shown(first)!r} has no URL in the URL column."
        self._titles.append((number, cause))
        if self._has_data or self._header.names or len(self._titles) > _MAX_TITLE_ROWS:
            self.report_titles()

    def report_titles(self) -> None:
        for number, cause in self._titles:
            self._report(number, cause)
        self._titles.clear()

    def _report_unread_columns(self, number: int, cells: list[str], used: int) -> None:
        read = [*self._header.urls, used]
        for column, cell in enumerate(cells if self._header.urls else ()):
            if column not in read and column not in self._unread_columns and has_scheme(cell):
                self._unread_columns.add(column)
                self._report(
                    number,
                    f"column {column + 1} holds URLs too. They are no seeds unless its header "
                    'ends in "URL".',
                )

    def _report_guess(self, number: int, cells: list[str], found: list[_Found]) -> None:
        """Name the encoding at the first URL whose letters, or whose end, depend on it."""
        for _, span, column in found:
            is_doubtful = not cells[column][span.start : span.end + 1].isascii()
            if is_doubtful and (encoding := self._guesses[-1]) not in self._named_guesses:
                self._named_guesses.add(encoding)
                self._report(number, guess_note(encoding, shown(span.text)))

    def _priority(self, number: int, cells: list[str], last: _Found) -> float:
        column = self._header.priority
        if column is not None:
            text = "".join(cells[column : column + 1])
        elif self._number_is_priority:
            text = " ".join([cells[last.column][last.span.end :], *cells[last.column + 1 :]])
            text = _TRAILING_COMMENT.sub("", text).strip().strip("\"',;|，； \t")
            if not _SMALL_NUMBER.fullmatch(unicodedata.normalize("NFKC", text)):
                return 0.0
        else:
            return 0.0
        return self.priorities.read(number, text) if text else 0.0


def _addresses(cells: list[str], columns: Iterable[int]) -> tuple[list[_Found], list[str]]:
    """The URLs in these columns of a row, and the faults of what was meant to be one."""
    found: list[_Found] = []
    errors: list[str] = []
    texts = [(n, cells[n]) for n in columns if n < len(cells) and cells[n]]
    for column, text in texts:
        if PLAIN_URL.fullmatch(text) and (url := normalize(text)):
            found.append(_Found(url, Span(text, 0, len(text)), column))
            continue
        if is_comment(text):
            continue
        text = _TRAILING_COMMENT.sub(lambda comment: " " * len(comment[0]), text)
        for span in find_spans(text):
            try:
                url = read_address(span.text)
            except AddressError as error:
                if has_scheme(span.text) or error.is_login or span.text.startswith("www."):
                    errors.append(str(error))
                continue
            if re.search(r"=[a-z]+$", span.text) and re.match(" [a-z]", text[span.end :]):
                errors.append(
                    f"{shown(text)!r} may have a space in its URL. Write %20 for it, or put # "
                    "before a note."
                )
            else:
                found.append(_Found(url, span, column))
    is_alone = len(texts) == 1 and len(texts[0][1].split()) == 1
    return _without_names(found, is_alone), errors


def _without_names(found: list[_Found], is_alone: bool) -> list[_Found]:
    """Drop "Acme Co.Ltd", and the "example.com" that labels https://example.com/news."""
    bare = {each for each in found if not has_scheme(each.span.text) and "/" not in each.span.text}
    if not bare:
        return found
    sites = {domain_of(host_of(each.url)) for each in found if each not in bare}

    def is_name(each: _Found) -> bool:
        text = each.span.text
        has_capitals = text != text.lower() and not text.lower().startswith("www.")
        is_label = host_of(each.url).removeprefix("www.") in sites
        return is_label or (has_capitals and not is_alone)

    return [each for each in found if each not in bare or not is_name(each)]
