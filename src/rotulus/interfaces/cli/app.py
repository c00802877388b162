"""The table of commands. Each is imported only when it is run, to keep start-up fast."""

import atexit
import errno
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module

import click

from rotulus.core.values.errors import RotulusError
from rotulus.core.version import VERSION

SECTIONS = {
    "Start": {
        "init": "setup:init",
        "crystallize": "crystallize:crystallize",
        "demo": "demo:demo",
        "doctor": "doctor:doctor",
        "config": "config:config",
        "completion": "completion:completion",
    },
    "Ask": {
        "search": "search:search",
        "facts": "facts:list_facts",
        "why": "facts:why",
        "recap": "episodes:recap",
        "context": "context:show_context",
        "diff": "diff:diff",
        "stats": "stats:stats",
        "told": "told:told",
        "ui": "ui:ui",
    },
    "Teach and correct": {
        "remember": "facts:remember",
        "review": "review:review",
        "guard": "guard:guard",
        "reject": "corrections:reject",
        "forget": "corrections:forget",
        "adopt": "adopt:adopt",
        "check": "check:check",
    },
    "Connect agents": {
        "hook": "hook:hook",
        "mcp": "mcp:mcp",
        "host": "host:host",
    },
    "Documents, people and the wiki": {
        "document": "documents:document",
        "connector": "connectors:connector",
        "memories": "memories:group",
        "profile": "memories:profile",
        "wiki": "wiki:wiki_group",
        "dream": "wiki:dream",
    },
    "Share and serve": {
        "sync": "sync:sync",
        "export": "exchange:export",
        "import": "exchange:import_file",
        "serve": "serve:serve",
        "worker": "serve:worker",
        "token": "access:token",
        "grant": "access:grant",
        "audit": "access:audit",
    },
    "Spaces and labels": {
        "space": "spaces:space",
        "entry": "entries:entry",
        "quarantine": "spaces:quarantine",
        "declassify": "spaces:declassify",
        "passport": "passports:passport",
        "archive": "archive:archive",
    },
    "Keep the store": {
        "workspace": "maintenance:workspace",
        "backup": "backup:backup",
        "restore": "backup:restore",
        "encrypt": "encrypt:encrypt",
        "verify": "maintenance:verify",
        "rebuild": "maintenance:rebuild",
        "move": "maintenance:move",
    },
}
COMMANDS = {name: target for section in SECTIONS.values() for name, target in section.items()}
_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"rotulus.interfaces.cli.{module}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), one.get_short_help_str(200)) for name, one in commands.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if near := get_close_matches(args[0], COMMANDS, 2, 0.7):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {' or '.join(near)}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except RotulusError as error:
            raise click.ClickException(f"{error.message}\n{error.hint}".strip()) from error
        except OSError as error:
            if error.errno not in _OF_THE_DISK:
                raise
            cause = f"{error.filename or 'A file'} cannot be used: {error.strerror}."
            raise click.ClickException(f"{cause}\nCheck permissions and free space, then run this again.") from error
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
            if not _is_store_damaged():
                raise
            raise click.ClickException("The store is damaged.\n`rotulus doctor` says how to recover.") from error


def _is_store_damaged() -> bool:
    """A changed row can be well formed, and fail anywhere that it is used."""
    from rotulus.backup import maintenance
    from rotulus.core.engine import OWNER, Engine

    with suppress(RotulusError), Engine.open(create=False) as engine:
        return maintenance.is_damaged(engine, OWNER)
    return False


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
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe has UTF-8 whatever the locale; a console, what it can show
            stream.reconfigure(encoding=None if stream.isatty() or "PYTHONIOENCODING" in os.environ else "utf-8")
            stream.reconfigure(errors="replace")
    app(prog_name="rotulus")
