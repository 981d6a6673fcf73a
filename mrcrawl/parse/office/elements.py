"""XML elements and attributes by their names alone."""

from functools import lru_cache
from typing import Any


@lru_cache(maxsize=4096)
def local_name(tag: Any) -> str:
    """Without the namespace, in which Transitional, Strict and Office 2003 files differ."""
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def attribute(element: Any, name: str) -> str:
    for key, value in element.items():
        if local_name(key) == name:
            return str(value)
    return ""


def integer(text: str, default: int) -> int:
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 10 else default
