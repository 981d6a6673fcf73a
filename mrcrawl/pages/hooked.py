"""A parsed document, as the user's rules and hooks leave it."""

from dataclasses import replace
from typing import Any

from mrcrawl.parse.dates import parse_date
from mrcrawl.parse.document import Document
from mrcrawl.parse.markdown import paragraphs
from mrcrawl.rules.hooks import HookError, Hooks, ParsedPage
from mrcrawl.urls.links import Link
from mrcrawl.urls.normalize import resolve


def finish(url: str, body: bytes, document: Document, hooks: Hooks) -> Document:
    """A hook that raises leaves the document as it was, but for its `parse_error`."""
    document = _promote(document)
    if "after_parse" not in hooks:
        return document
    page = ParsedPage(
        url=url,
        format=document.format,
        body=body,
        title=document.title,
        text=document.text,
        main_text=document.main_text,
        fields=dict(document.fields or {}),
        links=list(document.links),
    )
    try:
        hooks.call("after_parse", page)
        return _promote(_read_back(url, page, document))
    except HookError as error:
        problem = str(error)
    except (TypeError, AttributeError) as error:
        problem = f"the hook after_parse left a value of the wrong type: {error}"
    return replace(document, parse_error="; ".join(filter(None, [document.parse_error, problem])))


def _read_back(url: str, page: ParsedPage, document: Document) -> Document:
    known, links = set(document.links), {}
    for given in page.links:
        link = Link(given) if isinstance(given, str) else given
        if link in known:
            links[link.target] = link
        elif target := resolve(url, link.target):
            links.setdefault(target, Link(target, _text(link.anchor)))
    fields: dict[str, Any] = {
        _text(name): _text(str(v)) for name, v in page.fields.items() if v is not None
    }
    read = document.fields or {}
    kept = {name for name, value in read.items() if page.fields.get(name) == value}
    fields |= {name: read[name] for name in kept}
    evidence = {name: proof for name, proof in (document.evidence or {}).items() if name in kept}
    main_text, markdown = _text(page.main_text), document.markdown
    if markdown is not None and main_text != document.main_text:
        markdown = paragraphs(main_text)
    return replace(
        document,
        title=_text(page.title),
        text=_text(page.text),
        main_text=main_text,
        markdown=markdown,
        links=list(links.values()),
        fields=fields if fields or document.fields is not None else None,
        evidence=evidence or None,
    )


def _text(value: str) -> str:
    return value.encode(errors="replace").decode()


def _promote(document: Document) -> Document:
    """The fields `title` and `published` go into the columns of those names."""
    if not document.fields:
        return document
    fields = dict(document.fields)
    title = str(fields.pop("title", document.title))
    published = parse_date(str(fields.pop("published", ""))) or document.published
    return replace(document, title=title, published=published, fields=fields)
