"""What the scout is sent for, and what it comes back with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mrcrawl.scout.secrets import without_parameters
from mrcrawl.scout.view import Exchange
from mrcrawl.urls.normalize import target_of


class Mission(NamedTuple):
    url: str
    gap: str
    anchor: str = ""
    may_turn: bool = True
    """False for a later page of a list that is turned without a browser."""
    may_open: bool = True
    """Whether its entries are within the depth limit."""
    is_seed: bool = False


class Lesson(NamedTuple):
    subject: str
    keys: dict[str, Any]
    """Of a site rule."""
    evidence: str
    memo: Mapping[str, Any] = {}


@dataclass(slots=True)
class Finding:
    """With neither a lesson nor a problem, the page's scripts hide nothing."""

    lessons: list[Lesson] = field(default_factory=list)
    problem: str | None = None
    may_pass: bool = False
    """The problem may well be gone tomorrow."""
    is_sure: bool = False
    """The problem hides something, even on a page whose source gives no sign of that."""


def named(exchange: Exchange) -> str:
    """A request for the evidence."""
    return f"{exchange.request.method} {without_parameters(target_of(exchange.request.url))[:100]}"
