"""The strategy, this worker's role, and agreement between workers."""

import contextlib
import functools
import hashlib
import json
import os
import pickle
import random
import secrets
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
import tensorflow as tf

from . import communication, hooks, seeds, stalls
from .line import ENDED, position
from .meetings import Company, keeping
from .task import Task, connected_line, join, open_line


@functools.cache
def multi_worker_strategy() -> tf.distribute.Strategy:
    """The process's one strategy. Ask for it after TF_CONFIG is set and before any op runs.

    Workers whose NumPy or Python random state differs get a common one, so that unseeded
    shuffles and splits come out alike on all of them.
    """
    task = join()
    if task.type == "ps":
        leave_as_parameter_server()
    jobs = {job: task.cluster[job] for job in ("chief", "worker") if task.cluster.get(job)}
    if task.type == "evaluator" or task.num_workers == 1:
        jobs = {}
    if jobs:  # The chief's address is free only until the strategy's server starts.
        connected_line().claim("makes the strategy")  # Lets go any that waits for this one.
    _share_cores(task)
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec(jobs),
        task_type=task.type if jobs else None,
        task_id=task.index if jobs else None,
        num_accelerators={"GPU": len(tf.config.get_visible_devices("GPU"))},
    )
    with keeping(Company.UNATTENDED):  # What it logs may go to a file of the program's.
        strategy = tf.distribute.MultiWorkerMirroredStrategy(
            resolver, communication.strategy_options()
        )
    _restore_sigterm()
    communication.choose_for(
        [x for own in exchange(strategy, communication.own_gpus()) for x in own]
    )
    base = int(_gather(strategy, str(hooks.observer.seed(secrets.randbits(31))))[0])
    seeds.start_from(base)
    generators: list[tuple[Callable[[], Any], Callable[[int], None]]] = [
        (np.random.get_state, np.random.seed),
        (random.getstate, random.seed),
    ]
    for get_state, seed in generators:
        if len(set(_gather(strategy, hashlib.sha256(pickle.dumps(get_state())).hexdigest()))) > 1:
            seed(base)
    return strategy


def leave_as_parameter_server() -> NoReturn:
    print("This program no longer needs parameter servers; this one exits.", file=sys.stderr)
    raise SystemExit(0)


def _restore_sigterm() -> None:
    """A cluster makes TensorFlow swallow it, so no worker or forked child could be terminated."""
    handler = signal.getsignal(signal.SIGTERM)
    if handler is not None:
        with contextlib.suppress(ValueError):  # Only the main thread may set one.
            signal.signal(signal.SIGTERM, handler)


def _share_cores(task: Task) -> None:
    """Workers on one machine would each start a thread for every core, and crowd each other out."""
    threading, cores = tf.config.threading, os.cpu_count() or 1
    chosen = threading.get_intra_op_parallelism_threads() or "TF_NUM_INTRAOP_THREADS" in os.environ
    pinned = hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) < cores
    if task.workers_on_host > 1 and not (chosen or pinned):
        with contextlib.suppress(RuntimeError):  # An op has run, which the strategy will report.
            threading.set_intra_op_parallelism_threads(max(cores // task.workers_on_host, 1))


def worker_count(strategy: tf.distribute.Strategy) -> int:
    """The number of workers that `strategy` spans."""
    if strategy.num_replicas_in_sync == 1:  # The default strategy lists no devices.
        return 1
    return int(strategy.num_replicas_in_sync // len(strategy.extended.worker_devices))


def replicas_in_scope() -> int:
    """The number of replicas inside `strategy.scope()`, where training input is made; else 1."""
    return int(tf.distribute.get_strategy().num_replicas_in_sync)


def worker_index(strategy: tf.distribute.Strategy) -> int:
    """This worker's place among those that `strategy` spans; the chief is 0."""
    if worker_count(strategy) == 1:
        return 0
    resolver = strategy.cluster_resolver
    jobs = resolver.cluster_spec().as_dict()
    return Task(resolver.task_type, resolver.task_id, jobs).worker_index


def first_replica(strategy: tf.distribute.Strategy) -> int:
    """The place of this worker's first replica among all."""
    return int(worker_index(strategy) * strategy.num_replicas_in_sync // worker_count(strategy))


def input_context(strategy: tf.distribute.Strategy) -> tf.distribute.InputContext:
    """What an input function that shards by itself is told about this worker."""
    return tf.distribute.InputContext(
        worker_count(strategy), worker_index(strategy), strategy.num_replicas_in_sync
    )


@functools.cache
def _gather_function(strategy: tf.distribute.Strategy) -> Any:
    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
    def gather(data: tf.Tensor) -> tf.Tensor:
        return strategy.gather(strategy.run(lambda: tf.identity(data)), axis=0)

    return gather.get_concrete_function()


def _gather(strategy: tf.distribute.Strategy, line: str) -> list[str]:
    """Every worker's `line`. All of them must call this at the same point."""
    if worker_count(strategy) == 1:
        return [line]
    if (connection := open_line()) is not None:
        claims = connection.claim(line)
        if ENDED in claims:
            raise _disagreement(claims)
        return claims
    # A strategy that the program has made by itself.
    text = np.frombuffer(f"{worker_index(strategy)} {line}\0".encode(), np.uint8)
    data = _gather_function(strategy)(tf.constant(text, tf.int32)).numpy()
    lines: list[str] = data.astype(np.uint8).tobytes().decode().split("\0")[:-1]
    by_worker = dict(each.split(" ", 1) for each in lines)  # They come in the order of the ring.
    return [by_worker[str(index)] for index in range(worker_count(strategy))]


@contextlib.contextmanager
def in_step(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """Run collectives inside. A worker that waits for this one elsewhere is first let go."""
    line = open_line() if worker_count(strategy) > 1 else None
    if line is not None and len(set(claims := line.claim("takes a step", waits=False))) > 1:
        raise _disagreement(claims)
    # Only the chief has heard that all workers are here. Its error ends the others too.
    knows = worker_count(strategy) == 1 if line is None else line.index == 0
    watches = knows and strategy.num_replicas_in_sync > 1
    try:
        with keeping(Company.UNATTENDED), stalls.watched() if watches else contextlib.nullcontext():
            yield
    except tf.errors.OpError as error:
        if line is not None and not isinstance(error, tf.errors.OutOfRangeError):
            line.in_doubt = True
        raise


def all_offer(strategy: tf.distribute.Strategy, task: str) -> bool:
    """Whether all workers are about to do `task`. One whose offer is not taken up goes on."""
    line = open_line() if worker_count(strategy) > 1 else None
    if line is None:
        return len(set(_gather(strategy, task))) == 1
    return [*line.meet("an offer", task, position()).values()] == [task] * worker_count(strategy)


def exchange(strategy: tf.distribute.Strategy, value: Any) -> list[Any]:
    """Every worker's `value`, which JSON must be able to hold."""
    return [json.loads(line) for line in _gather(strategy, json.dumps(value))]


def _disagreement(claims: list[str]) -> RuntimeError:
    details = "; ".join(f"worker {index} {claim}" for index, claim in enumerate(claims))
    return RuntimeError(f"The workers disagree: {details}")


def agree(strategy: tf.distribute.Strategy, claim: str) -> None:
    """Wait for all workers, and raise on each of them unless all make the same `claim`."""
    claims = _gather(strategy, claim)
    if len(set(claims)) > 1:
        raise _disagreement(claims)


def fewest_steps(strategy: tf.distribute.Strategy, steps: int) -> int:
    """The fewest steps that any worker wants to run next, so that all pause or stop together."""
    claims = _gather(strategy, f"runs steps: {steps}")
    if not all(claim.startswith("runs steps: ") for claim in claims):
        raise _disagreement(claims)
    return min(int(claim.rpartition(" ")[2]) for claim in claims)


def shared_seed(seed: int | None = None) -> int:
    """`seed`, or else a new one that is the same on all workers, so that they shuffle alike.

    It takes no communication and counts each calling line apart, so a worker that alone makes
    an input for evaluation stays in step with the others.
    """
    if seed is not None:
        return seed
    multi_worker_strategy()
    caller = sys._getframe(1)
    return hooks.observer.seed(
        seeds.for_input(caller), caller.f_globals.get("__name__", "__main__")
    )


def refuse_tpu(use_tpu: Any) -> None:
    """Raise an error if the program is asked to use a TPU."""
    if use_tpu:
        raise ValueError("This program runs on CPUs and GPUs only. Turn its TPU option off.")
