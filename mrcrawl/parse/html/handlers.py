"""Works out where a handler leads, without running it.

An address is a sum of literals, arguments, variables and the clicked element's attributes. It is
followed through the small functions that the page's scripts define. If any part of it is unknown,
there is no address.
"""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import islice, product
from typing import Final, NamedTuple
from urllib.parse import quote

from turbohtml import Element

from mrcrawl.parse.html.literals import COMMENT, LITERAL, is_destination, unescaped
from mrcrawl.urls.vocabulary import vocabulary

MAX_CODE: Final = 3000
"""The characters of a function or handler that is followed."""
_MOST_CALLS: Final = 3
_MOST_VALUES: Final = 4
"""Branches are not told apart, so a variable may have several values."""
_MOST_STEPS: Final = 100
_MOST_LOOK_UPS: Final = 100

_NAME: Final = r"[A-Za-z_$][\w$]*+"
_WINDOW: Final = r"(?:(?:window|top|self|parent|document|this)\.)*"
_STEP: Final = re.compile(
    rf"""(?<![\w$.])(?:(?P<moves>{_WINDOW}location(?:(?:\.href)?\s*=(?!=)|\.(?:assign|replace)\s*\()"""
    rf"|(?:this\.)?\$?router\.push\s*\(|{_WINDOW}navigate\s*\()"
    r"|(?P<opens>(?:(?:window|top|self|parent)\.)*(?:open|showModalDialog)\s*\()"
    rf"|(?P<set>{_NAME})\s*(?P<adds>\+)?=(?![=>])"
    rf"|(?!(?:if|for|while|switch|function)\b)(?:{_NAME}\.)?(?P<call>{_NAME})\s*\()"
    rf"|{LITERAL}|[\w$]++|[^\w$\"'`]++"
)
_TERM: Final = re.compile(
    rf"\s*+(?:(?P<literal>{LITERAL})|(?P<number>\d+)(?![\w.])"
    r"|(?P<wrapper>encodeURIComponent|encodeURI|escape|String|parseInt|Number)\s*\("
    rf"|(?:\$\(\s*(?P<wrapped>{_NAME})\s*\)|(?P<name>{_NAME}))"
    r"""(?:\.(?:dataset\.(?P<data>\w+)|(?P<getter>getAttribute|attr|data)\(\s*["'](?P<key>[\w-]+)["']\s*\)"""
    r"|(?P<member>id|value|href|name)\b))?)"
)
_AFTER: Final = re.compile(r"""[ \t]*+(?:(?P<plus>\s*+\+(?!\+))|(?=[;,)}"'\r\n]|//|else\b|$))""")
_SUBSTITUTION: Final = re.compile(r"\$\{([^{}]*)\}")
_DEFINED: Final = re.compile(
    rf"\s*(?:[:=]\s*(?:async\s+)?(?:function\b\s*)?)?(?:\(([\w$,\s]*)\)|({_NAME})(?=\s*=>))"
    r"\s*(?:(?:=>\s*)?\{|(=>))"
)
_BRACE: Final = re.compile(rf"[{{}}]|{LITERAL}")
_CHANGE: Final = re.compile(rf"\s*\+?=(?![=>])\s*(?:({LITERAL})(?=[ \t]*(?:[;,\r\n]|$)))?")
_CHOSEN: Final = re.compile(r"\.options\[[\w.]*selectedIndex\]\.value")
_IN_A_NAME: Final = re.compile(r"[\w$]")

Values = list[str] | Element
Names = Mapping[str, Values]


class Acts(IntEnum):
    """What the way to an address shows of whether a request for it does something."""

    NO = 0
    PERHAPS = 1
    """It asks for confirmation."""
    YES = 2
    """It is through a function such as `logout`."""


class Destination(NamedTuple):
    address: str
    moves: bool
    """It replaces the page, and does not open a window."""
    acts: Acts


class Function(NamedTuple):
    parameters: list[str]
    body: str


class Scripts:
    """The functions and constants of a page's script elements, looked up as handlers name them."""

    def __init__(self, codes: list[str]) -> None:
        self._codes, self._steps, self._navigations = codes, 0, 0
        self._functions: dict[str, Function | None] = {}
        self._idle: set[str] = set()
        self._constants: dict[str, list[str]] = {}

    def destinations(self, code: str, node: Element | None = None) -> list[Destination]:
        """Where some code leads, if `node` is its `this`."""
        self._steps = 0
        names = {} if node is None else {"this": node}
        code = _CHOSEN.sub(".value", code[:MAX_CODE])  # A menu's option stands in for the menu.
        return list(dict.fromkeys(self._run(code, names, _MOST_CALLS, Acts.NO)))

    @cached_property
    def _code(self) -> str:
        """Bundles have no function that a handler calls by name, and are slow to search."""
        return "\n".join(code for code in self._codes if len(code) < 30 * MAX_CODE)

    def _run(self, code: str, given: Names, calls: int, acts: Acts) -> Iterator[Destination]:
        names = dict(given)
        for step in _steps(code):
            self._steps += 1
            if self._steps > _MOST_STEPS:
                return
            if name := step["set"]:
                self._assign(name, bool(step["adds"]), self._sum(code, step.end(), names)[0], names)
            elif not (name := step["call"]):
                self._navigations += 1
                values = self._sum(code, step.end(), names)[0]
                for address in values if isinstance(values, list) else ():
                    if is_destination(address, step[0]):
                        yield Destination(address, bool(step["moves"]), acts)
            elif name == "confirm":
                acts = max(acts, Acts.PERHAPS)
            elif calls:
                yield from self._call(name, self._arguments(code, step.end(), names), calls, acts)

    def _call(
        self, name: str, arguments: Iterator[Values], calls: int, acts: Acts
    ) -> Iterator[Destination]:
        if name == "setTimeout":
            later = next(arguments)
            for code in later if isinstance(later, list) else ():
                yield from self._run(code, {}, calls - 1, acts)
        elif name not in self._idle and (function := self.function(name)):
            names = dict(zip(function.parameters, arguments, strict=False))
            acts = Acts.YES if _is_a_verb(name) else acts
            navigations = self._navigations
            yield from self._run(function.body, names, calls - 1, acts)
            if self._navigations == navigations and calls == _MOST_CALLS:
                self._idle.add(name)  # It leads nowhere, whatever it is given.

    @staticmethod
    def _assign(name: str, adds: bool, value: Values, names: dict[str, Values]) -> None:
        known = names.get(name, [])
        if not (isinstance(known, list) and isinstance(value, list)):
            names[name] = value
        elif adds:
            names[name] = _joined([known, value])
        else:
            names[name] = value and [*filter(None, known), *value][-_MOST_VALUES:]

    def _arguments(self, code: str, place: int, names: Names) -> Iterator[Values]:
        """Each argument of a call, and unknown values after the last that can be told."""
        while True:
            value, end = self._sum(code, place, names)
            yield value
            place = end + 1 if code[end : end + 1] == "," else len(code)

    def _sum(self, code: str, place: int, names: Names, depth: int = 0) -> tuple[Values, int]:
        """The values of the terms that start here, and where they end."""
        terms: list[Values] = []
        while depth < _MOST_CALLS and (term := _TERM.match(code, place)):
            value, place = self._term(term, names, depth)
            terms.append(value)
            if not (after := _AFTER.match(code, place)):
                break
            place = after.end()
            if not after["plus"]:
                return (terms[0] if len(terms) == 1 else _joined(terms)), place
        return [], len(code)

    def _term(self, term: re.Match[str], names: Names, depth: int) -> tuple[Values, int]:
        if literal := term["literal"]:
            if literal[0] != "`":
                return [unescaped(literal[1:-1])], term.end()
            parts = enumerate(_SUBSTITUTION.split(literal[1:-1]))
            values = [self._sum(p, 0, names, depth + 1)[0] if n % 2 else [p] for n, p in parts]
            return _joined(values), term.end()
        if term["number"]:
            return [term["number"]], term.end()
        if wrapper := term["wrapper"]:
            inner, end = self._sum(term.string, term.end(), names, depth + 1)
            if wrapper == "encodeURIComponent" and isinstance(inner, list):
                inner = [quote(value, "!'()*", errors="replace") for value in inner]
            return inner, end + 1
        name = term["wrapped"] or term["name"]
        value = names[name] if name in names else self._constant(name)
        if not (key := _attribute_name(term)):
            return value, term.end()
        found = value.attr(key) if isinstance(value, Element) else None
        return [found] if found else [], term.end()

    def function(self, name: str) -> Function | None:
        if name not in self._functions and len(self._functions) < _MOST_LOOK_UPS:
            heads = (_DEFINED.match(self._code, end) for end in self._mentions(name))
            head = next(filter(None, heads), None)
            self._functions[name] = head and _function_after(head)
        return self._functions.get(name)

    def _constant(self, name: str) -> list[str]:
        """A variable that the scripts give one literal, as a site's base path is given."""
        if name not in self._constants and len(self._constants) < _MOST_LOOK_UPS:
            self._constants[name] = []
            changes = [m for end in self._mentions(name) if (m := _CHANGE.match(self._code, end))]
            if len(changes) == 1 and (literal := changes[0][1]) and "${" not in literal:
                self._constants[name] = [unescaped(literal[1:-1])]
        return self._constants.get(name, [])

    def _mentions(self, name: str) -> Iterator[int]:
        """Where each of the first mentions of a name ends."""
        code, place = self._code, -1
        for _ in range(200):
            if (place := code.find(name, place + 1)) < 0:
                return
            end = place + len(name)
            if not _IN_A_NAME.search(code[place - 1 : place] + code[end : end + 1]):
                yield end


@lru_cache(maxsize=256)
def _steps(code: str) -> list[re.Match[str]]:
    """The assignments, calls and navigations of some code. The rest is matched only to pass it."""
    return [step for step in _STEP.finditer(code) if step.lastgroup]


@lru_cache(maxsize=256)
def _is_a_verb(name: str) -> bool:
    return vocabulary().verb_in(name) is not None


def _function_after(head: re.Match[str]) -> Function | None:
    code = COMMENT.sub("", head.string[head.end() : head.end() + MAX_CODE])
    parameters = [name.strip() for name in (head[1] or head[2] or "").split(",") if name.strip()]
    if head[3]:  # An arrow function without braces.
        return Function(parameters, re.split(r"[;\n]", code.lstrip(), maxsplit=1)[0])
    depth = 1
    for sign in _BRACE.finditer(code):
        depth += (sign[0] == "{") - (sign[0] == "}")
        if not depth:
            return Function(parameters, code[: sign.start()])
    return None


def _attribute_name(term: re.Match[str]) -> str | None:
    if name := term["data"] or (term["getter"] == "data" and term["key"]):
        return "data-" + re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
    return term["key"] or term["member"]


def _joined(terms: list[Values]) -> list[str]:
    texts = [term if isinstance(term, list) else [] for term in terms]
    return [
        "".join(parts)
        for parts in islice(product(*texts), _MOST_VALUES)
        # Numbers would be added up.
        if not (len(parts) > 1 and parts[0].isdecimal() and parts[1].isdecimal())
        and sum(map(len, parts)) <= MAX_CODE
    ]
