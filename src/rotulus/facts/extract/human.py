"""What the human said that outlasts the task: rules, corrections, decisions, and facts about the project."""

import re
from collections.abc import Iterator, Sequence
from math import log1p
from typing import NamedTuple

from rotulus.core.values.claims import BELIEF, AnchorKind, Claim, FactKind, Stance
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract import pasted
from rotulus.facts.extract.cues import Cue, cues, cues_among, words_of
from rotulus.facts.extract.exchanges import evidence, exchanges
from rotulus.facts.extract.features import human_features
from rotulus.facts.extract.grounding import Grounding, ground
from rotulus.facts.extract.norms import (
    ARGUED,
    CORRECTED,
    FAINT,
    NO_COMPATIBILITY,
    PLAUSIBLE,
    RECURRING,
    STANDING,
    Occasion,
    Worth,
    instruction_in,
    is_statement,
    main_clause,
    worth_of,
)
from rotulus.facts.extract.prose import Passage, as_sentence, fitted
from rotulus.facts.extract.scorer import Speaker, flags, score
from rotulus.facts.extract.signs import looks_injected
from rotulus.facts.extract.statements import statement

# What is asked to be written into the project's instructions is a rule, whatever its form.
_TO_NOTES = r"(?:(?:to|in|into|update) (?:the |our )?@?\S*(?:AGENTS|CLAUDE|GEMINI)\.md|to memory)(?: that| -|:) "
_FILLER = re.compile(
    r"(?:/[\w:-]+ (?:\S+ - )?"
    rf"|(?:(?:add|note|save|put|update|mention) (?:\w+ ){{0,3}})?{_TO_NOTES}"
    r"|(?:let'?s )?(?:create|make|add|write|update) (?:an?|the|that|this) (?:[\w-]+ )?rule"
    r" (?:that (?:specifies|says|states)|to (?:specify|say|state|make sure))(?: that| to| you)? "
    r"(?=.*\b(?:always|never|must)\b)"
    r"|(?:no+|nope|yes|yeah|yep|yup|ok(?:ay)?|k|wait|stop|hm+|u+m+|uh+|dude|man|oh|well|right"
    r"|great|good|thanks|again"
    r"|sorry|wrong"
    r"|nice|cool|perfect|ugh|hey|important|note|reminder|(?:new )?rule|convention|one more thing|by the way"
    r"|for the record"
    r"|heads up|for future reference|as a rule|remember(?: this)?|keep in mind|that'?s (?:wrong|not right))"
    r"(?: man| dude)?\s*[,.:;!—–-]+\s*"
    r"|(?:also|and|but|plus|dude|actually|please|just|so(?! that)|btw|fyi|yeah|ok|then|from now on|going forward"
    r"|in (?:the )?future|yes|yep|yup|don'?t forget(?: to| that)?|do not forget(?: to| that)?|try to(?= (?:stay"
    r"|avoid|keep))"
    r"|(?:remember|note|mention|keep in mind) that|remember to|I (?:told|asked) you(?: to)?|I said)\b[,.:]*\s+)+",
    re.I,
)
_TACKED_ON = re.compile(
    r"(?:,? (?:and|but)|;| [—–-]) (?=(?:please )?(?:remember(?: that|:)|from now on,? \w|going forward,? \w))"
    rf"| (?={_TO_NOTES})",
    re.I,
)
_STANDING = re.compile(
    r"\.md\b|memory|from now on|going forward|future|rule|convention|remember(?! to)|in mind|record|I told", re.I
)
# What follows a rule for the task's sake alone.
_NEXT_ORDER = re.compile(r"(?<=\w{3})(?:, so (?:I (?:don't |dont )?think|that can)\b| - (?:read|see|check|look)\b).*")
_COURTESY = re.compile(r"(?<!you)(?<!they),? (?:please|pls|thanks|thank you)\b(?=[.!,;]|$| and | because )", re.I)
_STRESS = re.compile(r"(`[^`]*`)|(?<=\w)(?<!not)(?<!n't) (?:actually|basically|honestly|obviously)(?= \w)")
_SAID_AGAIN = re.compile(r"(((?:before|after|when|whenever|if)(?: \S+){2,5}?),? .{10,}?),? \2[.!]?", re.I)
_REPORTED_ORDER = re.compile(r"^((?:when|before|after) \w+ing\b[^,]{0,60}?) to (?=(?:first )?(?:always|never) )", re.I)
_LOOSE_NEGATION = re.compile(r"\b([Dd]on|[Dd]oesn|[Ss]houldn)(t)\b")
_FROM_NOW_ON = re.compile(r"from now on|going forward", re.I)
_LASTING = re.compile(r"project|repo|codebase|team|convention|remember|from now on|going forward|always", re.I)
_VERSION = re.compile(r"\b\d+\.\d+(?:\.\d+)?\b")
# An errand, a complaint about one deed, or a fragment of a reply: it may hint at a rule, but is none.
_NO_RULE = re.compile(
    r"(?:create|write|add) (?:an?|some) |we need to (?:update|fix|add|create) the |figure out |now |not "
    r"|you(?:'re| are| were| just)? \w+(?:ed|ing)(?<!need)\b",
    re.I,
)
_QUOTED_CHARS_MIN = 40
_LONG_TURN_CHARS = 700
_BELIEVED_SCORE, _PROPOSED_SCORE, _RAISE = -1.0, -2.2, 0.3
_CANDIDATE_WEIGHT_MIN, _PLAIN_FORM_WEIGHT = 0.15, 0.12
_UNSURE = frozenset({"Cue.HEDGE", "Cue.PASSING", "Cue.TASK", "Cue.LOOKS", "Report", "LimitsTask"})


class Utterance(NamedTuple):
    step: Step
    passage: Passage  # as it would be kept
    worth: Worth | None  # if it has a plain form
    features: set[str]


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    found = _valued(list(observe(steps)))
    groundings = ground((said.passage.text for said, _ in found), checkout)
    for said, worth in found:
        grounding = groundings[said.passage.text]
        # A rule about a symbol that the code lacks may be about to come true, so the human's plain word outweighs that.
        if worth == ARGUED and (grounding.lost or _outdated(said.passage.text, checkout)):
            worth = FAINT
        yield from _claims(said.step, said.passage, worth, grounding)


def observe(steps: Sequence[Step]) -> Iterator[Utterance]:
    """Each statement that the human typed."""
    heard: list[Step] = []
    parts = exchanges(steps)
    for index, part in enumerate(parts):
        step = part.prompt
        if step and step.voice == Voice.HUMAN:
            corrects = part.corrects()
            worked = any(later.edited() for later in parts[index : index + 2])
            occasion = Occasion(standing=False, explained=False, corrects=corrects, alone=False, worked=worked)
            yield from _utterances(step, heard, occasion)
        heard = part.replies() or heard


def _valued(said: list[Utterance]) -> list[tuple[Utterance, Worth]]:
    """A plain form speaks for itself. Of the rest, each that the scorer picks raises the bar for the next."""
    found = []
    believed = proposed = 0
    for value, one in sorted(((score(Speaker.HUMAN, one.features), one) for one in said), key=lambda pair: -pair[0]):
        if one.worth and one.worth.weight >= BELIEF:
            found.append((one, one.worth))
        elif value >= _BELIEVED_SCORE + _RAISE * log1p(believed) and _is_sure(one):
            found.append((one, ARGUED))
            believed += 1
        elif one.worth or (value >= _PROPOSED_SCORE + _RAISE * log1p(proposed) and _may_last(one.features)):
            found.append((one, one.worth if one.worth and one.worth != PLAUSIBLE else _by_score(one.worth, value)))
            proposed += 1
    return sorted(found, key=lambda pair: (pair[0].step.at, pair[0].passage.start))


def _by_score(worth: Worth | None, value: float) -> Worth:
    """A candidate weighs by its score, as an agent's does, so that review offers the likeliest first."""
    most = worth or FAINT
    weight = _CANDIDATE_WEIGHT_MIN + max(value - _PROPOSED_SCORE, 0) / 10 + _PLAIN_FORM_WEIGHT * bool(worth)
    return most._replace(weight=round(min(weight, most.weight), 2))


def _is_sure(said: Utterance) -> bool:
    return said.worth != RECURRING and _UNSURE.isdisjoint(said.features) and not _NO_RULE.match(said.passage.text)


def _may_last(features: set[str]) -> bool:
    return "Words>=5" in features and not features >= {"LimitsTask", "Cue.PASSING"}


def _outdated(sentence: str, checkout: Checkout) -> bool:
    """Whether it names a version that the code has left behind."""
    return any(checkout.holds_text(version) is False for version in _VERSION.findall(sentence))


def _utterances(step: Step, heard: list[Step], turn: Occasion) -> Iterator[Utterance]:
    """`heard` is what the agent last said: quoting it back does not make it the human's word."""
    said = _rejoined(pasted.typed(step))
    for passage, following in zip(said, [*said[1:], None], strict=False):
        quote = step.text[passage.start : passage.end]
        if len(quote) >= _QUOTED_CHARS_MIN and any(quote in reply.text for reply in heard):
            continue
        filler, sentence = _point(passage.text)
        text, end = as_sentence(_tidied(_as_order(sentence))), passage.end
        if following and following.paragraph == passage.paragraph and _explains(following.text):
            longer = f"{text} {as_sentence(following.text)}"
            text, end = (longer, following.end) if len(longer) <= FACT_CHARS_MAX else (text, end)
        standing = _is_listed_rule(passage, said[0]) or bool(_STANDING.search(filler))
        injected = looks_injected(sentence)
        if not (injected or is_statement(sentence)) or not (text := fitted(text)):
            continue
        explained = end > passage.end or main_clause(sentence) != sentence
        occasion = turn._replace(standing=standing, explained=explained, alone=len(said) <= 2)
        words = words_of(sentence)
        signs = cues_among(words, sentence)
        worth = STANDING if injected else worth_of(sentence, signs, occasion)
        if worth == CORRECTED and (instruction := instruction_in(sentence)):
            text = as_sentence(instruction)
        if NO_COMPATIBILITY.match(sentence):  # said once, it may be of one change; fixed words let repeats add up
            text, worth = "Backward compatibility is not needed.", STANDING if standing else RECURRING
        features = human_features(sentence, words, signs, occasion)
        features |= flags(Advice=worth, Listed=passage.listed, LongTurn=len(step.text) > _LONG_TURN_CHARS)
        yield Utterance(step, passage._replace(text=text, end=end), worth, features)


def _rejoined(said: list[Passage]) -> list[Passage]:
    """A quoted question does not end the rule that it stands in, whose limits may follow."""
    found: list[Passage] = []
    for passage in said:
        goes_on = found and passage.start == found[-1].end + 1 and passage.text[:1].islower()
        if goes_on and found[-1].text.endswith(('?"', '!"')):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {passage.text}", end=passage.end)
        else:
            found.append(passage)
    return found


def _is_listed_rule(passage: Passage, first: Passage) -> bool:
    """Rules listed after an order are that order's, unless they are said to be the project's."""
    lead_in = passage.headings[-1] if passage.listed and passage.headings else ""
    opens = first.listed or first.text.startswith(lead_in)
    return pasted.lists_rules(lead_in) and bool(opens or _LASTING.search(lead_in))


def _point(sentence: str) -> tuple[str, str]:
    """The words that lead up to the point, and the point. A rule may be tacked on to an order."""
    if tacked_on := _TACKED_ON.search(sentence):
        sentence = sentence[tacked_on.end() :]
    sentence = _LOOSE_NEGATION.sub(r"\1'\2", _NEXT_ORDER.sub("", sentence))
    filler = _FILLER.match(sentence)
    return (filler[0], sentence[filler.end() :]) if filler else ("", sentence)


def _as_order(sentence: str) -> str:
    """ "Let's use X" is said to someone who is there; "Use X" is not."""
    return re.sub(r"^let'?s (not )?", lambda match: "do not " if match[1] else "", sentence, flags=re.I)


def _tidied(sentence: str) -> str:
    """Without what belongs to talk: courtesies, stresses, and an ending that says its opening again."""
    sentence = _STRESS.sub(lambda found: found[1] or "", _COURTESY.sub("", sentence))
    sentence = _REPORTED_ORDER.sub(r"\1, ", sentence)
    sentence = sentence[:-2] + "." if sentence.endswith("` .") else sentence
    return again[1] if (again := _SAID_AGAIN.fullmatch(sentence[: FACT_CHARS_MAX + 1])) else sentence


def _explains(sentence: str) -> bool:
    opens = re.match(r"(?:it|they|that|otherwise|because|or else)\b", sentence, re.I)
    return bool(opens) and "?" not in sentence and not cues(sentence) & {Cue.HEDGE, Cue.SPEAKER, Cue.TASK, Cue.PASSING}


def _claims(step: Step, passage: Passage, worth: Worth, grounding: Grounding) -> Iterator[Claim]:
    quote = step.text[passage.start : passage.end]
    said = evidence(step, quote, worth.weight)
    suspect = looks_injected(step.text[: pasted.TYPED_CHARS_MAX])
    for claim in statement(passage.text, said):
        if claim.slot and _FROM_NOW_ON.search(quote):
            claim = claim._replace(evidence=(said._replace(stance=Stance.REPLACES),))
        kind = claim.kind
        if kind == FactKind.NOTE and claim.predicate != "is":
            kind = {STANDING: FactKind.RULE, CORRECTED: FactKind.RULE, ARGUED: FactKind.DECISION}.get(worth, kind)
        anchors = tuple(a for a in claim.anchors if a.kind != AnchorKind.SYMBOL or a in grounding.held)
        nameless_speaker = claim.text.startswith(("I ", "I'")) and not claim.personal  # in a shared file, who is "I"?
        salience = min(worth.salience, ARGUED.salience) if nameless_speaker else worth.salience
        yield claim._replace(kind=kind, anchors=anchors, salience=salience, suspect=claim.suspect or suspect)
