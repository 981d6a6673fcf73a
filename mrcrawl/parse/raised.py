"""Superscripts and subscripts in plain text, where they must not join the number before them."""

import re
from typing import Final

_SIGNS: Final = "0123456789+-−=()"
_RAISED: Final = str.maketrans(_SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED: Final = str.maketrans(_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_FIGURE: Final = re.compile(r"[-+−]?[0-9]+[-+−]?")
_ENDS_IN_NUMBER: Final = re.compile(r"\d[.,]?\Z")
_ORDINAL: Final = re.compile(r"st|nd|rd|th|[eè]me|[eè]re|ers?|es?|[oaºª]")


def raised(text: str, before: str) -> str:
    """`m²` and `1st`, but `10^3`: search and comparison fold `10³` to `103`."""
    return _shifted(text, before, _RAISED, "^")


def lowered(text: str, before: str) -> str:
    """`CO₂`, but `101_2`."""
    return _shifted(text, before, _LOWERED, "_")


def _shifted(text: str, before: str, forms: dict[int, int], sign: str) -> str:
    core = text.strip()
    if not (core[:1].isalnum() or _FIGURE.match(core)) or _ORDINAL.fullmatch(core.lower()):
        return text
    if _ENDS_IN_NUMBER.search(before) and not text[0].isspace():
        return sign + text
    return text.translate(forms) if _FIGURE.fullmatch(core) else text
