"""Decides what says enough to be refused inside other text, and finds such parts of a value."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .folding import fold
from .sentences import lines_of
from .words import (
    CLITICS,
    HAN,
    HANGUL,
    KANA,
    OWNER,
    POSSESSIVE,
    SOUTHEAST_ASIAN,
    SUBJECT,
    word_set,
    words_of,
)

# Lengths are in hundredths of a word, so that one rule serves scripts with and without spaces.
_WORD = 100
_LENGTHS = (
    (re.compile("[我私僕]"), _WORD),
    (re.compile(f"[{HAN}]"), 60),
    (re.compile(f"[{HANGUL}]"), 45),
    (re.compile(f"[{SOUTHEAST_ASIAN}]"), 34),
    (re.compile(f"[{KANA}]"), 30),
    (re.compile(f"(?:[{CLITICS}]|{POSSESSIVE})$"), 0),
)

# A memory that starts with one of these, such as "Likes jazz", is about the user.
VERBS = word_set(
    "is was has had does did can will likes loves hates dislikes enjoys prefers lives works owns "
    "uses wants needs takes speaks plays drinks eats drives studies avoids suffers goes earns"
)
_FIRST_PERSON = {SUBJECT, OWNER} | word_set("ich je j yo soy tengo sou sono ik jag jeg я 我 私")
# A text that was wrapped after one of these goes on in the next line.
_UNFINISHED = VERBS | word_set("an the my in on at to of for from with by and or called")
_OPENINGS = VERBS | _FIRST_PERSON | {"the"}
_OPEN_END = re.compile("[A-Za-z0-9,]")

_FILLER_WORDS = (
    "a an the i my you your we it this that there is was do have can could will would not to of "
    "for in on at with and or but so as if by about all any anything else very much really too "
    "just again now then well here how what hi hello hey dear thanks thank please sorry welcome "
    "ok okay yes yeah no sure fine good great nice cool perfect awesome sounds looks got get see "
    "know let think agree understand understood appreciate hope help helpful lot many problem "
    "worries makes sense morning afternoon evening night day today later soon bye goodbye cheers "
    "best kind regards talk meet care noted remember keep mind way advance doing going glad "
    "hallo guten tag morgen vielen dank danke schön sehr für die deine ihre hilfe bitte wie geht "
    "es dir ihnen bonjour salut merci beaucoup pour votre ton aide comment ça va s il vous plaît "
    "à bientôt hola buenos buenas días muchas gracias por favor tu su la ayuda cómo estás todo "
    "muito obrigado obrigada pela ajuda olá bom ciao grazie mille per dank je wel tack så mycket "
    "привет здравствуйте спасибо большое вам тебе за помощь как дела пожалуйста merhaba çok "
    "teşekkür ederim teşekkürler مرحبا شكرا جزيلا لك שלום תודה רבה לך नमस्ते बहुत धन्यवाद आपका "
    "你好 您好 谢谢 謝謝 非常 感谢 感謝 你的 您的 帮助 好的 没问题 再见 早上好 こんにちは "
    "こんばんは おはよう どうも ありがとう ございます ございました よろしく お願いします "
    "お願いいたします 本当に わかりました 안녕하세요 정말 대단히 감사합니다 고맙습니다 "
    "알겠습니다 สวัสดี ขอบคุณ มาก ครับ ค่ะ"
)
_FILLER = re.compile(
    "(?<![^ ])(?:{})(?![^ ])".format(
        "|".join(sorted((" ".join(words_of(one)) for one in _FILLER_WORDS.split()), reverse=True))
    )
)

_IDENTIFIER = re.compile(r"[^ @]@[^ @]|[0-9]{4}")
_STAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[t ][-+:.0-9z]*)?|[0-9a-f-]{32,36}|[0-9.]{1,6}")
_BOOKKEEPING = re.compile(
    r"(?:.*[_. ])?(?:id|ids|uuid|kind|type|role|author|source|status|version|timestamp)|.*_at"
)
_HEADING = re.compile(r"#{1,6}[ \t]")
_SPACED_WORDS = re.compile(r"[!-~]+")


def is_distinctive(word: str) -> bool:
    """Whether one word is unlikely to turn up by chance."""
    return len(word) >= (6 if "0" <= word[-1] <= "9" else 14)


def is_identifier(text: str, words: Sequence[str]) -> bool:
    """Whether the text is one address, code or long number."""
    if len(words) == 1:
        return is_distinctive(words[0])
    folded = fold(text).strip()
    return bool(_SPACED_WORDS.fullmatch(folded) and _IDENTIFIER.search(folded))


def is_short(words: Sequence[str]) -> bool:
    """Whether a forgotten value says too little to be refused inside another text."""
    if len(words) == 1:
        return not is_distinctive(words[0])
    letters = "".join(words[:5])
    too_few_letters = len(letters) < 5 and letters.isascii()
    return too_few_letters or _length(words) < 2 * _WORD or not content_words(words)


def parts_of(value: Any) -> Iterator[str]:
    """The sentences and strings in a text or JSON value that state something by themselves."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += (inner for name, inner in item.items() if _is_content(name, inner))
        elif isinstance(item, list | tuple):
            pending += item
        elif isinstance(item, str):
            if (document := json_document(item)) is not None:
                pending.append(document)
            else:
                yield from filter(_is_substantive, _candidates(item))


def json_document(text: str) -> Any:
    """The object, array or string that the text spells in JSON, or None."""
    if text.lstrip()[:1] not in ("{", "[", '"'):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _is_content(field: object, value: object) -> bool:
    """An id or an author is shared with other records, which must not go with this one."""
    is_token = isinstance(value, str) and " " not in value.strip() and value.isascii()
    return not (is_token and _BOOKKEEPING.fullmatch(fold(str(field))))


def _candidates(text: str) -> Iterator[str]:
    """Sentences without their prefixes, and whole again where a line was wrapped."""
    held: list[str] = []
    for prefix, label, sentences, _ in lines_of(text):
        body = "".join(sentences)
        if held and not prefix.strip() and body and _runs_on(held[-1], body):
            held.append(sentences.pop(0))
            if not sentences:
                continue
        yield " ".join(held)
        held = []
        if not body or _HEADING.match(body) or not _is_content(label, body):
            continue
        if label and not _is_substantive(sentences[0]) and not _STAMP.fullmatch(fold(body)):
            sentences[0] = f"{label}: {sentences[0]}"
        held = [sentences.pop()]
        yield from sentences
    yield " ".join(held)


def _runs_on(line: str, next_line: str) -> bool:
    if not _OPEN_END.search(line.rstrip()[-1:]):
        return False
    last, first = words_of(line[-40:])[-1:], words_of(next_line[:40])[:1]
    if not _UNFINISHED.isdisjoint(last):
        return True
    return "a" <= next_line[0] <= "z" and _OPENINGS.isdisjoint(first)


def _is_substantive(part: str) -> bool:
    words, folded = words_of(part), fold(part).strip()
    if not words or _STAMP.fullmatch(folded) or folded.endswith(":"):
        return False
    if _SPACED_WORDS.fullmatch(folded):
        return bool(_IDENTIFIER.search(folded)) and not is_short(words)
    if is_short(words):
        return False
    if words[0] in VERBS or not _FIRST_PERSON.isdisjoint(words):
        return True
    return _length(words) >= 3 * _WORD and _length(content_words(words)) >= 2 * _WORD


def content_words(words: Sequence[str]) -> list[str]:
    """The words that are neither pleasantries nor the commonest of English."""
    return _FILLER.sub("", " ".join(words[:64])).split() + list(words[64:])


def _length(words: Sequence[str]) -> int:
    return sum(
        next((length for script, length in _LENGTHS if script.match(word)), _WORD)
        for word in words[:16]
    )
