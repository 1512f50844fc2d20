"""This module reduces words to their stems, with Snowball's stemmers, and chooses the stemmer that suits a text."""

import re
import unicodedata
from collections.abc import Sequence

# Each stemmer by its language's ISO 639 codes.
STEMMERS = {
    code: name
    for name, codes in {
        "arabic": "ar ara",
        "armenian": "hy hye",
        "basque": "eu eus",
        "catalan": "ca cat",
        "czech": "cs ces",
        "danish": "da dan",
        "dutch": "nl nld",
        "english": "en eng",
        "estonian": "et est",
        "finnish": "fi fin",
        "french": "fr fra",
        "german": "de deu",
        "greek": "el ell",
        "hindi": "hi hin",
        "hungarian": "hu hun",
        "indonesian": "id ind",
        "irish": "ga gle",
        "italian": "it ita",
        "lithuanian": "lt lit",
        "nepali": "ne nep",
        "norwegian": "no nb nor",
        "persian": "fa fas",
        "polish": "pl pol",
        "portuguese": "pt por",
        "romanian": "ro ron",
        "russian": "ru rus",
        "serbian": "sr srp hr bs",
        "spanish": "es spa",
        "swedish": "sv swe",
        "tamil": "ta tam",
        "turkish": "tr tur",
        "yiddish": "yi yid",
    }.items()
    for code in codes.split()
}
_NAMES = list(dict.fromkeys(["english", *STEMMERS.values()]))  # the first wins a tie
TRIED_ON = 5000  # the commonest words
# Articles, pronouns, question words and the like. They say little of a query's subject, but tell a text's language.
_STOP_WORDS = {
    "english": """a an the and or but not if so of to in on at by for from with about into as than is am are was were be
        been has have had do does did can will would should i i'm i'd me my we you it its they their this that these
        those there some any such what which who how when where why""",
    "german": """der die das den dem des ein eine einer einen einem und oder aber nicht als in im an am auf aus bei mit
        von vom zu zum zur für ist sind war waren wird werden wurde wurden hat haben kann ich wir es sich mein meine was
        wer wie wann wo warum welche welcher welches""",
    "french": """le la les un une des de du au aux et ou mais ne pas à en dans par pour sur avec est sont était a ont je
        nous vous il elle mon ma mes ce cette que qui quoi quel quelle quels comment quand où pourquoi""",
    "spanish": """el la los las un una y o pero no de del a al en por para con es son era fue ha se yo mi su que qué
        quién cuál cómo cuándo dónde cuántos""",
    "italian": """il lo la i gli le un una e o ma non di del della a al in nel per con da è sono era ha si io mio che
        chi cosa quale come quando dove perché""",
    "portuguese": """o a os as um uma e ou mas não de do da dos das em no na por para com é são foi se eu meu que quem
        qual como quando onde""",
    "dutch": "de het een en of maar niet van in op aan met voor te is zijn was kan ik we mijn dat wat wie hoe waar",
    "swedish": "en ett och eller inte av i på för med till att är var har kan jag vi min det som vad vem hur när",
    "danish": "en et og eller ikke af i på for med til at er var har kan jeg vi min det som hvad hvem hvordan hvornår",
    "norwegian": "en et og eller ikke av i på for med til å er var har kan jeg vi min det som hva hvem hvordan når",
    "finnish": "ja tai mutta ei että se hän on ovat oli kun mikä mitä kuka miten milloin missä miksi",
    "polish": "i lub ale nie się w z na do o jest są był że to co kto jak kiedy gdzie dlaczego czy",
    "turkish": "ve veya ama bir bu için ile değil olarak ne nedir kim nasıl nerede neden hangi kaç mi mı",
    "russian": "и или но не в на с по к у о из для это что кто как когда где почему какой какие был была ли я мой",
}
_ACCENTS = re.compile("[\u0300-\u036f]")  # those of Latin, Greek and Cyrillic. Other scripts' marks are vowels
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def stems_of(words: Sequence[str], stemmer: str | None) -> list[str]:
    """Return each word's stem. Without a stemmer, each word is its own."""
    if stemmer is None:
        return list(words)
    import Stemmer

    encoded = [word.encode(errors="replace") for word in words]
    stems = Stemmer.Stemmer(stemmer, 0).stemWords(encoded)  # a new one each time, since threads cannot share it
    return [stem.decode() or word for word, stem in zip(words, stems, strict=True)]


def stop_words(stemmer: str | None) -> frozenset[str]:
    """Return the words that a query can do without in a stemmer's language, if any are known."""
    return frozenset(_STOP_WORDS.get(stemmer or "", "").split())


def choose_stemmer(words: Sequence[str]) -> str | None:
    """Return the stemmer that merges most of a text's words, which come commonest first.

    If none merges any, that is English for a text in plain Latin letters, and otherwise None.
    """
    common = list({word.lower() for word in words[:TRIED_ON]})
    worth = {name: len(common) - len(set(stems_of(common, name))) for name in _NAMES}
    for name in _STOP_WORDS:  # a few short texts have too few forms of any word to choose by
        worth[name] += 2 * len(stop_words(name).intersection(common))
    worth["english"] += 2 * sum(map(str.isascii, common)) > len(common)  # so that one chance merge cannot win
    best = max(worth, key=worth.__getitem__)
    return best if worth[best] else None


def plain(text: str) -> str:
    """Return a text in lower case and without accents, as people type it in a hurry: Núñez gives nunez."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)
