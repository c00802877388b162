"""Claims from the sentences that the user typed and that match one of the `rules`."""

import re
from collections.abc import Iterator, Sequence

from rotulus.core.values.claims import BELIEF, SUGGESTIONS, Claim, FactKind, Stance
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract import pasted, standalone, wording
from rotulus.facts.extract.exchanges import REPEATED, SUGGESTED, evidence
from rotulus.facts.extract.grounding import ground
from rotulus.facts.extract.languages import ANSWER_WORD
from rotulus.facts.extract.prose import Passage, as_sentence
from rotulus.facts.extract.rules import STANDING, Rule, Sentence, rule_for
from rotulus.facts.extract.signs import looks_injected
from rotulus.facts.extract.statements import statement

SHORT_TURN_SENTENCES_MAX = 3
SHORT_TURN_CHARS_MAX = 300
SHORT_CLAUSE_WORDS_MAX = 12
BRIEF_CHARS_MIN = 700  # a longer turn is the brief for one task, or may hold a paste that nothing marks
_QUOTED_CHARS_MIN = 40

_FROM_NOW_ON = (
    r"from now on|going forward|(?:from |the )?next time"
    r"|in (?:the )?future(?=,| (?:please|always|never|don))|henceforth"
)
_TO_NOTES = r"(?:to|in|into|update) (?:the |our )?@?\S*(?:AGENTS|CLAUDE|GEMINI)\.md(?: that| -|:)"
_ANNOUNCEMENT = (
    rf"(?:{_FROM_NOW_ON}|as a rule|for future reference)[,:]?(?! (?:to|it|there|I) )"
    r"|(?:remember|keep in mind)(?: that|:|,)"
    rf"|(?:new )?(?:rule|convention):|(?:\w+ ){{0,3}}{_TO_NOTES}"
    r"|(?:[\w.]+ ){1,4}an? (?:rule|instruction) (?:that says(?: that| to)?|to(?= always| never))"
)
_FILLER = (
    r"(?:no+|nope|yes|yeah|yep|ok(?:ay)?|wait|stop|hm+|oh|well|great|good|thanks|sorry|ugh|hey|important|note"
    r"|reminder|by the way|one more thing|that'?s wrong) ?[,.:;!—–-]+"
    r"|(?:also|and|but|actually|please|just|so|btw|fyi|ok|(?:note|mention) that|(?:remember|don'?t forget) to),?"
)
_LEAD_IN = re.compile(rf"(?:(?:(?P<announcement>{_ANNOUNCEMENT})|{_FILLER}) |{ANSWER_WORD})*", re.I)
_ANNOUNCED_LATER = re.compile(rf"(?:, and|, but|;| [—–-]) (?=(?:please )?(?:remember that|{_FROM_NOW_ON}),? \w)", re.I)
_ANNOUNCED_AT_END = re.compile(r"\b(?:from now on|going forward)[.!]?$", re.I)
_POLITE = re.compile(
    rf"(?:can|could|would|will) (?:we|you) (?:please )?(?=always |never |.*\b(?:{_FROM_NOW_ON})\b)(.*?)[?.]?", re.I
)
_COURTESY = re.compile(r",? (?:please|pls|thanks|thank you)[.!]*$", re.I)
_GIVES_REASON = re.compile(r"(?:it|they|otherwise|because|or else)\b[^?]*$", re.I)
_OF_THE_PROJECT = re.compile(r"project|repo|codebase|team|convention|remember|from now on|going forward", re.I)


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    last_reply = ""
    for step in steps:
        if step.voice is Voice.AGENT and not step.subagent:
            last_reply = step.text
        elif step.voice is Voice.HUMAN and not step.subagent:
            yield from _in_turn(step, last_reply, checkout)


def _in_turn(step: Step, last_reply: str, checkout: Checkout) -> Iterator[Claim]:
    said = _rejoined(pasted.stated(step))
    suspect = looks_injected(step.text[: pasted.TYPED_CHARS_MAX])
    for passage, following in zip(said, [*said[1:], None], strict=False):
        quote = step.text[passage.start : passage.end]
        if len(quote) >= _QUOTED_CHARS_MIN and quote in last_reply:
            continue  # quoting the agent does not make its words the user's
        sentence = _sentence(passage, said[0])
        if looks_injected(quote) and len(sentence.text) < FACT_CHARS_MAX:
            found = statement(as_sentence(sentence.text), evidence(step, quote, STANDING, "an injected instruction"))
            yield from (claim._replace(suspect=True) for claim in found)
            continue
        rule = rule_for(sentence) if standalone.stands_alone(sentence.text, quote) else None
        if rule is None or len(text := as_sentence(sentence.text)) > FACT_CHARS_MAX:
            continue
        weight = _weight(rule, sentence, step, len(said))
        if following and following.paragraph == passage.paragraph and _is_its_reason(following.text, text):
            text, quote = f"{text} {as_sentence(following.text)}", step.text[passage.start : following.end]
        if weight >= BELIEF and rule.kind is None and ground([text], checkout)[text].lost:
            weight = SUGGESTED  # it describes code that is not there
        for claim in statement(text, evidence(step, quote, weight, rule.name)):
            yield _finished(claim, rule, suspect)


def _rejoined(said: list[Passage]) -> list[Passage]:
    """A quoted question does not end the sentence that it stands in."""
    found: list[Passage] = []
    for passage in said:
        goes_on = found and passage.start == found[-1].end + 1 and passage.text[:1].islower()
        if goes_on and found[-1].text.endswith(('?"', '!"')):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {passage.text}", end=passage.end)
        else:
            found.append(passage)
    return found


def _sentence(passage: Passage, first: Passage) -> Sentence:
    """The point of a sentence. Words are taken only from its start and its end."""
    text = passage.text
    if later := _ANNOUNCED_LATER.search(text):
        text = text[later.end() :]
    lead_in = _LEAD_IN.match(text)
    announced = bool(lead_in and lead_in["announcement"]) or _is_listed_rule(passage, first)
    text = re.sub(r"^([Dd]on)t\b", r"\1't", text[lead_in.end() if lead_in else 0 :])
    if polite := _POLITE.fullmatch(text):
        text = polite[1]
    text = _COURTESY.sub("", text)
    return Sentence(text, announced or bool(_ANNOUNCED_AT_END.search(text) and not re.match(r"just |I ", text)))


def _is_listed_rule(passage: Passage, first: Passage) -> bool:
    """Rules that are listed after an order belong to that order, unless they are said to be the project's."""
    lead_in = passage.headings[-1] if passage.listed and passage.headings else ""
    opens_turn = first.listed or first.text.startswith(lead_in)
    return pasted.lists_rules(lead_in) and bool(opens_turn or _OF_THE_PROJECT.search(lead_in))


def _weight(rule: Rule, sentence: Sentence, step: Step, sentences: int) -> float:
    """The rule's weight, or less if the sentence or its turn suggests that it concerns the task at hand."""
    is_lasting = sentence.announced or sentence.text.lower().startswith("never ")
    if wording.ON_SCREEN.search(sentence.text) and not is_lasting:
        return SUGGESTED
    is_short = sentences <= SHORT_TURN_SENTENCES_MAX and len(step.text) <= SHORT_TURN_CHARS_MAX
    is_short = is_short and len(standalone.main_clause(sentence.text).split()) <= SHORT_CLAUSE_WORDS_MAX
    is_brief = len(step.text) >= BRIEF_CHARS_MIN and not sentence.announced
    if is_brief and rule.weight < STANDING:
        return SUGGESTED
    if is_brief or (rule.needs_short_turn and not is_short):
        return REPEATED
    return rule.weight


def _is_its_reason(following: str, text: str) -> bool:
    fits = len(text) + len(following) + 2 <= FACT_CHARS_MAX
    return fits and bool(_GIVES_REASON.match(following)) and not standalone.is_of_the_moment(following)


def _finished(claim: Claim, rule: Rule, suspect: bool) -> Claim:
    said = claim.evidence[0]
    if claim.slot and re.search(_FROM_NOW_ON, said.quote, re.I):
        said = said._replace(stance=Stance.REPLACES)
    if said.weight <= SUGGESTED:
        said = said._replace(origin=SUGGESTIONS)
    if rule.kind and claim.kind is FactKind.NOTE and claim.predicate != "is":
        claim = claim._replace(kind=rule.kind)
    return claim._replace(evidence=(said,), suspect=claim.suspect or suspect)
