"""`tfmigrate convert`"""

from pathlib import Path
from typing import Any

import click

from tfmigrate.base.memory import collector_paused, spare_new_objects
from tfmigrate.cli import options


@click.command()
@options.paths
@click.option("--diff", is_flag=True, help="Write nothing; print a patch for `git apply`.")
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if anything would change.")
@click.option(
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Convert a copy of the project in this new or empty folder.",
)
@options.jobs
@options.source_version
@options.support
@options.format_name
def convert(**given: Any) -> None:
    """Rewrite TensorFlow 1 programs as Keras 3, in place.

    PATH is a project's folder, or some of its files. The originals are kept in .tfmigrate/,
    for `verify` and `undo`.
    """
    with collector_paused():
        from tfmigrate.commands.convert.running import run

        try:
            run(**given)
        finally:
            spare_new_objects()
