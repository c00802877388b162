"""A server on the demo's project, and ways to put things into its store."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

import httpx2

from rotulus.core import workspaces
from rotulus.core.engine import OWNER
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.records import new_id
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal
from rotulus.facts import extract
from rotulus.facts import service as facts
from rotulus.facts.reconcile import Reconciler
from rotulus.interfaces.cli import demo_story
from rotulus.project import crystallize
from rotulus.project.delivery.event import START, Event
from rotulus.project.hooks import handlers

AGENT = Principal("bot", workspaces=frozenset(["linkbox"]), person=False)


@dataclass
class Demo:
    server: object
    folder: object

    @property
    def project(self):
        return workspaces.in_folder(self.server.engine, OWNER, self.folder, create=True)

    @property
    def at(self):
        return self.server.engine, OWNER, self.project.workspace

    def learn(self, sessions=demo_story.SESSIONS):
        transcripts = self.folder.parent / "transcripts"
        for session in sessions:
            demo_story.play(session, self.folder, transcripts)
            crystallize.run(self.server.engine, OWNER, self.project, [transcripts])
        return self

    def say(self, text, by=OWNER, **options):
        return facts.remember(self.server.engine, by, workspaces.Project(self.project.workspace), text, **options).id

    def suggest(self, *texts):
        """Candidates: each has one weak source."""
        with self.server.engine.gate.write(OWNER, self.project.workspace) as writing:
            reconciler = Reconciler(writing)
            said = [Evidence(Source.TURN, new_id(), text, writing.now - 1, Voice.AGENT, weight=0.2) for text in texts]
            claims = [extract.statement(one.quote, one)[0]._replace(evidence=(one,)) for one in said]
            ids = [reconciler.absorb(claim) for claim in claims]
            reconciler.settle()
        return ids

    def fact(self, fact_id):
        return facts.why(*self.at, fact_id)

    def hook(self, moment, conversation=None, **fields):
        """What a hook tells a conversation, by default a new one."""
        home, folder, conversation = str(self.server.engine.home), str(self.folder), conversation or new_id()
        if moment == START:
            return handlers.at_start(home, folder, "claude-code", conversation, "startup")
        return handlers.at_moment(home, folder, Event(moment, conversation, folder=folder, **fields))

    def link(self):
        return f"{self.server.url}/signin?code={self.server.app.sessions.link()}"


@dataclass
class Form:
    action: str
    fields: list = field(default_factory=list)  # names and values, as a browser would send them
    boxes: list = field(default_factory=list)  # the same of its checkboxes
    buttons: list = field(default_factory=list)  # each one's label, name and value


class Page(HTMLParser):
    """A reply's POST forms, its text, and what it says of the last action."""

    def __init__(self, reply):
        super().__init__()
        self.status, self.url, self.html = reply.status_code, reply.url, reply.text
        self.forms, self.text, self.said = [], "", ""
        self._form, self._named, self._open, self._is_status, self._select = None, {}, None, False, ""
        self.feed(reply.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        form, pair = self._named.get(given.get("form"), self._form), [given.get("name"), given.get("value") or ""]
        self._is_status |= given.get("role") == "status"
        if tag == "form" and given.get("method") == "post":
            self._form = self._named[given.get("id", "")] = Form(given.get("action", str(self.url)))
            self.forms.append(self._form)
        elif form and tag == "input" and pair[0] and given.get("type") != "file":
            (form.boxes if given.get("type") == "checkbox" else form.fields).append(pair)
        elif form and tag == "select":
            self._select = pair[0]
        elif form and tag == "option" and "selected" in given:
            form.fields.append([self._select, pair[1]])
        elif form and tag == "textarea":
            form.fields.append(pair)
            self._open = pair, 1
        elif form and tag == "button":
            form.buttons.append(["", *pair])
            self._open = form.buttons[-1], 0

    def handle_endtag(self, tag):
        self._is_status &= tag != "div"
        self._form = None if tag == "form" else self._form
        self._open = None if tag in ("textarea", "button") else self._open

    def handle_data(self, data):
        self.text += data
        self.said += data * self._is_status
        if self._open:
            self._open[0][self._open[1]] += data.removeprefix("\n")


class Visitor(httpx2.Client):
    """Fills in and sends the pages' own forms, as a browser without script would."""

    def __init__(self, url, key=""):
        headers = {"Accept": "text/html", "Origin": url} | ({"Authorization": f"Bearer {key}"} if key else {})
        super().__init__(base_url=url, headers=headers, follow_redirects=True, timeout=60)

    def open(self, path, /, **query):
        return Page(self.get(path, params=query or None))

    def press(self, page, label, /, **typed):
        """Press the first button whose label starts so. `page` is one that is open already, or a path."""
        page = self.open(page) if isinstance(page, str) else page
        form, button = next(
            (one, button) for one in page.forms for button in one.buttons if button[0].startswith(label)
        )
        kept = [pair for pair in (*form.fields, button[1:]) if pair[0] not in typed]
        return self.submit(form.action, [*kept, *typed.items()])

    def submit(self, action, fields):
        data = {name: [value for other, value in fields if other == name] for name, _ in fields if name}
        return Page(self.post(action, data=data))
