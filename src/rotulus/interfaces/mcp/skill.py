"""The skill that has an agent learn from past sessions. Its body is the MCP prompt too."""

from pathlib import Path


def text() -> str:
    return (Path(__file__).with_name("rotulus-learn") / "SKILL.md").read_text(encoding="utf-8")


def body() -> str:
    return text().split("---\n", 2)[2].strip()
