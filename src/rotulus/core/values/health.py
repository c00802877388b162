"""What `doctor` reports."""

from dataclasses import dataclass

OK, NOTE, PROBLEM = "ok", "note", "problem"  # a note is something that is off or missing, and may be meant so


@dataclass(frozen=True)
class Finding:
    status: str
    text: str
    remedy: str = ""  # the command that mends it, or failing that, what to do
