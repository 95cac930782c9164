"""Makes the workers of a cluster alike in all that is left to chance, before the program runs.

It imports neither NumPy nor TensorFlow, since the program may first set their variables.
"""

import functools
import multiprocessing
import os
import re
import secrets
import sys
import traceback
from collections.abc import Callable
from typing import Any

from .._private import sources_of_chance
from . import listings, seeds, stray_changes
from .meetings import from_chief
from .task import current_task

_IMPORTING = re.compile(r"^importlib\b|^runpy$|\bkeras_support\b")
_begun: list[bool] = []


def begin(names_cluster_later: bool) -> None:
    """Outside a cluster this does nothing, unless the program may yet name one."""
    in_cluster, starting = current_task().has_company, _is_starting()
    if _begun or not (in_cluster or (names_cluster_later and starting)):
        return
    _begun.append(True)
    if starting:
        _restart_with_fixed_hashes()
    seeds.start_from(from_chief(secrets.randbits(31)) if in_cluster else None)
    seeds.share_python_generators()
    listings.share_python_listings()
    stray_changes.watch()
    _AfterImport({"numpy.random": _share_numpy, "tensorflow": _share_tensorflow})


def _is_starting() -> bool:
    """Whether the process has only been importing its script, so that it can do so again."""
    named = [(x, x.f_globals.get("__name__", "")) for x, _ in traceback.walk_stack(sys._getframe())]
    outer = [(x, name) for x, name in named if not _IMPORTING.search(name)]
    by_script = bool(outer) and outer[0][1] == "__main__" and "__file__" in outer[0][0].f_globals
    only_imports = all(frame.f_code.co_name == "<module>" for frame, _ in outer)
    typed = sys.argv[0] in ("", "-") or "IPython" in sys.modules
    return (by_script or only_imports) and not typed and multiprocessing.parent_process() is None


def _restart_with_fixed_hashes() -> None:
    """Python salts the hashes of strings when it starts, and they decide the order of a set."""
    is_set = os.environ.get("PYTHONHASHSEED") == "0"  # An option such as -E may overrule it.
    if sys.flags.hash_randomization and not is_set and os.name == "posix":
        sys.stdout.flush()
        command = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONHASHSEED": "0"})


def _share_numpy() -> None:
    sources_of_chance.replace_numpy_entropy(seeds.numpy_entropy)
    seeds.share_global(sys.modules["numpy.random"])


def _share_tensorflow() -> None:
    from . import tensorflow_seeds

    sources_of_chance.wrap_gfile_listings(listings.of_names)
    sources_of_chance.wrap_dataset_seeds(tensorflow_seeds.of_datasets)
    sources_of_chance.wrap_op_seeds(tensorflow_seeds.of_ops)


class _AfterImport:
    """Calls each function once its module has been imported."""

    def __init__(self, functions: dict[str, Callable[[], None]]) -> None:
        self._waiting = {name: x for name, x in functions.items() if name not in sys.modules}
        for name in functions.keys() - self._waiting.keys():
            functions[name]()
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._waiting:
            return None
        others = (x.find_spec(name, path, target) for x in sys.meta_path if x is not self)
        spec: Any = next(filter(None, others), None)
        if spec is not None:
            spec.loader.exec_module = functools.partial(self._run, name, spec.loader.exec_module)
        return spec

    def _run(self, name: str, execute: Callable[[Any], None], module: Any) -> None:
        execute(module)
        # Another import hook may have asked this one in turn, which then gets here twice.
        if module.__name__ == name and name in self._waiting:
            self._waiting.pop(name)()
