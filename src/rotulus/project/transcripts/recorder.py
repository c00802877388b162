"""Turning one agent's records into steps: ids, times, positions and the pairing of calls are the same for all."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from hashlib import blake2b
from typing import Any, TypeVar

from rotulus.core.values.steps import Action, Call, Step, Voice
from rotulus.core.values.time import SECOND, Instant, to_instant
from rotulus.project.transcripts import calls, files, prompts, questions
from rotulus.project.transcripts.reader import Skipped

PENDING_CALLS_MAX = 1000

# What reading a record raises when its fields are not of the types that its agent writes.
MALFORMED_ERRORS = (AttributeError, LookupError, TypeError, ValueError)
UNKNOWN = "unknown record"

_R = TypeVar("_R")
_YEAR_3000 = 32_503_680_000 * SECOND
_UNIQUE_ID_CHARS = 20
_QUIET = (Action.READ, Action.EDIT)


def instant(value: object) -> Instant | None:
    """A time in ISO 8601, or in seconds, milliseconds, microseconds or nanoseconds since 1970."""
    try:
        if isinstance(value, str) and len(value) > len("20260302") and value.replace(".", "", 1).isdecimal():
            value = float(value)
        if isinstance(value, str):
            at = to_instant(datetime.fromisoformat(value.strip().upper()))
        elif isinstance(value, int | float):
            at = int(
                value // 1000 if value > 1e17 else value * (1 if value > 1e14 else 1000 if value > 1e11 else SECOND)
            )
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return at if SECOND < at < _YEAR_3000 else None


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def content_text(content: object) -> str:
    """The text of a message or result, which is a string or a list of blocks."""
    if isinstance(content, list):
        blocks = (b.get("text") if isinstance(b, dict) and not b.get("thought") else b for b in content)
        return "\n".join(block for block in blocks if block and isinstance(block, str))
    return string(content)


def withdrawn(steps: Iterable[Step], standing: Iterable[Step]) -> Iterator[Step]:
    """Steps that were rewound, marked so. One that was said again under the same id stands."""
    kept = {step.id for step in standing}
    return (step._replace(withdrawn=True) for step in steps if step.id not in kept)


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


class Recorder:
    """The state of one conversation while it is read. A reader sets the attributes and reports what happened."""

    def __init__(self, conversation: str, at: Instant, skipped: Skipped) -> None:
        self.conversation = conversation
        self.skipped = skipped
        self.folder = ""
        self.branch = ""
        self.subagent = False
        self.scripted = False  # a program gives the prompts, not a person
        self.interrupted = False  # the next thing that the human says is why they stopped the agent
        self.position = 0
        self.held: int | None = None  # the position of an earlier record that a later step will need
        self.time: object = None  # as recorded; a step without one takes the time of the step before it
        self._at = at
        self._scope = ""
        self._repeats: dict[str, int] = {}
        self._pending: dict[str, tuple[Call, str, int]] = {}
        self._questions: dict[str, dict[str, Any]] = {}  # the arguments of pending calls of a question tool
        self._steps: list[Step] = []

    def run(self, records: Iterable[_R], take: Callable[[_R], None]) -> Iterator[Step]:
        """Give each record to `take`, and yield what it reported. A malformed record is skipped."""
        steps = self._steps
        for record in records:
            try:
                take(record)
            except MALFORMED_ERRORS:
                self.skipped("misshapen record")
            if steps:
                yield from steps
                steps.clear()

    def enter(self, scope: str) -> None:
        """Set the id of what the next steps belong to, such as a message or a turn. It is the same in every replay.

        A step's id is made of its scope, its text, and how often the scope has held that text before.
        """
        if scope != self._scope:
            self._scope = scope
            self._repeats = {}

    def enter_record(self, name: object) -> None:
        """Enter a record by its id. A UUID is the same in a fork; a short id is unique only with more beside it."""
        if isinstance(name, str) and len(name) >= _UNIQUE_ID_CHARS:
            self.enter(name)
        elif name and self.time:
            self.enter(f"{name}:{self.time}")
        else:
            self.enter(f"{self.conversation}:{name or self.position}")

    def prompt(self, text: str, *, queued: bool = False) -> None:
        """Record a message in the user's role, keeping only what the human typed."""
        self.interrupted |= prompts.is_interruption(text)
        plan, words = prompts.approved_plan(prompts.typed_text(text))
        if self.subagent:
            self.agent(plan or words)
            return
        self.plan(plan)
        if words:
            if not queued:
                self._pending.clear()
            self.human(words, interrupts=queued)

    def human(self, text: str, *, interrupts: bool = False) -> None:
        if text := text.strip():
            self._say(Voice.HUMAN, text, interrupts or self.interrupted)
            self.interrupted = False

    def agent(self, text: str) -> None:
        if text := text.strip():
            self._say(Voice.AGENT, text)
            self.interrupted = False

    def plan(self, text: str) -> None:
        """Record an approved plan. Its id comes from its text, as it is often carried out in a new conversation."""
        if text := text.strip():
            self._add(_digest(f"plan\0{text}"), Voice.AGENT if self.subagent else Voice.PLAN, text, self.position)

    def call(self, key: str, tool: str, arguments: Any) -> None:
        """Record a call whose result will follow under the same key."""
        if len(self._pending) >= PENDING_CALLS_MAX:
            del self._pending[next(iter(self._pending))]
        call = calls.describe(tool, arguments)
        self._pending[key] = call, self._id(f"{key}\0{tool}\0{call.command}"), self.position
        if call.action is Action.OTHER and questions.is_question_tool(tool):
            self._questions[key] = files.mapping(arguments)

    def choices(self, key: str, result: Any) -> None:
        """If the call asked the human something, each question and its answer become turns."""
        if key in self._questions and not self.subagent and (found := questions.answered(self._questions[key], result)):
            del self._questions[key]
            asked_at = self._pending[key][2] if key in self._pending else self.position
            position, self.position = self.position, asked_at
            for question, answer in found:
                self.agent(question)
                self.human(answer)
            self.position = position

    def waiting(self, key: str) -> Call | None:
        return self._pending[key][0] if key in self._pending else None

    def result(self, key: str, output: str, failed: bool | None, *, declined: bool = False) -> None:
        if key not in self._pending:
            return
        if not (failed or declined):
            self.choices(key, output)
        self._questions.pop(key, None)
        (action, tool, command, paths, *_), step, position = self._pending.pop(key)
        text = "" if declined or (action in _QUIET and not failed) else calls.trim_output(output)
        call = Call(action, tool, command, paths, None if declined else failed, declined)
        self._add(step, Voice.TOOL, text, position, call)
        self.interrupted |= declined

    def answer(self, key: str, output: str, failed: bool | None = None) -> None:
        """Record a result, whose text may report an exit code or the human's refusal."""
        call = self.waiting(key)
        if call is None:
            return
        if failed is not False and (said := prompts.refusal(output)) is not None:
            self.result(key, "", None, declined=True)
            # Where no error flag vouches for it, the tool itself could have printed these words.
            self.human(said if failed or call.action is Action.EDIT else "", interrupts=True)
            return
        if call.action in (Action.SHELL, Action.EDIT):
            output, reported = calls.outcome(output)
            failed = failed if reported is None else failed or reported
        self.result(key, output, failed)

    def tool(self, tool: str, arguments: Any, output: str = "", failed: bool | None = None) -> None:
        """Record a call together with its result."""
        self.call("", tool, arguments)
        self.answer("", output, failed)

    def declined(self, tool: str, arguments: Any) -> None:
        self.call("", tool, arguments)
        self.result("", "", None, declined=True)

    def _say(self, voice: Voice, text: str, interrupts: bool = False) -> None:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._add(self._id(f"{voice}\0{text}"), voice, text, self.position, None, interrupts)

    def _id(self, content: str) -> str:
        name = _digest(f"{self._scope}\0{content}")
        count = self._repeats[name] = self._repeats.get(name, 0) + 1
        return name if count == 1 else f"{name}.{count}"

    def _add(
        self, name: str, voice: Voice, text: str, resume: int, call: Call | None = None, interrupts: bool = False
    ) -> None:
        if self.time is not None:
            self._at, self.time = instant(self.time) or self._at, None
        for _, _, oldest in self._pending.values():
            resume = min(resume, oldest)
            break
        if self.held is not None:
            resume = min(resume, self.held)
        where = self.subagent, string(self.folder), string(self.branch), resume, self.scripted
        self._steps.append(Step(name, str(self.conversation), voice, text, self._at, call, interrupts, *where))
