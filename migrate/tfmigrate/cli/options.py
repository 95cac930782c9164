"""Arguments and options that several commands take."""

from pathlib import Path

import click


def _setting(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    from tfmigrate.project import settings

    read = settings.support_requirement if param.name == "support" else settings.source_version
    try:
        return read(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


paths = click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path)
)
source_version = click.option(
    "--source-version",
    metavar="X.Y",
    callback=_setting,
    help="The TensorFlow that the code was written for, such as 1.15. Inferred by default.",
)
support = click.option(
    "--support",
    metavar="REQUIREMENT",
    callback=_setting,
    help="Write this requirement, 'keras-support @ URL', in place of a copy of keras_support.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    help="Processes to use. Default: one per core. The output is the same for any number.",
)
format_name = click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "json", "markdown", "sarif", "github"]),
    default="text",
    show_default=True,
    help="The form of the report.",
)
