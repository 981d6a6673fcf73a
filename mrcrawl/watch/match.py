"""The words that `--match` looks for."""

import re
from collections.abc import Iterable
from typing import Final

from mrcrawl.base.errors import UsageError
from mrcrawl.base.words import fold

_UNSPACED: Final = "\u0e00-\u0eff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U000323af"
"""Scripts in which a word may touch the next."""
_LETTER: Final = rf"[^\W_{_UNSPACED}]"
_PIECE: Final = re.compile(r'["“”]([^"“”]*)["“”]|([,;、|])|((?:[^\s,;、|"“”]|(?<=\d),(?=\d{3}))+)')


class Query:
    """Commas part alternatives. All the words or "quoted phrases" of one must be there."""

    def __init__(self, typed: str | Iterable[str]) -> None:
        text = typed if isinstance(typed, str) else ";".join(typed)
        groups: list[set[str]] = [set()]
        for phrase, comma, word in _PIECE.findall(fold(text)):
            if comma:
                groups.append(set())
            elif term := phrase.strip() or word:
                groups[-1].add(term)
        self._alternatives = [group for group in groups if group]
        if not self._alternatives:
            raise UsageError("--match needs at least one word.")
        self._patterns = {term: _pattern(term) for term in set().union(*groups)}

    def terms_in(self, *texts: str | None) -> set[str]:
        text = fold("\0".join(filter(None, texts)))
        return {term for term, pattern in self._patterns.items() if pattern.search(text)}

    def is_met_by(self, terms: set[str]) -> bool:
        return any(alternative <= terms for alternative in self._alternatives)


def _pattern(term: str) -> re.Pattern[str]:
    """A whole word or its plural. Chinese is found inside any run, and across a line's end."""
    first, *others = parts = re.findall(rf"{_LETTER}+|\S", term)
    pattern = re.escape(first)
    if re.match(_LETTER, first):
        # Looking behind from its end leaves a literal at the start, which is searched for quickly.
        pattern += rf"(?<!{_LETTER}.{{{len(first)}}})"
    pattern += "".join(rf"\s*{re.escape(part)}" for part in others)
    if re.match(_LETTER, parts[-1]):
        pattern += rf"(?:e?s)?(?!{_LETTER})"
    return re.compile(pattern)
