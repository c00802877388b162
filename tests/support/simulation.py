"""Devices that work and exchange events over a bad network. One seed gives one run of their actions.

Each device is a real store. The network loses, repeats, reorders and cuts off batches; clocks are days apart and jump;
and a device can die in the middle of a transaction.
"""

import random
from contextlib import contextmanager, suppress
from unittest import mock

from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import AGENT, OWNER, Engine
from rotulus.core.store.ledger import Ledger
from rotulus.core.text import gist
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.pages import PageType
from rotulus.core.values.records import FACTS, PAGES, Ruling, State
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import DAY, SECOND
from rotulus.core.workspaces import named
from rotulus.facts import corrections, extract, review
from rotulus.facts import service as facts
from rotulus.facts.reconcile import Reconciler
from rotulus.project.context import publish
from rotulus.sync import team
from rotulus.sync.exchange import Exchange, Transport
from rotulus.wiki import curation, writing

START = 1_780_000_000 * SECOND
SENTENCES = (
    *(f"CI is {now}{tool}" for tool in ("Jenkins", "Buildkite", "CircleCI") for now in ("", "now ")),
    *(f"The {part} uses {tool}." for part in ("API", "worker") for tool in ("Redis", "PostgreSQL")),
    *("We use SQLite.", "We moved from SQLite to PostgreSQL.", "We moved from Redis to Valkey.", "We use Redis."),
    *("Always clear the Redis cache before a release.", "Use tabs for indentation.", "Never use tabs for indentation."),
    *("Never deploy on Fridays.", "Do not deploy on Fridays.", "Never ship on Fridays!"),
    *(
        "Keep prices in whole cents everywhere.",
        "Keep prices in whole cents.",
        "Keep all prices in whole integer cents.",
    ),
    *(f"Invoices are kept for {years} years." for years in (5, 7)),
    "Refunds need the approval of a manager.",
)
PATHS = ("Runbook", "Onboarding")


class Crash(BaseException):
    pass


class Device:
    def __init__(self, world, name, folder):
        self.world, self.name, self.folder = world, name, folder
        self.skew = world.random.choice((0, 0, -400 * DAY, -DAY, DAY, 300 * DAY))
        self.open()

    def open(self):
        self.engine = Engine.open(self.folder, clock=lambda: self.world.now + self.skew, database="")
        self.engine.notice = lambda message: None
        self.project = named(self.engine, OWNER, f"shop of {self.name}", create=True)
        way = Transport("network", Route(Surface.REPLICATION))
        self.exchange = Exchange(self.engine, self.project.workspace, way, lambda: self.name)
        self.sender = team.members(self.engine, self.project.workspace.name)

    def records(self, only):
        with self.engine.gate.read(OWNER, self.project.workspace) as reading:
            return sorted(reading.records.all(only), key=lambda record: (record.key.partition("#")[0], record.text))

    def lines(self):
        self.exchange.record_changes()
        return [line for batch in self.exchange.batches(0, echo=True) for line in batch.lines]

    def take(self, lines):
        intake = self.exchange.receive(lines, self.sender)
        assert not intake.refused, intake.refused
        return intake.taken

    def view(self):
        """All that a user can tell, but for ids and for when this device learned of it."""
        with self.engine.gate.read(OWNER, self.project.workspace) as reading:
            held = {record.id: record for record in reading.records.all(FACTS)}
            evidence = reading.records.evidence(list(held))
        shown = {}
        for record in held.values():
            successor, fact = held.get(record.successor), record.fact
            sources = sorted({(item.ref, item.at, item.stance) for item in evidence[record.id].values()})
            verdict = fact.verdict and fact.verdict[:3]
            figures = (fact.confidence, fact.salience, fact.pinned, fact.slot, verdict)
            shown[record.key] = (
                record.text,
                record.state,
                record.periods,
                successor and successor.key,
                figures,
                sources,
            )
        pages = [(page.page.path, page.text, page.state) for page in self.records(PAGES)]
        return {"facts": shown, "block": publish.text(self.engine, OWNER, self.project.workspace), "pages": pages}


class World:
    def __init__(self, seed, folder):
        self.random, self.now, self.folder, self.count = random.Random(seed), START, folder, 0
        self.devices = [Device(self, name, folder / name) for name in "abcde"[: self.random.randint(3, 5)]]
        self.sides = dict.fromkeys(self.devices, 0)
        self.in_flight, self.crashes, self.ever_forgotten = [], 0, []
        # What was acknowledged, and has not since been undone by someone who had seen it.
        self.sources, self.lines, self.rejections, self.forgotten = {}, {}, {}, set()

    def run(self, steps):
        actions = [self.remember] * 5 + [self.hear] * 4 + [self.decide] * 4 + [self.write_page] * 3 + [self.send] * 6
        actions += [self.deliver] * 7 + [self.curate, self.forget, self.partition, self.jump]
        for _ in range(steps):
            self.now += self.random.choice((0, 1, SECOND, DAY))
            device, action = self.random.choice(self.devices), self.random.choice(actions)
            with self.perhaps_crashing(), suppress(Refused, InvalidInput, NotFound):
                action(device)
        self.heal()
        self.check()

    @contextmanager
    def perhaps_crashing(self):
        append, left = Ledger.append, [self.random.randint(1, 8) if self.random.random() < 0.12 else -1]

        def dying(*arguments):
            left[0] -= 1
            if left[0] == 0:
                raise Crash
            return append(*arguments)

        try:
            with mock.patch.object(Ledger, "append", dying):
                yield
        except Crash:
            self.crashes += 1
            for device in self.devices:
                device.engine.close()
                device.open()

    def remember(self, device):
        text, override = self.random.choice(SENTENCES), self.random.random() < 0.1
        fact = facts.remember(device.engine, OWNER, device.project, text, override=override)
        self.sources |= {item.ref: fact.text for item in fact.evidence if not item.by}
        if override:
            self.rejections, self.forgotten = {}, set()

    def hear(self, device):
        """As from a transcript: weaker, and dated when it was said."""
        text, self.count = self.random.choice(SENTENCES), self.count + 1
        at, weight = device.engine.clock() - self.random.choice((0, DAY, 9 * DAY)), self.random.choice((0.4, 0.8))
        said = Evidence(Source.TURN, f"t{self.count}", f"Psst. {text}", at, Voice.HUMAN, weight, f"c{self.count}")
        with device.engine.gate.write(OWNER, device.project.workspace) as transaction:
            reconciler = Reconciler(transaction)
            claims = [
                claim._replace(evidence=tuple(e._replace(weight=weight) for e in claim.evidence))
                for claim in extract.statement(text, said)
            ]
            taken = [reconciler.absorb(claim) for claim in claims]
            reconciler.settle()
        self.sources |= {said.ref: text} if any(taken) else {}

    def decide(self, device):
        if not (held := device.records(FACTS)):
            return
        record, other = self.random.choice(held), self.random.choice(held)
        asked, word = (device.engine, OWNER, device.project, record.id), self.random.randrange(7)
        if word < 2:
            corrections.reject(*asked)
            self.rejections |= {} if record.state is State.REJECTED else {record.key: True}
        elif word == 2:
            corrections.flag(device.engine, AGENT, device.project, record.id, "It looks wrong.")
        else:
            if word == 3:
                review.accept(*asked)
            elif word == 4:
                review.pin(*asked)
            elif word == 5:
                review.merge(*asked, other.id)
            else:
                review.edit(*asked, f"{record.text.rstrip('.!')}, as agreed.")
            if record.state is State.REJECTED:
                self.rejections = {}

    def forget(self, device):
        if held := device.records(FACTS):
            record = self.random.choice(held)
            corrections.forget(device.engine, OWNER, device.project, record.id)
            self.forgotten.add(record.key)
            self.ever_forgotten.append(record)

    def write_page(self, device):
        path, self.count = self.random.choice(PATHS), self.count + 1
        before = next((page.text for page in device.records(PAGES) if page.key == path.lower()), "")
        quoted = f" {self.random.choice(SENTENCES)}" if self.random.random() < 0.3 else ""
        step, section = f"Step w{self.count}w.{quoted}", self.random.choice(("", "One", "Two", "Three"))
        draft = writing.Draft(path, f"{before}\n\n{step}", type=PageType.HUB)
        if before and section:
            draft = writing.Draft(path, step, op="append-section", section=section)
        writing.write(device.engine, OWNER, device.project.workspace, draft)
        self.lines[f"w{self.count}w"] = path

    def curate(self, device):
        if not (held := device.records(PAGES)):
            return
        page = self.random.choice(held)
        op = self.random.choice(("accept", "delete")) if page.page.held_for else "delete"
        order = curation.Order(op, "", page.id, (), "", "", "", "", "")
        curation.curate(device.engine, OWNER, device.project.workspace, order)
        left = " ".join(one.text for one in device.records(PAGES))
        seen = " ".join(one.text for one in held)
        self.lines = {word: path for word, path in self.lines.items() if word in left or word not in seen}

    def send(self, device):
        lines = device.lines()
        if self.random.random() < 0.4:
            lines = self.random.sample(lines, self.random.randint(0, len(lines)))
        self.in_flight.append((device, lines))

    def deliver(self, device):
        """A batch may stay in flight, and so come again or much later."""
        if self.in_flight:
            place = self.random.randrange(len(self.in_flight))
            origin, lines = self.in_flight[place] if self.random.random() < 0.5 else self.in_flight.pop(place)
            if self.sides[origin] == self.sides[device]:
                device.take(lines)

    def partition(self, device):
        self.sides = {one: self.random.randrange(2) for one in self.devices}

    def jump(self, device):
        device.skew += self.random.choice((-30 * DAY, 30 * DAY))

    def heal(self):
        for _ in range(6):
            if not sum(other.take(one.lines()) for one in self.devices for other in self.devices if other is not one):
                return
        raise AssertionError("The devices do not come to rest.")

    def check(self):
        first, *others = self.devices
        view = first.view()
        for _, lines in self.in_flight:
            first.take(lines)
        assert first.view() == view, "An old copy changed something."
        for device in others:
            assert_same(device.view(), view, device.name)
        lines = [line for device in self.devices for line in device.lines()]
        self.random.shuffle(lines)
        self.devices.append(newcomer := Device(self, "newcomer", self.folder / "newcomer"))
        while lines:
            size = self.random.choice((1, 3, 50))
            newcomer.take(lines[:size])
            del lines[:size]
        assert_same(newcomer.view() | {"pages": view["pages"]}, view, "in another order")
        self.check_nothing_is_lost(view)
        found = first.engine.gate.verify(OWNER)
        assert not found.ledger_faults and not found.projection_faults, found

    def check_nothing_is_lost(self, view):
        refs = {source[0] for fact in view["facts"].values() for source in fact[-1]}
        for ref, text in self.sources.items():
            assert ref in refs or any(shares_words(text, record) for record in self.ever_forgotten), f"Lost: {text}"
        for word in self.lines:
            assert any(word in text for _, text, _ in view["pages"]), f"Lost: {word}"
        assert not self.forgotten & view["facts"].keys(), "What was forgotten is back."
        for key in self.rejections.keys() & view["facts"].keys():
            assert view["facts"][key][4][-1][0] == Ruling.REJECTED, f"No longer rejected: {key}"

    def close(self):
        for device in self.devices:
            device.engine.close()


def shares_words(text, record):
    """Whether forgetting the record may rightly have taken this sentence along."""
    said = gist.of(text).words
    return any(
        2 * len(said & gist.of(one).words) >= min(len(said), len(gist.of(one).words))
        for one in (record.text, record.key)
    )


def assert_same(view, wanted, who):
    for name in ("facts", "pages", "block"):
        if name == "facts":
            for key in view[name].keys() | wanted[name].keys():
                assert view[name].get(key) == wanted[name].get(key), (
                    f"{who}: {key}\n{view[name].get(key)}\n{wanted[name].get(key)}"
                )
        assert view[name] == wanted[name], f"{who}: {name}\n{view[name]}\n{wanted[name]}"


def simulate(seed, folder, steps=60):
    """Raises if the devices do not converge or lose a write. Gives the world, for its counts."""
    world = World(seed, folder)
    try:
        world.run(steps)
    finally:
        world.close()
    return world
