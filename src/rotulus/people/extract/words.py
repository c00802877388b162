"""The English words by which statements about a person are known."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def either(words: frozenset[str]) -> str:
    """A pattern for any of them. A hyphen stands for a space too."""
    return (
        "(?:" + "|".join(re.escape(w).replace(r"\-", "[- ]") for w in sorted(words, key=lambda w: (-len(w), w))) + ")"
    )


ADVERBS = _set(
    """literally legit lowkey also really just recently currently now still actually usually always never often
    sometimes normally generally typically absolutely totally finally already mostly mainly rarely seldom only
    definitely truly honestly personally strongly much quite kinda even seriously simply basically officially
    occasionally regularly frequently hardly previously originally once both all genuinely primarily especially
    particularly completely successfully"""
)
# What a person does that tells something of their life.
VERBS = _set(
    """live work like love enjoy prefer hate dislike adore detest speak play own drive study teach run eat drink use
    wear have go take train practice practise volunteer commute travel cook bake read write paint draw sing dance swim
    cycle hike climb ski surf collect watch listen follow support manage lead coach smoke sleep wake get suffer avoid
    rent share attend ride keep grow build code program knit sew fish jog walk meditate pray fast celebrate earn make
    spend do want plan hope intend need come care look specialize specialise identify belong hold weigh stand struggle
    lift box skate sail camp garden fly shop buy pay save invest sell design develop research report stay visit move
    start leave graduate turn retire marry miss prioritize value dream aim meet raise serve compete perform head
    reside favor favour appreciate tend major learn know understand subscribe bike tutor mentor host open finish
    arrive return begin end expire land depart take-off oversee book join quit stop sign adopt receive try"""
)
IRREGULAR_PAST = _set(
    """was were had went got bought sold left quit met ran won lost broke took made began became grew flew drove rode
    swam sang wrote read saw came gave found fell spent taught built ate drank wore woke kept paid did hurt led threw
    chose caught brought sent tore"""
)
# Verbs in the past that tell of the exchange or the task at hand, and not of a life.
CHATTER = _set(
    """thought meant said asked told wondered wanted needed tried forgot noticed realized realised guessed assumed
    expected figured heard mentioned typed pasted attached clicked checked looked added removed changed updated fixed
    pushed merged committed deleted installed tested deployed configured created uploaded downloaded restarted entered
    logged charged contacted upgraded rebased misunderstood understood felt knew believed agreed appreciated hoped
    wished copied edited renamed reverted called opened closed set refactored pulled replied answered requested used
    missed searched followed sent"""
)
KIN = _set(
    """wife husband spouse partner girlfriend boyfriend fiance fiancee fiancé fiancée mother mom mum father dad
    parents son daughter kid kids child children baby sister brother sibling siblings twin twins grandmother grandma
    grandfather grandpa grandparents grandson granddaughter grandchildren grandkids aunt uncle cousin niece nephew
    friend best-friend roommate flatmate housemate neighbor neighbour boss manager colleague coworker co-worker mentor
    doctor therapist dentist teacher coach landlord assistant cofounder co-founder ex ex-wife ex-husband mother-in-law
    father-in-law sister-in-law brother-in-law stepson stepdaughter stepmother stepfather sons daughters sisters
    brothers boys girls toddler family"""
)
PETS = _set(
    """dog cat puppy kitten rabbit hamster parrot horse turtle tortoise goldfish snake lizard bird pet pup labrador lab
    retriever beagle poodle terrier husky corgi bulldog dachshund greyhound collie spaniel shepherd guinea-pig ferret
    dogs cats puppies kittens rabbits horses pets chickens birds turtles"""
)
# There is one of each at a time, and the words of a group name the same one.
SOLE_KIN = {
    word: group.split()[0]
    for group in (
        "partner wife husband spouse girlfriend boyfriend fiance fiancee fiancé fiancée",
        *("manager boss", "landlord", "dentist", "therapist"),
    )
    for word in group.split()
}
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
    principal supervisor owner clerk chiropractor surveyor geologist psychiatrist detective judge broker advisor
    adviser strategist animator filmmaker composer tailor butcher welder painter gardener nanny caregiver
    instructor paralegal statistician copywriter dietitian optometrist radiologist pediatrician postdoc"""
)
DIETS = _set("vegan vegetarian pescatarian pescetarian omnivore flexitarian carnivore")
STATUSES = _set("married single divorced engaged widowed separated")
# How a person is for the moment, or stands in the exchange.
MOODS = _set(
    """sure unsure sorry glad happy sad tired hungry thirsty bored busy confused curious excited fine good great ok okay
    well ready done back here there stuck lost afraid worried nervous angry annoyed frustrated grateful thankful late
    cold hot sleepy exhausted stressed kidding joking serious right wrong aware able unable proud thrilled stoked pumped
    impressed surprised amazed blessed lucky certain positive hopeful keen eager down up in out off on so too set
    finished overwhelmed anxious upset disappointed inspired determined motivated touched honored honoured alright
    convinced concerned relieved delighted pleased jealous speechless starving free available open with at"""
)
# Things that a person is said to be doing while they ask for help.
AT_HAND = _set(
    """wondering asking trying looking getting having seeing thinking guessing hoping assuming saying telling talking
    kidding joking struggling facing running-into checking testing debugging using-this feeling doing being sending
    attaching pasting sharing waiting rooting counting calling reaching writing-to following missing losing freaking
    begging dying"""
)
# What is wanted of an assistant, and not of life.
REQUESTS = _set(
    """know ask understand see check make create write build add remove change fix use find get have do say tell talk
    discuss hear share show confirm clarify test try convert delete update implement generate run set keep thank
    mention be send call install refactor rename compare sort print return parse cancel order reset look give let
    take"""
)
OCCASIONS = _set(
    """exam test interview appointment meeting flight trip wedding party deadline presentation surgery operation
    vacation holiday conference concert recital race marathon match game class lesson date checkup check-up
    graduation defense defence talk demo train visit reservation booking lease visa passport subscription contract
    move shift session audition hearing viva ceremony dinner lunch call review tournament show internship job course"""
)
# What happens in a life. An event with no date needs one of these verbs, or one of these things, a relative or a name.
LIFE_VERBS = _set(
    """bought sold adopted rescued married divorced retired graduated visited travelled traveled flew won quit resigned
    volunteered donated hiked camped climbed swam sang danced painted baked cooked planted studied learned learnt taught
    competed performed attended celebrated met proposed injured sprained died passed inherited rented renovated enrolled
    lived worked played coached published traded promoted hired fired laid born learning studying training saving living
    teaching playing reading volunteering recovering renovating expecting dating moving flying visiting travelling
    traveling planning considering raising practicing practising blogging participated"""
)
LIFE_THINGS = _set(
    """house home apartment flat garden car bike motorbike boat van truck job career business company shop store studio
    school college degree master's class classes lessons course book novel poem screenplay film movie album song art
    painting prize award medal trophy scholarship loan grant charity shelter church club team league beach park museum
    mountains lake camping picnic festival hospital accident knee leg arm wrist ankle shoulder weight tattoo friends
    birthday christmas divorce engaged pregnant birth abroad health group event tour parade workshop neighborhood
    neighbourhood recipe recipes country city town childhood young younger"""
)
# What software and customer service are made of.
TASK_THINGS = _set(
    """component components table tables lists loop button header footer parser pointer container image server database
    api method module package library dataframe dataset rows json csv regex token cache build logic helper
    npm pip git docker log logs request response page form field account password login refund order ticket invoice
    support email address payment card app link screen browser console folder directory object dict compiler"""
)
# What a person has one of. The words of a group name the same thing.
_PROPERTIES = """name full_name, first_name, last_name surname, nickname, age, birthday date_of_birth birth_date,
    email email_address, phone_number number mobile_number, address home_address, time_zone timezone, pronouns,
    occupation job job_title title role profession, employer company, hometown home_town, blood_type blood_group,
    shoe_size, size, height, weight, native_language first_language mother_tongue, nationality, major, budget, salary,
    car, phone, laptop computer, editor, anniversary wedding_anniversary, star_sign zodiac_sign, religion, rent,
    commute, office, school university, bank, zip_code postcode, diet, team, website, username handle, location city"""
PROPERTIES = {
    word.replace("_", " "): group.split()[0].replace("_", " ")
    for group in _PROPERTIES.split(",")
    for word in group.split()
}
# Words that open a sentence with a capital and name nobody.
NOT_NAMES = _set(
    """i it this that these those there here he she they we you who what which when where why how the a an my your our
    his her their its everyone everybody someone somebody nobody anyone people nothing everything something one each
    all both some many most no yes yeah ok okay well so and but or if then now today tomorrow yesterday please thanks
    hi hello hey wow life work nature music art family time things also just still never always sounds looks glad
    let do does did is are was can could would should will not really maybe currently recently"""
)
# Opposed choices: to prefer one is to give up the others.
CHOICES = tuple(
    map(
        _set,
        (
            *("dark light", "tabs spaces", "tea coffee", "window aisle", "metric imperial", "celsius fahrenheit"),
            *("short shorter concise brief terse long longer detailed verbose thorough", "formal informal casual"),
            *("morning mornings afternoon afternoons evening evenings", "email phone sms text slack calls"),
            *("remote remotely office hybrid", "cats dogs", "android iphone ios"),
        ),
    )
)
# Things of which a person has one at a time, each known by its makes: to switch to one is to leave the last.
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
