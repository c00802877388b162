"""A server on the demo's project, and ways to put things into its store."""

from dataclasses import dataclass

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

    def link(self):
        return f"{self.server.url}/signin?code={self.server.app.sessions.link()}"
