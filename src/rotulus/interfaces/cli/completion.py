"""Completion of commands and flags in a shell."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and flags in a shell."""
    if kind := get_completion_class(shell):
        click.echo(kind(context.find_root().command, {}, "rotulus", "_ROTULUS_COMPLETE").source())
