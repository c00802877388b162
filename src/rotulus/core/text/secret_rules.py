"""What secrets look like. The patterns are RE2's, so that no text can make one slow."""

import re
import string

from rotulus.core.text import secret_prose
from rotulus.core.text import secret_values as values
from rotulus.core.text.secret_values import Found, Rule

_VENDORS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    r"(?:gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|ffct|imt|agent)-|GR1348941)[\w-]{18,}(?:\.\w{2}\.\w+|\.\w{9}\b)?",
    r"sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{16,}",
    r"(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/]{32,}=*",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{30,}",
    r"xox[a-z](?:\.xox[a-z])?-[\w-]{10,}|xapp-\d-[\w-]{10,}",
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/]{20,}=*",
    r"npm_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,}|rubygems_[a-f0-9]{32,}|dckr_pat_[\w-]{20,}",
    r"hf_[A-Za-z0-9]{30,}|gsk_[A-Za-z0-9]{30,}|xai-[A-Za-z0-9]{30,}|pplx-[A-Za-z0-9]{30,}|r8_[A-Za-z0-9]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]+){0,3}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}|\bkey-[a-f0-9]{32}\b|\bSK[a-f0-9]{32}\b|xkeysib-[\w-]{30,}",
    r"do[opr]_v1_[a-f0-9]{32,}|dapi[a-f0-9]{32}|shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}|sbp_[a-f0-9]{32,}",
    r"lin_api_\w{30,}|ntn_\w{30,}|figd_[\w-]{30,}|PMAK-[\w-]{30,}|ATATT[\w=-]{30,}|sntry[su]_[\w+/=]{30,}",
    r"hv[sb]\.[\w-]{24,}|dp\.(?:pt|st|sa)\.[\w.-]{30,}|glsa_\w{30,}|lsv2_(?:pt|sk)_\w{30,}|sb_secret_[\w-]{20,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{30,}|tskey-[a-z]+-[\w-]{16,}",
)
# A rule of their own, with a short sign: every process that redacts has to compile the signs.
_RARER_SIGN = (
    r"\bA3-|API-[A-Z0-9]|FLWSECK|sha256~|pscale_|dt0[cs]|glc_|fm[12][ar]?_|fio-u-|fo1_|tk-us-|HRKU-|sq0|api_org_"
)
_RARER_SIGN += r"|duffel_|\bsm_[aps]at_|v1\.0-|\.[a-f0-9]{8}|s-s4t2|\bpul-"
_RARER_VENDORS = (
    r"\bA3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}|API-[A-Z0-9]{26}\b|FLWSECK(?:_TEST)?-\w{12,}|sha256~[\w-]{43}",
    r"(?:pscale_(?:tkn|pw|oauth)_|dt0[cs]\d\d\.)[\w=.-]{30,}[\w=-]|(?:glc|fm[12][ar]?)_[A-Za-z0-9+/]{32,}=*",
    r"(?:fio-u-|fo1_|tk-us-|HRKU-|sq0[a-z]{3}-|api_org_|duffel_(?:test|live)_)[\w=-]{22,}|\bsm_[aps]at_\w{16,}",
    r"\bv1\.0-[a-f0-9]{24}-[a-f0-9]{100,}|\bpat\w{14}\.[a-f0-9]{64}|s-s4t2(?:ud|af)-[a-f0-9]{64}|\bpul-[a-f0-9]{40}",
)
_MARKED_WITHIN = r"\b[a-f0-9]{32}-us\d\d?\b|\d{8,10}:AA[\w-]{30,}|[\w~.]{3}\dQ~[\w~.-]{30,}"
_MARKED_WITHIN += r"|\w{14}\.atlasv1\.[\w=-]{60,}|\b\d{15,16}\|[\w-]{27,}"
_WEBHOOKS = r"hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks|\.office\.com/webhook(?:b2)?"
_PRIVATE_KEY = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# Between the lines of a key stand line ends, plain or escaped, and what diffs, quotes and line numbers add.
_BREAK = r"""(?:[\s"'`,+>#|:-]|\\+[nr]|\b\d{1,6}\b|\xe2\x86\x92)"""
_KEY_LINE = r"(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*)"
_KEY_LINES = rf"{_KEY_LINE}(?:{_BREAK}+{_KEY_LINE})*"
_KEY_END = rf"(?:{_BREAK}+[A-Za-z0-9+/=]{{1,15}}){{0,2}}"

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|(?:\b|_)(?:pwd|pw)|(?:[_.-]|\bpg|\bdb|\bstore|\bkey)pass)"
_KEY_KINDS = "api|access|private|secret|auth|account|app|master|signing|encryption|license|subscription|service|admin"
_TOKEN = rf"(?:secret|token|credentials?|_auth|\bauth|_pat|(?:{_KEY_KINDS})[_ -]?key|(?-i:_KEY))"
_NOUN = r"(?:password|token|secret|api[ _-]?key)"
_SUFFIX = r"(?:[_-]?(?:base|value|data|prod|production|staging|dev|test|live|old|new|\d))?"
_TYPE = r"(?:: ?(?:str|string|&str|SecretStr))?"
_ASSIGN = rf"""{_SUFFIX}[\\"'`\]*]*{_TYPE}[ \t]*(?::=|=>|[:=]|\xef\xbc\x9a)(?:\*\* )?[ \t]*"""
_QUOTED = r"""\\+"([^"\\\n]+)|[bf]?"((?:[^"\\\n]|\\.)+)"|[bf]?'([^'\n]+)'|`([^`\n]+)`"""
_VALUE = rf"""(?:{_QUOTED}|["']?([^\s"'`,;\\=](?:[^\s"'`,;\\]*[^\s"'`,;\\.:)\]}}])?))"""
_FOR = r"(?: (?:for|of|on|to|in|I|we)(?: [\w@.:/'-]+){1,5}?)?"
_IS = rf"{_FOR}(?: (?:is|was|to|should be|will be)(?: now| just| still| set to)?:?|'s|:)[ \t]+"
_KEY_SENTENCE = r"(?i)(?:secret|token|credentials?|auth|_pat|key) (?:is|was|to|for|of|on|in|I|we)\b"
_WORD = r"""["']?([^\s"'`\\]+)"""
_SAME_COMMAND = r"\b[^\n|;&,]*?"
# Case and digits that alternate as they seldom do in a name or a path.
_JUMBLE = r"(?:[A-Z][0-9]|[0-9][A-Z]|[a-z][A-Z]{2}|[A-Z]{2}[a-z]|[A-Z][a-z][A-Z])"
_JUMBLED = rf"(?:{_JUMBLE}[\w+/-]*){{3}}"
_DIGIT_BY_LETTER = r"(?:[g-zG-Z]\d|\d[g-zG-Z])"  # which no hexadecimal number has
_SPRINKLED = rf"(?:{_DIGIT_BY_LETTER}[a-zA-Z0-9]*){{3}}"
_ODD = rf"(?:{_DIGIT_BY_LETTER}|{_JUMBLE})"
_OFTEN_ODD = rf"(?:{_ODD}[\w-]*){{3}}"
_KEY_PREFIX = r"(?i:[a-z]*(?:key|token|secret|api)|sk|ak|pat|tok|live|prd|sbx)"
_TELLING = r"(?:api|key|token|secret|auth|live|prod|production|sdk|client|server|mobile|sk|pat|oat)"
_ANY_KEY = r"(?:[a-z0-9]Key|[a-z0-9][_.-]key)"

_BASE64 = string.ascii_letters + string.digits + "+/"
_SETTING = re.compile(r"""(?:[A-Z]=|[A-Z]: |--[\w-]+[ =]|;\w+=)["']?$""")
_SECRET_SETTING = re.compile(r"""(?:SECRET|SECRET_KEY|API_KEY|TOKEN)=["']?$|(?i:secret(?:_?key)?)\W{1,4}["']$""")
_IN_QUERY = re.compile(r"\S[?&][\w-]+=$")
_ENDS = re.compile(r"""[.;"']?[ \t]*(?:$|\r|\n|#|\\n)|\.\s""")
_NOT_SECRET_NAME = re.compile(
    r"(?:(?:public|publishable|primary|foreign|cache|sort|partition|storage|idempotency|object|row|query|site|lock)[_.-]?key"
    r"|(?:page|next|pad|eos|bos)_?token|(?-i:\b(?:OLD)?PWD))\W*$",
    re.IGNORECASE,
)
_DIGEST = re.compile(r"(?:sha(?:1|256|384|512)|md5|h1|base64|ssh-\w+|nistp\d+|integrity|checksum|hash)\W{1,4}$", re.I)
_OPAQUE_ID = re.compile(r"(?:sha\d+|(?:srv)?toolu|call|msg|req|resp|ses|prt|chatcmpl|pk_live|pk_test|price|cus)[-_]")
_NAMES_A_DIGEST = re.compile(
    r"(?i)sha|md5|hash|sum|digest|commit|rev|tag|trace|span|request|session|build|cache|te?mp|id$"
)
_NAMES_A_RECORD = re.compile(
    r"(?i)(?:id|user|org|acct|sub|evt|run|job|task|thread|file|order|item|[ipc][inh]|rs|fc)[_-]$"
)
_FILE_NAME = re.compile(r"\.[a-z][a-z0-9]{0,4}$")


def _always(found: Found) -> bool:
    return True


def _filled(found: Found) -> bool:
    return values.is_filled(found.value)


def _vendors(found: Found) -> bool:
    return not found.value.lower().endswith("x" * 8)


def _after_sk(found: Found) -> bool:
    return values.is_token(found.value[3:]) and re.search(r"[^\W_]{16}", found.value) is not None


def _url_password(found: Found) -> bool:
    return values.is_filled(found.value) and found.value.lower() not in ("pass", "password", "pwd", "token")


def _parameter(found: Found) -> bool:
    return values.is_filled(found.value) and not _NOT_SECRET_NAME.search(found.before)


def _authorization(found: Found) -> bool:
    is_name = re.fullmatch(r"[A-Z]?[a-z_.-]+|[A-Z_]+|[a-z]+(?:[A-Z][a-z]{2,})+", found.value)
    return values.is_filled(found.value) and (not is_name or values.is_token(found.value))


def _is_other_rules(found: Found) -> bool:
    """A query's parameter ends at `&`, and its own rule knows that."""
    return bool(_NOT_SECRET_NAME.search(found.before) or _IN_QUERY.search(found.before))


def _password(found: Found) -> bool:
    alone = bool(_SETTING.search(found.before) or _ENDS.match(found.after))
    return values.is_password(found.value, quoted=found.quoted, alone=alone) and not _is_other_rules(found)


def _password_option(found: Found) -> bool:
    return found.value[0] != "-" and found.value not in ("flag", "option", "argument") and _password(found)


def _element(found: Found) -> bool:
    return values.is_password(found.value, quoted=True, alone=True)


def _token(found: Found) -> bool:
    return values.is_token(found.value, quoted=found.quoted)


def _named_token(found: Found) -> bool:
    if _token(found):
        return not _is_other_rules(found)
    is_chosen = len(found.value) >= 8 and " " not in found.value and _SECRET_SETTING.search(found.before) is not None
    return is_chosen and values.is_password(found.value, quoted=found.quoted, alone=True)


def _token_option(found: Found) -> bool:
    return not found.value.startswith("--") and _named_token(found)


def _mentioned(found: Found) -> bool:
    """After a bare `password` or `token` in a sentence, only what cannot be a word."""
    return len(found.value) >= 8 and values.is_token(found.value) and not re.search(r"[/=:]|^-", found.value)


def _random(found: Found) -> bool:
    """Slashes belong to base64, unless this is the rest of an address."""
    in_address = found.before.endswith(".") or found.value.startswith("//")
    return not (in_address and "/" in found.value) and _random_part(found)


def _random_part(found: Found) -> bool:
    if _OPAQUE_ID.match(found.value) or not values.is_random(found.value):
        return False
    return not _DIGEST.search(found.before.rstrip(_BASE64))


def _random_parts(found: Found) -> bool:
    """Joined by dots, of which a short or plain one would otherwise stay."""
    is_named = found.before[-1:] in ("/", "@") or _FILE_NAME.search(found.value)
    return not is_named and _random_part(found._replace(value=found.value.replace(".", "")))


def _sprinkled(found: Found) -> bool:
    """Letters with digits among them, mostly in one case. A short one counts only after a prefix of its own."""
    body = max(re.split(r"[_-]", found.value), key=len)
    if len(body) < (32 if body == found.value else 27) or _OPAQUE_ID.match(found.value):
        return False
    is_digest = _DIGEST.search(found.before) or _DIGEST.search(found.before.rstrip(_BASE64))
    return values.is_sprinkled(body) and found.before[-1:] != "/" and not is_digest


def _unspelled(found: Found) -> bool:
    """A vendor's prefix and then noise, or a longer noise alone. Ids are shorter, or say what they are."""
    if len(found.value) < 22:
        return False
    if found.before[-1:] in ("/", ".", "@", "%", "\\") or re.match(r"/|\.[a-z]{1,5}\b", found.after):
        return False
    if _OPAQUE_ID.match(found.value) or _DIGEST.search(found.before.rstrip(_BASE64)) or _DIGEST.search(found.before):
        return False
    prefix = re.match(r"(?:[A-Za-z]{2,12}[_-])*", found.value)
    if not prefix or not prefix[0] or _NAMES_A_RECORD.search(prefix[0]):
        return values.unspelled_chars(found.value) >= 30
    rest = found.value[prefix.end() :]
    has_both_cases = rest not in (rest.lower(), rest.upper())
    return values.unspelled_chars(found.value) >= (18 if has_both_cases else 27)


def _after_telling_prefix(found: Found) -> bool:
    """After a prefix such as `acme_live_`, a short noise is enough."""
    noise = re.sub(rf"^.*?{_TELLING}[_.-]", "", found.value)
    is_mixed = noise not in (noise.lower(), noise.upper()) and values.unspelled_chars(noise) >= max(
        10, len(noise) * 0.7
    )
    is_path = found.before[-1:] == "/" or found.after.startswith(("/", "(")) or _FILE_NAME.search(found.value)
    return is_mixed and not is_path and not _OPAQUE_ID.match(found.value)


def _rest_of_secret(found: Found) -> bool:
    """A part that is joined to a secret, and too short to be recognised alone."""
    return values.unspelled_chars(found.value) >= 8 or bool(re.fullmatch(r"[0-9a-fA-F-]{16,}", found.value))


def _prefixed_hex(found: Found) -> bool:
    """A digest stands alone or says what it is; a vendor puts its mark before a key."""
    is_path = found.before[-1:] in ("/", ".", "-") or re.match(r"/|\.\w|-", found.after)
    prefix = found.value.rpartition("_")[0]
    return not (is_path or _OPAQUE_ID.match(found.value) or _NAMES_A_DIGEST.search(prefix)) and _filled(found)


def _any_key(found: Found) -> bool:
    """`stripeKey` is a secret and `titleKey` is not, so the value has to tell."""
    return values.is_generated(found.value) and not _is_other_rules(found)


RULES = (
    # Formats that give a secret away.
    Rule(f"({'|'.join(_VENDORS)})", _vendors),
    Rule(f"({'|'.join(_RARER_VENDORS)})", _vendors, _RARER_SIGN),
    Rule(f"({_MARKED_WITHIN})", _vendors, r"-us\d|\d:AA|\dQ~|\.atlasv1\.|\d{4}\|"),
    Rule(r"(?:\b|\\n)(sk-[\w-]{20,})", _after_sk, r"(?:\b|\\n)sk-"),
    Rule(rf"(?:{_WEBHOOKS})/([\w/@-]{{20,}})", _filled),
    Rule(rf"BEGIN {_PRIVATE_KEY}{_BREAK}*?({_KEY_LINES}(?:{_BREAK}+[\w+/=]{{1,15}}$)?)", _always, "PRIVATE KEY"),
    Rule(rf"({_KEY_LINES}{_KEY_END}){_BREAK}*?-{{4,5}} ?END {_PRIVATE_KEY}", _always, "PRIVATE KEY"),
    # Addresses and headers.
    Rule(r"""://[^\s:/@"'`]*:([^\s/"'`]+)@[\w\[$]""", _url_password),
    Rule(r"""://[\w.-]+:([^\s\d/"'`@][^\s"'`@]*/[^\s"'`@]*)@\w""", _filled),
    Rule(r"://([\w-]{20,})(?::x-oauth-basic|:)?@\w", _token, r"://[\w:-]+@"),
    Rule(r"(?i)[?&;](?:key|sig|[\w-]*signature|code|jwt|session(?:_?id)?)=([\w%+/=.~-]{12,})", _token),
    Rule(rf"""(?i)\S[?&][\w-]*(?:{_TOKEN}|{_PASSWORD}){_SUFFIX}=([^\s&#"'`<>\\)]{{4,}})""", _parameter),
    Rule(
        r"""(?i)authorization[\\"'\]]* *[:=,][ \t\\"'`]*(?:bearer|basic|token|bot|api-?key) +([\w+/=.~:|%-]{6,})""",
        _authorization,
    ),
    Rule(r"""(?i)(?:\bbearer +|authorization[\\"']*: *[\\"']*)([\w+/=.~-]{12,})""", _token),
    Rule(r"""(?i)\bcookie[\\"']*: *[\\"']*([\w.-]+=[^\n"'`\\]{12,})""", _filled),
    # Names in settings and code.
    Rule(rf"(?i){_PASSWORD}{_ASSIGN}{_VALUE}", _password, rf"(?i){_PASSWORD}{_ASSIGN}"),
    Rule(rf"(?i){_TOKEN}{_ASSIGN}{_VALUE}", _named_token, rf"(?i){_TOKEN}{_ASSIGN}"),
    Rule(rf"{_ANY_KEY}{_ASSIGN}{_VALUE}", _any_key, rf"{_ANY_KEY}{_ASSIGN}"),
    Rule(r"(?i)(?:\bpassword|\bidentified by) '([^'\n]+)'", _password),
    Rule(r"(?i)\bmachine \S+\s+login \S+\s+password (\S+)", _filled, r"(?i)login \S+\s+password"),
    Rule(rf"(?i)<[\w.-]*(?:{_PASSWORD}|{_TOKEN})>([^\s<]+)</", _element),
    Rule(rf"""(?i)(?:{_PASSWORD}|{_TOKEN})["']?,?\s+(?:\+\s*)?"?value"?[:=] ?{_VALUE}""", _password),
    # Sentences.
    Rule(rf"(?i)pass(?:word|phrase|code){_IS}{_VALUE}", _password, r"(?i)pass(?:word|phrase|code)[ ':]"),
    Rule(rf"(?i)(?:{_TOKEN}|\bkey){_FOR} (?:is|was|to)(?: now| set to)?:?\s+{_VALUE}", _token, _KEY_SENTENCE),
    Rule(rf"(?i){_NOUN} +{_VALUE}", _mentioned, rf"(?i){_NOUN} +[^\s\d]*(?:\d|[^\s\d]{{16}})"),
    Rule(rf"(?i){_NOUN}{_FOR}:[ \t]*\r?\n\s*([\w+/=.~!@#$%^&*-]{{8,}})(?:\s|$)", _mentioned, rf"(?i){_NOUN}.*:\s*\n"),
    *secret_prose.RULES,
    # Command lines.
    Rule(rf"(?i)--[\w-]*pass(?:word|wd|phrase)? +{_VALUE}", _password_option, r"(?i)-\w*pass\w* "),
    Rule(rf"(?i)(?:--[\w-]*{_TOKEN}|_authToken) +{_VALUE}", _token_option, rf"(?i)(?:--[\w-]*|_auth){_TOKEN} "),
    Rule(rf"""\bcurl\b[^\n]*? (?:-u|--user)[ =]?["']?[^\s:"']*:{_WORD}""", _url_password, r" --?u\S* ?\S*:"),
    Rule(rf"\b(?:mysql|mysqldump|mysqladmin|mariadb){_SAME_COMMAND} -p{_WORD}", _filled, "mysql|mariadb"),
    Rule(rf"\b(?:sshpass -p ?|docker login{_SAME_COMMAND} -p ){_WORD}", _filled, "sshpass|docker login"),
    Rule(rf"\bredis-cli{_SAME_COMMAND} -a {_WORD}", _filled, "redis-cli"),
    # Long random strings, with and without the slashes of base64.
    Rule(rf"([\w+/-]*{_JUMBLED}={{0,2}})", _random, _JUMBLED),
    Rule(rf"([\w-]*{_OFTEN_ODD})", lambda found: _random_part(found) or _unspelled(found), _OFTEN_ODD),
    Rule(rf"((?:[\w-]+\.)*[\w-]*(?:{_JUMBLE}[\w.-]*){{3}}\.[\w-]+)", _random_parts, _JUMBLED),
    Rule(rf"([\w-]*{_SPRINKLED}[\w-]*)", _sprinkled, _SPRINKLED),
    Rule(
        r"\b([A-Za-z]{2,12}(?:_[A-Za-z0-9]{1,16}){0,2}_(?:[a-fA-F0-9]{32,}|[a-f0-9]{28,}[A-Za-z0-9]{4,12}))\b",
        _prefixed_hex,
        r"_[a-fA-F0-9]{12}",
    ),
    Rule(
        rf"\b({_KEY_PREFIX}[_-](?:[a-z0-9]{{1,8}}[_-])?[a-fA-F0-9]{{8}}[a-fA-F0-9-]{{20,}})\b",
        _filled,
        rf"{_KEY_PREFIX}[_-](?:\w+[_-])?[a-fA-F0-9]{{8}}",
    ),
    Rule(
        rf"\b((?:[a-z]{{2,12}}_){{0,2}}{_TELLING}[_.][\w.-]{{9,}}\w)",
        _after_telling_prefix,
        rf"{_TELLING}[_.][\w.-]{{0,12}}{_ODD}",
    ),
    Rule(r"\[redacted\][.:|~+]([\w+=-]{8,})", _rest_of_secret, r"\[redacted\][.:|~+]"),
    Rule(r"([\w+/=-]{8,})[.:|~+!]\[redacted\]", _rest_of_secret, r"[.:|~+!]\[redacted\]"),
)
