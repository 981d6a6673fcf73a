"""What a browser would send when a pager's control submits a form."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Final, NamedTuple
from urllib.parse import unquote, urlencode

from turbohtml import Element

from mrcrawl.parse.html.handlers import Scripts

MOST_BYTES: Final = 4 * 2**20

_TEXT: Final = r"""'([^']*)'|"([^"]*)\""""
_CALL: Final = re.compile(r"([\w$]+)\s*\(([^()]*)\)")
_ASSIGNED: Final = re.compile(
    r"""([\w$:.-]+)["'\])]*(?:\[0\])?\s*\.(?:value\s*=(?!=)|val\((?!\)))\s*([^;)\n}]+)"""
)
_ACTION: Final = re.compile(
    r"""(?:\.action\s*=|["']action["']\s*,)\s*([^;\n}]+?)\)?\s*(?:[;\n}]|$)"""
)
_POST_BACK: Final = re.compile(r"""PostBack\w*\(\s*["']([^"']+)["']\s*,\s*["']([^"']*)["']""")
_SUBMITS: Final = re.compile(r"(?i)submit|jsfcljs")
_PAIR: Final = re.compile(r"""["']([^"']+)["']\s*:\s*["']([^"']*)["']""")
_PAGE_FIELD: Final = re.compile(r"(?i)(?!.*(?:size|count|total|per|rows|max|sum)).*pag.*|p|pn")


class Submission(NamedTuple):
    action: str
    """As written, so it may be relative or empty."""
    is_posted: bool
    fields: str
    """URL-encoded."""


def submission(
    root: Element, control: Element, number: int, scripts: Scripts, charset: str
) -> Submission | None:
    """The form that a control submits. `number` is that of the page that it leads to, or 0."""
    forms = [*filter(None, [control.closest("form")]), *root.select("form")]
    if not forms:
        return None
    get, handler = control.attr, handler_of(control)
    source, known = _called(handler, scripts, number)
    code, own = f"{handler};{source or ''}", dict(_own_fields(control))
    if post_back := _POST_BACK.search(handler):
        changed = {"__EVENTTARGET": post_back[1], "__EVENTARGUMENT": post_back[2]}
    elif _SUBMITS.search(code) or _is_button(control):
        changed = dict(_PAIR.findall(handler)) | dict(_assigned(code, known, number))
    else:
        changed, own = _guessed(forms, known) if source is None else {}, {}
    action = get("formaction") or next(filter(None, _actions(code, known)), None)
    if not (changed or own or action):
        return None
    form = max(forms, key=lambda form: sum(_name_in(form, path) is not None for path in changed))
    changed = {_name_in(form, path) or path: value for path, value in changed.items()} | own
    fields = [pair for pair in form.form_data() if pair[0] not in changed] + [*changed.items()]
    encoded = urlencode(fields, encoding=charset, errors="xmlcharrefreplace")
    is_posted = (get("formmethod") or form.attr("method") or "").strip().lower() == "post"
    found = Submission(action or form.attr("action") or "", is_posted, encoded)
    return found if len(encoded) <= MOST_BYTES else None


def handler_of(control: Element) -> str:
    """The script that a click runs."""
    href, menu = control.attr("href") or "", control.closest("select")
    linked = unquote(href.partition(":")[2]) if href.lstrip()[:11].lower() == "javascript:" else ""
    parts = control.attr("onclick"), linked, menu.attr("onchange") if menu else ""
    return ";".join(filter(None, parts)).replace("\\'", "'")


def _is_button(control: Element) -> bool:
    """Whether it submits its form with no script."""
    is_plain = (control.attr("type") or "").lower() == "button"
    return control.tag in ("button", "input") and not is_plain and bool(control.closest("form"))


def _own_fields(control: Element) -> Iterator[tuple[str, str]]:
    get, menu = control.attr, control.closest("select")
    if menu and (name := menu.attr("name")):
        yield name, get("value") or control.text.strip()
    elif (name := get("name")) and (get("type") or "").lower() == "image":
        yield from ((f"{name}.x", "1"), (f"{name}.y", "1"))
    elif name and _is_button(control):
        yield name, get("value") or ""


def _guessed(forms: list[Element], known: dict[str, str]) -> dict[str, str]:
    """A function whose source is elsewhere may put its number in a form's field for the page."""
    names = (name for form in forms for name, _ in form.form_data() if _PAGE_FIELD.fullmatch(name))
    return dict(islice(zip(names, filter(str.isdecimal, known.values()), strict=False), 1))


def _called(handler: str, scripts: Scripts, number: int) -> tuple[str | None, dict[str, str]]:
    """The source of the function that a handler calls, if the page has it, and the arguments."""
    given: dict[str, str] = {}
    for name, arguments in _CALL.findall(handler):
        texts = filter(None, arguments.split(",")) if name != "void" else ()
        values = [_literal(text) or str(number or "") for text in texts]
        given = given or {str(place): value for place, value in enumerate(values, -len(values))}
        if function := scripts.function(name):
            return function.body, dict(zip(function.parameters, values, strict=False))
    return None, given


def _assigned(code: str, known: dict[str, str], number: int) -> Iterator[tuple[str, str]]:
    """The fields that a script sets. One that it works out gets the number of the page."""
    for path, expression in _ASSIGNED.findall(code):
        value = _joined(expression, known)
        if value is not None or number:
            yield path, str(number) if value is None else value


def _actions(code: str, known: dict[str, str]) -> Iterator[str | None]:
    return (_joined(expression, known) for expression in _ACTION.findall(code))


def _joined(expression: str, known: dict[str, str]) -> str | None:
    """The value of literals and arguments with `+` between them."""
    parts = [known.get(part.strip()) or _literal(part) for part in expression.split("+")]
    return None if None in parts else "".join(map(str, parts))


def _literal(text: str) -> str | None:
    text = text.strip()
    return text[1:-1] if re.fullmatch(_TEXT, text) else text if text.isdecimal() else None


def _name_in(form: Element, path: str) -> str | None:
    """The name of the field that a script calls by its name or id, as in `document.f.page`."""
    for node in form.select("[name]"):
        for key in filter(None, (node.attr("name"), node.attr("id"))):
            if path == key or path.endswith(f".{key}"):
                return node.attr("name")
    return None
