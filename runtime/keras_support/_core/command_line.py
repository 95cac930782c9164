"""The command line, read as `tf.app.run` did."""

from typing import Any

from absl import flags


def parse_known_flags(argv: list[str]) -> Any:
    """A `flags_parser` for `app.run` that leaves a flag which nobody defined in `main`'s `argv`."""
    return flags.FLAGS(argv, known_only=True)
