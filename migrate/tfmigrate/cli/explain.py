"""`tfmigrate explain`"""

import click

from tfmigrate.base.errors import ToolError


@click.command()
@click.argument("code", required=False)
def explain(code: str | None) -> None:
    """Print the cause and the remedy of a finding. Without CODE, list all codes."""
    from tfmigrate.commands.explain import all_codes, page

    codes = all_codes()
    if code is None:
        for known in codes.values():
            click.echo(f"{known.id}  {known.severity.value:<7}  {known.title}")
    elif found := codes.get(f"TFM{code.upper().removeprefix('TFM'):0>3}"):
        click.echo(page(found))
    else:
        raise ToolError(f"{code} is no finding code. `tfmigrate explain` lists them.")
