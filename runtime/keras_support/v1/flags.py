"""Flags for a program that reads them before `app.run`, or never calls it."""

import sys
from collections.abc import Iterator
from typing import Any


class _ParsedOnFirstRead:
    def __init__(self, values: Any) -> None:
        object.__setattr__(self, "_values", values)

    def __getattr__(self, name: str) -> Any:
        if name == "_values":  # Only while a copy is being made.
            raise AttributeError(name)
        if name in self._values and not self._values.is_parsed():
            self._values(sys.argv)
        return getattr(self._values, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._values, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._values, name)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        self._values[name] = flag

    def __iter__(self) -> Iterator[str]:
        yield from self._values

    def __len__(self) -> int:
        return len(self._values)

    def __dir__(self) -> list[str]:
        return dir(self._values)

    def __str__(self) -> str:
        return str(self._values)

    def __call__(self, argv: list[str], known_only: bool = False) -> Any:
        return self._values(argv, known_only)


def parsed_on_first_read(values: Any) -> Any:
    """absl's `FLAGS`, made to parse the command line when a flag is first read."""
    return _ParsedOnFirstRead(values)
