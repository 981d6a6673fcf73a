"""A topic as people type it: `replication, "hot standby"^2 -logical`."""

import re
from typing import Final

from mrcrawl.base.stopwords import FUNCTION_WORDS
from mrcrawl.base.words import fold

MOST_TERMS: Final = 1000
_MOST_CHARACTERS: Final = 50_000
_MOST_WEIGHT: Final = 1000
_GAP: Final = r"\s,;、。|!?{}【】〔〕"
_JOINER: Final = re.compile(r"(?<=\w\w)[/+&](?=\w\w)")
"""It parts two words, but not the letters of I/O or R&D."""
_NUMBER: Final = rf"[-+]?(?:\d+(?:\.\d*|,\d+(?=[{_GAP}]|$))?|\.\d+)(?![a-z\d])"
_QUOTES: Final = '"“”„«»「」『』《》'
_TERM: Final = re.compile(
    rf"""
    (?P<minus>(?<![^{_GAP}(])[-−])?
    (?: [{_QUOTES}] (?P<phrase>[^{_QUOTES}]*) [{_QUOTES}]
      | ['‘] (?P<single>(?:[^'‘’]|(?<=[a-z])['’](?=[a-z]))+) ['’](?![a-z])
      | (?P<word>\w (?:[^{_GAP}{_QUOTES}^:=*()\[\]]|(?<=\d\d):(?=\d\d))*)
    )
    (?:\*(?![\d.]))?
    (?: \s*[\^:=*]\s*(?P<weight>{_NUMBER}) | \s*[(\[]\s*(?P<bracketed>{_NUMBER})\s*[)\]] )?
    """,
    re.VERBOSE,
)


def read_topic(text: str) -> dict[str, float]:
    """The terms and their weights. A term with a space in it, or in quotes, is a phrase."""
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"it has over {_MOST_CHARACTERS:,} characters; use topic_example")
    text = fold(re.sub(r"(?<!\S)NOT\s+", "-", text) if not text.isupper() else text)
    text = _JOINER.sub(" ", text)
    if "^" in (rest := _TERM.sub(" ", text)):
        raise ValueError("^ must stand between a word and its weight, as in standby^2")
    if re.search(f"[{_QUOTES}]", rest):
        raise ValueError('a quotation mark is not closed; write a phrase as "hot standby"')
    terms: dict[str, float] = {}
    fillers: dict[str, float] = {}
    for match in _TERM.finditer(text):
        term = _term(match["word"] or match["phrase"] or match["single"] or "")
        number = match["weight"] or match["bracketed"]
        weight = float(number.replace(",", ".")) if number else 1.0
        if abs(weight) > _MOST_WEIGHT:
            raise ValueError(
                f"the weight of {term} is over {_MOST_WEIGHT}; if it is no weight, "
                'put both in "quotes"'
            )
        if term and weight:
            plain = match["word"] and not number
            kept = fillers if plain and term in FUNCTION_WORDS else terms
            name = term if match["word"] else f'"{term}"'
            weight = -abs(weight) if match["minus"] else weight
            kept[name] = max(weight, kept.get(name, 0.0), key=abs)
    if max(terms.values(), default=0) <= 0:
        terms |= fillers
    if max(terms.values(), default=0) <= 0:
        raise ValueError('it has no word to look for; write one such as "replication standby"')
    if len(terms) > MOST_TERMS:
        raise ValueError(f"it has over {MOST_TERMS:,} words; use topic_example")
    return terms


def _term(typed: str) -> str:
    """Without the punctuation around it, except for that of names such as C++ and C#."""
    found = re.search(r"[^\W_](?:.*[^\W_])?[^\0-\x7f\s\u2000-\u303f]*(?:\+\+|#)?", typed, re.DOTALL)
    return " ".join(re.sub(r"['’]s\b", "", found[0]).split()) if found else ""
