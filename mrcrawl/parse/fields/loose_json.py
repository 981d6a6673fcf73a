"""JSON as sites send it."""

import json
import re
from contextlib import suppress
from typing import Any, Final

_PADDING: Final = re.compile(
    r"(?:\s|/\*.*?\*/|\)\]\}',?|(?:for\s*\(;;\)|while\s*\(1\));)*+"
    r"(?:(?:typeof [^(]{1,200}&&\s*)?[\w$.]+\s*\(\s*)?(?=[\[{])"
)
_TOKEN: Final = re.compile(
    r"""("(?:[^"\\]|\\.)*+")|'((?:[^'\\]|\\.)*+)'|([\w$]++)(?=\s*:)|,(?=\s*[\]}])|([\[\]{}])""",
    re.DOTALL,
)
_DECODER: Final = json.JSONDecoder(strict=False)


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
