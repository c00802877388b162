"""The table of rules by which a clause becomes a memory. A clause that no rule matches whole is only ever quoted.

Patterns match a predicate in the third person, from which words of time have been taken out. To add a rule, add a row:
its two examples are tested. The predicates and slots are stored with memories, so they do not change.
"""

# ruff: noqa: E501

import re
from enum import Enum
from typing import NamedTuple

from rotulus.core.values.people import ALWAYS_SALIENCE, CORE_SALIENCE, Aspect
from rotulus.people.extract import words
from rotulus.people.extract.clauses import FULL_NAME, NAME
from rotulus.people.extract.words import either


class Time(Enum):
    """What a rule needs of the clause's words of time."""

    NONE = "none"  # it may say since when, and nothing else
    AS_SAID = "as said"  # they are part of what is said, and name no one day
    PAST = "past"  # it may say when it happened
    PAST_DATE = "past date"  # it must
    FUTURE_DATE = "future date"


class Rule(NamedTuple):
    """`predicate`, `text` and `slot` are filled with the pattern's groups; `{gist}` is the terms of the `object`."""

    name: str
    pattern: str
    example: str
    counterexample: str
    predicate: str
    text: str = ""  # what follows the subject; if empty, the clause as it was said
    slot: str = ""  # two memories with one slot cannot both hold
    aspect: Aspect = Aspect.ATTRIBUTE
    salience: float = 0.5
    time: Time = Time.NONE
    ends: str = ""  # the predicates of the memories that it ends, if they have the words of the group `ended`
    of_others: bool = False  # it also holds of anyone named in a conversation


_FUNCTION_WORD = (
    r"(?:an?|the|their|your|his|her|its?|that|this|these|those|them|you|him|what|how|when|where|who|which|why|to|not"
    r"|no|so|some\w*|any\w*|every\w*|all|both|one|ones|here|there|is|are|was|as|than|i|me|much|more|most|well|too"
    r"|lots|being|having|getting|idea|option|version|stuff|things?|with|for|at|on|about|by|like|myself|themselves)"
)
_WORD = rf"(?!{_FUNCTION_WORD}\b)[^\W_][\w'+#.&-]*"
_THING = rf"(?:the (?={NAME}))?{_WORD}(?:,? {_WORD}){{0,5}}"
_LITERAL = rf"(?!(?:\w+ )?{either(words.FIGURES_OF_SPEECH)}\b)"
_PROPER = r"(?-i:[A-ZÀ-ÖØ-Þ][\w'.&-]*(?:(?:,| of| de| upon| &)? [A-ZÀ-ÖØ-Þ][\w'.&-]*){0,4})"
_PLACE = rf"{_LITERAL}(?:(?:the )?{_PROPER}|(?!\w+ing\b|(?:town|school|college|bed|step|page|plan)\b){_WORD})"
_CIRCUMSTANCE = r"(?: (?:with|since|for (?:work|\w+ years)|near)\b.*)?"
_JOB = rf"(?:(?!former|retired|bad|terrible|good|great|aspiring|future|wannabe|big|\w+ing\b){_WORD} ){{0,3}}"
_JOB += rf"(?!(?:owner|driver|cook|lead|judge|worker|agent)\b(?<!truck driver)){either(words.JOBS)}"
_AT_EMPLOYER = rf" (?:at|for) (?:the )?{_PROPER}"
_MAKE = rf"{either(frozenset().union(*words.MAKES.values()))}(?: (?-i:[A-Z\d]\w*)){{0,2}}"
_COUNT = r"(?:an?|one|two|three|four|five|\d)"
_PET = rf"(?:{_WORD} )?(?P<kind>{either(words.PETS)})"
_PARTNERS = " ".join(sorted(words.PARTNERS))
_POSSESSIONS = "has owns uses drives car phone laptop editor"
_CORE, _ALWAYS = CORE_SALIENCE, ALWAYS_SALIENCE
_PREFERENCE, _RELATIONSHIP = Aspect.PREFERENCE, Aspect.RELATIONSHIP

# fmt: off
RULES = (
    Rule("name", rf"(?:'s name is|is called|goes by|is) (?!{either(words.NOT_NAMES)}\b)(?P<object>{FULL_NAME})",
         "I'm Ana.", "I'm Italian.", "name", "'s name is {object}", "name", salience=_CORE),
    Rule("age", r"(?:is|turned) (?P<object>[1-9]\d)(?: years old)?",
         "I'm 41 years old.", "I'm 20 minutes away.", "age", "is {object} years old", "age", salience=_CORE,
         time=Time.PAST),
    Rule("birthday", r"'s birthday is(?: on)? (?P<object>(?:the )?\d{1,2}(?:st|nd|rd|th)? (?:of )?[a-z]{3,9}|[a-z]{3,9} \d{1,2}(?:st|nd|rd|th)?)",
         "My birthday is 4 March.", "My birthday is a secret.", "birthday", "'s birthday is {object}", "birthday",
         time=Time.AS_SAID),
    Rule("home", rf"(?:lives|is living|is based|has lived) in (?P<object>{_PLACE}){_CIRCUMSTANCE}",
         "I live in Lisbon.", "I live in fear.", "location", "lives in {object}", "location", salience=_CORE,
         of_others=True),
    Rule("move", rf"(?:has )?(?:moved|relocated) (?:from {_PROPER} )?to (?!{_MAKE})(?P<object>{_PROPER}){_CIRCUMSTANCE}",
         "I moved to Porto.", "I moved to Linux.", "location", "lives in {object}", "location", salience=_CORE,
         time=Time.PAST, of_others=True),
    Rule("origin", rf"(?:is (?:originally )?from|grew up in) (?P<object>(?:the )?{_PROPER})",
         "I'm from Leeds.", "I'm from the future.", "origin", slot="origin"),
    Rule("occupation", rf"(?:is|works(?:{_AT_EMPLOYER})? as) (?P<a>an?) (?P<object>{_JOB})(?:{_AT_EMPLOYER}| in {_PROPER})?",
         "I'm a nurse.", "I'm a zombie.", "occupation", "is {a} {object}", "occupation", salience=_CORE),
    Rule("employer", rf"(?:works|is working|(?:is|works as) an? {_JOB}(?<!student)) (?:at|for) (?P<object>{_PROPER})(?: as .+)?",
         "I'm a nurse at St Mary's.", "I work at night.", "employer", "works at {object}", "employer", salience=_CORE,
         of_others=True),
    Rule("school", rf"(?:studies|is an? (?:\w+ )?student) at (?P<object>{_PROPER})",
         "I'm a student at Purdue.", "I study at night.", "school", "studies at {object}", "school", salience=_CORE),
    Rule("school", rf"(?:studies|is an? (?:\w+ )?student) at (?P<object>{_PROPER})",
         "I'm a student at Purdue.", "I study at night.", "school", "studies at {object}", "school", salience=_CORE),
    Rule("diet", r"is (?:an? )?(?P<object>vegan|vegetarian|pescatarian)",
         "I'm vegetarian.", "I'm vegan curious.", "diet", "is {object}", "diet", salience=_ALWAYS),
    Rule("allergy", rf"is (?:\w+ly )?allergic to {_LITERAL}(?P<object>{_THING})",
         "I'm allergic to walnuts.", "I'm allergic to meetings.", "allergy", slot="allergy {gist}", salience=_ALWAYS),
    Rule("named allergy", rf"has an? (?:severe |mild )?(?P<object>{_WORD}(?: {_WORD})?) allergy",
         "I have a sesame allergy.", "I have no allergy.", "allergy", slot="allergy {gist}", salience=_ALWAYS),
    Rule("condition", rf"has (?P<object>(?:type [12] )?{either(words.CONDITIONS)})",
         "I have asthma.", "I have a question.", "has", slot="{gist}"),
    Rule("state of health", r"is (?:an? )?(?P<object>(?:type [12] )?diabetic|asthmatic|epileptic|co?eliac|lactose intolerant|dyslexic|colou?r ?blind)",
         "I'm diabetic.", "I'm tired.", "is", slot="{gist}", salience=_ALWAYS),
    Rule("state of health", r"is (?:an? )?(?P<object>(?:type [12] )?diabetic|asthmatic|epileptic|co?eliac|lactose intolerant|dyslexic|colou?r ?blind)",
         "I'm diabetic.", "I'm tired.", "is", slot="{gist}", salience=_ALWAYS),
    Rule("liking", rf"(?:likes|loves|enjoys|adores) (?P<object>{_THING})",
         "I also like tea.", "I like that idea.", "likes", slot="taste {gist}", aspect=_PREFERENCE),
    Rule("dislike", rf"(?:hates|dislikes|cannot stand|does not like) (?P<object>{_THING})",
         "honestly can't stand cilantro lol", "I hate to ask.", "dislikes", slot="taste {gist}", aspect=_PREFERENCE),
    Rule("preference", rf"prefers (?P<object>{_THING}(?: to {_THING})?)",
         "The user prefers dark mode.", "I prefer the second one.", "prefers", slot="prefers {choice}",
         aspect=_PREFERENCE, salience=_CORE),
    Rule("favourite", rf"'s favou?rite (?P<kind>\w+) is (?P<object>{_THING})",
         "My favourite colour is teal.", "My favourite part is when it ends.", "favorite {kind}",
         slot="favorite {kind}", aspect=_PREFERENCE),
    Rule("pursuit", rf"(?P<verb>plays|speaks|collects|studies|teaches) (?P<object>(?:the )?{_THING})",
         "I play chess.", "I play it safe.", "{verb}", slot="{verb} {gist}"),
    Rule("partner", rf"'s (?P<kind>{either(words.PARTNERS)})(?:'s name)? is (?:called |named )?(?!{either(words.NOT_NAMES)}\b)(?P<object>{NAME})",
         "My wife is Rita.", "My wife is Irish.", "{kind}", "'s {kind} is {object}", "partner", _RELATIONSHIP, _CORE),
    Rule("relative", rf"'s (?P<kind>{either((words.KIN | words.PETS) - words.PARTNERS)})(?:'s name)? is (?:called |named )?(?!{either(words.NOT_NAMES)}\b)(?P<object>{NAME})",
         "My sister Lena lives in Rome.", "My sister is tired.", "{kind}", "'s {kind} is {object}", "", _RELATIONSHIP,
         _CORE),
    Rule("named pet", rf"has an? {_PET} (?:named|called) (?P<object>{NAME})",
         "I have a dog named Rex.", "I have a branch named Main.", "{kind}", aspect=_RELATIONSHIP, salience=_CORE),
    Rule("household", rf"has (?P<object>{_COUNT}) (?P<kind>{either(words.PETS)}|son|daughter|kid|children|sister|brother)s?",
         "I have two cats.", "I have two questions.", "{kind}", slot="{kind}", aspect=_RELATIONSHIP, salience=_CORE),
    Rule("possession", rf"(?P<verb>has|owns|drives|uses) (?:an? )?(?P<object>{_MAKE})",
         "I drive a Tesla.", "I have a headache.", "{verb}"),
    Rule("switch", rf"(?:has )?switched (?:from .+ )?to (?P<a>an? |)(?P<object>{_MAKE})",
         "Switched to a Pixel.", "I switched to the other tab.", "uses", "uses {a}{object}", time=Time.PAST,
         ends=_POSSESSIONS),
    Rule("appointment", rf"(?:'s|has an?) (?:{_WORD} )?(?P<kind>{either(words.OCCASIONS)})(?: is)?(?: at [\d:]+ ?[ap]?m?)?",
         "My exam is tomorrow.", "My exam is hard.", "{kind}", slot="date {kind}", aspect=Aspect.PLAN,
         time=Time.FUTURE_DATE),
    Rule("journey", rf"is (?:flying|going|travell?ing|moving) to {_PROPER}",
         "I'm flying to Oslo on Monday.", "I'm going to try tomorrow.", "plans", aspect=Aspect.PLAN,
         time=Time.FUTURE_DATE),
    Rule("life event", r"(?:broke|sprained) their (?:wrist|arm|leg|ankle|foot|hand)|got (?:married|engaged|promoted)"
                       rf"|graduated|(?:bought|adopted) an? (?:house|flat|{_MAKE}|{_PET})|(?:visited|went to) {_PROPER}",
         "I broke my wrist three days ago.", "I broke the build yesterday.", "did", aspect=Aspect.EVENT,
         time=Time.PAST_DATE),
    Rule("job ended", rf"(?:has )?(?:quit|left|lost) their job(?: at {_PROPER})?|(?:got|was) (?:fired|laid off)",
         "I quit my job.", "I quit my editor.", "did", aspect=Aspect.EVENT, time=Time.PAST, ends="employer"),
    Rule("sale", rf"(?:has )?sold (?:the|their) (?P<ended>{_MAKE})",
         "Sold the Tesla.", "I sold the idea.", "did", aspect=Aspect.EVENT, time=Time.PAST, ends=_POSSESSIONS),
    Rule("break-up", rf"(?:broke|split) up(?: with (?:their {either(words.PARTNERS)}|(?P<ended>{NAME})))?|got divorced",
         "We broke up.", "I broke up the function.", "did", aspect=Aspect.EVENT, time=Time.PAST, ends=_PARTNERS),
    Rule("pet died", rf"'s (?P<kind>{either(words.PETS)})(?: (?P<ended>{NAME}))? (?:died|passed away)",
         "My dog died.", "My phone died.", "did", aspect=Aspect.EVENT, time=Time.PAST, ends="{kind}"),
)
# fmt: on
COMPILED = tuple((rule, re.compile(rule.pattern, re.I)) for rule in RULES)
# What follows from a diet.
NOT_EATEN = {"vegetarian": "meat", "pescatarian": "meat", "vegan": "animal products"}
