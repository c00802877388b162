"""The plain forms of a rule in languages other than English."""

import re

_UNSPACED_RULE = re.compile(
    r"必ず|常に|絶対に|決して|禁止|今後は|これからは|ないこと|てはいけ|てはならない|(?:使わ|使用し|直接.{1,12})ないで"
    r"|ではなく.{1,30}使"
    r"|总是|總是|始终|始終|一律|永远|永遠|务必|務必|必须|必須|严禁|嚴禁|以后[都不]|今后|从现在|统一使?用|不要(?:使?用"
    r"|直接)|用.{1,30}而不是"
    r"|항상|절대|반드시|앞으로"
)
_RULE = re.compile(
    r"\b(?:toujours|jamais|désormais|dorénavant|n'utilisez? pas|utilisez? .{1,40} (?:au lieu|plutôt)"
    r"|immer|niemals|nie|ab jetzt|ab sofort|grundsätzlich|(?:verwende|benutze|nutze) .{0,40}(?:statt|anstatt|keine?)"
    r"|siempre|nunca|jamás|a partir de (?:ahora|agora)|no uses|usa .{1,40} (?:en (?:lugar|vez)|invece)"
    r"|sempre|não use|non \w+ mai|d'ora in poi|altijd|nooit|zawsze|nigdy|всегда|никогда|не используй(?:те)?|завжди"
    r"|ніколи)\b"
)
# Words of the moment, words that point, questions, and complaints that something "always" fails.
_PASSING = re.compile(
    r"今回|とりあえず|一旦|今は|この(?!プロジェクト|リポジトリ)|その|これ(?!から)|それ|なぜ|ますか|ですか|てしま"
    r"|されま|ている|ています|にな[るり]|失敗|出[るま]"
    r"|暂时|暫時|[这這]次|[这這](?![个個]?(?:项目|專案|仓库))|先不|为什么|吗|(?:总是|總是|始终|永远)(?:报|失败|出"
    r"|显示|无法|不(?!要)|返回)"
    r"|이번|일단|실패"
    r"|\b(?:pour l'instant|cette fois|toujours (?:pas|le même|la même|là|une?)|j'ai|ça|échoue|plante"
    r"|immer (?:noch|wieder)|noch (?:immer|nie)|erstmal|vorerst|diesmal|ich (?:habe|bekomme)|fehl|stürzt"
    r"|por ahora|esta vez|me (?:da|sale)|falla|falha|por enquanto|per ora|fallisce|пока|сейчас|падает)\b",
    re.I,
)
_MUST = re.compile(
    r"\b(?:muss|müssen|soll\w*|darf|dürfen|doi(?:t|vent)|faut|deben?|devem?|devono|moet\w*|долж\w+)\b", re.I
)
_ARTICLE = re.compile(r"(?:der|die|das|es|le|la|les|il|el|los|las|o|os|het|de) ", re.I)
_SLAVIC_DESCRIPTION = re.compile(r"\b(?:всегда|никогда)(?: не)?+ (?!\w+(?:й|и|ь|те)\b)", re.I)
# "No", "yes" and the like, with their punctuation, in each language whose rules are recognised.
ANSWER_WORD = (
    r"(?:non|oui|ouais|d'accord|merci|nein|nee|ja|doch|danke|s[íì]|vale|gracias|não|sim|obrigad[oa]|grazie|nie|tak"
    r"|dobrze|нет|неа|да|ага|ладно|хорошо|стоп|ок|окей|спасибо|ні|так|добре|дякую|아니(?:요|야|오)?|네|예|응)"
    r"(?:[,.:;!]+| [—–-]) "
    r"|(?:いいえ|いや|いえ|はい|うん|違う|違います|不|不是|不对|不對|不行|对|對|是的|好|好的|嗯)[、，,。！!]+ ?"
)
_RULE_CHARS_MIN, _RULE_CHARS_MAX = 6, 200


def is_foreign_rule(sentence: str) -> bool:
    if not _RULE_CHARS_MIN <= len(sentence) <= _RULE_CHARS_MAX:
        return False
    if _PASSING.search(sentence):
        return False
    if not sentence.isascii() and _UNSPACED_RULE.search(sentence):
        return True
    found = _RULE.search(sentence.lower())
    if found is None:
        return False
    # An order has its "always" among its first two words. Further on, it describes something, unless with "must".
    is_order = sentence.count(" ", 0, found.start()) < 2 and not _ARTICLE.match(sentence)
    return bool(_MUST.search(sentence)) or (is_order and not _SLAVIC_DESCRIPTION.search(sentence))
