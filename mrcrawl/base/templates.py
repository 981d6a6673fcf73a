"""Text with {names} to fill in. A value is escaped for the place that it lands in."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Final
from urllib.parse import quote

_NAME: Final = re.compile(r"\{([\w.-]+)\}")


def names_in(template: Any) -> set[str]:
    """The names in a text, or at any depth of a list or table."""
    if isinstance(template, dict):
        template = list(template.values())
    if isinstance(template, list | tuple):
        return {name for item in template for name in names_in(item)}
    return set(_NAME.findall(template)) if isinstance(template, str) else set()


def fill(template: Any, values: Mapping[str, str | int]) -> Any:
    """Fill a text, list or table. A name that is a whole text keeps its value's type."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list | tuple):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _NAME.fullmatch(template):
        return values[whole[1]]
    return _NAME.sub(lambda name: str(values[name[1]]), template)


def fill_url(
    template: str,
    value_of: Callable[[str], object],
    encoding: str = "utf-8",
    in_path: str = "",
    in_query: str = "",
) -> str:
    """`in_path` and `in_query` hold the signs that keep their meaning in a value there."""

    def escaped(name: re.Match[str]) -> str:
        safe = in_query if "?" in template[: name.start()] else in_path
        return quote(str(value_of(name[1])), safe, encoding, "xmlcharrefreplace")

    return _NAME.sub(escaped, template)
