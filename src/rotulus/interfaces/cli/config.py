"""`config`."""

import sys

import click

from rotulus.core.settings.config import SETTINGS, Settings, default_home
from rotulus.interfaces.cli.options import Where, json_option, opened, print_json, where_options


@click.group(invoke_without_command=True)
@where_options
@json_option
def config(where: Where, as_json: bool) -> None:
    """Show or change settings.

    With --project or --workspace, a setting is for that workspace alone; without, it is for all.
    """
    if click.get_current_context().invoked_subcommand is None:
        _show_all(where, as_json)
    elif any(where) or as_json:
        raise click.UsageError("Put options after the subcommand, as in `config set NAME VALUE --project DIR`.")


@config.command("list")
@where_options
@json_option
def list_settings(where: Where, as_json: bool) -> None:
    """Show every setting."""
    _show_all(where, as_json)


@config.command("get")
@click.argument("name")
@where_options
@json_option
def get_setting(name: str, where: Where, as_json: bool) -> None:
    """Print one setting."""
    value = _shown(name, _workspace(where, create=False))
    if as_json:
        print_json(value)
    else:
        click.echo(value)


@config.command("set")
@click.argument("name")
@click.argument("value", required=False)
@where_options
@json_option
def set_setting(name: str, value: str | None, where: Where, as_json: bool) -> None:
    """Change a setting.

    With no VALUE, a key is asked for or read from standard input, which keeps it out of the shell's history.
    """
    if value is None and name in SETTINGS and SETTINGS[name].secret:
        value = click.prompt(name, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline().strip()
    if not value:
        raise click.UsageError(f"Give a value, or use `config unset {name}`.")
    _change(name, value, where, as_json)


@config.command("unset")
@click.argument("name")
@where_options
@json_option
def unset_setting(name: str, where: Where, as_json: bool) -> None:
    """Return a setting to its default."""
    _change(name, None, where, as_json)


def _change(name: str, value: str | None, where: Where, as_json: bool) -> None:
    workspace = _workspace(where, create=True)
    Settings(default_home()).set(name, value, workspace)
    if as_json:
        print_json({name: _shown(name, workspace)})
    else:
        click.echo(f"{name} = {_shown(name, workspace)}" + (f" (for {workspace})" if workspace else ""))


def _show_all(where: Where, as_json: bool) -> None:
    workspace = _workspace(where, create=False)
    values = {name: _shown(name, workspace) for name in SETTINGS}
    if as_json:
        print_json(values)
        return
    for name, value in values.items():
        click.echo(f"{name} = {value}\n    {click.style(SETTINGS[name].about, dim=True)}")
    click.echo(f"\nThey are kept in {Settings(default_home()).path}.")


def _shown(name: str, workspace: str) -> str:
    value = Settings(default_home()).get(name, workspace)
    return "(set, and not shown)" if value and SETTINGS[name].secret else value


def _workspace(where: Where, *, create: bool) -> str:
    if where.folder is None and where.workspace is None:
        return ""
    with opened(where, create=create) as (_, project):
        return project.workspace.name if project.workspace.number else ""
