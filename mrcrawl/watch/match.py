"""The words that `--match` looks for."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Final, NamedTuple

from mrcrawl.base.errors import UsageError
from mrcrawl.base.words import fold

_UNSPACED: Final = "\u0e00-\u0eff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U000323af"
"""Scripts in which a word may touch the next."""
_LETTER: Final = rf"[^\W_{_UNSPACED}]"
_QUOTES: Final = str.maketrans(dict.fromkeys("“”„«»「」『』", '"'))
_PIECE: Final = re.compile(
    r"(?P<comma>[,;、|])|(?<=\s)(?P<joiner>OR|AND)(?=\s)|"
    r'(?P<minus>(?<![^\s,;、|])(?:[-–−]|(?<=\s)NOT +(?![A-Z]{2}))(?=[\w"]))?'
    r"(?P<title>(?i:(?:in)?title): *)?"
    r'(?:"(?P<phrase>[^"]*)"|"?(?P<word>(?:[^\s,;、|"]|(?<=\d),(?=\d{3}))+))'
)
_FILTER: Final = re.compile("(?i)(?:site|format|filetype|lang|language|after|since|before|date):")
"""What only `search` understands."""


class Term(NamedTuple):
    text: str
    in_title: bool


class _Alternative(NamedTuple):
    wanted: set[Term]
    unwanted: set[Term]


class Query:
    """Commas part alternatives. All the words or "quoted phrases" of one must be there.

    `-word` and `title:word` mean what they do in a search. An alternative that only leaves
    words out does so for all the others.
    """

    def __init__(self, typed: str | Iterable[str]) -> None:
        parts = _parse(typed if isinstance(typed, str) else ";".join(typed))
        terms = [term for part in parts for term in part.wanted | part.unwanted]
        if not terms:
            raise UsageError("--match needs at least one word.")
        self._patterns = {term: _pattern(term.text) for term in terms}
        self._alternatives = [part for part in parts if part.wanted]
        self._unwanted = {term for part in parts if not part.wanted for term in part.unwanted}

    def terms_in(self, title: str | None, *texts: str | None) -> set[Term]:
        heading = fold(title or "")
        text = "\0".join([heading, *map(fold, filter(None, texts))])
        patterns = self._patterns.items()
        return {term for term, p in patterns if p.search(heading if term.in_title else text)}

    def is_met_by(self, terms: set[Term]) -> bool:
        met = (wanted <= terms and not unwanted & terms for wanted, unwanted in self._alternatives)
        return not self._unwanted & terms and (any(met) or not self._alternatives)


def _parse(typed: str) -> list[_Alternative]:
    parts, brackets = [_Alternative(set(), set())], 0
    for piece in _PIECE.finditer(unicodedata.normalize("NFKC", typed).translate(_QUOTES)):
        word = piece["word"] or ""
        brackets += word.count("(") - word.count(")")
        if piece["joiner"] == "OR":
            raise UsageError("--match has no OR. Put a comma between alternatives.")
        if piece["comma"] and brackets > 0:
            raise UsageError("--match has no brackets. For (a, b) c, write a c, b c.")
        if name := _FILTER.match(word):
            raise UsageError(
                f"--match has no filter {name[0]} as `mrcrawl search` has. "
                "To look for such text, put it in double quotes."
            )
        if piece["comma"]:
            parts.append(_Alternative(set(), set()))
        elif text := fold(piece["phrase"] or word).strip():
            terms = parts[-1].unwanted if piece["minus"] else parts[-1].wanted
            terms.add(Term(text, bool(piece["title"])))
    return parts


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
