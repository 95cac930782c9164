"""How far apart two arrays are, and whether two samples could share a distribution."""

import math
from dataclasses import dataclass

import numpy as np

from tfmigrate.commands.verify.probes.recording import Array

# The chance, for each test, of telling apart two samples of one distribution.
_FALSE_ALARM = 1e-9
_SIGMAS = 6.5
_MOST_VALUES = 1 << 17


@dataclass(frozen=True)
class Gap:
    ok: bool
    error: float  # The largest difference, over the original's largest magnitude.
    detail: str = ""


def largest(array: Array) -> float:
    return float(max(array.max(), -array.min())) if array.size else 0.0


def is_float(array: Array) -> bool:
    return bool(array.dtype.kind in "fc")


def widened(array: Array) -> Array:
    """In half precision, a sum of squares soon overflows."""
    return array.astype(np.float32) if array.dtype == np.float16 else array


def gap(original: Array, converted: Array, rtol: float, slack: Array = 0.0) -> Gap:
    """`slack` is allowed beyond `rtol`, for all elements or for each. NaN equals nothing."""
    if original.shape != converted.shape:
        return Gap(False, math.inf, f"has shape {converted.shape}, not {original.shape}")
    if not original.size:
        return Gap(True, 0.0)
    if not (is_float(original) and is_float(converted)):
        return _exact(original, converted)
    with np.errstate(invalid="ignore", over="ignore"):
        if np.iscomplexobj(original) or np.iscomplexobj(converted):
            original, converted = (np.stack([x.real, x.imag]) for x in (original, converted))
        scale, distance = largest(original), np.abs(converted - original)
        if not math.isfinite(scale):  # A mask may hold infinities, which are equal.
            scale = largest(original[np.isfinite(original)])
            distance = np.where(original == converted, 0, distance)
        excess = distance - slack
        error = float(distance.max()) / scale if scale else math.inf if distance.any() else 0.0
        error = math.inf if math.isnan(error) else error
        if excess.max() <= rtol * scale:
            return Gap(True, error)
    return Gap(False, error, _at(original, converted, int(np.argmax(excess))))


def _exact(original: Array, converted: Array) -> Gap:
    unequal = np.asarray(original != converted)
    if not unequal.any():
        return Gap(True, 0.0)
    return Gap(False, float(unequal.mean()), _at(original, converted, int(np.argmax(unequal))))


def _at(original: Array, converted: Array, index: int) -> str:
    place = " in one element" if original.size > 1 else ""
    return f"is {shown(converted.flat[index])}{place}, not {shown(original.flat[index])}"


def shown(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.7g}"
    return f"{value!r:.60}" if isinstance(value, bytes) else str(value)


def factor(original: Array, converted: Array) -> float | None:
    """The number that turns `original` into `converted`, if one does."""
    if original.shape != converted.shape or not is_float(original) or original.size < 2:
        return None
    x, y = original.ravel().astype(np.float64), converted.ravel().astype(np.float64)
    if not (np.isfinite(x).all() and np.isfinite(y).all() and x.any()):
        return None
    found = float(x @ y / (x @ x))
    return found if np.linalg.norm(y - found * x) <= 0.02 * np.linalg.norm(y - x) else None


def thinned(values: Array) -> Array:
    """At most a fixed number of the values, from all over the array."""
    flat = values.ravel()
    if flat.size > _MOST_VALUES:
        flat = flat[np.random.default_rng(0).integers(flat.size, size=_MOST_VALUES)]
    return flat.astype(np.float64)


def same_distribution(first: Array, second: Array) -> bool:
    """A Kolmogorov-Smirnov test, and for large samples a sharper one of the variance."""
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        return False
    if not first.size or not second.size:
        return bool(first.size == second.size)
    first, second = np.sort(first), np.sort(second)
    both = np.concatenate([first, second])
    below = [np.searchsorted(x, both, side="right") / x.size for x in (first, second)]
    spread = 1 / first.size + 1 / second.size
    if np.abs(below[0] - below[1]).max() > math.sqrt(math.log(2 / _FALSE_ALARM) / 2 * spread):
        return False
    if min(first.size, second.size) < 200:
        return True
    squares = [np.square(x - x.mean()) for x in (first, second)]
    uncertainty = math.sqrt(sum(x.var() / x.size for x in squares))
    least = 0.01 * squares[0].mean()
    return bool(abs(squares[0].mean() - squares[1].mean()) <= max(_SIGMAS * uncertainty, least))
