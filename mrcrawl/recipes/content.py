"""A notice's title, text and files, from the answers that its page's scripts would ask for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby
from typing import Final

from mrcrawl.base.templates import names_in
from mrcrawl.parse.lists.page import LITTLE
from mrcrawl.recipes.answers import MisfitError, Received, fragment
from mrcrawl.recipes.lists import pages_of
from mrcrawl.recipes.rows import (
    MARKUP,
    Fields,
    day_of,
    entry_of,
    fields_of,
    files_among,
    rows_in,
    text_of,
)
from mrcrawl.recipes.session import Session, checked
from mrcrawl.settings.recipes import Content
from mrcrawl.urls.links import names_file
from mrcrawl.urls.normalize import unescaped

_NAME: Final = re.compile(r"\{([\w.*-]+)\}")
_NO_SUCH_THING: Final = (400, 404, 410, 422)
_ESCAPED_MARKUP: Final = re.compile(r"&lt;/?[a-z]+(?:&gt;|\s)")


class EmptyError(MisfitError):
    """There is no such notice, if the recipe still reads others."""


class MissingError(Exception):
    """The notice was part of a list, and has left it."""


@dataclass(slots=True)
class Notice:
    title: str = ""
    date: str | None = None
    markup: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """Their names by their URLs."""
    lacks_files: bool = False
    """It names a file whose address is unknown."""
    is_unfilled: bool = False
    """A line with no label, which is how a body is written, has found no value."""

    @property
    def lacks_text(self) -> bool:
        """A notice may well be no more than a file, a picture or a link."""
        if not self.is_unfilled or self.files:
            return False
        tree = fragment("".join(self.markup))
        return len(tree.text) < LITTLE and not tree.select_one("[href], [src]")


def read_notice(session: Session) -> Notice:
    """Raise EmptyError if the answers that should have a title or a text have neither."""
    notice, parts = Notice(), session.recipe.content
    with_text = [part for part in parts if part.lines or part.title or not part.files]
    statuses = []
    for part in parts:
        if part.where:
            _add(notice, part, _own_row(session, part), None, session.base)
            continue
        answer = next(session.answers(part))
        statuses += [answer.status] * (part in with_text)
        if answer.status in _NO_SUCH_THING:
            continue
        if part.lines or part.title or part.files:
            _add(notice, part, fields_in(checked(answer), part), answer, session.base)
        elif checked(answer).data is None and answer.tree.text.strip():
            notice.markup.append(_as_markup(answer.text))
    if with_text and not (notice.title or notice.markup):
        failed = next((f" (HTTP {status})" for status in statuses if status >= 300), "")
        raise EmptyError(f"its answer has no title or text{failed}")
    return notice


def fields_in(answer: Received, part: Content) -> Fields:
    found = answer.embedded(part.within)[:1] if part.within else [answer.data]
    if not found or found[0] is None:
        raise MisfitError("the answer is not JSON")
    return fields_of(found[0])


def _own_row(session: Session, part: Content) -> Fields:
    wanted = {name: session.fill(value) for name, value in part.where.items()}
    number = 0
    for number, page in enumerate(pages_of(session, part), 1):  # noqa: B007
        if own := page.row_with(wanted):
            return own
    if number in (0, part.pages):
        raise MisfitError("it is on none of the list's pages that were read")
    raise MissingError("no longer listed")


def _add(notice: Notice, part: Content, fields: Fields, answer: Received | None, base: str) -> None:
    notice.title = notice.title or text_of(fields.get(part.title or "", ""))
    notice.date = notice.date or day_of(fields.get(part.date or "", "")[:40])
    notice.markup += _lines(part.lines, fields)
    bare = (name[1] for name in map(_NAME.fullmatch, part.lines) if name)
    notice.is_unfilled |= any("*" not in name and name not in fields for name in bare)
    for rows in part.files if answer else ():
        try:
            files = [entry_of(row, rows, base) for row in rows_in(answer, rows)] if answer else []
        except MisfitError:  # A notice with no files often has no list of them.
            continue
        notice.files |= {file.url: file.title for file in files if file.url}
    names = {path: value for path, value in fields.items() if is_file_name(value)}
    for path, url in files_among(fields, base).items() if not part.files else ():
        beside = (name for other, name in names.items() if _parent(other) == _parent(path))
        notice.files.setdefault(url, next(beside, unescaped(url.rpartition("/")[2])))
    known = " ".join([notice.title, *notice.files.values(), *map(_linked, notice.markup)])
    lost = {_parent(path) for path, name in names.items() if name not in known}
    notice.lacks_files |= bool(lost - {_parent(p) for p, name in names.items() if name in known})


def _lines(templates: Sequence[str], fields: Fields) -> Iterator[str]:
    """Lines with a `*` in their paths are repeated together, for each element of that list."""
    for path, some in groupby(templates, _repeated_list):
        lines = list(some)
        if path is None:
            yield from filter(None, (_line(line, fields) for line in lines))
            continue
        numbers = (name[len(path) :].partition(".")[0] for name in fields if name.startswith(path))
        for number in dict.fromkeys(numbers):
            yield from _lines([x.replace(f"{{{path}*", f"{{{path}{number}") for x in lines], fields)


def _repeated_list(template: str) -> str | None:
    return next((name.partition("*")[0] for name in _NAME.findall(template) if "*" in name), None)


def _line(template: str, fields: Fields) -> str | None:
    if not any(name in fields for name in names_in(template)):
        return None
    values = [fields.get(name, "") for name in _NAME.findall(template)]
    if any(MARKUP.search(value) or _ESCAPED_MARKUP.search(value) for value in values):
        return (
            f"<div>{_NAME.sub(lambda n: _as_markup(fields.get(n[1], '')), escape(template))}</div>"
        )
    return _as_markup(_NAME.sub(lambda name: fields.get(name[1], ""), template))


def _as_markup(text: str) -> str:
    if MARKUP.search(text):
        return text
    if _ESCAPED_MARKUP.search(text):
        return text_of(text)
    return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines() if line.strip())


def _linked(markup: str) -> str:
    return markup if "href" in markup else ""


def is_file_name(value: str) -> bool:
    return (
        len(value) < 200
        and "/" not in value
        and bool(re.search(r"\.\w{2,4}$", value))
        and names_file(value)
    )


def _parent(path: str) -> str:
    return path.rpartition(".")[0]
