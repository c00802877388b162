"""The English word lists that the rules use."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def either(words: frozenset[str]) -> str:
    """A pattern for any of them. A hyphen stands for a space too."""
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    return "(?:" + "|".join(re.escape(word).replace(r"\-", "[- ]") for word in longest_first) + ")"


PARTNERS = _set("partner wife husband spouse girlfriend boyfriend fiance fiancee fiancé fiancée")
KIN = PARTNERS | _set(
    """mother mom mum father dad son daughter sister brother grandmother grandma grandfather grandpa grandson
    granddaughter aunt uncle cousin niece nephew friend best-friend roommate flatmate boss manager
    stepson stepdaughter"""
)
PETS = _set(
    """dog cat puppy kitten rabbit hamster parrot horse turtle tortoise goldfish snake lizard labrador retriever beagle
    poodle terrier husky corgi bulldog dachshund greyhound collie spaniel guinea-pig ferret"""
)
JOBS = _set(
    """engineer developer programmer designer nurse doctor physician surgeon dentist teacher professor lecturer lawyer
    attorney accountant architect manager analyst scientist researcher student consultant chef cook baker writer editor
    journalist photographer artist musician pilot driver mechanic electrician plumber carpenter farmer pharmacist
    therapist psychologist vet veterinarian librarian translator recruiter marketer founder ceo cto cfo director
    freelancer contractor officer firefighter paramedic midwife barista waiter waitress cashier realtor agent
    administrator assistant technician biologist chemist physicist economist historian illustrator actor actress
    producer coach trainer tutor intern entrepreneur salesperson banker trader auditor worker physiotherapist
    receptionist hairdresser florist bartender soldier dev pm sre lead specialist coordinator executive counselor
    counsellor
    hygienist bookkeeper porter cleaner principal supervisor owner clerk chiropractor surveyor geologist psychiatrist
    detective judge broker advisor adviser
    strategist animator filmmaker composer tailor butcher welder painter gardener nanny caregiver
    instructor paralegal statistician copywriter dietitian optometrist radiologist pediatrician postdoc"""
)
CONDITIONS = _set(
    """asthma diabetes epilepsy adhd autism dyslexia arthritis eczema migraines hypertension insomnia ibs pcos
    endometriosis coeliac-disease celiac-disease high-blood-pressure"""
)
OCCASIONS = _set(
    """exam test viva interview flight wedding appointment surgery operation meeting presentation deadline party race
    marathon recital graduation trip move defense defence audition concert"""
)
# Capitalised words that follow "I'm" and are no name.
NOT_NAMES = _set(
    """american british english irish scottish welsh canadian australian indian chinese japanese korean french german
    italian spanish portuguese brazilian mexican dutch polish russian ukrainian swedish norwegian danish finnish greek
    turkish swiss austrian nigerian african asian european hispanic latino latina filipino vietnamese thai black white
    catholic christian jewish muslim hindu buddhist mormon sikh ok okay sorry fine good back here not so done ready sure
    glad new confused batman vegan vegetarian single married deaf blind"""
)
# What a person can "live in" or be "allergic to" as a figure of speech.
FIGURES_OF_SPEECH = _set(
    """fear hope denial bed pain chaos squalor hell sweatpants leggings pajamas pyjamas spreadsheets meetings terminal
    production staging monday mondays morning mornings work drama people stupidity nonsense bullshit commitment exercise
    math maths chores small talk fun effort responsibility paperwork deadlines"""
)
# A person has one of each kind at a time, so switching to one ends the others.
MAKES = {
    "phone": _set("phone iphone pixel android galaxy oneplus xiaomi motorola nokia fairphone huawei blackberry"),
    "computer": _set("laptop macbook imac mac thinkpad chromebook xps zenbook pc"),
    "system": _set("windows macos linux ubuntu debian fedora arch nixos"),
    "editor": _set("editor vim neovim nvim emacs helix zed vscode sublime intellij pycharm"),
    "browser": _set("browser chrome firefox safari edge brave opera vivaldi arc"),
    "music service": _set("spotify tidal deezer qobuz"),
    "car": _set(
        """car tesla toyota honda ford volkswagen vw golf bmw audi mercedes volvo subaru mazda nissan hyundai kia skoda
        renault peugeot fiat chevrolet chevy jeep lexus prius civic corolla camry rivian polestar minivan suv ev"""
    ),
}
# The words of a question about a subject, and then those that show a memory to be about it.
TOPICS = {
    "food diet": """eat eats food meal cook cooks cooking bake baking vegan vegetarian pescatarian meat fish seafood
        sushi pizza pasta spicy cuisine restaurant gluten dairy lactose cheese chocolate fruit vegetables halal kosher
        keto dish ramen curry cilantro mushrooms olives breakfast dessert""",
    "food nuts": "walnuts peanuts almonds cashews hazelnuts pecans pistachios nut",
    "food shellfish seafood": "shrimp prawns crab lobster shellfish mussels oysters",
    "drink beverage": "coffee tea wine beer espresso latte juice alcohol whisky cocktails matcha drinks",
    "health medical": """allergic allergy intolerant diabetes diabetic asthma migraine migraines surgery doctor dentist
        medication pregnant injury injured diagnosed blood therapy therapist adhd anxiety celiac coeliac insulin
        penicillin arthritis insomnia smoke smokes smoking broke sprained""",
    "dietary restriction": "vegan vegetarian pescatarian allergic allergy intolerant gluten lactose halal kosher keto",
    "allergy": "allergic intolerant",
    "work job career": "works job boss manager colleague coworker promoted promotion employer interview salary startup",
    "education study": "studies studying student exam degree university college school graduated thesis phd course",
    "travel trip": "trip flight flying travel travels traveling travelling vacation holiday visiting"
    " visited hotel aisle",
    "family": """wife husband spouse partner mother mom mum father dad parents son daughter kids children baby sister
        brother grandmother grandma grandfather aunt uncle cousin niece nephew married""",
    "children kids": "son daughter sons daughters baby toddler twins",
    "pet animal": " ".join(PETS),
    "hobby sport exercise": """running runs marathon hiking hikes climbing swimming swims cycling yoga gym tennis
        football soccer basketball golf skiing surfing badminton volleyball pilates""",
    "hobby interest": "painting paints pottery photography knitting gardening chess reading collects games drawing",
    "music": "guitar piano violin drums cello jazz rock band concert sings singing songs opera",
    "language": "speaks fluent bilingual",
    "money finance": "budget salary rent mortgage saving invests loan",
}
