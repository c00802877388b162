"""The manual's links lead somewhere, what it names exists, and its reference is what the code says."""

import asyncio
import json
import re
import runpy
import shlex
import sqlite3
from contextlib import closing
from functools import cache

import click
import pytest
from support.manual import INDEX, MARKDOWN, PAGES, ROOT, inline_code, text_of

import rotulus
from rotulus.core import plugin_loader
from rotulus.core.settings.config import SETTINGS
from rotulus.interfaces.cli.app import app
from rotulus.interfaces.compat.supermemory.mcp import ToolSet

each_page = pytest.mark.parametrize("page", PAGES)
OTHERS = "CLAUDE|CODEX|GEMINI|CURSOR|COPILOT|CLINE|HERMES|OPENCLAW|OPENAI|OPENROUTER|ANTHROPIC|XDG|HF|AWS|OTEL"
SET_FOR_OTHERS = {"GEMINI_CLI_TRUST_WORKSPACE", "HF_HUB_DISABLE_TELEMETRY"}


@cache
def source():
    return "\n".join(file.read_text(encoding="utf-8") for file in ROOT.glob("src/**/*.py"))


@cache
def anchors(page):
    tokens = MARKDOWN.parse(page.read_text(encoding="utf-8"))
    headings = [tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def first_cells(name, heading):
    """The code in the first column of a section's tables."""
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", text_of(name), re.S | re.M)[1]
    return {word for cell in re.findall(r"^\|(.*?)\|", section, re.M) for word in re.findall(r"`(.*?)`", cell)}


@pytest.mark.parametrize("page", [*PAGES.values(), ROOT / "CHANGELOG.md"], ids=[*PAGES, "CHANGELOG.md"])
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_index_lists_every_page():
    listed = set(re.findall(r"([\w-]+\.md)\)", text_of(INDEX)))
    assert set(PAGES) - listed == {"README.md", INDEX}
    assert f"({INDEX})" in text_of("README.md")


def test_every_page_that_the_code_names_exists():
    assert [name for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", source()) if not (ROOT / name).exists()] == []


def test_the_reference_is_up_to_date():
    pages = dict(runpy.run_path(str(ROOT / "scripts/reference.py"))["pages"]())
    stale = [page.name for page, text in pages.items() if text != text_of(page.name)]
    assert pages and not stale, f"Run `python scripts/reference.py`: {', '.join(stale)} is out of date."


@each_page
def test_every_command_and_flag_that_a_page_names_exists(page):
    for line in (line for line in inline_code(page) if re.match(r"rotulus [a-z]", line)):
        command, words = app, shlex.split(line)[1:]
        while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z]+", words[0]):
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        flags = {"--help", *(flag for one in command.params for flag in (*one.opts, *one.secondary_opts))}
        assert {word for word in words if re.fullmatch(r"--[a-z-]+", word)} <= flags, line


@each_page
def test_every_file_setting_and_variable_that_a_page_names_exists(page):
    named = " ".join(inline_code(page))
    files = re.findall(
        r"(?<![\w/.-])(?:(?:bench|src/rotulus|tests)/[\w./-]*\w|scripts/(?:test-\w+|\w+\.py))", text_of(page)
    )
    assert [name for name in files if not (ROOT / name).exists()] == []
    tables = "|".join({name.partition(".")[0] for name in SETTINGS if "." in name})
    settings = re.findall(rf"(?<![\w./-])(?:{tables})\.(?!(?:py|md|json|lock)\b)[a-z.-]*[a-z]", named)
    assert [name for name in settings if name not in SETTINGS] == []
    assert [name for name in re.findall(r"ROTULUS_[A-Z_]+", named) if f'"{name}"' not in source()] == []


def test_every_variable_that_is_read_is_listed():
    read = set(re.findall(rf'"((?:ROTULUS|{OTHERS})_[A-Z_]+|(?:LOCAL)?APPDATA)"', source())) - SET_FOR_OTHERS
    assert read - set(inline_code("settings.md")) == set()


def test_every_public_name_plugin_and_foreign_tool_is_documented():
    assert set(rotulus.__all__) - set(inline_code("python.md")) == set()
    assert first_cells("transcripts.md", "Agents") == set(plugin_loader.load("rotulus.readers"))
    assert first_cells("documents.md", "Providers") == set(plugin_loader.load("rotulus.connectors"))
    tools = {tool.name for tool in asyncio.run(ToolSet(None).list_tools())}
    assert tools - set(inline_code("supermemory.md")) == set()


def test_the_formats_are_as_described(cli, repo, transcript, store_folder, tmp_path):
    repo.commit("Start", {"Makefile": "test:\n\tpytest\n"})
    transcript().human("Never commit generated files.").human("Never edit the generated client by hand.")
    for line in ("crystallize", "search generated", "config set model m", "entry write diary x", "archive create"):
        cli.run(*line.split())
    cli.run("export", export := tmp_path / "first.jsonl")
    cli.run("forget", cli.fact("by hand")["id"], "--yes")
    cli.run("export", export)
    cli.run("backup", tmp_path / "kept")

    files = {re.sub(r".*\.lock", "*.lock", file.name) + "/" * file.is_dir() for file in store_folder.iterdir()}
    assert files <= first_cells("formats.md", "The home folder")
    with closing(sqlite3.connect(store_folder / "rotulus.db")) as store:
        tables = {name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        [(application,)] = store.execute("PRAGMA application_id")
    assert {name for name in tables if not re.match("lexical_|sqlite_", name)} == first_cells("formats.md", "The store")
    assert f"0x{application:X}" in inline_code("formats.md")

    events = [json.loads(line) for line in export.read_text(encoding="utf-8").splitlines()[1:-1]]
    assert {"fact", "forget"} <= {one["event"]["kind"] for one in events}
    assert {name for one in events for name in (*one, *one["event"])} <= first_cells("events.md", "An event")

    [backup], [archive] = (folder.glob("*/manifest.json") for folder in (tmp_path / "kept", store_folder / "backups"))
    for bundle in (backup.parent, archive.parent):
        names = {
            re.sub(r"\d{6}", "N", file.relative_to(bundle).as_posix()) for file in bundle.rglob("*") if file.is_file()
        }
        assert names == first_cells("formats.md", "Backups and archives")
        assert set(json.loads((bundle / "manifest.json").read_bytes())) - set(inline_code("formats.md")) == set()
