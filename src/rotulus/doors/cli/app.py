"""The table of commands. Each is imported when it is asked for, so that none pays for another's imports."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

import click

from rotulus.model.errors import RotulusError
from rotulus.model.release import VERSION

COMMANDS = {
    "init": "setup:init",
    "crystallize": "crystallize:crystallize",
    "facts": "facts:list_facts",
    "search": "search:search",
    "why": "facts:why",
    "context": "crystallize:show_context",
    "remember": "facts:remember",
    "document": "documents:document",
    "connector": "connectors:connector",
    "reject": "corrections:reject",
    "forget": "corrections:forget",
    "memories": "memories:group",
    "profile": "memories:profile",
    "ui": "ui:ui",
    "review": "review:review",
    "diff": "diff:diff",
    "check": "check:check",
    "stats": "stats:stats",
    "adopt": "adopt:adopt",
    "hook": "hook:hook",
    "host": "host:host",
    "doctor": "doctor:doctor",
    "mcp": "mcp:mcp",
    "wiki": "wiki:wiki_group",
    "dream": "wiki:dream",
    "serve": "serve:serve",
    "worker": "serve:worker",
    "sync": "sync:sync",
    "export": "exchange:export",
    "import": "exchange:import_file",
    "token": "access:token",
    "grant": "access:grant",
    "entry": "entries:entry",
    "space": "spaces:space",
    "quarantine": "spaces:quarantine",
    "declassify": "spaces:declassify",
    "passport": "passports:passport",
    "audit": "access:audit",
    "config": "config:config",
    "workspace": "upkeep:workspace",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "archive": "archive:archive",
    "encrypt": "encrypt:encrypt",
    "verify": "upkeep:verify",
    "rebuild": "upkeep:rebuild",
    "move": "upkeep:move",
    "demo": "demo:demo",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"rotulus.doors.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except RotulusError as error:
            raise click.ClickException(f"{error.message}\n{error.hint}".strip()) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="rotulus")
def app() -> None:
    """Rotulus turns a project's history and its agents' transcripts into a little knowledge that is true today.

    Start with `rotulus crystallize` in a repository, or see it work with `rotulus demo`.
    """


def run() -> None:
    # Starting is most of a command's time, and neither collecting garbage nor threads for algebra would repay it.
    gc.set_threshold(50_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe gets UTF-8 whatever the locale; a console, what it can show
            stream.reconfigure(encoding=None if stream.isatty() or "PYTHONIOENCODING" in os.environ else "utf-8")
            stream.reconfigure(errors="replace")
    app(prog_name="rotulus")
