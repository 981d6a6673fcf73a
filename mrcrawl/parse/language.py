"""The language of a text, with the declared language as a prior.

Letters, common words and turbohtml's quick detector settle most texts. py3langid knows twice as
many languages, but takes half a second and 100 MiB to load, so it is asked only about the rest.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Final, cast

from turbohtml.detect import LanguageDetection, detect_language

from mrcrawl.base.stopwords import COMMON_WORDS_OF

_CODES: Final = dict(
    pair.split(":")
    for pair in """
    afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da
    deu:de ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy
    ind:id ita:it jav:jv jpn:ja kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr
    mkd:mk mya:my nep:ne nld:nl nob:no ori:or pan:pa pes:fa pol:pl por:pt ron:ro rus:ru sin:si
    slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr ukr:uk
    urd:ur uzb:uz vie:vi yid:yi zul:zu
    """.split()
)
"""The detector's languages, from ISO 639-3 to ISO 639-1."""
_COMMONEST: Final = frozenset("en de fr es pt it nl ru ar".split())
_DISTINCT: Final = ("en", "de", "fr", "ru")
"""Unlike those of Spanish or Portuguese, their commonest words are not also a neighbour's."""
_SYNONYMS: Final = {"nb": "no", "nn": "no", "fil": "tl", "iw": "he", "in": "id"}
_BY_LETTERS: Final = {
    "ja": (re.compile("[\u3041-\u30fa]"), 12),
    "ko": (re.compile("[\uac00-\ud7a3]"), 5),
    "zh": (re.compile("[\u4e00-\u9fff]"), 5),
    "bo": (re.compile("[\u0f40-\u0fbc]"), 3),
    "mn": (re.compile("[\u1820-\u18aa]"), 3),
}
"""Letters that settle it if one in so many is of them. The detectors lack the last two scripts, and
take Chinese with a few English terms for English.
"""
_SHARED_SCRIPTS: Final = ("Latin", "Cyrillic", "Arabic", "Devanagari", "Bengali", None)
_TELLING: Final = re.compile("|".join(pattern.pattern for pattern, _ in _BY_LETTERS.values()))
_WORDS: Final = {code: frozenset(words.split()) for code, words in COMMON_WORDS_OF.items()}
_LETTERS: Final = re.compile(r"[^\W\d_]{2,}")
_TAG: Final = re.compile(r"\s*(?!und)([a-z]{2,3})(?![a-z])")
_STRETCH: Final = 80
_FEW_WORDS: Final = 4
_ENOUGH_LETTERS: Final = 55
_SURE: Final = 0.9
_PRIOR: Final = 30
_LIKELY: Final = 0.2

_Ranking = Callable[[str], list[tuple[str, float]]]


def language_of(text: str, declared: str | None = None) -> str | None:
    """An ISO 639 code. The text decides, since templates often declare `en` whatever they hold."""
    if not text:
        return None
    hint = match[1] if declared and (match := _TAG.match(declared.lower())) else None
    hint = _SYNONYMS.get(hint or "", hint)
    sample = _sample(text, _STRETCH)
    if not sample.isascii() and (told := _by_letters(sample)):
        return told
    if _is_borne_out(hint or "en", sample.lower().split()):
        return hint or "en"
    sample = _sample(text, 4 * _STRETCH)
    if _is_borne_out(hint or "en", words := _LETTERS.findall(sample.lower())):
        return hint or "en"
    found = detect_language(sample)
    language = _CODES.get(found.language or "")
    if found.script not in _SHARED_SCRIPTS or (hint and language == hint):
        return language
    if language in _DISTINCT and _is_borne_out(language, words):
        return language
    letters = "".join(words)
    if hint in (None, "en") and letters.isascii() and len(words) >= _FEW_WORDS:
        # The detector takes English that is rich in long words or code for French.
        is_doubted = found.confidence < _SURE or language in _COMMONEST
        if language == "en" or (is_doubted and len(_WORDS["en"].intersection(words)) > 1):
            return "en"
    if len(letters) >= _ENOUGH_LETTERS:
        return _second_opinion(sample, hint)
    if not language or (len(words) < _FEW_WORDS and found.script == "Latin"):
        return hint
    return _of_few_words(sample, language, words, hint)


def _is_borne_out(language: str, words: list[str]) -> bool:
    """Whether a language's commonest words are as frequent as in its prose."""
    common = list(filter(_WORDS.get(language, frozenset()).__contains__, words))
    return len(set(common)) > 2 and 10 * len(common) > len(words)


def _second_opinion(sample: str, hint: str | None) -> str | None:
    chances: dict[str, float] = defaultdict(float)
    for name, chance in _thorough_detector()(sample):
        # Those with no code of two letters are rare, and easily mistaken for their neighbours.
        code = _SYNONYMS.get(name, name)
        chances[code] += chance * (_PRIOR if code == hint else 1 if len(code) == 2 else 1 / _PRIOR)
    if not chances:
        return hint
    best = max(chances, key=chances.__getitem__)
    share = chances[best] / sum(chances.values())
    if hint and hint not in chances:  # It would name some neighbour of the declared language.
        return best if best == "en" and share >= _SURE else hint
    return best if share >= _LIKELY else hint


@cache
def _thorough_detector() -> _Ranking:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    try:
        detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    except (MemoryError, OSError):  # A language is not worth the page.
        return lambda _: []
    return cast(_Ranking, detector.rank)


def _of_few_words(sample: str, guess: str, words: list[str], hint: str | None) -> str | None:
    """On little evidence a rare language wins by chance, so only the likely ones are compared."""
    if hint and hint not in _CODES.values():
        return hint
    if _is_borne_out(guess, words):
        return guess
    are_common = _has_common_letters("".join(words))
    likely = detect_language(sample, _candidates(hint, are_common))
    is_doubtful = are_common and likely.script == "Latin" and likely.confidence < _LIKELY
    return hint if is_doubtful else _CODES.get(likely.language or "", guess)


def _sample(text: str, stretch: int) -> str:
    """Three stretches, so that one listing or table does not decide."""
    step = len(text) // 3
    if step <= stretch:
        return text
    return " ".join(text[start : start + stretch] for start in (0, step, 2 * step))


def _by_letters(sample: str) -> str | None:
    if not _TELLING.search(sample):
        return None
    count = sum(map(len, _LETTERS.findall(sample)))
    for language, (letters, one_in) in _BY_LETTERS.items():
        if len(letters.findall(sample)) * one_in > count:
            return language
    return None


@cache
def _candidates(hint: str | None, are_common: bool) -> LanguageDetection:
    """The declared language, with either the commonest or all the others."""
    codes = (
        c for c, short in _CODES.items() if (short in _COMMONEST) == are_common or short == hint
    )
    return LanguageDetection(allowed=frozenset(codes))


def _has_common_letters(letters: str) -> bool:
    """Whether the letters are those of Western Europe, of Russian or of Arabic."""
    encodings = ("cp1252", "koi8-r", "iso8859-6")
    return any(b"?" not in letters.encode(encoding, "replace") for encoding in encodings)
