"""`context`."""

from collections.abc import Sequence

import click

from rotulus.core.engine import OWNER
from rotulus.core.settings.llm import STYLES
from rotulus.interfaces.api.facts import get_context
from rotulus.interfaces.api.target import Remote
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, where_options
from rotulus.project.context import publish

style_option = click.option(
    "--style",
    type=click.Choice(STYLES),
    help="full adds description, architecture and layout. Default: the setting context.style, or as the block stands.",
)


@click.command("context")
@click.option("--write", is_flag=True, help="Write the context files from what is known, without reading anything new.")
@style_option
@where_options
@json_option
def show_context(write: bool, style: str | None, where: Where, as_json: bool) -> None:
    """Print the block that agents are given."""
    with open_target(where) as target:
        if isinstance(target, Remote):
            if write or style:
                raise click.UsageError("--write and --style need a project that is set up here: run `rotulus init`.")
            block, files = get_context(target).block, []
        else:
            engine, project = target.engine, target.project(False)
            overview = publish.overview_for(engine, project, style)
            block = publish.text(engine, OWNER, project.workspace, overview=overview)
            files = publish.write(engine, OWNER, project, style=style) if write else []
    if as_json:
        print_json({"block": block, "files": files})
    else:
        click.echo("\n".join(file_changes(files, dry_run=False)) if write else block)


def file_changes(files: Sequence[publish.FileChange], *, dry_run: bool) -> list[str]:
    changed = [file for file in files if file.change != "unchanged"]
    if dry_run:
        return [*(render.diff(file.diff) for file in changed), "Dry run: nothing was written."]
    if not changed:
        return [
            "The context files are up to date." if files else "No context file was written: there is nothing to add."
        ]
    return [f"{file.change.capitalize()} {file.path}" for file in changed]
