"""The query language of `search`, `changes --match` and alerts."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from mrcrawl.base.errors import UsageError
from mrcrawl.base.stopwords import FUNCTION_WORDS
from mrcrawl.base.words import fold, words
from mrcrawl.search.conditions import (
    DAY,
    NOTHING,
    NUMERIC,
    TEXT,
    TITLE,
    AnyOf,
    Condition,
    Filter,
    Not,
    Term,
    Vocabulary,
    all_of,
    any_of,
    leaves,
)
from mrcrawl.search.filters import amount, filters, period, range_of
from mrcrawl.search.tokens import UNSPACED, phrase_tokens, pieces
from mrcrawl.settings import Settings

MAX_QUERY_CHARACTERS: Final = 2000
_MOST_BRACKETS: Final = 20

_FILTERS: Final = {"site": "site", "format": "format", "filetype": "format"}
_FILTERS.update({"lang": "language", "language": "language"})
_DAYS: Final = {"date": "", "published": "", "after": ">=", "since": ">=", "before": "<"}
_PLACES: Final = {"title": TITLE, "intitle": TITLE, "text": TEXT}
_QUOTES: Final = str.maketrans(dict.fromkeys("“”„«»「」『』", '"'))
_SIGN: Final = re.compile(
    r"\s*(?:(?P<joiner>(?<=[\s)])(?:OR|AND|\|)(?=\(|\s+\S))|(?P<comma>[,;、|])|(?P<close>\))|"
    # Among other capitals NOT is a word: IS NOT NULL.
    r'(?P<minus>(?<![^\s,;、|(])(?:[-–−]|(?<= )NOT +(?![A-Z]{2}))(?=[\w"(]))?)'
)
_NAME: Final = re.compile(r"([^\W\d]\w*)(?::|(?=[<>≤≥]))")
_VALUE: Final = re.compile(
    r'"(?P<quoted>[^"]*)"?|(?P<bare>(?:[<>≤≥]=? +)?(?:[^\s",;、|()]|(?<=\d),(?=\d{1,3}(?!\d))'
    r'|\((?!-)[^\s",;、|():<>]*\))+)|\('
)
_FURTHER: Final = re.compile(r'[,、|](?=[\w".*])')
_PLAINLY_A_VALUE: Final = re.compile(
    r" +(?=[\w*:/-]+\.\w|\d{4}|[<>≤≥]|(?:pdf|docx?|xlsx?|pptx?|html)\b)", re.IGNORECASE
)
"""Only this may follow an operator after a space: "Language: a history" is three words."""


class Query(NamedTuple):
    condition: Condition
    typed: list[str]
    """The wanted words as they were typed. A page ranks higher for having them in this order."""

    @property
    def terms(self) -> list[Term]:
        """The words that count in a page's favour."""
        found = leaves(self.condition, refused=False)
        return list(dict.fromkeys(leaf for leaf in found if isinstance(leaf, Term)))


def parse_query(typed: str, vocabulary: Vocabulary, *, ranked: bool = False) -> Query:
    """Anything is a query. UsageError says that it is too long, or has a filter that is none.

    The words of a Chinese run may stand apart in a title or field. In the whole text they may
    only if the pages are `ranked`, since a long file has nearly every word somewhere.
    """
    if len(typed) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most.")
    text = unicodedata.normalize("NFKC", typed.encode(errors="replace").decode())
    parser = _Parser(text.translate(_QUOTES), vocabulary, ranked)
    return Query(parser.alternatives(None, 0) or NOTHING, parser.typed)


def vocabulary_of(settings: Settings, fields: Iterable[str]) -> Vocabulary:
    rules = settings.typed_fields
    types = {name: rules[name].type if name in rules else None for name in fields}
    choices = {name: rule.choices for name, rule in rules.items()}
    plain = (name if name in (TITLE, *types) else TEXT for name in settings.notices.search)
    return Vocabulary(types, choices, tuple(dict.fromkeys(plain)) or (TEXT,))


class _Parser:
    def __init__(self, text: str, vocabulary: Vocabulary, ranked: bool) -> None:
        self._text, self._at = text, 0
        self._vocabulary, self._ranked = vocabulary, ranked
        self._fields = {re.sub(r"\W", "_", fold(name)): name for name in vocabulary.types}
        self._operators = [*_FILTERS, *_DAYS, *_PLACES, *self._fields]
        self.typed: list[str] = []

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def alternatives(self, operator: str | None, depth: int) -> Condition | None:
        """Read up to the closing bracket or the end. `operator` stood before the bracket."""
        if depth > _MOST_BRACKETS:
            raise UsageError(f"A query may have {_MOST_BRACKETS} brackets in each other at most.")
        groups: list[list[Condition]] = [[]]
        joined = False
        while self._at < len(self._text) and (sign := self._take(_SIGN)):
            if sign["close"] and depth:
                break
            if sign["comma"]:
                groups.append([])
            elif not (sign["joiner"] or sign["close"]):
                before = len(self.typed)
                part = self._part(operator, depth, bool(sign["minus"]))
                if part and sign["minus"]:
                    part = Not(part)
                    del self.typed[before:]
                if part and joined and groups[-1]:
                    part = _either(groups[-1].pop(), part)
                groups[-1] += [part] if part else []
            joined = sign["joiner"] in ("OR", "|")
        # An alternative that only leaves pages out does so for all the others.
        wanted = [group for group in groups if not all(isinstance(part, Not) for part in group)]
        parts = [part for group in groups if group not in wanted for part in group]
        parts += [any_of(map(_together, wanted))] if wanted else []
        return all_of(parts) if parts else None

    def _part(self, outer: str | None, depth: int, minus: bool) -> Condition | None:
        own = self._operator()
        operator, values = own or outer, list[re.Match[str]]()
        while value := self._take(_VALUE):
            if value[0] == "(":
                return self.alternatives(operator, depth + 1)
            values.append(value)
            further = _FURTHER.match(self._text, self._at)
            if not (own and further) or self._is_compared(own) or self._named(further.end()):
                break
            self._at = further.end()
        found = (self._condition(operator, value, minus) for value in values)
        parts = [part for part in found if part]
        return any_of(parts) if parts else None

    def _named(self, at: int) -> re.Match[str] | None:
        name = _NAME.match(self._text, at)
        return name if name and fold(name[1]) in self._operators else None

    def _operator(self) -> str | None:
        if not (name := self._named(self._at)):
            self._refuse_unknown_field()
            return None
        operator, rest = fold(name[1]), self._text[name.end() :]
        value = rest.lstrip()
        reads_words = operator in _PLACES and UNSPACED.match(value)
        spaced = _PLAINLY_A_VALUE.match(rest) or reads_words or operator in self._fields
        if not _VALUE.match(value) or (value != rest and not spaced):
            return None
        self._at = len(self._text) - len(value)
        return operator

    def _refuse_unknown_field(self) -> None:
        """Taken for words, a mistyped filter would find nothing and not say why."""
        name = _NAME.match(self._text, self._at)
        if not name or not (value := self._text[name.end() :][:1]).strip():
            return
        near = difflib.get_close_matches(fold(name[1]), self._operators, 1, 0.8)
        compares = name[0].endswith(":") and value in "<>≤≥"
        if near or compares or (name[1].isascii() and UNSPACED.match(value) and not self._ranked):
            fields = ", ".join(self._fields)
            known = f"Its fields are {fields}." if fields else "--preset or site rules give some."
            raise UsageError(
                f"The store has no field {name[1]}. {f'Did you mean {near[0]}?' if near else known}"
                " To look for such text, put it in double quotes."
            )

    def _is_compared(self, operator: str) -> bool:
        field = self._fields.get(operator, "")
        return operator in _DAYS or self._vocabulary.types.get(field) in NUMERIC

    def _condition(
        self, operator: str | None, value: re.Match[str], minus: bool
    ) -> Condition | None:
        text, whole = value["bare"] or value["quoted"], minus or not value["bare"]
        if operator in _FILTERS:
            return any_of(filters(_FILTERS[operator], text))
        if operator in _DAYS:
            return range_of(DAY, _DAYS[operator] + text, period)
        if operator is None or operator in _PLACES:
            places = (_PLACES[operator],) if operator else self._vocabulary.plain
            if found := self._words(text, places, whole):
                self.typed.append(text)
            return found
        field = self._fields[operator]
        if (kind := self._vocabulary.types[field]) in NUMERIC:
            return range_of(field, text, period if kind == "datetime" else amount)
        if value["bare"] and text[0] in "<>≤≥":
            raise UsageError(
                f'The field {field} is text. To compare it, give it type = "money", "number" or '
                '"datetime".'
            )
        choices = list(self._vocabulary.choices.get(field, ()))
        if choices and fold(text) not in map(fold, choices):
            raise UsageError(f"{field} is never {text!r}. It is one of {', '.join(choices)}.")
        if not (found := self._words(text, (field,), whole or bool(choices))):
            raise UsageError(f"{field}: needs a word.")
        return found

    def _words(self, typed: str, places: tuple[str, ...], whole: bool) -> Condition | None:
        texts = [typed] if whole else typed.split("。")
        if not whole and (self._ranked or TEXT not in places):
            texts = [word for text in texts for word in _cut(text)]
        parts = [any_of(Term(t, place) for place in places) for t in texts if phrase_tokens(t)]
        return all_of(parts) if parts else None


def _either(first: Condition, second: Condition) -> Condition:
    return any_of([*(first.parts if isinstance(first, AnyOf) else [first]), second])


def _together(parts: list[Condition]) -> Condition:
    """A page has one site, format and language, so of several it needs any one."""
    same: dict[str, list[Condition]] = {}
    others = []
    for part in parts:
        names = {leaf.name if isinstance(leaf, Filter) else "" for leaf in leaves(part)}
        if isinstance(part, Filter | AnyOf) and len(names) == 1 and (name := names.pop()):
            same.setdefault(name, []).append(part)
        else:
            others.append(part)
    return all_of([*others, *map(any_of, same.values())])


def _cut(typed: str) -> Iterator[str]:
    """The words of a Chinese sentence may stand apart; those of pg_dump or A-17 may not."""
    for number, piece in enumerate(pieces(typed)):
        if number % 2 == 0 or len(piece) <= 3:
            yield piece
            continue
        # Single signs in a row are a name that the dictionary lacks.
        name = ""
        for word in words(piece):
            if len(word) == 1:
                name += word
            else:
                yield from ("" if name in FUNCTION_WORDS else name, word)
                name = ""
        yield name
