"""Loads pairs of exports as a model server would, and sends both the same requests."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any, Iterator

from .job import Job
from .recording import Entry, Recording, Writer
from .requests import recorded_batch, requests_for


class _Served:
    def __init__(self, tf: Any, session: Any, folder: str) -> None:
        from tensorflow.python.saved_model.loader_impl import parse_saved_model

        graphs = parse_saved_model(folder).meta_graphs
        every = [sorted(graph.meta_info_def.tags) for graph in graphs]
        self.tags = next((tags for tags in every if "serve" in tags), every[0])
        self.meta = tf.compat.v1.saved_model.load(session, self.tags, folder)
        self.signatures = {k: x for k, x in self.meta.signature_def.items() if k[:2] != "__"}
        self._tf, self._session = tf, session

    def described(self) -> Entry:
        def tensors(table: Any) -> Entry:
            return {
                key: [self._tf.as_dtype(info.dtype).name, _shape(info.tensor_shape)]
                for key, info in sorted(table.items())
            }

        signatures = {
            name: {
                "method": each.method_name,
                "inputs": tensors(each.inputs),
                "outputs": tensors(each.outputs),
            }
            for name, each in sorted(self.signatures.items())
        }
        return {"tags": self.tags, "signatures": signatures}

    def answer(self, name: str, request: Entry) -> Entry:
        """Its `outputs`, or the `error` that the request met."""
        signature = self.signatures[name]
        try:
            feeds = {signature.inputs[key].name: value for key, value in request.items()}
            fetches = {key: info.name for key, info in signature.outputs.items() if info.name}
            return {"outputs": self._session.run(fetches, feeds)}
        except (self._tf.errors.OpError, ValueError, TypeError) as error:
            return {"error": _cause(error)}


def _shape(proto: Any) -> list[int] | None:
    return None if proto.unknown_rank else [dim.size for dim in proto.dim]


def _cause(error: Exception) -> str:
    lines = [x.strip() for x in str(getattr(error, "message", error)).splitlines()]
    told = [x for x in lines if x and not x.startswith(("Graph execution", "Detected", "File "))]
    return told[0] if told else type(error).__name__


@contextlib.contextmanager
def _loaded(tf: Any, folder: str) -> Iterator[_Served | str]:
    """The model, or why it does not load."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        try:
            served: _Served | str = _Served(tf, session, folder)
        except Exception as error:
            served = _cause(error)
        yield served


def _exchange(tf: Any, theirs: _Served, ours: _Served, name: str, batch: Entry) -> Entry:
    """The first request that the original accepts. It is asked twice, in case it draws."""
    for request, recorded in requests_for(tf, theirs.meta, theirs.signatures[name], batch):
        first = theirs.answer(name, request)
        if "outputs" in first:
            again, answer = theirs.answer(name, request), ours.answer(name, request)
            return {"theirs": first, "again": again, "ours": answer, "recorded": recorded}
    return {}


def run(job: Job, folders: list[str]) -> None:
    tf, writer = importlib.import_module("tensorflow"), Writer(job.recording)
    batch = recorded_batch(Recording(job.reference))
    for pair in zip(folders[::2], folders[1::2]):
        with _loaded(tf, pair[0]) as theirs, _loaded(tf, pair[1]) as ours:
            sides = [x if isinstance(x, str) else x.described() for x in (theirs, ours)]
            answers = {}
            if not (isinstance(theirs, str) or isinstance(ours, str)):
                for name, signature in theirs.signatures.items():
                    equivalent = ours.signatures.get(name)
                    if equivalent is not None and set(equivalent.inputs) >= set(signature.inputs):
                        answers[name] = _exchange(tf, theirs, ours, name, batch)
            writer.log("served", theirs=sides[0], ours=sides[1], answers=answers)
    writer.log("finished")
