"""`tfmigrate undo`"""

import sys
from pathlib import Path

import click

from tfmigrate.report.wording import count, printable


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Also restore files that you have edited since.")
def undo(path: Path, force: bool) -> None:
    """Restore the originals under PATH, and remove what `convert` added."""
    from tfmigrate.project.locking import locked_targets
    from tfmigrate.project.originals import Journal

    with locked_targets([path]) as (target,):
        undone = Journal.existing(target.root).undo(force, target.includes)
    click.echo(f"Restored {count(len(undone.restored), 'file')} and removed {len(undone.removed)}.")
    for refused in undone.refused:
        click.echo(f"{printable(refused)}: edited since the conversion, so it was left as it is.")
    if undone.refused:
        click.echo("Run again with --force to drop those edits.")
        sys.exit(1)
