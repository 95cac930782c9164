"""`tfmigrate verify`"""

import os
import shlex
import shutil
import signal
import sys
from pathlib import Path
from typing import Any

import click

from tfmigrate.base.errors import ToolError
from tfmigrate.cli import options
from tfmigrate.report.wording import printable

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SUFFIXES = {".txt": "text", ".json": "json", ".md": "markdown", ".html": "html"}


def _interpreter(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    found = value and shutil.which(value)
    if value is not None and not found:
        raise click.BadParameter(f"{value} is no program. Name a Python interpreter.")
    return found and os.path.abspath(found)  # Following its link would leave its environment.


def _words(ctx: click.Context, param: click.Parameter, value: str | None) -> list[str]:
    try:
        return shlex.split(value or "")
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _reports(ctx: click.Context, param: click.Parameter, paths: list[Path]) -> list[Path]:
    for path in paths:
        if path.suffix not in _SUFFIXES:
            raise click.BadParameter(f"{path} must end in one of {', '.join(_SUFFIXES)}.")
    return paths


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.argument("command", metavar="[-- SCRIPT [ARGS]...]", nargs=-1)
@click.option("--original", type=_FOLDER, help="The original, if not the one in .tfmigrate/.")
@click.option("--base", metavar="GIT_REF", help="The commit that holds the original.")
@click.option(
    "--legacy-python",
    metavar="PY",
    callback=_interpreter,
    help="Runs the original. By default one is found, or built and cached.",
)
@options.source_version
@click.option(
    "--requirements",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="More packages for the environment that is built for the original.",
)
@click.option(
    "--python",
    metavar="PY",
    default=sys.executable,
    callback=_interpreter,
    help="Runs the converted program. By default, tfmigrate's own.",
)
@click.option(
    "--steps",
    type=click.IntRange(1),
    help="The most steps to compare.  [default: 100; fewer for a large model]",
)
@click.option(
    "--workers",
    type=click.IntRange(1),
    default=1,
    help="Run the converted program as a cluster of this many on loopback.",
)
@click.option(
    "--replicas",
    type=click.IntRange(1),
    default=1,
    help="Give each worker this many GPUs, or as many logical devices of the CPU.",
)
@click.option(
    "--original-command",
    metavar="'SCRIPT ARGS'",
    callback=_words,
    help="Run the original with this instead. It sets the batch of all replicas itself.",
)
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "gpu"]),
    default="auto",
    show_default=True,
    help="Where the converted program runs. The original runs on the CPU.",
)
@click.option(
    "--rtol",
    type=click.FloatRange(0, 1),
    help="Relative tolerance of losses; tensors get ten times it.  [default: 1e-5; GPU 1e-4]",
)
@click.option(
    "--atol", type=click.FloatRange(0, 1), help="Absolute tolerance.  [default: 1e-6; GPU 1e-5]"
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=900,
    show_default=True,
    help="How long each program may run.",
)
@click.option(
    "--allow-network",
    is_flag=True,
    help="Let the programs reach servers, and change what is on them.",
)
@click.option(
    "--uncontained",
    is_flag=True,
    help="Run where the system cannot contain the programs. They may change any file.",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(_SUFFIXES.values())),
    default="text",
    show_default=True,
    help="The form of the report that is printed.",
)
@click.option(
    "--report",
    "reports",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_reports,
    help="Also write the report to this .json, .md, .html or .txt file.",
)
def verify(
    folder: Path,
    original: Path | None,
    base: str | None,
    format_name: str,
    reports: list[Path],
    **settings: Any,
) -> None:
    """Run the original and the converted program in DIR, and compare their numbers.

    After `--` comes whatever follows `python`. Without it, each changed module is imported and
    the project's own tests are run, on both sides. Nothing changes your files or reaches a server.

    Exit status: 0 parity, 1 no parity, 2 could not tell.
    """
    if original and base:
        raise click.UsageError("Give --original or --base, not both.")
    if settings["requirements"] and settings["legacy_python"]:
        raise click.UsageError("Install the requirements in your --legacy-python yourself.")
    divided = settings["workers"] * settings["replicas"] > 1
    if not settings["command"] and (divided or settings["original_command"]):
        raise click.UsageError(
            "--replicas, --workers and --original-command need `-- SCRIPT ARGS`."
        )
    if os.name != "posix":
        raise ToolError("`verify` needs Linux or macOS. On Windows, run it in WSL.")
    from tfmigrate.commands.verify import programs, request
    from tfmigrate.commands.verify.reports.formats import FORMATS
    from tfmigrate.project.files import write_atomically
    from tfmigrate.project.support import require_current_layout
    from tfmigrate.report.history import fingerprint, remember_verdict

    for ending in (signal.SIGTERM, signal.SIGHUP):  # Clean up as after Ctrl-C.
        signal.signal(ending, signal.default_int_handler)
    converted = programs.converted_program(folder)
    require_current_layout(converted.root)
    code = fingerprint(converted.root)
    result = request.verify(
        programs.original_program(converted, original, base),
        converted,
        progress=lambda message: click.echo(printable(message), err=True),
        **settings,
    )
    verdict = result.verdict.value
    remember_verdict(converted.root, result.command, result.workers, verdict, code, result.replicas)
    click.echo(FORMATS[format_name](result), nl=False)
    for path in reports:
        write_atomically(path, FORMATS[_SUFFIXES[path.suffix]](result).encode(errors="replace"))
    sys.exit(result.verdict.exit_status)
