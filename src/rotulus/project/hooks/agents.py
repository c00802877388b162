"""The agents that have hooks. To subscribe to an event, or to add an agent, add to the table at the end.

`init` registers what the table lists, `doctor` compares with it, and a hook looks its event up in it. An agent whose
replies have a new shape also needs a function in `interfaces/hooks/replies.py`.
Every hook imports this, so it imports nothing.
"""

# What an event stands for.
START, SUBAGENT, PROMPT = "start", "subagent", "prompt"
BEFORE_TOOL, AFTER_TOOL, TOOL_FAILED = "before tool", "after tool", "tool failed"
TURN, COMPACTION, EXIT, COMMIT = "turn", "compaction", "exit", "commit"
# What a tool does.
RUN, READ, EDIT = "run", "read", "edit"
GIT = "git"

_ANY_TOOL = (RUN, READ, EDIT)


class Hook:
    """One event that we subscribe to."""

    def __init__(self, moment: str, tools: tuple[str, ...] = (), *, tells: bool = False, asks: bool = False) -> None:
        self.moment = moment
        self.tools = tools  # the kinds of tool that it is fired for
        self.tells = tells  # it is where the agent is told about a file or a command
        self.asks = asks  # it can hold a call for the user; otherwise a guard denies the call


class Agent:
    def __init__(
        self,
        title: str,
        *,
        folder: str,
        hooks_file: str,
        events: dict[str, Hook],
        tools: dict[str, str] | None = None,
        mcp_file: str = "",
        context_file: str = "AGENTS.md",
        folder_variable: str = "",
        flat: bool = False,
        names_event: bool = True,
    ) -> None:
        self.title, self.events = title, events
        self.folder = folder  # of its settings in a project; the user's is found by `agent_settings`
        self.hooks_file, self.mcp_file, self.context_file = hooks_file, mcp_file, context_file
        self.tools = tools or {}  # what each of its tools does, by name
        self.folder_variable = folder_variable  # tells a hook the project's folder
        self.flat = flat  # its settings list an event's hooks directly, not in groups
        self.names_event = names_event  # if its payloads do not, the hook's command does

    def tools_of(self, event: str) -> list[str]:
        return [name for name, kind in self.tools.items() if kind in self.events[event].tools]


AGENTS = {
    "claude-code": Agent(
        "Claude Code",
        folder=".claude",
        hooks_file="settings.json",
        mcp_file=".claude.json",
        context_file="CLAUDE.md",
        folder_variable="CLAUDE_PROJECT_DIR",
        tools={"Bash": RUN, "PowerShell": RUN, "Read": READ}
        | dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), EDIT),
        events={
            "SessionStart": Hook(START),
            "SubagentStart": Hook(SUBAGENT),
            "UserPromptSubmit": Hook(PROMPT),
            "PreToolUse": Hook(BEFORE_TOOL, _ANY_TOOL, tells=True, asks=True),
            "PostToolUse": Hook(AFTER_TOOL, (RUN,)),
            "PostToolUseFailure": Hook(TOOL_FAILED, (RUN,)),
            "Stop": Hook(TURN),
            "PreCompact": Hook(COMPACTION),
            "SessionEnd": Hook(EXIT),
        },
    ),
    "codex": Agent(
        "Codex",
        folder=".codex",
        hooks_file="hooks.json",
        mcp_file="config.toml",
        tools={"Bash": RUN, "apply_patch": EDIT},
        events={
            "SessionStart": Hook(START),
            "SubagentStart": Hook(SUBAGENT),
            "UserPromptSubmit": Hook(PROMPT),
            "PreToolUse": Hook(BEFORE_TOOL, _ANY_TOOL, tells=True),  # it takes `ask` for a fault, and runs the call
            "PostToolUse": Hook(AFTER_TOOL, (RUN,)),
            "Stop": Hook(TURN),
            "PreCompact": Hook(COMPACTION),
            "SessionEnd": Hook(EXIT),
        },
    ),
    "gemini": Agent(
        "Gemini CLI",
        folder=".gemini",
        hooks_file="settings.json",
        mcp_file="settings.json",
        context_file="GEMINI.md",
        folder_variable="GEMINI_PROJECT_DIR",
        tools={"run_shell_command": RUN, "read_file": READ, "replace": EDIT, "write_file": EDIT},
        events={  # not PreCompress, which it fires before every request to the model
            "SessionStart": Hook(START),
            "BeforeAgent": Hook(PROMPT),
            "BeforeTool": Hook(BEFORE_TOOL, _ANY_TOOL, asks=True),
            "AfterTool": Hook(AFTER_TOOL, _ANY_TOOL, tells=True),
            "AfterAgent": Hook(TURN),
            "SessionEnd": Hook(EXIT),
        },
    ),
    "cursor": Agent(
        "Cursor",
        folder=".cursor",
        hooks_file="hooks.json",
        mcp_file="mcp.json",
        folder_variable="CURSOR_PROJECT_DIR",
        flat=True,
        tools={"Shell": RUN, "Read": READ, "Write": EDIT, "StrReplace": EDIT, "Delete": EDIT},
        events={
            "sessionStart": Hook(START),
            "beforeSubmitPrompt": Hook(PROMPT),  # that it can add context is not documented
            "beforeShellExecution": Hook(BEFORE_TOOL, asks=True),
            "preToolUse": Hook(BEFORE_TOOL, (READ, EDIT)),
            "postToolUse": Hook(AFTER_TOOL, _ANY_TOOL, tells=True),
            "stop": Hook(TURN),
            "preCompact": Hook(COMPACTION),
            "sessionEnd": Hook(EXIT),
        },
    ),
    "copilot": Agent(
        "Copilot CLI",
        folder=".github",
        hooks_file="hooks/rotulus.json",
        mcp_file="mcp-config.json",
        flat=True,
        names_event=False,
        tools={"bash": RUN, "powershell": RUN, "view": READ}
        | dict.fromkeys(("edit", "create", "str_replace_editor", "apply_patch"), EDIT),
        events={
            "sessionStart": Hook(START),
            "subagentStart": Hook(SUBAGENT),
            "userPromptTransformed": Hook(PROMPT),  # it drops the reply to userPromptSubmitted
            "preToolUse": Hook(BEFORE_TOOL, _ANY_TOOL, asks=True),
            "postToolUse": Hook(AFTER_TOOL, _ANY_TOOL, tells=True),
            "agentStop": Hook(TURN),
            "preCompact": Hook(COMPACTION),
            "sessionEnd": Hook(EXIT),
        },
    ),
    "opencode": Agent(  # `install/opencode_plugin.js` sends these events, and adds the MCP server
        "OpenCode",
        folder=".opencode",
        hooks_file="plugins/rotulus.js",
        tools={"bash": RUN, "read": READ} | dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), EDIT),
        events={
            "SessionStart": Hook(START),
            "SubagentStart": Hook(SUBAGENT),
            "UserPromptSubmit": Hook(PROMPT),
            "PreToolUse": Hook(BEFORE_TOOL, _ANY_TOOL),
            "PostToolUse": Hook(AFTER_TOOL, _ANY_TOOL, tells=True),
            "Stop": Hook(TURN),
            "SessionEnd": Hook(EXIT),
        },
    ),
    "windsurf": Agent(  # it writes transcripts only while this hook is set, and no hook of its can add context
        "Windsurf",
        folder=".windsurf",
        hooks_file="hooks.json",
        flat=True,
        events={"post_cascade_response_with_transcript": Hook(TURN)},
    ),
}
