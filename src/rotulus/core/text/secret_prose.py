"""Credentials that people say in a sentence, and the numbers of cards, accounts and identity documents."""

import re

from rotulus.core.text import secret_values as values
from rotulus.core.text.secret_values import Found, Rule

_CHOSEN = r"""["'`]?([!-&*+\--9=?-Z^_a-z~]*[!#-&*0-9?-Z_a-z])"""  # printable ASCII, less quotes and a final stop
_FEW_WORDS = r"[^\n.]{0,60}?"
_LOGIN = r"\b(?:(?:log|sign)(?:s|ged|ed|ging|ing)?[ -]?(?:in|on)(?:to)?|authenticate|unlock|creds|credentials)\b"
_ACCOUNT = r"\b(?:root|admin|administrator|superuser|guest|postgres|[\w.+-]+@[\w.-]+)"
_PASSWORD_ELSEWHERE = "passwort|kennwort|mot de passe|contraseña|senha|wachtwoord|hasło|lösenord|şifre|Парол|парол"
_PASSWORD_ELSEWHERE += "|密码|密碼|口令|パスワード|비밀번호"
_PIN = r"(?:\b(?:PIN|OTP|CVV|CVC)\b|(?i:\bpin(?: code| number| is|:)|\bpasscode|\b(?:door|unlock|security|alarm) code)"
_PIN += "|ПИН|пин-код|暗証番号)"
_JOINING = "and|or|to|for|when|because|on|in|at|if|so|but|before|after|as|from|with|since|by"
_PHRASE = rf"((?:[A-Za-z]+ ){{2,9}}?[A-Za-z]+)(?:[.,;!)\n]|$| (?:{_JOINING})\b)"
_GRAMMAR = re.compile(
    rf"\b(?:{_JOINING}|an?|the|of|is|are|was|be|been|not|no|it|its|that|this|you|we|i|your|our|my|too|very|still|now"
    r"|never|always|only|what|which|being|than)\b|^\w+(?:ed|ly|ing)\b",
    re.I,
)
_ABOUT_PASSWORDS = frozenset(
    """
    auth authentication change confirmation field fields form hash input login manager policy prompt protection recovery
    reset resets rules strength validation
    """.split()  # noqa: SIM905
)
_IDENTITY = r"(?i:\b(?:ssn|social (?:security|insurance)|national (?:id|identity|insurance)|(?:id|identity) card"
_IDENTITY += r"|(?:identity|tax|nhs|citizen) (?:id|number)|passport|driv(?:er'?s|ing) licen[cs]e|aadhaar|personnummer"
_IDENTITY += r"|codice fiscale|steuer-?id|(?:credit|debit) card|card number)\b"
_IDENTITY += (
    r"|sécurité sociale)|\b(?:NIF|NIE|DNI|CPF|CURP|BSN|PESEL|SIN|NINO|NRIC)\b|身份证|マイナンバー|паспорт|СНИЛС|ИНН"
)
_TECHNICAL = re.compile(r"(?i)(?:argon|pbkdf|sha|hmac|aes|rsa|[ehr]s|ed|curve|oauth|saml|fido|ntlm|tls|base|utf)-?v?\d")
_CARD_ISSUERS = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")


def _is_chosen_password(found: Found) -> bool:
    """With no label such as "password", it must mix letters with digits or signs, as no word or name does."""
    value = found.value
    if len(value) < 7 or not re.search("[A-Za-z]{2}", value) or _TECHNICAL.match(value) or value[0] in "-$@":
        return False
    if re.search(r"[/=]|\.\w|@\w+-", value) or found.after.startswith(("(", "::", "://")):
        return False
    return bool(re.search(r"\d|[!#%&*@].", value)) and values.is_password(value, quoted=False, alone=True)


def _is_login_password(found: Found) -> bool:
    """The name of an account can look the same, but a password then follows it."""
    return _is_chosen_password(found) and not re.match(r" ?/ ?\S| and (?:the )?pass", found.after)


def _is_password_word(found: Found) -> bool:
    is_grammar = found.value.lower() in _ABOUT_PASSWORDS or _GRAMMAR.search(found.value)
    return not is_grammar and values.is_password(found.value, quoted=found.quoted, alone=True)


def _is_phrase(found: Found) -> bool:
    """Words with no grammar between them."""
    return not _GRAMMAR.search(found.value)


def _stands_alone(found: Found) -> bool:
    """Not part of a longer number, a decimal, an id or a path."""
    return not re.search(r"(?:[\w/-]|\d[.,]|\d )$", found.before, re.A) and not re.match(r"[-/.]\w", found.after)


def _is_card(found: Found) -> bool:
    digits = re.sub(r"\D", "", found.value)
    doubled = (sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return bool(_CARD_ISSUERS.fullmatch(digits)) and sum(doubled) % 10 == 0 and _stands_alone(found)


def _is_iban(found: Found) -> bool:
    packed = found.value.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in packed[4:] + packed[:4])) % 97 == 1


def _is_chinese_id(found: Found) -> bool:
    numbers = (10 if character in "Xx" else int(character) for character in reversed(found.value))
    return sum(number * 2**place for place, number in enumerate(numbers)) % 11 == 1 and _stands_alone(found)


def _is_spanish_id(found: Found) -> bool:
    return "TRWAGMYFPDXBNJZSQVHLCKE"[int(found.value[:8]) % 23] == found.value[-1] and _stands_alone(found)


def _is_long_number(found: Found) -> bool:
    is_date = re.match(r"\d{4}-\d\d-\d\d\b", found.value)
    return sum(map(str.isdigit, found.value)) >= 6 and not is_date


RULES = (
    # "Sign in as root with X", and "admin / X".
    Rule(
        rf"(?i)\bas (?:the |user )?\S+(?: user)?,? (?:with|using) {_CHOSEN}",
        _is_login_password,
        r"(?i)\bas (?:\S+ ){1,3}(?:with|using) ",
    ),
    Rule(rf"(?i){_LOGIN}{_FEW_WORDS} (?:with|using) {_CHOSEN}", _is_login_password, f"(?i){_LOGIN}"),
    Rule(rf"(?i){_LOGIN}{_FEW_WORDS} (?:with|using|as) \S+ and {_CHOSEN}", _is_chosen_password, f"(?i){_LOGIN}"),
    Rule(
        rf"""(?i){_LOGIN}{_FEW_WORDS}[ `"'][\w.@+-]+[`"']?(?: ?/ ?|:){_CHOSEN}""", _is_chosen_password, f"(?i){_LOGIN}"
    ),
    Rule(rf"""(?i){_ACCOUNT}[`"']? / {_CHOSEN}""", _is_chosen_password, " / "),
    Rule(
        rf"""(?i)\b(?:user(?:name)?|account|use|as|is|with):? [`"']?[\w.@+-]+[`"']? / {_CHOSEN}""",
        _is_chosen_password,
        " / ",
    ),
    Rule(
        rf"(?i){_CHOSEN}[`\"']? (?:is|as) (?:the|my|our) (?:\w+ )?password",
        _is_chosen_password,
        r"(?i)(?:is|as) (?:the|my|our) (?:\w+ )?password",
    ),
    Rule(rf"(?i)\b(?:pw|pwd|pass) (?:is )?{_CHOSEN}", _is_chosen_password, r"(?i)\b(?:pw|pwd|pass) (?:is )?[a-z]+\d"),
    Rule(
        rf"(?i)(?:{_PASSWORD_ELSEWHERE})[^\n.]{{0,60}}?([a-z]*[0-9!#$%&*@][!#-&*0-9@-Z_a-z-]*)",
        _is_chosen_password,
        f"(?i){_PASSWORD_ELSEWHERE}",
    ),
    Rule(
        rf"""(?i)\b(?:with|using|and) (?:the )?password ["'`]?([a-z]+)["'`]?(?:[.,;]\s|\.?$| (?:{_JOINING})\b)""",
        _is_password_word,
        "(?i)password [\"'`a-z]",
    ),
    # Passphrases of plain words, and PINs.
    Rule(
        rf"(?i)pass(?:word|phrase)(?: (?:for|of|on|to)(?: [\w.-]+){{1,4}}?)?(?: is:?|:) {_PHRASE}",
        _is_phrase,
        "(?i)pass(?:word|phrase)[ :]",
    ),
    Rule(rf"(?i)\b(?:with|using|use|enter|type) (?:the )?passphrase {_PHRASE}", _is_phrase, "(?i)passphrase "),
    Rule(
        r"""(?i)passphrase ["'`]([^"'`\n]{8,100})["'`]""",
        lambda found: values.is_filled(found.value),
        "(?i)passphrase ",
    ),
    Rule(rf"{_PIN}[^\n\d.]{{0,40}}?\b(\d{{4,8}})\b", _stands_alone, _PIN),
    Rule(r"(?i)\bunlock[^\n\d.]{0,40}? (?:with|using) (\d{4,8})\b", _stands_alone, "(?i)unlock"),
    Rule(r"(?i)\bcv[vc]2?(?: is|:)? (\d{3})\b", _stands_alone),
    # Numbers that check themselves, have a form of their own, or are named.
    Rule(
        r"\b([2-6]\d{3}(?:[ -]?\d{4}){3}|3\d{3}[ -]?\d{6}[ -]?\d{4,5})\b", _is_card, r"\b[2-6]\d{3}[ -]?\d{4}[ -]?\d\d"
    ),
    Rule(r"\b([A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?\d{1,3})?)\b", _is_iban, r"\b[A-Z]{2}\d\d ?[A-Z0-9]{4} ?\d{4}"),
    Rule(r"\b(\d{17}[\dXx])\b", _is_chinese_id, r"\b\d{6}(?:19|20)\d\d[01]\d[0-3]\d"),
    Rule(r"\b(\d{8}-?[A-Z])\b", _is_spanish_id),
    Rule(r"\b(\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D])\b", _stands_alone),
    Rule(rf"(?:{_IDENTITY})[^\n\d]{{0,30}}?\b([A-Z]{{0,6}}\d(?:[ .-]?\d|[A-Z]){{5,22}})\b", _is_long_number, _IDENTITY),
)
