"""One sentence, taken at its word, as claims."""

import re

from rotulus.core.text.terms import content_key_terms
from rotulus.core.values.claims import Anchor, AnchorKind, Claim, Evidence, FactKind, Rivalry, Stance
from rotulus.core.values.steps import Voice
from rotulus.facts.extract import wording
from rotulus.facts.extract.forms import Usage, usage
from rotulus.facts.extract.languages import is_foreign_rule
from rotulus.facts.extract.references import anchors
from rotulus.facts.extract.signs import expiry, is_personal, looks_injected
from rotulus.facts.extract.slots import slot_of, version_slot

STATED_SALIENCE = 0.9

_PURPOSES = {
    "typecheck": r"type[- ]?check\w*|check (?:the )?types",
    "test": r"tests?|testing|test suite",
    "lint": r"lint(?:er|ing)?",
    "format": r"format(?:ter|ting)?",
    "install": r"install(?: dependencies| deps)?",
    "build": r"build",
    "run": r"run|start|dev server",
}
_WHAT = (
    r"(?:(?:run|start) )?(?:all )?(?:the )?(?:"
    + "|".join(f"(?P<{purpose}>{words})" for purpose, words in _PURPOSES.items())
    + r")(?: (?:the )?(?:project|app|code|server|dependencies))?"
)
_COMMANDS = tuple(
    re.compile(rf"(?:we |you can |please )?{form}[.!]?", re.I)
    for form in (
        rf"{_WHAT}(?: are run| is run| run)? (?:with|using|via|by running):? `(?P<line>[^`]+)`",
        rf"(?:run|use) `(?P<line>[^`]+)` (?:to|for) {_WHAT}",
        rf"to {_WHAT},? (?:run|use):? `(?P<line>[^`]+)`",
        rf"{_WHAT} command(?: is|:) `(?P<line>[^`]+)`",
        rf"{_WHAT} (?:with|using|via):? (?P<line>(?:make|just|npm|pnpm|yarn|bun|uv|cargo|go)(?: (?:run )?[\w:-]+))",
    )
)
_SCOPE = re.compile(
    r"\b(?:in|for|under|inside|within) (?:the |our )?(?:(front-?end|back-?end|api|server|client|cli|docs|tests|ci"
    r"|production"
    r"|staging|mobile app|web app)\b(?![\w/.-]\w| (?!code|only|we|use|always|never|because|and|but|so|instead)\w)"
    r"|`?((?:[\w.-]+/)+)`?(?![\w.*-]))",
    re.I,
)
_PREFERENCE = re.compile(r"\bI(?:'d| would| really| personally)? (?:prefer|like|love|hate|dislike|rather|don't like)\b")


def statement(text: str, evidence: Evidence) -> list[Claim]:
    """The sentence as it stands, then whatever else it says about the stack."""
    plain = " ".join(text.replace("’", "'").split())
    claim = Claim(
        kind_of(plain), text, "", "states", "", (evidence,), anchors(plain), _scope(plain), salience=STATED_SALIENCE,
        personal=is_personal(plain), suspect=looks_injected(text), expires=expiry(plain, evidence.at),
    )  # fmt: skip
    if command := command_in(plain):
        # Only a person's command has a slot, by which it takes the place of the code's in a context file.
        slot = f"command:{command[0]}:{claim.scope}" if evidence.voice is Voice.HUMAN else ""
        return [claim._replace(kind=FactKind.COMMAND, predicate=command[0], object=command[1], slot=slot)]
    if not claim.suspect and (used := usage(plain)):
        return _stack_claims(claim, used)
    return [_in_slot(claim, plain)]


def kind_of(sentence: str) -> FactKind:
    if _PREFERENCE.search(sentence):
        return FactKind.PREFERENCE
    if wording.GIVEN_UP.search(sentence):
        return FactKind.ABANDONED
    if wording.DECIDED.search(sentence):
        return FactKind.DECISION
    if wording.IMPERATIVE.match(sentence) or wording.OBLIGATION.search(sentence):
        return FactKind.RULE
    if is_foreign_rule(sentence):
        return FactKind.RULE
    if wording.HAZARD.search(sentence):
        return FactKind.PITFALL
    return FactKind.DECISION if wording.REASON.search(sentence) else FactKind.NOTE


def command_in(sentence: str) -> tuple[str, str] | None:
    """The purpose and the command line, if the sentence gives these and no more."""
    for form in _COMMANDS:
        if match := form.fullmatch(sentence):
            return next(purpose for purpose in _PURPOSES if match[purpose]), match["line"]
    return None


def _scope(sentence: str) -> str:
    match = _SCOPE.search(sentence)
    if match is None:
        return ""
    return match[1].lower().replace("-", "") if match[1] else match[2].rstrip("/")


def _in_slot(claim: Claim, sentence: str) -> Claim:
    slot = slot_of(sentence)
    evidence = claim.evidence[0]._replace(stance=Stance.REPLACES if slot.replaces else Stance.HOLDS)
    predicate = slot.predicate
    if claim.kind != FactKind.RULE:
        predicate = {"requires": "states", "forbids": "denies"}.get(predicate, predicate)
    return claim._replace(
        subject=slot.subject, predicate=predicate, object=slot.object, slot=slot.name, rivalry=slot.rivalry,
        evidence=(evidence,),
    )  # fmt: skip


def _stack_claims(said: Claim, used: Usage) -> list[Claim]:
    """Stack claims merge by their object, so a sentence that says more is kept beside them, not as one of them."""

    def uses(name: str) -> Claim:
        who = used.subject[0].upper() + used.subject[1:] if used.subject else "The project"
        return said._replace(
            kind=FactKind.STACK, text=f"{who} uses {name}.", subject=used.subject, predicate="uses", object=name,
            anchors=(), scope="", slot="", rivalry=Rivalry.COEXIST,
        )  # fmt: skip

    if not used.new:
        claims = [said._replace(kind=FactKind.ABANDONED, predicate="abandoned", object=used.old, anchors=())]
    elif used.says_more or used.part:
        kind = FactKind.DECISION if used.old or said.kind == FactKind.NOTE else said.kind
        relied_on = (*said.anchors, Anchor(AnchorKind.DEPENDENCY, used.new))
        claims = [said._replace(kind=kind, predicate="uses", object=used.new, anchors=relied_on), uses(used.new)]
    else:
        claims = [uses(used.new)._replace(text=said.text)]
    claims[0] = claims[0]._replace(subject=used.subject)
    if used.old and used.part:
        claims[0] = claims[0]._replace(gives_up=used.old, part="".join(content_key_terms(used.part)[-1:]))
    elif not used.old and (versioned := version_slot(said.text)):
        claims[0] = claims[0]._replace(slot=versioned.name, rivalry=versioned.rivalry)
    if used.old and not used.part:
        ending = said.evidence[0]._replace(stance=Stance.ENDS, successor=used.new)
        claims.append(uses(used.old)._replace(evidence=(ending,), expires=None))
    return claims
