"""The command line. Each command is imported only when it is asked for.

A command imports the rest of the tool when it runs, so that its help answers at once.
"""

import atexit
import gc
import io
import pkgutil
import sys
from typing import Any

import click

from tfmigrate import __version__
from tfmigrate.base.errors import ToolError

# Each is the function of that name, in the module of that name.
_COMMANDS = {
    "convert": "Rewrite TensorFlow 1 programs as Keras 3.",
    "verify": "Run the original and the converted program, and compare their numbers.",
    "check": "Find what would block a conversion, and distribution faults.",
    "batch": "Convert many repositories: a branch, a commit and a report each.",
    "undo": "Restore the originals.",
    "explain": "Print the cause and the remedy of a finding.",
}
_INTERRUPTED = 130


class _CannotWork(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = pkgutil.resolve_name(f"{__name__}.{cmd_name}:{cmd_name}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        """Exit status 1 means that work remains, so no failure of the tool may end in it."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except (ToolError, OSError) as error:
            raise _CannotWork(str(error)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted. Run the same command again to finish.", err=True)
            ctx.exit(_INTERRUPTED)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            raise _CannotWork("This is a fault in tfmigrate. Please report it.") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tfmigrate")
def main() -> None:
    """Convert TensorFlow 1 programs to Keras 3 on many workers, and prove that the numbers hold.

    Exit status: 0 done, 1 work remains, 2 the tool could not do its job.
    """
    atexit.register(gc.freeze)  # A process that is ending need not look for cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # No locale can spell every path.
