"""What the user answered in an agent's question tool, whichever agent asked."""

import re
from typing import Any

from rotulus.project.transcripts import files

# Claude Code, Codex, Gemini CLI and Copilot CLI, Cursor, and OpenCode.
_TOOLS = frozenset({"askuserquestion", "requestuserinput", "askuser", "askquestion", "question"})
_ONE_ANSWER = re.compile(r"User (?:selected|responded): (.+)", re.S)
_ANSWER_END = r'"(?=, "|\. You can now continue|\.?\s*\Z| user notes:| selected preview:)'
_RECOMMENDED = re.compile(r"\s*\(recommended\)\Z", re.I)


def is_question_tool(tool: str) -> bool:
    return tool.lower().replace("_", "") in _TOOLS


def answered(arguments: dict[str, Any], result: Any) -> list[tuple[str, str]]:
    """Each question that was answered, with the answer. `result` is the tool's text, or its structured result."""
    found = []
    for place, asked in enumerate(map(files.mapping, arguments.get("questions") or [arguments])):
        question = asked.get("question") or asked.get("prompt")
        if isinstance(question, str) and not asked.get("isSecret"):
            choices = (_described(asked, choice) for choice in _choices(asked, question, place, result))
            if answer := "\n".join(choice for choice in choices if choice not in ("", "Unanswered")):
                found.append((question, answer))
    return found


def _choices(asked: dict[str, Any], question: str, place: int, result: Any) -> list[Any]:
    answers = files.mapping(result).get("answers")
    if isinstance(answers, dict):  # by its text, its id or its place
        answer: Any = next((answers[key] for key in (question, asked.get("id"), str(place)) if key in answers), [])
        answer = answer.get("answers", []) if isinstance(answer, dict) else answer
        return answer if isinstance(answer, list) else [answer]
    if isinstance(answers, list):  # Cursor names each question and option by its id
        own = (one for one in map(files.mapping, answers) if one.get("questionId") == asked.get("id"))
        return [choice for one in own for choice in (*one.get("selectedOptionIds", ()), one.get("freeformText"))]
    if not isinstance(result, str):
        return []
    said = _ONE_ANSWER.match(result) or re.search(f'"{re.escape(question)}"="(.*?){_ANSWER_END}', result, re.S)
    return [said[1]] if said else []


def _described(asked: dict[str, Any], choice: Any) -> str:
    """An option's label often means little without the description that the user saw beside it."""
    if not isinstance(choice, str):
        return ""
    for option in map(files.mapping, asked.get("options") or ()):
        if choice in (option.get("label"), option.get("id")):
            label = _RECOMMENDED.sub("", str(option.get("label") or choice))
            return f"{label}: {option['description']}" if option.get("description") else label
    return choice.removeprefix("user_note: ").strip()
