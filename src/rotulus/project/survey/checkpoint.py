"""Saving the replay of a long history, so that the next survey reads only the latest commits.

The file is in the repository's git folder, and not in the store: it quotes past manifests as git has them, unredacted.
Removing it only costs time.
"""

import io
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rotulus.core import places
from rotulus.core.io import atomic_files
from rotulus.core.version import VERSION
from rotulus.facts.code.worktree import clone_state
from rotulus.project.survey.timeline import Replay

FILE_NAME = "rotulus-survey.cache"
_FORMAT = 1
# A repository may come from anyone, so loading builds nothing but these plain values.
_CLASSES = {
    "builtins": {"set"},
    "collections": {"defaultdict"},
    "rotulus.core.text.names": {"Entity"},
    "rotulus.facts.code.history": {"Commit"},
    "rotulus.facts.code.signs": {"Sign", "Strength"},
    "rotulus.project.survey.timeline": {"Event", "Replay", "Span"},
    "rotulus.project.survey.usage": {"FileSign", "Usage"},
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _CLASSES.get(module, ()):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)


class Checkpoint(NamedTuple):
    path: Path
    conditions: str  # a replay that was saved under others is not used

    def load(self) -> Replay | None:
        with suppress(Exception):  # damaged bytes can raise nearly anything
            conditions, replay = _Unpickler(io.BytesIO(self.path.read_bytes())).load()
            if conditions == self.conditions and isinstance(replay, Replay):
                return replay
        return None

    def save(self, replay: Replay) -> None:
        with suppress(OSError), atomic_files.replacing(self.path, sync=False) as file:
            pickle.dump((self.conditions, replay), file, protocol=5)


def of(root: Path) -> Checkpoint | None:
    location = places.locate(root)
    if not location.git or location.root != root.resolve():
        return None
    return Checkpoint(location.git / FILE_NAME, repr((VERSION, _FORMAT, clone_state(root)[1:])))
