"""Makes both sides draw the same random numbers, although their TensorFlows would not.

In a compared step, a dropout mask or noise is a fixed function of the element's position. That
needs no pairing of the two programs' ops, and also holds in loops and branches.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import random
import sys
import traceback
from typing import Any, Callable

import numpy as np

from . import orders, samplers
from .job import Job
from .patching import Function, after_import, tf, wrap

SEED = 1729
_OPS = "tensorflow.python.ops."

# Each distribution's stateful op and stateless op.
_DISTRIBUTIONS = {
    "random_uniform": "stateless_random_uniform",
    "random_standard_normal": "stateless_random_normal",
    "truncated_normal": "stateless_truncated_normal",
}
# These give the same stream on every TensorFlow when both of their seeds are set.
_SEEDED = {
    "gen_random_ops": "random_uniform_int multinomial random_shuffle random_gamma "
    "random_poisson_v2",
    "gen_image_ops": "sample_distorted_bounding_box sample_distorted_bounding_box_v2",
    "gen_candidate_sampling_ops": "uniform_candidate_sampler log_uniform_candidate_sampler "
    "fixed_unigram_candidate_sampler learned_unigram_candidate_sampler",
}


class Noise:
    def __init__(self, job: Job) -> None:
        # Gives a tensor that is true in compared steps, or None outside the model's code.
        self.switch: Callable[[], Any] = lambda: None
        # Whether keras_support would give this shuffle one seed on all workers.
        self.shares_seeds: Callable[[], bool] = lambda: False
        self.redrawing = False  # Initializers are being sampled, and must not repeat themselves.
        self.used: set[str] = set()  # What was arranged since the last `take_used`.
        self.shuffles_seeded = 0
        self._job = job
        self._redraws = itertools.count(1)  # With determinism on, each needs a seed.
        self._ops: dict[str, Function] = {}

    def take_used(self) -> list[str]:
        used, self.used = sorted(self.used), set()
        return used

    def patch_distributions(self, module: Any) -> None:
        for stateful, stateless in _DISTRIBUTIONS.items():
            for name in (stateful, stateless, f"{stateless}_v2"):
                if hasattr(module, name):
                    self._ops[name] = getattr(module, name)
                    wrap(module, name)(functools.partial(self._draw, stateful))

    def _draw(self, kind: str, original: Function, *args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        shape, dtype = given["shape"], given.get("dtype", "float32")
        if self.redrawing:
            return self._ops[kind](shape, dtype, seed=SEED, seed2=next(self._redraws))
        if in_input_pipeline():
            self.used.add("random input")
            if "seed2" in given:
                return self._ops[kind](shape, dtype, seed=SEED, seed2=SEED)
            return original(*args, **kwargs)
        return self._switched(original(*args, **kwargs), lambda: self._fixed(kind, shape, dtype))

    def _switched(self, drawn: Any, fixed: Callable[[], Any]) -> Any:
        switch = self.switch()
        if switch is None:
            return drawn
        chosen = tf.where(switch, fixed(), drawn)
        chosen.set_shape(drawn.shape)
        return chosen

    def _fixed(self, kind: str, shape: Any, dtype: Any) -> Any:
        draw = self._ops[_DISTRIBUTIONS[kind]]
        with tf.device("CPU:0"):
            if self._job.all_replicas == 1:
                return draw(shape, [SEED, SEED], dtype)
            # A replica holds only some rows, and which axis has them is unknown. It is not the
            # last one, if there are several, so the values vary along that alone.
            shape = tf.cast(shape, tf.int32)
            return tf.broadcast_to(draw(shape[1:][-1:], [SEED, SEED], dtype), shape)

    def patch_seeded(self, names: str, module: Any) -> None:
        def seeded(kind: str, original: Function, *args: Any, **kwargs: Any) -> Any:
            if in_input_pipeline():
                self.used.add("random input")
            if "seed2" in kwargs and not self.redrawing:
                kwargs.update(seed=SEED, seed2=SEED)
            drawn = original(*args, **kwargs)
            eager = tf.executing_eagerly()
            if kind not in samplers.FIXED or eager or self.redrawing or in_input_pipeline():
                return drawn
            return self._switched(drawn, lambda: samplers.fixed(kind, drawn, self._uniform))

        for name in names.split():
            wrap(module, name)(functools.partial(seeded, name))

    def _uniform(self, shape: Any, by_rows: bool) -> Any:
        if by_rows:
            return self._fixed("random_uniform", shape, "float32")
        return self._ops["stateless_random_uniform"](shape, [SEED, SEED], "float32")

    def patch_shuffle(self, module: Any) -> None:
        @wrap(module.DatasetV2, "shuffle")
        def _(original: Function, *args: Any, **kwargs: Any) -> Any:
            bound = inspect.signature(original).bind(*args, **kwargs)
            bound.arguments["reshuffle_each_iteration"] = False  # Only then do versions agree.
            self.used.add("shuffle")
            return original(*bound.args, **bound.kwargs)

    def patch_data_seeds(self, module: Any) -> None:
        @wrap(module, "get_seed")
        def _(original: Function, seed: Any) -> Any:
            self.shuffles_seeded += isinstance(seed, int) and seed == SEED
            seed = self._stand_in_seed() if seed is None else seed
            return tf.constant(SEED, tf.int64), tf.cast(seed, tf.int64)

    def _stand_in_seed(self) -> int:
        """Workers that have no seed at all must shuffle apart, as they really would."""
        if not self._job.reference:
            return SEED
        context = sys.modules["tensorflow.python.eager.context"]
        given = context.global_seed() if tf.executing_eagerly() else _default_graph().seed
        if given is not None:
            self.used.add(f"global seed {given}")  # The workers' must be equal.
        return SEED if given is not None or self.shares_seeds() else SEED + self._job.worker


def _default_graph() -> Any:
    return sys.modules["tensorflow.python.framework.ops"].get_default_graph()


def in_input_pipeline() -> bool:
    graph = _default_graph()
    while getattr(graph, "outer_graph", None) is not None:
        if str(getattr(graph, "name", "")).startswith("Dataset_"):
            return True
        graph = graph.outer_graph
    return False


def host_state() -> int:
    """Changes when the program draws from NumPy's or Python's own generator."""
    state: Any = np.random.get_state()
    return hash((state[1].tobytes(), state[2], random.getstate()))


def _fix_generators(seed: int) -> None:
    """Every generator of NumPy's or Python's that the program leaves unseeded gets `seed`."""

    def unless_none(original: Function, *args: Any, **kwargs: Any) -> None:
        # TF1's MNIST reader asks for a new random state.
        if any(each is not None for each in (*args, *kwargs.values())):
            original(*args, **kwargs)

    for module in (np.random, random):
        module.seed(seed)
        wrap(module, "seed")(unless_none)
    for name in ("bit_generator", "_bit_generator"):  # NumPy 1.18 has the second.
        if hasattr(np.random, name):
            getattr(np.random, name).randbits = lambda bits: seed

    models = itertools.count(1)

    @wrap(random.Random, "seed")
    def _(original: Function, generator: Any, a: Any = None, version: int = 2) -> None:
        frames = itertools.islice(traceback.walk_stack(sys._getframe()), 8) if a is None else ()
        callers = [frame.f_globals.get("__name__", "") for frame, _ in frames]
        if a is None and "tempfile" not in callers:
            asker = next((x for x in callers if not x.startswith(("random", __package__))), "")
            # Each model has one for its first values, which TF1 drew anew for each graph.
            a = seed + next(models) if asker.startswith("keras_support.") else seed
        original(generator, a, version)


def install(job: Job) -> Noise:
    noise, alike = Noise(job), [job.workers == 1 or not job.reference]
    _fix_generators(SEED + job.worker)
    orders.install(job, SEED, lambda: alike[0])

    def make_alike(_: Any) -> None:
        alike[0] = True
        _fix_generators(SEED)

    for module in ("same_data", "same_data_always"):
        after_import(f"keras_support.{module}", make_alike)
    for module in ("gen_random_ops", "gen_stateless_random_ops", "gen_stateless_random_ops_v2"):
        after_import(_OPS + module, noise.patch_distributions)
    for module, names in _SEEDED.items():
        after_import(_OPS + module, functools.partial(noise.patch_seeded, names))
    after_import("tensorflow.python.data.ops.dataset_ops", noise.patch_shuffle)
    after_import("tensorflow.python.data.util.random_seed", noise.patch_data_seeds)
    return noise
