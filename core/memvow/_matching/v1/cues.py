"""The words around a value which show that it is denied, asked, or said of someone else."""

import re

from .folding import fold
from .words import HANGUL, word_set, words_of


def _any_of(phrases: str) -> str:
    """A pattern for these phrases in folded text."""
    return "(?:{})".format("|".join(fold(phrases).split()))


# Single words, straight before or after the value.
CONDITIONS = word_set("if unless whether wenn falls ob если अगर यदि إذا لو אם eğer")
NEGATORS = word_set(
    "not never no non nor longer nicht kein keine nie não nem nunca tampoco jamás не ни "
    "ne nu ei δεν μην không chưa chẳng tidak bukan belum لا لم لن لست ليس ما مش أعد לא नहीं"
)
TRAILING_NEGATORS = word_set(
    "nicht nie niemals pas jamais niet nooit ikke aldri inte aldrig ekki değil değilim "
    "नहीं नाही না নই নেই نہیں இல்லை"
)
BEFORE_A_NEGATOR = word_set("gar überhaupt leider doch auch aber noch")
AFTER_A_NEGATOR = word_set("mehr meer gern gerne du है")
AUXILIARIES = word_set("do did is was have can will would should could")
QUESTION_WORDS = word_set("هل האם क्या")
ADVERBS = word_set("also still really currently now actually just already usually always do")
LINKS = word_set("and but")
PRONOUNS = word_set("he she they")
OTHER_PEOPLE = PRONOUNS | word_set("my his her their who")
# Here the user is the owner of whatever noun stands before, as in "брата пользователя зовут".
GENITIVES = word_set("пользователя المستخدم")
CONJUNCTIONS = word_set("что и а но أن لأن لكن و ف")
# After a figure, these make it another amount.
SCALES = word_set(
    "% percent hundred thousand million billion lakh crore mil millones milhões mille milioni "
    "tausend millionen тысяч тысячи 百 千 万 亿 億 천 만 억"
)
# In Vietnamese and Indonesian, "I" after one of these is "my", or part of "we".
BEFORE_MY = {
    pronoun: word_set(nouns)
    for pronoun, nouns in (
        ("toi", "chúng của mẹ bố cha anh chị em con vợ chồng trai gái"),
        ("saya", "ibu ayah bapak kakak adik anak istri suami teman"),
    )
}
HAN_NUMERALS = word_set("〇零一二两三四五六七八九十百千万亿")
PERSONAL_PRONOUNS = word_set("yo eu io я ben أنا 我")

# Runs of words before the value, each with a space in front. An English "that" may follow.
_DENIALS = (
    "not true, not the case, not think, not believe, false, untrue, no es cierto que, "
    "no es verdad que, não é verdade que, non è vero che, pas vrai que, est-ce que, "
    "stimmt nicht dass, nicht wahr dass, неправда что, не правда что"
)
DENIALS = tuple(" " + " ".join(words_of(phrase)) for phrase in _DENIALS.split(","))

# Patterns for the folded text that ends where the value starts.
REPORTED = re.compile(
    r"\buser (?:has |also )?"
    r"(?:said|says|(?:mention|report|confirm)(?:s|ed)|(?:state|note|share)[sd]) (?:that )?\Z",
    re.A,
)
ANOTHER = re.compile(r"\b(?:an)?other \Z", re.A)
_DENIED = _any_of("不 没 不太 不再 不是 不大 没有 如果 假如 要是 是否 もし ไม่ ไม่ได้ ไม่ค่อย ไม่เคย ถ้า")
# Only in Korean may a space follow: in Thai, it ends the sentence.
DENIED = re.compile(rf"(?:{_DENIED}|(?<![{HANGUL}])(?:안|못|만약) ?)\Z")
_KIN = _any_of(
    "他 她 们 哥 姐 弟 妹 爸 妈 父 母 亲 子 女 儿 友 同事 老婆 老公 太太 先生 老板 爷 奶 "
    "兄 姉 妻 夫 娘 彼 氏 子供 友達 友人 同僚 上司 さん くん ちゃん 犬 猫 "
    "동생 형 누나 언니 오빠 엄마 아빠 어머니 아버지 부모님 아내 남편 아들 딸 친구 그 그녀 씨"
)
_THAI_KIN = _any_of("ของ แม่ พ่อ ลูก พี่ น้อง ชาย สาว เพื่อน แฟน สามี ภรรยา เขา เธอ")
OTHER_SUBJECT = re.compile(
    rf"(?:{_KIN}(?:[也都很的]|[はがもの은는이가도의][, ]{{0,2}})?|{_THAI_KIN}(?:ฉัน)?)\Z"
)
THAI_OWNED = re.compile(rf"{_THAI_KIN}\Z")

# Patterns for the value itself, with its words joined.
WITHOUT_SUBJECT = re.compile(
    "(?![我私]|저는|나는)(?:.*[\u3041-\u3096요다]\\Z|"
    + _any_of("住 在 对 有 是 喜欢 爱 不 讨厌 今年 แพ้ ชอบ อาศัย อยู่ ทำงาน เป็น มี อายุ ไม่")
    + ")"
)

# Patterns for the folded text that starts where the value ends.
NEGATED = re.compile(
    # "じゃないですか" asks for agreement, and denies nothing.
    "(?:わけ|の|ん)?(?:では|じゃ)(?:ない|なかった|ありません)(?!(?:です|でしょう)?か(?!ら))"
)
# These put a statement in the past, after "if", or about another: "a friend who lives in Osaka".
RECAST = re.compile(f"だ?った|でした|なら|(?<=다)면|(?:(?<=る)|な|的)(?:人|朋友|{_KIN})")
ASKED = re.compile(_any_of("吗 么 か のか ですか ไหม มั้ย หรือเปล่า เหรอ") + r" *(?:[?.|\n\"]|\Z)")
