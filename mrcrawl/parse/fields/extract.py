"""Carrying out a page's plan. It runs in the parser's child, within that one's limits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mrcrawl.base.json_paths import NoSuchPathError, at, unwrapped
from mrcrawl.base.templates import fill_url
from mrcrawl.parse.document import Body, Document, ItemPlan, PagePlan
from mrcrawl.parse.draft import MAX_ANCHOR_CHARACTERS, MAX_LINKS, one_line
from mrcrawl.parse.fields.loose_json import read_json
from mrcrawl.parse.fields.reading import read_fields
from mrcrawl.parse.fields.source import Source
from mrcrawl.parse.html.tree import tree_of
from mrcrawl.urls.links import Link, LinkKind
from mrcrawl.urls.normalize import resolve


class _RuleError(Exception):
    pass


def follow_plan(body: Body, document: Document, plan: PagePlan) -> Document:
    page, links, later = Source(body, document), [], plan.later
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
    fields, evidence = read_fields(page, plan.fields) if plan.fields else (None, None)
    return replace(
        document, links=links, fields=fields, evidence=evidence, parse_error=page.parse_error
    )


def _items(page: Source, plan: ItemPlan) -> Iterator[Link]:
    try:
        items = unwrapped(_at(read_json(page.source), plan.items)) or []
    except ValueError:
        raise _RuleError("the answer is not JSON") from None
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
    try:
        return at(value, path)
    except NoSuchPathError as error:
        raise _RuleError(error) from None
