"""Counting a topic's term in a text, in all the forms that it takes there."""

import os
import re
from functools import cached_property
from typing import Final

from mrcrawl.base.stopwords import FUNCTION_WORDS
from mrcrawl.base.words import CHINESE, fold, words

_INSIDE_COUNTS: Final = 0.5
"""A longer word may be kin, as autovacuum is to vacuum, or not, as bartender is to tender."""
_UNSPACED: Final = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af]")
"""Thai, Lao, Tibetan, Burmese, Khmer, kana and Hangul, in which words run into their neighbours."""
_NOT_PLURAL: Final = re.compile(r".*(?:ss|us|is|ics|news|series|species)|.{0,3}")


class Text:
    def __init__(self, text: str) -> None:
        self.folded = fold(text)

    @cached_property
    def spaced(self) -> str:
        """The words, each between spaces. Most texts lack the topic, and are never cut up."""
        return f" {' '.join(words(self.folded))} "


class Word:
    """A word with its inflections, or an exact phrase. No text has it without its `clue`."""

    def __init__(self, name: str) -> None:
        self._inside = ""
        self._literal = name.endswith(("+", "#"))
        *before, last = words(name)
        if self._literal:
            self.clue, pattern = last, rf"(?<![a-z\d]){re.escape(name)}"
        elif CHINESE.search(name) or _UNSPACED.search(name):
            signs = "".join([*before, last])
            # The text may be cut differently. A match must fill its words or stay within one:
            # 中标 is in 中标人, but not in 其中 标准.
            self.clue = signs[0] if before else signs
            pattern = f"(?<= ){' ?'.join(signs)}(?= )|{signs}"
        else:
            forms = inflections(last)
            stem = os.path.commonprefix(list(forms))  # noqa: RUF071 (words, not paths)
            self.clue = max([*before, stem], key=len)
            endings = "|".join(form.removeprefix(stem) for form in forms)
            pattern = f" {' ?'.join([*before, stem])}(?:{endings})(?= )"
            if not before and len(singular := _singular(last)) >= 5 and not last.isdigit():
                self._inside = singular if len(singular) > 5 else f" {singular}"
        self._pattern = re.compile(pattern)

    def count(self, text: Text) -> float:
        if self.clue not in text.folded:
            return 0.0
        found = self._pattern.findall(text.folded if self._literal else text.spaced)
        if not self._inside:
            return len(found)
        inside = text.spaced.count(self._inside) - sum(self._inside in word for word in found)
        return len(found) + _INSIDE_COUNTS * inside


def split_term(term: str) -> list[tuple[str, list[Word]]]:
    """A term's keywords, each with the words that make it up.

    Chinese is typed without spaces, so one term may be several words, which a page need not
    have side by side.
    """
    name = term.strip('"')
    if term != name or not CHINESE.search(name):
        return [(name, [Word(name)])]
    cut = words(name)
    kept = [word for word in cut if word not in FUNCTION_WORDS] or cut
    return [(word, [*map(Word, _halves(word))]) for word in dict.fromkeys(kept)]


def _halves(word: str) -> list[str]:
    """The dictionary has compounds, such as 医疗设备, whose halves are words too."""
    if len(word) < 4 or not CHINESE.match(word):
        return [word]
    import rjieba

    known = set(rjieba.cut_for_search(word))
    pairs = ([word[:at], word[at:]] for at in range(2, len(word) - 1))
    return next((pair for pair in pairs if known.issuperset(pair)), [word])


def _singular(word: str) -> str:
    if not word.endswith("s") or _NOT_PLURAL.fullmatch(word):
        return word
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    return word[:-2] if re.search(r"(?:ss|x|ch|sh|zz)es$", word) else word[:-1]


def inflections(word: str) -> set[str]:
    """The English forms of a word. A stemmer goes further, and makes `locale` match `local`."""
    if not (word.isascii() and word.isalpha()) or len(word) < 3:
        return {word}
    singular = _singular(word)
    forms = {word, singular, f"{singular}s"}
    if word.endswith("es"):
        forms.add(word[:-1])  # cookies, caches
        if word.endswith(("uses", "oes")) and len(word) > 6:
            forms.add(word[:-2])  # viruses, tomatoes
    if re.search("(?:[sxzo]|ch|sh)$", singular):
        forms.add(f"{singular}es")
    if re.search("[^aeiou]y$", singular):
        forms |= {f"{singular[:-1]}ies", f"{singular[:-1]}ied"}
    stems = {singular.removesuffix("e")} if len(singular) > 3 else set()
    if re.search("[^aeiou][aeiou][bdglmnpt]$", singular):
        stems.add(singular + singular[-1])
    if derived := re.fullmatch(r"(.{4,})(?:ing|ed)|(.{5,}[st])ion", singular):
        stem = derived[1] or derived[2]
        stems = {stem}
        bases = {stem, f"{stem}e", re.sub(r"([bdgmnpt])\1$", r"\1", stem)}
        forms |= bases | {f"{base}s" for base in bases}
    for stem in stems:
        forms |= {f"{stem}ed", f"{stem}ing"}
        if len(stem) > 5 and stem.endswith(("s", "t")):
            forms |= {f"{stem}ion", f"{stem}ions"}
    return forms
