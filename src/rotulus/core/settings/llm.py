"""The settings of extraction by a model, and the block's style."""

from rotulus.core.settings.definition import Setting, like

STYLES = ("lean", "full")
_NUMBER = r"\d{1,12}(?:\.\d+)?"


MODEL_SETTINGS: dict[str, Setting] = {
    "provider": like(
        r"[a-z][a-z0-9./-]*",
        "none",
        "Who reads the project's episodes: none; an API, such as openai, ollama, llama.cpp, anthropic or"
        " gemini; or your own agent program: claude-code, codex, gemini-cli or command",
        "ROTULUS_PROVIDER",
    ),
    "model": like(r"[^\r\n]+", "", "The model's name at that provider", "ROTULUS_MODEL"),
    # Any value passes, since a refusal would repeat it.
    "api-key": Setting("", "The provider's API key", variable="ROTULUS_MODEL_KEY", secret=True),
    "base-url": like(
        r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:[/?]\S*)?",
        "",
        "Where the API is, if not at its usual address, such as http://localhost:8000/v1",
        "ROTULUS_MODEL_URL",
    ),
    "agent-command": like(
        r"""(?:[^'"]|'[^']*'|"[^"]*")+(?<!\\)""",
        "",
        "For the provider `command`: a program, with its arguments, that reads a prompt and prints the answer",
    ),
    "spending-cap": like(_NUMBER, "1.00", "US dollars a day for all projects together, where the price is known"),
    "token-cap": like(
        r"\d{1,12}", "200000", "Tokens a day for all projects together, whatever the price", "ROTULUS_TOKEN_CAP"
    ),
    "model-price": like(
        rf"{_NUMBER} ?, ?{_NUMBER}", "", "US dollars for a million tokens in and out, such as 0.25,2, if it is unknown"
    ),
    "model-timeout": like(
        r"(?=.*[1-9])\d{1,5}(?:\.\d+)?", "180", "Seconds to wait for one answer of the model", "ROTULUS_MODEL_TIMEOUT"
    ),
    "model-batch": like(
        r"[1-9]\d{3,6}",
        "",
        "Characters of episodes in one request, if not the provider's usual number; at least 1000",
        "ROTULUS_MODEL_BATCH",
    ),
    "capture": like("on|off", "on", "Whether hooks ask your agent to record what you settle or correct: on or off"),
    "context.style": like(
        "|".join((*STYLES, "keep")),
        "keep",
        "The block's style: lean, full, or keep for the one that it has, which is lean at first",
    ),
}
