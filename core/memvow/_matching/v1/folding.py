"""Folds away case, accents, escapes and Unicode form.

Folded text is lower case, its punctuation is ASCII, and whatever else is not ASCII is a letter or
a currency sign. The rules read Python's frozen copy of Unicode 3.2 and the ranges below, never
`\\w` or `isalpha`, whose answers change with each Python.
"""

import html
import re
from functools import lru_cache
from typing import Literal
from unicodedata import ucd_3_2_0 as unicode_3_2

from .hanzi import SIMPLIFIED

_ESCAPE = re.compile(r"\\+(?:u([0-9a-f]{4})|([nrt]))?", re.I | re.A)
_ENTITY = re.compile(r"&(?:amp|apos|quot|lt|gt|nbsp|#[0-9]{1,6}|#x[0-9a-f]{1,5});", re.I | re.A)
_INLINE_TAG = re.compile(r"</?(?:b|i|u|em|strong|code|mark|span)>", re.I | re.A)
_SLICE = re.compile("(?s).{1,100}[^\x00-\x7f]{0,900}")
_UMLAUT = re.compile("(?:[äöüøÄÖÜØ]|[aouAOU]\u0308)(?![\u0300-\u036f])")
_UMLAUTS = {"ä": "ae", "a": "ae", "ö": "oe", "ø": "oe", "o": "oe", "ü": "ue", "u": "ue"}
# Decomposition would turn these into letters or spaces.
_BEFORE_DECOMPOSING = (("™", " "), ("´", "'"))

_IGNORED = re.compile(
    "[\u00ad\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff"  # invisible
    "\ufe00-\ufe0f\U000e0000-\U000e01ef"  # variation selectors and tags
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670"  # Arabic vowels and tatweel
    "\u093c]"  # Hindi's nukta, which is often left off
)
# Cyrillic keeps its breve and the diaeresis of ї: those make other letters.
_ACCENT = re.compile("(?<![иу])\u0306|(?<!і)\u0308|[\u0300-\u0305\u0307\u0309-\u036f]")
_SYMBOL = re.compile("[\u2190-\u2bff\u2e00-\u2e7f\U0001f000-\U0001faff]")
_CASED_SINCE_3_2 = re.compile(
    "[\u0220-\u0377\u037f\u03cf\u03f7-\u052f\u13f5\u13f8-\u13fd\u1c90-\u1cba\u1e9e\u2c00-\u2cf3"
    "\ua640-\ua69b\ua722-\ua7bf\uab70-\uabbf\U0001e900-\U0001e921]"
)
_REPLACEMENTS = SIMPLIFIED | {
    character: replacement
    for characters, replacement in (
        ("‘’‛ʼ′׳", "'"),
        ("‐‑‒–−־", "-"),
        ("、،", ","),
        ("⁄", "/"),
        ("٫", "."),
        ("٪", "%"),
        ("\x85\u2028\u2029", "\n"),
        ("ı", "i"),
        ("ϲ", "σ"),
        ("ø", "o"),
        ("ł", "l"),
        ("đ", "d"),
        ("æ", "ae"),
        ("œ", "oe"),
        ("یى", "ي"),
        ("ک", "ك"),
        ("ة", "ه"),
        ("\u0901", "\u0902"),  # Hindi's two nasal marks, which writers use for each other
    )
    for character in characters
}

# A language's names for the user become one: "I" itself, where no verb has to agree with it.
# The patterns are tried in order, and only in a text that holds their key.
_SYNONYMS = {
    "user": {r"\bthe\s+(?=users?\b)": ""},
    "usuari": {
        r"\b(?:del|de la|d[oa]) usuari[oa]\b": "delusuario",
        r"\b(?:(?:al|a la|el|la|o|a) )?usuari[oa]\b": "usuario",
    },
    "utent": {r"\bdell'utente\b": "dellutente", r"\b(?:al)?l'utente\b": "utente"},
    "utilisat": {
        r"\bde l'utilisat(?:eur|rice)\b": "delutilisateur",
        r"\b(?:l')?utilisat(?:eur|rice)\b": "utilisateur",
    },
    "nutzer": {
        r"\b(?:des (?:be)?nutzers|der (?:be)?nutzerin|vom (?:be)?nutzer)\b": "desnutzers",
        r"\b(?:d(?:er|ie) )?(?:be)?nutzer(?:in)?\b": "nutzer",
    },
    "משתמש": {"של המשתמשת?(?![א-ת])": "שלי", "המשתמשת?(?![א-ת])": "אני", "למשתמשת?(?![א-ת])": "לי"},
    "المستخدمه": {"المستخدمه": "المستخدم"},
    "उपयोगकर्ता ": {
        "उपयोगकर्ता को(?= )": "मुझे",
        "उपयोगकर्ता ने(?= )": "मैंने",
        "उपयोगकर्ता क(?=[ाीे] )": "मेर",
    },
    "用户": {"该?用户": "我"},
    "ユーザ": {"ユーザー?": "私"},
    "わたし": {"わたし(?=[はのが])": "私"},
    "僕": {"僕": "私"},
    "俺": {"俺": "私"},
    "사용자": {"사용자(?:는|님은)": "저는", "사용자님?의": "제"},
    "ผ": {"ผู้ใช้(?:งาน)?|ผม": "ฉัน"},
    "ค": {"(?:นะ)?(?:ครับ|ค่ะ)|นะคะ": " "},  # Thai's polite endings, which vary with the speaker
    "ดิฉัน": {"ดิฉัน": "ฉัน"},
}


def fold(text: str) -> str:
    """The text in the one form from which words are read."""
    text = _decode(text)
    text = text.lower() if text.isascii() else _fold_unicode(text)
    for key, names in _SYNONYMS.items():
        if key in text:
            for pattern, name in names.items():
                text = re.sub(pattern, name, text, flags=re.A)
    return text


def spellings(text: str) -> tuple[str, ...]:
    """The text, and if it has umlauts, the text with them spelt out: "Köln" and "Koeln"."""
    decoded = _decode(text)
    if decoded.isascii() or not _UMLAUT.search(decoded):
        return (text,)
    return text, _UMLAUT.sub(lambda umlaut: _UMLAUTS[umlaut[0][0].lower()], decoded)


def symbols(text: str) -> str:
    """What tells one wordless text from another: its emoji, or failing that its punctuation."""
    visible = "".join(_IGNORED.sub("", _normalise("NFKC", text)).split())
    return re.sub("[!-~]", "", visible) or visible or text.strip()


def _decode(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(_unescape, text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0].lower()), text)
    return _INLINE_TAG.sub("", text) if "<" in text else text


def _normalise(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """In slices, because ordering a long run of combining marks takes quadratic time."""
    return "".join(unicode_3_2.normalize(form, piece) for piece in _SLICE.findall(text))


def _unescape(escape: re.Match[str]) -> str:
    code, letter = escape.groups()
    if code:
        return chr(int(code, 16))
    return "\n" if letter else "|"


def _fold_unicode(text: str) -> str:
    for old, new in _BEFORE_DECOMPOSING:
        text = text.replace(old, new)
    text = _IGNORED.sub("", _normalise("NFKD", text))
    text = text.translate({ord(one): _fold_character(one) for one in set(text)})
    return _normalise("NFC", _ACCENT.sub("", text))


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    if character < "\x80":
        return character.lower()
    category = unicode_3_2.category(character)
    if category in ("Lu", "Ll", "Lt") or _CASED_SINCE_3_2.match(character):
        character = character.casefold()
        return _REPLACEMENTS.get(character, character)
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if category == "Nd":
        return str(unicode_3_2.decimal(character, character))
    if category in ("Zs", "Cc", "Cf", "Cs"):
        return " "
    if category != "Sc" and (category[0] in "PS" or _SYMBOL.match(character)):
        return "|"
    return "ι" if character == "\u0345" else character
