"""Decides whether words that equal a forgotten value state it, given the words around them."""

import re
from collections.abc import Callable

from .digests import IDENTIFIER, POSSESSION, PREDICATE
from .folding import fold
from .substance import VERBS
from .words import OWNER, POSSESSIVE, SUBJECT, TOKEN, word_set

_SENTENCE_BREAK = re.compile(r'[\n\r.!?:;|/"()\[\]{}<>=`]| -|- ')
_CLAUSE_BREAK = re.compile(f",|{_SENTENCE_BREAK.pattern}")
_ASCII_WORD = re.compile("[a-z0-9]")
_HAN_NUMERALS = frozenset("〇零一二两三四五六七八九十百千万億亿")

_CONDITIONS = word_set("if unless whether wenn falls если अगर यदि إذا لو")
_NEGATORS = word_set(
    "not never no non nor longer nicht kein keine nie não nunca не ни لا لم 不 没 沒 안"
)
_NEGATORS |= word_set("tampoco jamás לא لن لست ليس ما नहीं")
# Where each character is a word, a negator or an "if" is several.
_UNSPACED_NEGATORS = tuple(
    map(fold, ["不太", "不再", "不是", "不大", "没有", "沒有", "ไม่", "ไม่ได้", "ไม่ค่อย", "ไม่เคย"])
)
_UNSPACED_CONDITIONS = tuple(map(fold, ["如果", "假如", "もし", "ถ้า"]))
_UNSPACED_TRAILERS = tuple(
    fold(reason + negator)
    for reason in ("", "わけ", "の", "ん")
    for negator in ("ではない", "じゃない", "ではありません", "じゃありません")
)
_REPORTED = re.compile(
    r"\buser (?:has |also )?"
    r"(?:said|says|(?:mention|report|confirm)(?:s|ed)|(?:state|note|share)[sd]) (?:that )?\Z",
    re.A,
)
_PRONOUNS = word_set("he she they")
_TRAILING_NEGATORS = word_set("nicht nie pas niet ikke inte değil değilim")
_DENIAL = re.compile(r"(?:\bnot (?:true|the case|think|believe)|\bfalse|\buntrue)(?: that)?$")
_ADVERBS = word_set("also still really currently now actually just already usually always do")
_LINKS = word_set("and but")
_OTHER_PEOPLE = word_set("my he she they his her their")
_LOOK_BACK = 40


class Passage:
    """A folded text as words, with the characters between them."""

    def __init__(self, folded: str, read: Callable[[str], tuple[str, ...]]) -> None:
        self._folded = folded
        self._words: list[str] = []
        self._gaps: list[str] = []
        """What stands before each word, and last what follows the final one."""
        self.offsets: list[int] = []
        """Where each word starts in the folded text."""
        position = 0
        for token in TOKEN.finditer(folded):
            start = token.start()
            gap = folded[position:start]
            for word in read(token[0]):
                self._words.append(word)
                self._gaps.append(gap)
                self.offsets.append(start)
                gap = " "
            position = token.end()
        self._gaps.append("\n")

    def states(self, kind: str, start: int, end: int) -> bool:
        """Whether the words from `start` to `end` say what a digest of this kind said."""
        if self._is_inside_address(start, end):
            return False
        if kind == IDENTIFIER:
            return not (self._is_inside_code(start) or self._is_inside_code(end))
        if self._is_inside_value(start) or self._is_inside_value(end) or self._is_undone(end):
            return False
        if kind == PREDICATE:
            while self._word_before(start) in _ADVERBS:
                start -= 1
            if self._word_before(start) != SUBJECT:
                return self._implies_user(start) or self._is_reported(start)
            start -= 1
        elif kind == POSSESSION:
            # Extractors also write "User name is Ann".
            if self._word_before(start) not in (OWNER, SUBJECT):
                return self._opens_sentence(start)
            start -= 1
        return not self._is_denied(start)

    def _word_before(self, at: int) -> str:
        return "" if at == 0 or _CLAUSE_BREAK.search(self._gaps[at]) else self._words[at - 1]

    def _word_after(self, end: int) -> str:
        return "" if _CLAUSE_BREAK.search(self._gaps[end]) else self._words[end]

    def _opens_sentence(self, at: int) -> bool:
        return at == 0 or bool(_SENTENCE_BREAK.search(self._gaps[at]))

    def _implies_user(self, at: int) -> bool:
        """With no subject of its own, a clause has that of its sentence, or else the user."""
        if self._opens_sentence(at):
            return True
        linked = self._word_before(at) in _LINKS
        if not linked and "," not in self._gaps[at]:
            return False
        first = at - 1
        while not self._opens_sentence(first) and at - first < _LOOK_BACK:
            first -= 1
        if SUBJECT in self._words[first:at] or self._words[first] in VERBS:
            return True
        return not linked and self._words[first] not in _OTHER_PEOPLE

    def _is_reported(self, at: int) -> bool:
        """As in "the user said that she is diabetic"."""
        if self._word_before(at) not in _PRONOUNS:
            return False
        pronoun = self.offsets[at - 1]
        return bool(_REPORTED.search(self._folded, max(0, pronoun - _LOOK_BACK), pronoun))

    def _is_denied(self, at: int) -> bool:
        before = self._word_before(at)
        if not before:
            return False
        # With no gap allowed: in Thai, a space ends the sentence.
        if self._folded.endswith(_UNSPACED_NEGATORS + _UNSPACED_CONDITIONS, 0, self.offsets[at]):
            return True
        # In "no I live in Oslo", the negator answers something else.
        if before in _CONDITIONS or (
            before in _NEGATORS and self._words[at] not in (SUBJECT, OWNER)
        ):
            return True
        return bool(_DENIAL.search(" ".join(self._words[max(0, at - 4) : at])))

    def _is_undone(self, end: int) -> bool:
        """As in "my manager's assistant" and "ich rauche nicht"."""
        after = self._word_after(end)
        if after in _TRAILING_NEGATORS:
            return self._word_after(end + 1) in ("", "mehr", "meer")
        if after and self._folded.startswith(_UNSPACED_TRAILERS, self.offsets[end]):
            # "じゃないですか" asks for agreement, and denies nothing.
            return "か" not in self._words[end : end + 12]
        return after == POSSESSIVE

    def _is_inside_code(self, at: int) -> bool:
        """As between the letters and digits of "AB12"."""
        return (
            at > 0
            and not self._gaps[at]
            and all(_ASCII_WORD.match(word) for word in self._words[at - 1 : at + 1])
        )

    def _is_inside_value(self, at: int) -> bool:
        """As in a code, or between the parts of "34.5" and "三十五"."""
        if not 0 < at < len(self._words):
            return False
        left, gap, right = self._words[at - 1], self._gaps[at], self._words[at]
        if left in _HAN_NUMERALS and right in _HAN_NUMERALS:
            return not gap
        if "0" <= left[-1] <= "9" and "0" <= right[0] <= "9":
            return gap in (".", ":", "/", "-") or (gap == "," and len(right) < 3)
        return self._is_inside_code(at)

    def _is_inside_address(self, start: int, end: int) -> bool:
        """As "kim@example.com" is in "jo.kim@example.com", and in "kim@example.com.au"."""
        head = self._gaps[start + 1 : min(end, start + 6)]
        tail = self._gaps[max(start + 1, end - 5) : end]
        if start and self._gaps[start] in (".", "_", "-") and "@" in head:
            return " " not in head[: head.index("@")]
        return "@" in tail and self._gaps[end] == "." and len(self._words[end]) == 2
