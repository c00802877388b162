"""The agents that have hooks: what each calls its events, and where it keeps its settings."""

from typing import NamedTuple

START, PROMPT, TURN, COMPACTION, EXIT, COMMIT = "start", "prompt", "turn", "compaction", "exit", "commit"
GIT = "git"


class Agent(NamedTuple):
    title: str
    events: dict[str, str]  # the moment that each of its events stands for
    folder: str  # of its settings, below the user's home or the project
    hooks_file: str
    mcp_file: str
    context_file: str
    folder_variable: str = ""  # tells a hook the project's folder
    flat: bool = False  # an event lists its hooks directly, not in groups


_CLAUDE_EVENTS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "Stop": TURN,
    "PreCompact": COMPACTION,
    "SessionEnd": EXIT,
}
AGENTS = {
    "claude-code": Agent(
        "Claude Code", _CLAUDE_EVENTS, ".claude", "settings.json", ".claude.json", "CLAUDE.md", "CLAUDE_PROJECT_DIR"
    ),
    "codex": Agent("Codex", _CLAUDE_EVENTS, ".codex", "hooks.json", "config.toml", "AGENTS.md"),
    "gemini": Agent(
        "Gemini CLI",
        {"SessionStart": START, "BeforeAgent": PROMPT, "AfterAgent": TURN, "PreCompress": COMPACTION}
        | {"SessionEnd": EXIT},
        *(".gemini", "settings.json", "settings.json", "GEMINI.md", "GEMINI_PROJECT_DIR"),
    ),
    # That Cursor's prompt hook can add context is not documented. A version that cannot ignores the field.
    "cursor": Agent(
        "Cursor",
        {"sessionStart": START, "beforeSubmitPrompt": PROMPT, "stop": TURN, "preCompact": COMPACTION}
        | {"sessionEnd": EXIT},
        *(".cursor", "hooks.json", "mcp.json", "AGENTS.md", "CURSOR_PROJECT_DIR"),
        flat=True,
    ),
    # Windsurf writes transcripts only while this hook is set. No hook of its can add context.
    "windsurf": Agent(
        "Windsurf", {"post_cascade_response_with_transcript": TURN}, ".windsurf", "hooks.json", "", "", flat=True
    ),
}
