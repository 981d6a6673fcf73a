"""A recipe: the plain requests that give what a page's scripts would put in it."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from mrcrawl.settings.fields import Css, Texts
from mrcrawl.settings.values import Folded, HeaderText, Listed, Pattern, Patterns, Section
from mrcrawl.urls.links import MOST_PAGES


def _encoding(name: str) -> str:
    try:
        " ".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is no encoding; write one such as utf-8 or gbk") from None
    # Sites that say GB2312 mean its successors, as browsers know.
    return "gb18030" if codecs.lookup(name).name in ("gb2312", "gbk") else name


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise ValueError(f"{name!r} is no header's name")
    return name


class Sending(Section):
    """What a request sends."""

    method: Annotated[Literal["get", "post"] | None, Folded] = None
    """By default POST if there is something to send."""
    form: dict[str, str | int | float | tuple[str | int, ...]] | None = None
    body: dict[str, JsonValue] | list[JsonValue] | None = Field(default=None, alias="json")
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.body is not None and (self.form is not None or self.method == "get"):
            raise ValueError("json is sent by POST, and without a form")
        return self


class Value(Section):
    """What a {name} in a request stands for. It is looked for in the latest answer first."""

    path: str | None = None
    """In a JSON answer."""
    css: Css | None = None
    attribute: str | None = None
    regex: Pattern | None = None
    """Its first group, in the source of an answer that is no JSON."""
    last: bool = False
    """Take the last match of `css` or `regex`."""
    header: str | None = None
    """Of an answer. `regex` narrows it."""
    cookie: str | None = None
    escaped: bool = False
    """It stands there with %-escapes."""
    default: str | None = None
    """Without one, a parameter whose value is not found is left out."""
    first: int | None = None
    step: int = 1
    """These two make it a number that grows from page to page."""
    time: str | None = None
    """The present, in `s`, in `ms`, or in a format such as %Y-%m-%d."""
    ahead: int = Field(default=0, ge=-(10**9), le=10**9)
    """Seconds to add to that."""

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        places = self.path, self.css, self.regex, self.header, self.cookie, self.first, self.time
        if all(place is None for place in places):
            raise ValueError("a value needs path, css, regex, header, cookie, first or time")
        return self


class Ask(Sending):
    url: str | None = None
    """Relative to the page. Without one, the page itself is the answer."""
    text: str | None = None
    """A body that is neither a form nor JSON."""
    headers: dict[Annotated[str, AfterValidator(_header_name)], HeaderText] = Field(
        default_factory=dict
    )


class Rows(Section):
    """Where the like things in an answer are, and where each leads."""

    within: Pattern | None = None
    """What JSON follows, in a page or script."""
    items: str | None = None
    """The path to the list, or to the HTML that `css` looks into."""
    css: Css | None = None
    """Selects the title of each."""
    link: Texts = ()
    """An address with the thing's {fields}. Of several, the first that has its fields counts."""
    title: str | None = None
    date: str | None = None


class Entries(Ask, Rows):
    pages: int = Field(default=100, ge=1, le=MOST_PAGES)
    """Most requests in a pass."""
    total: str | None = None
    """The path to the number of entries that the whole list has."""


class Content(Entries):
    lines: Texts = ()
    """Each a text with {paths} into the answer. With none, the answer is HTML and taken whole."""
    files: Annotated[tuple[Rows, ...], Listed] = ()
    where: dict[str, str] = Field(default_factory=dict)
    """Picks the page's own row from a list's `items`, by some of its fields."""


class Recipe(Section):
    page: Patterns = Field(min_length=1)
    """The pages that it is for. Requests may use the named groups."""
    before: Annotated[tuple[Ask, ...], Listed] = ()
    """Requests that are made for their cookies and values."""
    values: dict[str, Value] = Field(default_factory=dict)
    entries: Annotated[tuple[Entries, ...], Listed] = ()
    turn: bool = False
    """The browser turns the list, in place of `entries`."""
    content: Annotated[tuple[Content, ...], Listed] = ()
    links: Annotated[tuple[Rows, ...], Listed] = ()
    """Elements of the page that a script makes into links."""
    menu: dict[str, str] = Field(default_factory=dict)
    """Further addresses that scripts link to, with their texts."""
    into: Css | None = None
    """The element of the page that is filled."""

    @property
    def is_list(self) -> bool:
        return bool(self.entries or self.turn)

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.is_list or self.content or self.links or self.menu):
            raise ValueError("a recipe needs entries, turn, content, links or menu")
        if not all(rows.css and rows.link for rows in self.links):
            raise ValueError("each of links needs css and link")
        return self
