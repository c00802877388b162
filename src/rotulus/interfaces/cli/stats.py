"""`stats`."""

from collections.abc import Mapping

import click

from rotulus.interfaces.api.review import get_stats
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, where_options


@click.command()
@where_options
@json_option
def stats(where: Where, as_json: bool) -> None:
    """Count what is known, how much was read to learn it, and what agents were told."""
    with open_target(where) as target:
        found = get_stats(target)
    if as_json:
        print_json(found)
        return
    ratio = found.compression_ratio
    rows = {
        "Facts": _parts(found.states),
        "Believed": _parts(found.kinds),
        "Links": _parts(found.links),
        "Read": f"{render.count(found.transcripts, 'transcript')}, {render.count(found.turns, 'turn')}",
        "Runs": f"{found.runs:,}, the last on {render.day(found.last_run)}" if found.last_run else "none",
        "Recalls": f"{found.recalls:,}",
        "Block": f"{render.count(found.block_lines, 'line')}, {found.block_bytes:,} bytes",
        "Compression": f"{ratio:,.1f}x: {found.transcript_bytes:,} bytes of transcripts,"
        f" {found.knowledge_bytes:,} of believed facts"
        if ratio is not None
        else "none yet: it takes a transcript and a believed fact",
    }
    if delivery := found.delivery:
        given = f"{render.count(delivery.facts, 'fact')}, {render.count(delivery.episodes, 'episode')}"
        rows["Hook replies"] = f"{_parts(delivery.replies)} (in {delivery.days} days)"
        rows["Delivered"] = f"{given}, {delivery.bytes:,} bytes"
        rows["Guarded"] = f"{render.count(delivery.guarded_calls, 'call')} held or denied"
        rows["Out of time"] = f"{render.count(delivery.timeouts, 'hook')}, in any project"
    click.secho(found.workspace, bold=True)
    click.echo("\n".join(f"  {name:<12} {value}" for name, value in rows.items()))


def _parts(counts: Mapping[str, int]) -> str:
    parts = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    return f"{sum(counts.values()):,}: {parts}" if parts else "none"
