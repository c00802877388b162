"""A transcript's steps as they may be used: screened, credited, and without what the user has withheld."""

from collections.abc import Iterator

from rotulus.core.engine import Engine
from rotulus.core.text import off_record, screen
from rotulus.core.values.steps import Step, Voice
from rotulus.core.workspaces import Project
from rotulus.project.exclusions import Exclusions
from rotulus.project.transcripts import discovery, locations
from rotulus.project.transcripts.authors import Authors
from rotulus.project.transcripts.reader import Skipped, Transcript


class StepSource:
    def __init__(self, engine: Engine, project: Project) -> None:
        self._excluded, self._authors = Exclusions(engine, project), Authors(project.root)
        self._folders = locations.Project([project.root] if project.root else [])

    def read(self, transcript: Transcript, position: int, skipped: Skipped, withdrawn: set[str]) -> Iterator[Step]:
        """The ids of steps that must not be kept are added to `withdrawn`. Some of those were yielded before."""
        listeners: dict[str, off_record.Listener] = {}
        steps = self._authors.credited(transcript, discovery.read(transcript, position, skipped, withdrawn.add))

        def is_kept(step: Step) -> bool:
            listener = listeners.get(step.conversation) or listeners.setdefault(
                step.conversation, off_record.Listener()
            )
            is_on_record = listener.keeps(step.id, step.text, by_person=step.voice is Voice.HUMAN)
            withdrawn.update(listener.taken_back)
            if is_on_record and not self._folders.is_in_other_repository(step.folder):
                return True
            withdrawn.add(step.id)
            return False

        return map(screen.step, self._excluded.steps(filter(is_kept, steps)))
