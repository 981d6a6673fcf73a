"""Paths into JSON, such as `data.rows.0.title` or `$.parties[?(@.role == 'buyer')].name`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Final, NamedTuple

_DEEPEST: Final = 8
_IDS: Final = ("ocid", "id")
"""The objects of a list are versions of one record if they agree in one of these keys."""
_STEP: Final = re.compile(
    r"""(?P<deep>\.\.)|\.?(?P<key>[^.\[\]]+)|\.?\[\s*(?:(?P<index>-?\d+|\*)"""
    r"""|(?P<quote>['"])(?P<name>.*?)(?P=quote)"""
    r"""|\?\(?@\.(?P<tested>[\w-]+)\s*==\s*['"]?(?P<value>.*?)['"]?\s*\)?)\s*\]"""
)


class NoSuchPathError(Exception):
    pass


class Step(NamedTuple):
    key: str | None
    """A name, an index, or `*` for every element. None goes to any depth."""
    value: str | None = None
    """With this, the step picks the elements whose `key` is or holds it."""


@lru_cache(maxsize=1024)
def steps_of(path: str) -> tuple[Step, ...]:
    steps, rest = [], re.sub(r"^\$(?!\w)|\.$", "", path.strip())
    while rest:
        if not (step := _STEP.match(rest)):
            raise ValueError(f"{path!r} is no JSON path that mrcrawl knows, from {rest!r} on")
        key = step["key"] or step["index"] or step["name"] or step["tested"]
        steps.append(Step(key, step["value"]))
        rest = rest[step.end() :]
    return tuple(steps)


def values_at(value: Any, steps: Sequence[Step]) -> Iterator[Any]:
    if not steps:
        yield value
        return
    for part in _parts(unwrapped(value), steps[0]):
        yield from values_at(part, steps[1:])


def at(value: Any, path: str) -> Any:
    """What a path must lead to. A null on the way, or an index past a list's end, gives None.

    After a `*` or a test, the rest is followed in each element, and the lists found are joined.
    """
    try:
        steps = steps_of(path)
    except ValueError as error:
        raise NoSuchPathError(error) from None
    return _at(value, steps, path)


def _at(value: Any, steps: Sequence[Step], path: str) -> Any:
    for place, step in enumerate(steps):
        if (value := unwrapped(value)) is None:
            break
        if step.key is None:
            for found in values_at(value, steps[place:]):
                return found
            raise NoSuchPathError(f"the answer has no {path}")
        parts = iter(_parts(value, step))
        if (step.key == "*" or step.value is not None) and isinstance(value, list | dict):
            each = (_at(part, steps[place + 1 :], path) for part in parts)
            return [item for some in each for item in (some if isinstance(some, list) else [some])]
        is_index = isinstance(value, list) and step.key.removeprefix("-").isdecimal()
        if not is_index and not (isinstance(value, dict) and step.key in value):
            names = ", ".join(value)[:100] if isinstance(value, dict) else ""
            raise NoSuchPathError(f"the answer has no {path}" + (names and f", only {names}"))
        value = next(parts, None)
    return value


def unwrapped(value: Any) -> Any:
    """Some sites send JSON inside a JSON string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _parts(value: Any, step: Step) -> Iterable[Any]:
    if step.key is None:
        return _inside(value, _DEEPEST)
    if step.value is not None:
        elements = value if isinstance(value, list) else ()
        return (one for one in elements if isinstance(one, dict) and _fits(one.get(step.key), step))
    if isinstance(value, dict):
        return value.values() if step.key == "*" else [value[step.key]] if step.key in value else ()
    if isinstance(value, list) and step.key.removeprefix("-").isdecimal():
        return value[int(step.key) :][:1] if int(step.key) >= -len(value) else ()
    return value if isinstance(value, list) and step.key == "*" else ()


def _fits(held: Any, step: Step) -> bool:
    ones = held if isinstance(held, list) else [held]
    return any(step.value == (one if isinstance(one, str) else json.dumps(one)) for one in ones)


def _inside(value: Any, depth: int) -> Iterator[Any]:
    """A value, and those in it. A list of several records is not entered: none is the page's."""
    yield value
    parts = value.values() if isinstance(value, dict) else _versions(value)
    for part in parts if depth else ():
        if isinstance(part, dict | list):
            yield from _inside(part, depth - 1)


def _versions(records: Any) -> list[Any]:
    """The versions of a list's one record, newest first."""
    if not isinstance(records, list) or not all(isinstance(one, dict) for one in records):
        return []
    ids = ({str(one.get(key)) for one in records} for key in _IDS)
    if len(records) > 1 and not any(len(found) == 1 and found != {"None"} for found in ids):
        return []
    return sorted(records, key=lambda one: str(one.get("date", "")))[::-1]
