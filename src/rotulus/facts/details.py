"""The details in a sentence that could identify a person or a system, and whether the repository already has them.

Everything is a detail unless it is known to be harmless: an ordinary word, a small number or a well-known tool. So a
name, a host or an insult needs no rule of its own, and neither does a language that Rotulus does not know.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from pathlib import Path

from rotulus.core.text import names
from rotulus.core.text.terms import terms
from rotulus.facts.code import library_names
from rotulus.facts.code.checkout import Checkout

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(
    r"(?P<groups>\+?\(?\d+(?:[ ()-]{1,2}\d+){2,})"  # a number in groups, such as a telephone's
    rf"|(?P<unspaced>[{_UNSPACED}]+)"
    rf"|(?:~[/\\]\.?|[@~]|(?<![\w.])/)?{_LETTER}+(?:(?:[.@:/\\'’-]+|[,+](?=\d)){_LETTER}+)*"
)
_SMALL_NUMBER = re.compile(
    r"v?(?:\d{1,3}(?:\.\d{1,2})?|[1-9]0{3})(?:[a-z]{1,3})?|[1-5]xx|v?x\.y\.z|\d{1,4}x\d{1,4}", re.I
)
_FILE_NAME = re.compile(r"(.+)\.(?:md|txt|json|ya?ml|toml|lock|sql|csv|css|html|py|[jt]sx?|go|rs|rb|java|example)")
_SENTENCE_START = re.compile(r"(?:^|[.!?:。！？]\s+)\W*$")
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_CHINESE_GRAMMAR = re.compile("[的了是個个這这們们嗎吗把被或與与且會会只都也就在到時时]")
# The commonest family names. The rest of a name may spell an ordinary word.
_FAMILY_NAMES = frozenset(
    "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何林高罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭曾肖蕭田董袁潘蒋蔣蔡余杜叶葉"
    "程苏蘇魏吕呂丁任沈姚卢盧姜崔钟鍾谭譚陆陸汪范金石廖贾賈夏韦韋方白邹鄒孟熊秦邱江尹薛段雷侯龙龍史陶黎贺賀顾顧毛郝洪赖賴"
)
_PREFIXES = ("un", "re", "non", "pre", "sub", "auto")
_SERVICES = frozenset({"database", "cache", "search engine", "vector store", "message broker", "object store"})
_STEM_CHARS_MIN, _STEM_CHARS_MAX = 5, 6
_LISTS = Path(__file__).with_name("ordinary_words")
# These speak of a person, or in anger. A large repository has them somewhere, which makes them no fitter to publish.
_UNFIT = re.compile(
    r"\b(?:s?he|hi[ms]|hers?|(?:him|her)self|wife|husband|mrs?|wtf|ffs|\w*(?:fuck|shit)\w*|(?:god)?damn\w*|crap\w*"
    r"|bloody|hell|ass(?:hole)?s?|bitch\w*|bastards?|piss\w*|suck(?:s|ed)?|idiot\w*|moron\w*|stupid\w*|dumb\w*|clueless"
    r"|incompeten\w+|clowns?|jerks?|fools?|(?:is|are|'re|'s) (?:\w+ )?(?:lazy|useless|garbage|trash|hopeless|a joke))\b"
    r"|\b\w\*{2,}\w*",
    re.I,
)
_OWN_BLOCK = re.compile(r"<!-- rotulus:begin -->.*?(?:<!-- rotulus:end -->|\Z)", re.S)
_CHAT_LOG = re.compile(r"(?:^|/)(?:\.specstory/|\.rotulus/|\.aider|\.entire/)|\.jsonl$")


def unfit_word(sentence: str) -> str:
    """The first word that speaks of a person or in anger, if there is one."""
    found = _UNFIT.search(sentence)
    return found[0] if found else ""


@lru_cache(maxsize=1 << 12)
def details(sentence: str) -> tuple[str, ...]:
    """The names, addresses, numbers, hosts, paths and uncommon words, as the sentence spells them."""
    sentence = unicodedata.normalize("NFKC", sentence)
    tools, language = names.mentions(sentence), _language(sentence)
    found: list[str] = []
    for token in _TOKEN.finditer(sentence):
        if any(tool.start <= token.start() + 1 and token.end() <= tool.end for tool in tools):
            continue
        starts_sentence = bool(_SENTENCE_START.search(sentence, 0, token.start()))
        if token["groups"]:
            found.append(token[0])
        elif token["unspaced"]:
            found += _unspaced_details(token[0], language)
        else:
            unknown = _details(token[0], starts_sentence)
            found += [word for word in unknown if not _is_in(language, word, starts_sentence or word != token[0])]
    return tuple(dict.fromkeys(found))


def words(text: str) -> list[str]:
    """In a script with no spaces, each pair of neighbouring characters counts as a word. Hiragana is grammar."""
    found = []
    for token in _TOKEN.finditer(text):
        if token["unspaced"]:
            found += [part[at : at + 2] for part in _HIRAGANA.split(token[0]) for at in range(len(part) - 1)]
        else:
            found += re.split("['’-]", token[0])
    return found


def foreign_stem(word: str) -> str:
    """Roughly, a word without its ending, in any language."""
    return word[: max(_STEM_CHARS_MIN, min(len(word) - 2, _STEM_CHARS_MAX))]


def _language(sentence: str) -> frozenset[str]:
    """The stems of the language that explains most of the sentence; none if English does."""
    said = words(sentence.lower())
    in_english = sum(_is_ordinary(word, True) for word in said)
    if 3 * in_english > 2 * len(said) and sentence.isascii():
        return frozenset()
    spelled = [_stems(word, True) for word in said]

    def explained(language: frozenset[str]) -> int:
        return len(spelled) - sum(map(language.isdisjoint, spelled))

    best = max(_other_languages(), key=explained)
    return best if 2 * explained(best) >= in_english else frozenset()


def _is_in(language: frozenset[str], word: str, starts_sentence: bool) -> bool:
    return not language.isdisjoint(_stems(word, starts_sentence))


def _stems(word: str, starts_sentence: bool) -> list[str]:
    spellings = (word, word.lower(), word.capitalize()) if starts_sentence else (word,)
    return [foreign_stem(spelling) for spelling in spellings] if word.isalpha() else []


def _details(token: str, starts_sentence: bool) -> list[str]:
    if _SMALL_NUMBER.fullmatch(token) or _is_ordinary(token, starts_sentence):
        return []
    if library_names.is_in_python(token) or _library_of(token) in library_names.STANDARD_ROOTS:
        return []
    if re.search(r"[.@:\\~]|^/.+/", token):
        file = _FILE_NAME.fullmatch(token)
        return [token] if not file or "." in file[1] or _details(file[1].lower(), False) else []
    parts = re.split(r"[-/_'’,+]+", token)
    if len(parts) == 1:
        pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", token)
        is_identifier = len(pieces) > 1 and "".join(pieces) == token
        return [] if is_identifier and all(_is_ordinary(piece, True) for piece in pieces) else [token]
    if re.search(r"[^\W\d][-_]\d|\d[-/,+]\d{3}", token):  # numbered like a machine, a ticket or an account
        return [token]
    return [one for place, part in enumerate(parts) if part for one in _details(part, starts_sentence or place > 0)]


def _library_of(token: str) -> str:
    """The root of a dotted name that gives nothing else away and does not look like a host; otherwise empty."""
    root, members = library_names.split(token) or ("", [])
    if any(_details(member, True) for member in members) or _FILE_NAME.fullmatch(token):
        return ""
    service = names.lookup(root)
    is_service = service is not None and not _SERVICES.isdisjoint(service.roles)
    return "" if is_service and token.islower() and "_" not in token else root  # `redis.cache` may well be a machine


def _is_ordinary(word: str, starts_sentence: bool) -> bool:
    """Within a sentence, a capital makes a name of an ordinary word: "ask Bill"."""
    listed, stems = _ordinary()
    if word in listed:
        return True
    if not word.replace("'", "").replace("’", "").isalpha():
        return False
    if word[1:].islower() and word[0].isupper() and not starts_sentence:
        return word.removesuffix("s") in listed
    if not (word[1:].islower() or word.removesuffix("s").isupper() or len(word) == 1 or word.islower()):
        return False
    word = (word[:-1] if word[:-1].isupper() and len(word) > 2 and word[-1] == "s" else word).lower().replace("’", "'")
    if len(word) == 1 or word in listed:
        return True
    bases = (word, *(word.removeprefix(prefix) for prefix in _PREFIXES if len(word) > len(prefix) + 3))
    return any("".join(terms(base)) in stems for base in bases)


def _unspaced_details(run: str, language: frozenset[str]) -> list[str]:
    """The stretches of two or more characters that no ordinary word covers, and what begins with a family name."""
    left = list(_HIRAGANA.sub(lambda grammar: " " * len(grammar[0]), run))
    for at in range(len(run) - 1):
        if run[at : at + 2] in language:
            left[at : at + 2] = "  "
    stretches = re.finditer(r"\S+", _CHINESE_GRAMMAR.sub(" ", "".join(left)))
    named = (found for found in stretches if len(found[0]) > 1 or found[0] in _FAMILY_NAMES)
    return [found[0] if len(found[0]) > 1 else run[found.start() : found.start() + 3] for found in named]


@cache
def _ordinary() -> tuple[frozenset[str], frozenset[str]]:
    """The English words as they are listed, and the stems of those in lower case."""
    listed = frozenset(_listed(_LISTS / "en.txt"))
    return listed, frozenset("".join(terms(word)) for word in listed if word.islower())


@cache
def _other_languages() -> list[frozenset[str]]:
    """A language's stems are those of `xx.txt` and `xx-common.txt`."""
    stems: dict[str, set[str]] = {}
    for file in sorted(_LISTS.iterdir()):
        if file.stem != "en":
            stems.setdefault(file.stem.partition("-")[0], set()).update(map(foreign_stem, _listed(file)))
    return [frozenset(listed) for listed in stems.values()]


def _listed(file: Path) -> list[str]:
    return [word for line in file.read_text("utf-8").splitlines() if line[:1] != "#" for word in line.split()]


def in_repository(wanted: Collection[str], checkout: Checkout) -> set[str]:
    """Those details that a file, or a file's name, has. The block and saved chats do not count: they are the leak.

    A dotted name also counts if the code imports its library.
    """
    if not wanted:
        return set()
    import re2

    missing = {detail: _pattern(detail) for detail in wanted}
    ordered, starts = list(missing), re2.Set.SearchSet()
    for detail in ordered:
        starts.Add(f"(?i){re2.escape(_library_of(detail) or _stem(detail))}")
    starts.Compile()
    for text in _texts(checkout):
        for detail in (ordered[number] for number in starts.Match(text) or ()):
            if detail in missing and missing[detail].search(text):
                del missing[detail]
        if not missing:
            break
    return set(wanted) - missing.keys()


def _stem(detail: str) -> str:
    return foreign_stem(detail) if detail.isalpha() and detail.islower() and not detail.isascii() else detail


def _pattern(detail: str) -> re.Pattern[str]:
    """A name that is also an ordinary word must have its capital there too."""
    stem = re.escape(_stem(detail))
    if re.match(f"[{_UNSPACED}]", detail):
        return re.compile(stem)
    end = r"(?:e?s)?(?![^\W_])" if _stem(detail) == detail else ""
    imported = f"|(?m-i:{library_names.import_of(root)})" if (root := _library_of(detail)) else ""
    return re.compile(rf"(?<![^\W_]){stem}{end}{imported}", 0 if _is_ordinary(detail, True) else re.I)


def _texts(checkout: Checkout) -> Iterator[str]:
    paths = [path for path in checkout.shared_files() if not _CHAT_LOG.search(path)]
    yield "\n".join(paths).encode(errors="replace").decode()
    for path in paths:
        text = checkout.read(path)
        if "\0" not in text[:8000]:
            yield _OWN_BLOCK.sub("", text) if "rotulus:begin" in text else text
