"""The language of a text, by turbohtml's detector, with the declared language as a prior."""

import re
from functools import cache
from typing import Final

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
_ENGLISH: Final = frozenset("the and with that this you your from which have".split())
"""The detector takes English that is rich in long words for French."""
_SYNONYMS: Final = {"nb": "no", "fil": "tl", "iw": "he", "in": "id"}
_BY_LETTERS: Final = {
    "ja": (re.compile("[\u3041-\u30fa]"), 12),
    "ko": (re.compile("[\uac00-\ud7a3]"), 5),
    "zh": (re.compile("[\u4e00-\u9fff]"), 5),
    "lo": (re.compile("[\u0e81-\u0edf]"), 3),
    "bo": (re.compile("[\u0f40-\u0fbc]"), 3),
    "mn": (re.compile("[\u1820-\u18aa]"), 3),
    "ug": (re.compile("[ۇۆۈۋ]"), 50),
    "tg": (re.compile("[ӣӯҷ]"), 100),
    "kk": (re.compile("[әғқұ]"), 50),
    "ps": (re.compile("[ښږځټډړڅ]"), 50),
    "as": (re.compile("[ৰৱ]"), 50),
    "is": (re.compile("[þð]"), 50),
    "mt": (re.compile("[ħġċ]"), 70),
    "sq": (re.compile("ë"), 20),
}
"""Letters that settle it if one in so many is of them. The detector lacks some of these languages,
and takes Chinese with a few English terms for English.
"""
_TELLING: Final = re.compile("|".join(pattern.pattern for pattern, _ in _BY_LETTERS.values()))
_LETTERS: Final = re.compile(r"[^\W\d_]{2,}")
_TAG: Final = re.compile(r"\s*(?!und)([a-z]{2,3})(?![a-z])")
_STRETCH: Final = 80
_FEW_WORDS: Final = 4
_ENOUGH_CHARACTERS: Final = 120
_SURE: Final = 0.9
_LIKELY: Final = 0.2


def language_of(text: str, declared: str | None = None) -> str | None:
    """An ISO 639 code. The text decides, since templates often declare `en` whatever they hold."""
    if not text:
        return None
    hint = match[1] if declared and (match := _TAG.match(declared.lower())) else None
    hint = _SYNONYMS.get(hint or "", hint)
    sample = _sample(text, _STRETCH)
    if not sample.isascii() and (told := _by_letters(sample)):
        return told
    words = sample.lower().split()
    if hint in (None, "en") and sum(map(_ENGLISH.__contains__, words)) * 12 > max(len(words), 12):
        return "en"
    found = detect_language(sample)
    is_sure = found.confidence >= _SURE and hint in (None, _CODES.get(found.language or ""))
    if not is_sure and len(text) > len(sample):
        found = detect_language(sample := _sample(text, 4 * _STRETCH))
    language = _CODES.get(found.language or "")
    if language == hint or language is None:
        return hint
    if len(_LETTERS.findall(sample)) < _FEW_WORDS and found.script == "Latin":
        return hint
    if hint and hint not in _CODES.values():
        # The detector would name some neighbour of the declared language.
        return language if language == "en" and found.confidence >= _SURE else hint
    is_borne_out = len({*words} & {*COMMON_WORDS_OF.get(language, "").split()}) > 2
    if is_borne_out or (len(sample) >= _ENOUGH_CHARACTERS and found.confidence >= _SURE):
        return language
    # On little evidence a rare language wins by chance, so only the likely ones are compared.
    are_common = _has_common_letters(sample)
    likely = detect_language(sample, _candidates(hint, are_common))
    is_doubtful = are_common and found.script == "Latin" and likely.confidence < _LIKELY
    return hint if is_doubtful else _CODES.get(likely.language or "", language)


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


def _has_common_letters(sample: str) -> bool:
    """Whether the letters are those of Western Europe, of Russian or of Arabic."""
    letters = "".join(_LETTERS.findall(sample))
    encodings = ("cp1252", "koi8-r", "iso8859-6")
    return any(b"?" not in letters.encode(encoding, "replace") for encoding in encodings)
