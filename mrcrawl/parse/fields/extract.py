"""Carrying out a page's plan. It runs in the parser's child, within that one's limits."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Final

from lxml import etree
from turbohtml import Node
from w3lib.encoding import html_to_unicode

from mrcrawl.base.patterns import SlowPatternError, compiled
from mrcrawl.base.templates import fill_url
from mrcrawl.parse.document import Body, Document, FieldPlan, ItemPlan, PagePlan
from mrcrawl.parse.draft import MAX_ANCHOR_CHARACTERS, MAX_LINKS, one_line
from mrcrawl.parse.fields.labels import value_by_label
from mrcrawl.parse.html.tree import tree_of
from mrcrawl.urls.links import Link, LinkKind
from mrcrawl.urls.normalize import resolve

MAX_VALUE_CHARACTERS: Final = 10_000
_PADDED_JSON: Final = re.compile(r"\s*(?:[\w$.]+\s*\(\s*)?(?=[\[{])")


class _RuleError(Exception):
    pass


class _Page:
    def __init__(self, body: Body, document: Document) -> None:
        self.body, self.document = body, document
        self.problems: dict[str, None] = {}

    def search(self, pattern: str, text: str) -> str:
        """The first group that took part, or the whole match if there is none."""
        try:
            match = compiled(pattern).search(text, "this page")
        except SlowPatternError as error:
            self.problems[f"site rule: {error}"] = None
            return ""
        return next(filter(None, match.groups() or [match[0]]), "") if match else ""

    @property
    def parse_error(self) -> str | None:
        return "; ".join(filter(None, [self.document.parse_error, *self.problems])) or None

    @cached_property
    def source(self) -> str:
        return html_to_unicode(self.body.content_type, self.body.data, url=self.body.url)[1]

    @cached_property
    def tree(self) -> Node:
        return tree_of(self.source)

    @cached_property
    def xml(self) -> Any:
        """The tree as a browser builds it, so that a path copied from one fits."""
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
        return etree.fromstring(self.tree.html.encode(), parser)


def follow_plan(body: Body, document: Document, plan: PagePlan) -> Document:
    page, links, later = _Page(body, document), [], plan.later
    try:
        if plan.items:
            links = list(_items(page, plan.items))[:MAX_LINKS]
            later = later if links else ()
        count = page.search(plan.page_count, page.source) if plan.page_count else ""
        if count.isdecimal():
            later = later[: max(int(count[:9]) - plan.number, 0)]
    except _RuleError as error:
        page.problems[f"site rule: {error}"] = None
        return replace(document, parse_error=page.parse_error)
    links += [Link(url, kind=LinkKind.PAGER.value) for url in later]
    ruled = {link.target for link in links}
    links += [link for link in document.links if link.target not in ruled]
    fields = {field.name: value for field in plan.fields if (value := _field(page, field))}
    return replace(
        document, links=links, fields=fields if plan.fields else None, parse_error=page.parse_error
    )


def _field(page: _Page, field: FieldPlan) -> str | None:
    for text in _places(page, field):
        value = page.search(field.regex, text) if field.regex else text
        if value := one_line(value, MAX_VALUE_CHARACTERS):
            return value
    return None


def _places(page: _Page, field: FieldPlan) -> Iterator[str]:
    document = page.document
    if field.css and document.format == "html":
        for node in page.tree.select(field.css):
            yield (node.attr(field.attribute) or "") if field.attribute else node.text
    if field.xpath and document.format == "html":
        found = page.xml.xpath(field.xpath)
        for item in found if isinstance(found, list) else [found]:
            yield "".join(item.itertext()) if etree.iselement(item) else str(item)
    for text in dict.fromkeys([document.main_text, document.text]):
        if field.labels:
            yield value_by_label(text, field.labels) or ""
        elif not field.css and not field.xpath:
            yield text


def _items(page: _Page, plan: ItemPlan) -> Iterator[Link]:
    start = _PADDED_JSON.match(page.source)
    try:
        answer = json.JSONDecoder(strict=False).raw_decode(page.source, start.end() if start else 0)
    except (ValueError, RecursionError):
        raise _RuleError("the answer is not JSON") from None
    items = _unwrapped(_at(answer[0], plan.items)) or []
    if not isinstance(items, list):
        raise _RuleError(f"the answer has no list at {plan.items or 'its top'} (see items)")
    missing = None
    linked = False
    for item in items:
        try:
            href = fill_url(plan.link, lambda path: _text(item, path), in_path="/:?=&%")  # noqa: B023
        except _RuleError as error:
            missing = error
            continue
        if target := resolve(page.body.url, href):
            linked = True
            yield Link(target, _title(item, plan.title))
    if missing and not linked:
        raise missing


def _title(item: Any, path: str | None) -> str:
    """Search results mark the keyword with tags."""
    try:
        markup = _text(item, path.strip("{}")) if path else ""
    except _RuleError:
        return ""
    return one_line(tree_of(markup).text, MAX_ANCHOR_CHARACTERS)


def _text(item: Any, path: str) -> str:
    if not isinstance(value := _at(item, path), str | int | float) or value == "":
        raise _RuleError(f"the answer has no text at {path}")
    return str(value).strip()


def _at(value: Any, path: str) -> Any:
    """What a path such as `data.rows` leads to. A null on the way is the answer."""
    for key in filter(None, path.removeprefix("$").split(".")):
        value = _unwrapped(value)
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        elif value is not None:
            keys = ", ".join(value)[:100] if isinstance(value, dict) else ""
            raise _RuleError(f"the answer has no {path}" + (f", only {keys}" if keys else ""))
    return value


def _unwrapped(value: Any) -> Any:
    """Some sites send JSON inside a JSON string."""
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value
