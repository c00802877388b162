"""`encrypt`."""

import os
import sys

import click

from rotulus.backup import encryption
from rotulus.core import encryption_keys
from rotulus.core.settings.config import default_home
from rotulus.core.values.errors import InvalidInput
from rotulus.interfaces.cli import progress
from rotulus.interfaces.cli.options import ask_passphrase, engine_for, json_option, print_json

NEW_VARIABLE = "ROTULUS_NEW_PASSPHRASE"


@click.command()
@click.option("--passphrase", is_flag=True, help="Keep the key under a passphrase, and not in the system's keyring.")
@click.option("--rotate", is_flag=True, help="Encrypt it anew under another key.")
@click.option("--recover", is_flag=True, help="Take the recovery key, and keep the key anew.")
@click.option("--show-recovery-key", "show", is_flag=True, help="Print the recovery key again.")
@click.option("--off", is_flag=True, help="Decrypt the store.")
@json_option
def encrypt(passphrase: bool, rotate: bool, recover: bool, show: bool, off: bool, as_json: bool) -> None:
    """Encrypt the whole SQLite store, with its indexes and vectors.

    No other process may have it open. If this is cut short, nothing is lost: run it again.
    """
    if rotate + recover + show + off > 1 or (passphrase and (show or off)):
        raise click.UsageError("Give one of --rotate, --recover, --show-recovery-key and --off.")
    new = _new_passphrase if passphrase else None
    if show:
        done = _recovery_key()
    else:
        with (
            progress.on_terminal() as told,
            encryption.conversion(default_home().absolute(), ask_passphrase(), told) as store,
        ):
            if recover:
                done = store.recover(_typed("Recovery key", encryption_keys.PASSPHRASE_VARIABLE), new)
            else:
                done = store.decrypt() if off else store.encrypt(new, rotate=rotate)
    if as_json:
        print_json(done)
    else:
        click.echo(done.recovery_key if show else "\n".join(_told(done, is_first=not (rotate or recover))))


def _recovery_key() -> encryption.Converted:
    with engine_for() as engine:
        if engine.key is None:
            raise InvalidInput("The store is not encrypted.", hint="`rotulus encrypt` encrypts it.")
        return encryption.Converted(
            encrypted=True, changed=False, recovery_key=encryption_keys.recovery_key(engine.key)
        )


def _new_passphrase() -> str:
    held = os.environ.get(encryption_keys.PASSPHRASE_VARIABLE, "")
    if held and not encryption_keys.from_recovery_key(held) and not os.environ.get(NEW_VARIABLE):
        return held
    return _typed("New passphrase", NEW_VARIABLE, twice=True)


def _typed(what: str, variable: str, *, twice: bool = False) -> str:
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        raise InvalidInput(f"The {what.lower()} cannot be asked for here.", hint=f"Set {variable}, or use a terminal.")
    return str(click.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))


def _told(done: encryption.Converted, *, is_first: bool) -> list[str]:
    if not done.encrypted:
        return ["The store is no longer encrypted." if done.changed else "The store is not encrypted."]
    where = "in the system's keyring" if done.kept_by == "keyring" else "under your passphrase"
    lines = [f"The store is {'' if done.changed else 'already '}encrypted, and its key is {where}."]
    if done.recovery_key:
        lines += [
            "",
            f"  {done.recovery_key}",
            "",
            "That is its recovery key. It opens the store alone: keep it elsewhere.",
        ]
    if done.changed and done.kept_by == "passphrase":
        lines.append(f"Hooks, MCP and the server need {encryption_keys.PASSPHRASE_VARIABLE} in their environment.")
    if done.changed and is_first:
        lines.append("Earlier backups stay as they were, and the disk may keep blocks of the plain file.")
    return lines
