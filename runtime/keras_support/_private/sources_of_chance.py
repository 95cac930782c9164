"""Where NumPy and TensorFlow take entropy and list files. This module imports neither."""

import sys
from collections.abc import Callable
from typing import Any

Wrapper = Callable[[Callable[..., Any]], Callable[..., Any]]


def replace_numpy_entropy(entropy: Callable[[int], int]) -> None:
    """Every generator of NumPy's that is given no seed asks this for so many random bits."""
    _wrap(sys.modules["numpy.random.bit_generator"], "randbits", lambda _: entropy)


def wrap_gfile_listings(wrapper: Wrapper) -> None:
    """`walk` calls the first of these."""
    file_io = sys.modules["tensorflow.python.lib.io.file_io"]
    for name, public in (("list_directory_v2", "listdir"), ("get_matching_files_v2", "glob")):
        _wrap(file_io, name, wrapper)
        setattr(sys.modules["tensorflow"].io.gfile, public, getattr(file_io, name))


def wrap_dataset_seeds(wrapper: Wrapper) -> None:
    """Each shuffle or random choice of `tf.data` passes its seed, or None, through one function."""
    _wrap(sys.modules["tensorflow.python.data.util.random_seed"], "get_seed", wrapper)


def wrap_op_seeds(wrapper: Wrapper) -> None:
    """So does each random op. That function gives two Nones for one that is left to chance."""
    _wrap(sys.modules["tensorflow.python.framework.random_seed"], "get_seed", wrapper)


def _wrap(module: Any, name: str, wrapper: Wrapper) -> None:
    setattr(module, name, wrapper(getattr(module, name)))  # Raises if a release has moved it.
