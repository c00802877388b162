"""A moment in an agent's conversation. A tool hook imports this for every call, so it imports almost nothing."""

from rotulus.core.text import links

START, PROMPT, FILE, COMMAND, ERROR = "start", "prompt", "file", "command", "error"
GUARD = "guard"  # a call was held or denied
PATHS_MAX = 8
_PATH_PARTS_MAX = 12


class Event:
    def __init__(
        self,
        moment: str,
        conversation: str,
        *,
        subagent: str = "",
        folder: str = "",
        text: str = "",
        paths: "tuple[str, ...]" = (),
        edits: bool = False,
        command: str = "",
    ) -> None:
        """`text` is the prompt, the code that an edit replaces, or the output of a command that failed."""
        self.moment, self.conversation, self.subagent, self.text = moment, conversation, subagent, text
        self.edits = edits  # the files are changed, and not only read
        self.folder = folder  # which relative paths start from
        calls = links.commands(command) if command else []
        self.commands = [call for call in calls if not (call.is_utility if moment == ERROR else call.only_looks)]
        viewed = (path for call in calls for path in call.viewed) if moment == COMMAND else ()
        self.paths = [path.replace("\\", "/") for path in (*paths, *viewed)][:PATHS_MAX]
        if moment == COMMAND and not self.commands:  # it only prints files, if anything
            self.moment = FILE


def path_endings(path: str) -> list[str]:
    """What the path could be within a project whose top folder is not known yet."""
    parts = path.split("/")[-_PATH_PARTS_MAX:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
