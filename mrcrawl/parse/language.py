"""The language of a text, from its script and its commonest words.

Statistical detectors cost as much as all the rest of a page's parsing, or need a compiler.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import Final

COMMON_WORDS_OF: Final = {
    "en": "the and of to is in that for with are this be by on as it or not from can will at which",
    "de": "der die das und ist von mit den für nicht ein eine zu im auf dem des wir sich werden in",
    "fr": "le la les des et est de du un une pour dans que qui sur au pas par nous avec en à sont",
    "es": "el la los las de del y en que por para con una un es se al su como más no a",
    "pt": "o a os as de do da dos das e em que para com uma um não no na é ao por se são",
    "it": "il la le di del della e è che per con una un non in sono dei gli nel alla si a",
    "nl": "de het een en van is dat op te voor met niet zijn in aan ook worden wordt bij",
    "ca": "el la els les de del i en que per amb una un és als més no a",
    "ro": "și şi de la în cu este pentru din pe că care un o nu sunt să al a",
    "sv": "och att det som är av för på med en ett till den inte har i om från",
    "da": "og at det som er af for på med en et til den ikke har i fra blev efter",
    "no": "og å det som er av for på med en et til den ikke har i fra ble etter",
    "fi": "ja on ei että se oli ovat myös kun tai mutta sekä joka mukaan kanssa",
    "pl": "i w z na się nie do jest że oraz dla przez od po są jak o",
    "cs": "a v se na je že s z do pro jsou jako nebo který které ve o k také",
    "sk": "a v sa na je že s z do pre sú ako alebo ktorý ktoré vo o k aj",
    "hr": "i u je se na za su da od s koji ili kao će nije što",
    "hu": "a az és hogy nem egy is van meg vagy volt csak már szerint",
    "tr": "ve bir bu için ile da de olarak olan en çok daha gibi veya",
    "id": "dan yang di untuk dengan dari ini pada dalam tidak adalah akan ke itu",
    "vi": "và của là có các trong được cho không với những một này để",
    "ru": "и в не на что с по для это как из к от о или при был также",
    "bg": "и в не на че с за от да се е са това като или ще",
}
_LANGUAGES_OF: Final[dict[str, list[str]]] = {}
for _language, _words in COMMON_WORDS_OF.items():
    for _word in _words.split():
        _LANGUAGES_OF.setdefault(_word, []).append(_language)
_KNOWN_WORDS: Final = frozenset(_LANGUAGES_OF)

_LANGUAGE_OF_SCRIPT: Final = {
    "CJK": "zh", "HIRAGANA": "ja", "KATAKANA": "ja", "HANGUL": "ko", "THAI": "th", "GREEK": "el",
    "HEBREW": "he", "ARABIC": "ar", "DEVANAGARI": "hi", "BENGALI": "bn", "TAMIL": "ta",
    "TELUGU": "te", "GEORGIAN": "ka", "ARMENIAN": "hy", "KHMER": "km", "LAO": "lo",
    "MYANMAR": "my", "TIBETAN": "bo", "MONGOLIAN": "mn", "ETHIOPIC": "am", "CYRILLIC": "ru",
}  # fmt: skip
_KNOWN_LANGUAGES: Final = {*COMMON_WORDS_OF, *_LANGUAGE_OF_SCRIPT.values()}
# Letters that only one of a script's main languages uses.
_TELLING_LETTERS: Final = {
    "ar": (("ug", "ۇۆۈۋې"), ("ur", "ٹڈڑںے"), ("fa", "پچژگکی")),
    "ru": (("kk", "әғқңұ"), ("uk", "їєґі"), ("sr", "ђћџљњј")),
}
_TAG: Final = re.compile(r"\s*(?!und)([a-z]{2,3})(?![a-z])")
_STRETCH: Final = 150


def language_of(text: str, declared: str | None = None) -> str | None:
    """An ISO 639 code. The text decides, since templates often declare `en` whatever they hold."""
    if not text:
        return None
    hint = match[1] if declared and (match := _TAG.match(declared.lower())) else None
    sample = _sample(text, _STRETCH)
    by_script = _by_script(sample)
    if by_script and by_script != "ru":
        return by_script
    language = _by_words(sample, hint)
    if language is None and len(text) > len(sample):
        language = _by_words(_sample(text, 6 * _STRETCH), hint)
    if by_script:
        return "bg" if language == "bg" and "ы" not in sample else by_script
    return language or hint


def _sample(text: str, stretch: int) -> str:
    """Three stretches, so that one listing or table does not decide."""
    step = len(text) // 3
    if step <= stretch:
        return text
    return f"{text[:stretch]} {text[step : step + stretch]} {text[2 * step : 2 * step + stretch]}"


def _by_script(sample: str) -> str | None:
    if len(sample.encode("ascii", "ignore")) * 10 > len(sample) * 9:
        return None
    counts = Counter(map(_script_language, sample))
    latin = counts.pop("latin", 0)
    del counts[None]
    if counts["ja"] * 8 > counts["zh"]:
        counts["ja"] += counts.pop("zh", 0)
    for language, count in counts.most_common(1):
        # One Chinese character says about as much as four letters.
        if language and count * (4 if language in ("zh", "ja", "ko") else 1) > latin:
            for other, letters in _TELLING_LETTERS.get(language, ()):
                if sum(map(sample.count, letters)) * 50 > count:
                    return other
            return language
    return None


@lru_cache(maxsize=32768)
def _script_language(character: str) -> str | None:
    script = unicodedata.name(character, "").partition(" ")[0] if character.isalpha() else ""
    return "latin" if script == "LATIN" else _LANGUAGE_OF_SCRIPT.get(script)


def _by_words(sample: str, hint: str | None) -> str | None:
    """The language with the most common words in the sample, if it leads or is the declared one."""
    scores: dict[str, int] = {}
    for word in _KNOWN_WORDS.intersection(sample.lower().split()):
        for language in _LANGUAGES_OF[word]:
            scores[language] = scores.get(language, 0) + (2 if word[1:] else 1)
    second, best = sorted([0, 0, *scores.values()])[-2:]
    if best > 2 and scores.get(hint or "") == best:
        return hint
    # A declared language gives way only to evidence; to more if it is not one known here.
    needed = 3 if not hint else 6 if hint in _KNOWN_LANGUAGES else 10
    return max(scores, key=scores.__getitem__) if best >= needed and best > second else None
