"""What a page asks of robots, in its meta elements or its response headers."""

import re
from collections.abc import Iterable
from typing import Final

TOKEN: Final = "mrcrawl"
"""The name by which robots.txt, a header or a meta element addresses this crawler."""
NO_SEARCH: Final = frozenset({"noindex", "search=no", "search=n"})
"""Each of these asks that a page be kept out of search indexes."""
HEADERS: Final = ("x-robots-tag", "tdm-reservation", "content-signal", "content-usage")
NAMES: Final = frozenset({"robots", TOKEN, *HEADERS})
"""Those of meta elements."""

_OBEYED: Final = frozenset({"noindex", "nofollow", "noai", "noimageai"})
_ROBOT_NAME: Final = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)")
_PREFERENCE: Final = re.compile(r'([a-z][a-z\d-]{0,30})\s*=\s*"?(yes|no|y|n)\b')


def directives(name: str, value: str) -> set[str]:
    """What a meta element or header asks, such as `noindex`, `noai` or `ai-train=no`."""
    if name in ("robots", "x-robots-tag", TOKEN):
        lines = [" ".join(value.split())] if name != "x-robots-tag" else value.splitlines()
        return {rule for line in lines for rule in _robot_rules(line.lower())}
    if name == "tdm-reservation":
        return {name} if "1" in value.replace(",", " ").split() else set()
    if name in ("content-signal", "content-usage"):
        return refusals(preferences(value))
    return set()


def preferences(value: str) -> list[tuple[str, str]]:
    """The uses and answers in a value such as `search=yes, ai-train=no`."""
    return _PREFERENCE.findall(value.lower())


def refusals(answers: Iterable[tuple[str, str]]) -> set[str]:
    return {f"{use}={answer}" for use, answer in answers if answer in ("no", "n")}


def opt_out_of(asked: set[str], earlier: str | None = None) -> str | None:
    """The column `opt_out`: the uses that are refused, between commas, with those known before."""
    refused = asked.union((earlier or "").split(", ")) - {"", "noindex", "nofollow"}
    return ", ".join(sorted(refused)) or None


def _robot_rules(line: str) -> set[str]:
    """A line may address all robots, or one by name."""
    ours, words = True, set()
    for directive in re.split("[,;]", line):
        if named := _ROBOT_NAME.match(directive):
            ours, directive = named[1] == TOKEN, named[2]
        if ours:
            # The "none" of "max-image-preview: none" is a value.
            words.update(re.sub(r":\s+", ":", directive).split())
    return (words | {"noindex", "nofollow"} if "none" in words else words) & _OBEYED
