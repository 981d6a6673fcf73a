"""The settings that say how to crawl particular sites: rules, hooks and the browser."""

import hashlib
import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mrcrawl.base.templates import names_in
from mrcrawl.records import Gap
from mrcrawl.settings import presets
from mrcrawl.settings.fields import OWN_COLUMNS, Css, FieldRule, Fields, NoticeRule, Texts
from mrcrawl.settings.recipes import Recipe, Sending
from mrcrawl.settings.values import (
    Duration,
    File,
    HostName,
    Listed,
    Pattern,
    Patterns,
    Section,
)
from mrcrawl.urls.links import MOST_PAGES
from mrcrawl.urls.normalize import normalize


def _keywords(given: tuple[str, ...]) -> tuple[str, ...]:
    words = (word.strip() for text in given for word in re.split("[,;，；、\n]", text))
    return tuple(dict.fromkeys(filter(None, words)))


def _shorthand(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str | list) else value)


Keywords = Annotated[Texts, AfterValidator(_keywords)]


class Paging(Section):
    first: int = 1
    """What {page} is on the first page."""
    step: int = Field(default=1, ge=1)
    pages: int = Field(default=10, ge=1, le=MOST_PAGES)
    """Most pages of one list, the first among them."""
    count: Pattern | None = None
    """Finds the list's number of pages in a page's source."""


class Pager(Paging):
    url: str

    @model_validator(mode="after")
    def _has_page(self) -> Self:
        if "page" not in names_in(self.url):
            raise ValueError("a pager's url needs {page}, as in index_{page}.html")
        return self


class Search(Paging, Sending):
    """A search form or JSON list."""

    url: Texts = Field(min_length=1)
    keywords: Keywords = ()
    items: str | None = None
    """The path to the list in a JSON answer, as in data.rows."""
    link: str | None = None
    title: str | None = None

    @cached_property
    def variables(self) -> set[str]:
        return names_in([self.url, self.form, self.body])

    @cached_property
    def names(self) -> dict[str, str]:
        """Each address under a name that changes whenever its requests do."""
        parts = (self.method, self.form, self.body, self.encoding)
        return {
            hashlib.sha256(repr((url, parts)).encode()).hexdigest()[:12]: url for url in self.url
        }

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        for url in self.url:
            if not normalize(url) or names_in(url.split("/", 3)[:3]):
                raise ValueError(f"{url!r} is no whole http or https URL")
        if unknown := self.variables - {"keyword", "page"}:
            raise ValueError(f"{{{min(unknown)}}} is unknown; write {{keyword}} or {{page}}")
        if (self.items or self.title) and not self.link:
            raise ValueError('a JSON list needs a link, as in link = "/notice/{id}.html"')
        return self


class Ignored(Section):
    """A place whose edits are no change. With both keys, both must fit."""

    text: str | None = Field(default=None, min_length=1)
    """A label, or the words around what changes: # is a number, @ a date and * any words."""
    css: Css | None = None

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if not (self.text or self.css):
            raise ValueError('write what to ignore, as in "Views: #" or { css = "div.weather" }')
        return self


def _domain(name: Any) -> Any:
    return name.strip().removeprefix("*.").lstrip(".") if isinstance(name, str) else name


class SiteRule(Section):
    hosts: Annotated[
        tuple[Annotated[Literal["*"] | HostName, BeforeValidator(_domain)], ...], Listed
    ] = Field(min_length=1)
    """A name takes in its subdomains, and "*" every host."""
    list: Patterns = ()
    detail: Patterns = ()
    attachment: Patterns = ()
    skip: Patterns = ()
    keep: Patterns = ()
    ignore_parameters: Texts = ()
    keep_parameters: Texts = ()
    pager: Annotated[Pager, _shorthand("url")] | None = None
    search: Annotated[tuple[Search, ...], Listed] = ()
    fields: Fields = Field(default_factory=dict)
    render: Patterns = ()
    render_until: Css | None = None
    recipe: Annotated[tuple[Recipe, ...], Listed] = ()
    whole: dict[Gap, Patterns] = Field(default_factory=dict)
    """For each gap, the pages on which it hides nothing."""
    ignore: Annotated[tuple[Annotated[Ignored, _shorthand("text")], ...], Listed] = ()
    not_found: Texts = ()
    error_page: Texts = ()

    @property
    def patterns(self) -> tuple[str, ...]:
        """All that pick URLs."""
        others = (*(recipe.page for recipe in self.recipe), *self.whole.values())
        return sum(others, (*self.list, *self.detail, *self.attachment, *self.skip, *self.render))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.pager:
            if not self.list:
                raise ValueError("a pager needs a list pattern, to say which pages it turns")
            for pattern in self.list:
                groups = {"page", *re.compile(pattern).groupindex}
                if unknown := names_in(self.pager.url) - groups:
                    raise ValueError(f"the list pattern needs a group (?P<{min(unknown)}>...)")
        return self


def _named_after_hosts(sites: Any) -> Any:
    """A rule whose name is a host's needs no `hosts`."""
    if not isinstance(sites, dict) or not all(
        isinstance(r, dict | SiteRule) for r in sites.values()
    ):
        raise ValueError('give each rule a table of its own, such as [sites."example.org"]')
    named = {}
    for name, rule in sites.items():
        if isinstance(rule, dict) and "hosts" not in map(str.lower, rule):
            if "." not in name and name not in ("*", "localhost"):
                raise ValueError(
                    f'{name} needs hosts = ["example.org"], or hosts = "*" for every site. '
                    'If it is the start of a host\'s name, add quotes: [sites."example.org"]'
                )
            rule = {"hosts": name, **rule}
        named[name] = rule
    return named


class RuleSettings(Section):
    preset: Annotated[str, AfterValidator(presets.named)] | None = None
    """A shipped preset's name (see `mrcrawl preset`), or a settings file, beneath your own."""
    fields: Fields = Field(default_factory=dict)
    """The fields of every site, by name."""
    notices: NoticeRule = Field(default_factory=NoticeRule)
    """Which pages are notices, and how they bear on each other."""
    sites: Annotated[dict[str, SiteRule], BeforeValidator(_named_after_hosts)] = Field(
        default_factory=dict
    )
    """Site rules, by name."""
    keywords: Keywords = ()
    """What the searches of site rules ask for, between commas."""
    hooks: Annotated[tuple[File, ...], Listed] = ()
    """A Python file of hooks."""
    hook_timeout: Duration = Field(default=60.0, gt=0)
    """Time allowed for one call of a hook, and for loading a file of them."""
    scout: bool = True
    """Have a browser, if there is one, work out how to read the pages that scripts fill."""
    browser: str | None = None
    """The Chromium or Chrome program. By default $MRCRAWL_BROWSER, or one on PATH."""
    browser_sandbox: bool = True
    """Keep Chromium's sandbox, which it cannot have as root or in some containers."""
    render_timeout: Duration = Field(default=120.0, gt=0)
    """Time allowed for rendering one page, pauses included. The scout has four times as long."""

    @property
    def renders(self) -> bool:
        return any(
            rule.render or any(recipe.turn for recipe in rule.recipe)
            for rule in self.sites.values()
        )

    @cached_property
    def typed_fields(self) -> dict[str, FieldRule]:
        """The rule that gives each typed column its type."""
        typed = [(name, field) for name, field in self._field_rules() if field.type]
        return dict(reversed(typed))

    @cached_property
    def site_rules(self) -> list[SiteRule]:
        """`sites`, and last a rule for the common fields. Each field has its column's type."""
        common = [SiteRule.model_construct(hosts=("*",), fields=self.fields)] if self.fields else []
        typed = self.typed_fields
        return [
            rule.model_copy(
                update={"fields": {n: f.typed_as(typed.get(n)) for n, f in rule.fields.items()}}
            )
            if rule.fields
            else rule
            for rule in [*self.sites.values(), *common]
        ]

    @property
    def field_names(self) -> list[str]:
        names = (n for name, field in self._field_rules() for n in (name, field.currency) if n)
        return [name for name in dict.fromkeys(names) if name not in OWN_COLUMNS]

    @cached_property
    def expiry_field(self) -> str | None:
        """The field that says until when a page is current."""
        return next((name for name, field in self._field_rules() if field.expires), None)

    def _field_rules(self) -> list[tuple[str, FieldRule]]:
        tables = (self.fields, *(rule.fields for rule in self.sites.values()))
        return [pair for table in tables for pair in table.items()]

    @model_validator(mode="after")
    def _one_type_a_column(self) -> Self:
        types: dict[str, str] = {}
        for name, field in self._field_rules():
            if field.type and (first := types.setdefault(name, field.type)) != field.type:
                raise ValueError(f"the field {name} has two types, {first} and {field.type}")
        return self
