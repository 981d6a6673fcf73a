"""What a query asks of a page, as a tree. The index and the scanner answer the same tree."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final, NamedTuple, TypeAlias

TEXT: Final = "text"
TITLE: Final = "title"
DAY: Final = "date"
NUMERIC: Final = ("money", "number", "datetime")
"""The types of field that are compared, and not read as words."""
_EPOCH: Final = datetime(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class Term:
    """Words that must stand together."""

    text: str
    place: str = TEXT
    """TEXT for anywhere, TITLE, or a field's name."""


@dataclass(frozen=True, slots=True)
class Filter:
    name: str
    """`site`, `format` or `language`."""
    value: str


@dataclass(frozen=True, slots=True)
class Range:
    """A page without the value is outside every range."""

    name: str
    """DAY or a field's name."""
    low: float
    end: float
    """The first value that is too high. Times are as `clock_seconds` gives them."""


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Condition", ...]


Condition: TypeAlias = Term | Filter | Range | Not | AllOf | AnyOf
NOTHING: Final = AnyOf(())
EVERYTHING: Final = AllOf(())


class Vocabulary(NamedTuple):
    """What a store's fields add to the language."""

    types: Mapping[str, str | None] = {}
    choices: Mapping[str, Iterable[str]] = {}
    plain: tuple[str, ...] = (TEXT,)
    """The places in which plain words are looked for."""


class Facts(NamedTuple):
    """A page's fields as queries see them."""

    texts: dict[str, str]
    numbers: dict[str, float]


def facts_of(fields: Mapping[str, Any]) -> Facts:
    """`fields` has the values of typed columns: text, numbers and times."""
    facts = Facts({}, {})
    for name, value in fields.items():
        if isinstance(value, str):
            facts.texts[name] = value
        elif value is not None:
            facts.numbers[name] = clock_seconds(value) if isinstance(value, datetime) else value
    return facts


def clock_seconds(time: datetime) -> float:
    """A time without a zone as a number, so that it is compared as its page wrote it."""
    return (time - _EPOCH).total_seconds()


def all_of(parts: Iterable[Condition]) -> Condition:
    found = tuple(dict.fromkeys(parts))
    return found[0] if len(found) == 1 else AllOf(found)


def any_of(parts: Iterable[Condition]) -> Condition:
    found = tuple(dict.fromkeys(parts))
    return found[0] if len(found) == 1 else AnyOf(found)


def leaves(condition: Condition, refused: bool = True) -> Iterator[Term | Filter | Range]:
    """Without `refused`, only what counts in a page's favour."""
    match condition:
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from leaves(part, refused)
        case Not(part):
            yield from leaves(part) if refused else ()
        case _:
            yield condition
