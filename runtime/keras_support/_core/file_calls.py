"""What a call of another library does to which path, as far as its name and arguments tell."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable
from typing import Any

from .places import Place

_MOVES = frozenset({"move", "rename", "renames", "replace"})
_COPIES = frozenset({"copy", "copy2", "copyfile", "copytree", "copy_tree", "copy_file"})
_TO_SECOND = _MOVES | _COPIES | {"link", "symlink", "urlretrieve", "download"}
_EXTRACTS = {"extractall": 0, "extract": 1, "unpack_archive": 1}
_REMOVES = frozenset({"remove", "removedirs", "rmdir", "rmtree", "unlink"})
_COMMANDS = ("system", "call", "check_call", "check_output", "run", "getoutput", "getstatusoutput")
_STREAMS = ("open", "GFile", "FileIO", "TFRecordWriter", "GzipFile", "BZ2File", "basicConfig")
_STORES = ("ZipFile", "TarFile", "File", "ExcelWriter", "HDFStore", "PdfPages", "connect")
_PATH_KEYWORDS = """
    dst target new path file filename fname name path_or_buf path_or_buffer excel_writer fp uri
    file_name logdir extract_dir base_name database outfile filepath fname_or_handle buf
    """.split()
# In a command: a path from the root, other than those of devices and programs.
_ABSOLUTE = re.compile(r"(?<![\w./:~-])(?:(?:gs|s3|hdfs):/)?/(?!dev/|usr/|bin/)[^\s'\";|&<>*]+")


def _is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _is_destination(value: Any) -> bool:
    """A path, an open file or a file descriptor."""
    return _is_path(value) or isinstance(value, int) or hasattr(value, "write")


@dataclasses.dataclass
class FileCall:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __post_init__(self) -> None:
        self.name: str = getattr(self.function, "__name__", "").removesuffix("_v2")
        self.name = {"delete_recursively": "rmtree", "delete_file": "remove"}.get(
            self.name, self.name
        )
        owner = getattr(self.function, "__self__", None)
        if isinstance(owner, os.PathLike):  # `path.open(mode)` becomes `Path.open(path, mode)`.
            self.function, self.args = getattr(type(owner), self.name), (owner, *self.args)

    def __call__(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    @property
    def starts_process(self) -> bool:
        return self.name.lower() == "popen"

    @property
    def is_command(self) -> bool:
        return self.name in _COMMANDS or self.starts_process

    @property
    def opens_log(self) -> bool:
        return self.name.endswith("FileHandler") or self.name == "basicConfig"

    @property
    def configures_logs(self) -> bool:
        return self.name in ("dictConfig", "fileConfig")

    @property
    def opens(self) -> bool:
        return self.name in (*_STREAMS, *_STORES) or self.opens_log

    @property
    def makes_folder(self) -> bool:
        return "mkdir" in self.name or "makedirs" in self.name or "create_dir" in self.name

    @property
    def removes(self) -> bool:
        return self.name in _REMOVES or self.name in _MOVES

    @property
    def mode(self) -> str:
        given = self.kwargs.get("mode", self.args[1] if len(self.args) > 1 else None)
        default = "r" if self.name in ("open", "GFile", "ZipFile") else "w"
        return given if isinstance(given, str) and self.name != "TFRecordWriter" else default

    @property
    def only_reads(self) -> bool:
        return self.opens and self.mode.startswith("r") and "+" not in self.mode

    @property
    def only_writes(self) -> bool:
        """Whether what it opens is never read through the handle."""
        is_archive = getattr(self.function, "__module__", "") == "tarfile"
        plain = self.name in _STREAMS and not is_archive and not set(self.mode) & set("+x")
        return plain or self.opens_log

    @property
    def moved(self) -> str | None:
        """What a move takes away."""
        source = self.args[0] if self.args else self.kwargs.get("src")
        return os.path.abspath(os.fsdecode(source)) if self.name in _MOVES and source else None

    @functools.cached_property
    def _slot(self) -> int | str | None:
        index = _EXTRACTS.get(self.name, int(self.name in _TO_SECOND))
        if index == 0 and len(self.args) > 1 and not _is_destination(self.args[0]):
            index = 1  # As in `save(weights, path)`.
        if index < len(self.args):
            return index
        return next((each for each in _PATH_KEYWORDS if each in self.kwargs), None)

    @property
    def path(self) -> str | None:
        """What it changes. None for an open file, a buffer, or a result that is only returned."""
        if self._slot is None:
            return os.curdir if self.name in _EXTRACTS else None
        given = self.args[self._slot] if isinstance(self._slot, int) else self.kwargs[self._slot]
        return os.fsdecode(given) if _is_path(given) else None

    def place(self) -> Place | None:
        if self.is_command:
            return self._place_of_command()
        path = self.path
        if path is None or self.only_reads or path.startswith("/dev/std") or path == ":memory:":
            return None
        if self.name in ("move", "copy", "copy2") and self.args and os.path.isdir(path):
            path = os.path.join(path, os.path.basename(os.fsdecode(self.args[0]).rstrip(os.sep)))
        return Place.of(path)

    def _place_of_command(self) -> Place:
        """A command is taken to work on the last full path that it names, or else where it runs."""
        command = self.args[0] if self.args else self.kwargs.get("args", self.kwargs.get("cmd", ""))
        words = [command] if _is_path(command) else command
        text = " ".join(os.fsdecode(word) if _is_path(word) else str(word) for word in words)
        named = _ABSOLUTE.findall(text.partition(" ")[2])
        return Place.of(named[-1] if named else os.fspath(self.kwargs.get("cwd") or "."), text)

    def redirected(self, path: str) -> "FileCall":
        """The same call, for another path."""
        args, kwargs = list(self.args), dict(self.kwargs)
        if isinstance(self._slot, int):
            given = args[self._slot]
            args[self._slot] = type(given)(path) if isinstance(given, os.PathLike) else path  # type: ignore[call-arg]
        elif self._slot is not None:
            kwargs[self._slot] = path
        return FileCall(self.function, tuple(args), kwargs)
