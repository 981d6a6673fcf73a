"""JSON as sites send it, and the paths into it."""

import json
import re
from contextlib import suppress
from typing import Any, Final

from mrcrawl.base.json_paths import unwrapped

_PADDING: Final = re.compile(
    r"(?:\s|/\*.*?\*/|\)\]\}',?|(?:for\s*\(;;\)|while\s*\(1\));)*+"
    r"(?:(?:typeof [^(]{1,200}&&\s*)?[\w$.]+\s*\(\s*)?(?=[\[{])"
)
_TOKEN: Final = re.compile(
    r"""("(?:[^"\\]|\\.)*+")|'((?:[^'\\]|\\.)*+)'|([\w$]++)(?=\s*:)|,(?=\s*[\]}])|([\[\]{}])""",
    re.DOTALL,
)
_DECODER: Final = json.JSONDecoder(strict=False)


class NoSuchPathError(Exception):
    pass


def read_json(text: str, start: int | None = None) -> Any:
    """Read JSON or JSONP, or the literal at a place in a script. Raise ValueError if it is none."""
    if start is None:
        start = padding.end() if (padding := _PADDING.match(text)) else 0
    try:
        with suppress(ValueError):
            return _DECODER.raw_decode(text, start)[0]
        return _DECODER.decode(_as_json(text, start))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _as_json(text: str, start: int) -> str:
    """JavaScript also has bare keys, single quotes and trailing commas."""
    pieces, depth = list[str](), 0
    for token in _TOKEN.finditer(text, start) if text[start : start + 1] in ("[", "{") else ():
        string, quoted, key, bracket = token.groups()
        if quoted is not None:
            string = re.sub(r'\\.|"', lambda m: {"\\'": "'", '"': '\\"'}.get(m[0], m[0]), quoted)
        text_of = f'"{key or string}"' if key or quoted is not None else string or bracket or ""
        pieces += text[start : token.start()], text_of
        start = token.end()
        depth += (bracket in ("[", "{")) - (bracket in ("]", "}"))
        if not depth:
            break
    return "".join(pieces)


def at(value: Any, path: str) -> Any:
    """What a path such as `data.rows` or `rows.-1.id` leads to. A null on the way is the answer.

    After a `*`, the rest is followed in each element, and the lists that it leads to are joined.
    """
    keys = [*filter(None, path.removeprefix("$").split("."))]
    for place, key in enumerate(keys, 1):
        value = unwrapped(value)
        if key == "*" and isinstance(value, list | dict):
            parts = value.values() if isinstance(value, dict) else value
            found = (at(part, ".".join(keys[place:])) for part in parts)
            return [item for some in found for item in (some if isinstance(some, list) else [some])]
        if isinstance(value, list) and re.fullmatch(r"-?\d+", key):
            value = value[int(key)] if -len(value) <= int(key) < len(value) else None
        elif isinstance(value, dict) and key in value:
            value = value[key]
        elif value is not None:
            names = ", ".join(value)[:100] if isinstance(value, dict) else ""
            raise NoSuchPathError(f"the answer has no {path}" + (names and f", only {names}"))
    return value
