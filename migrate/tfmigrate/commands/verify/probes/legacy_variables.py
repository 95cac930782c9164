"""The variables of a TF1 graph as a checkpoint names them, with partitioned ones joined."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from . import graphs, rows, tensors
from .patching import tf, user_line
from .recording import Array, Entry

Fetch = Callable[[Any], Any]


class Variables:
    def __init__(self, graph: Any) -> None:
        self.parts: dict[str, list[Any]] = {}
        self._trainable = {x.name for x in graph.get_collection("trainable_variables")}
        self._places: dict[Any, tuple[str, Any]] = {}
        for variable in graph.get_collection("variables"):
            part = getattr(variable, "values", [variable])[0]  # A strategy wraps its variables.
            info = part._save_slice_info
            name = info.full_name if info else part.op.name
            if part.op not in self._places:
                self.parts.setdefault(name, []).append(part)
                self._places[part.op] = name, info

    def name_of(self, op: Any) -> str | None:
        return self._places[op][0] if op in self._places else None

    def is_trainable(self, name: str) -> bool:
        return self.parts[name][0].name in self._trainable

    def shape(self, name: str) -> list[int]:
        first = self.parts[name][0]
        info = self._places[first.op][1]
        return [int(size) for size in info.full_shape] if info else list(first.shape.as_list())

    def unset(self, sources: dict[Any, Any]) -> list[str]:
        return [name for name, parts in self.parts.items() if parts[0].op not in sources]

    def read(self, fetch: Fetch, names: Any) -> dict[str, Array]:
        values = fetch({name: self.parts[name] for name in names})
        return {name: self._joined(name, pieces) for name, pieces in values.items()}

    def _joined(self, name: str, pieces: list[Array]) -> Array:
        if len(pieces) == 1:
            return np.asarray(pieces[0])
        joined = np.zeros(self.shape(name), pieces[0].dtype)
        for part, piece in zip(self.parts[name], pieces):
            joined[self._window(part.op)] = piece
        return joined

    def split(self, name: str, value: Array) -> list[tuple[Any, Array]]:
        """`value` as the variable's parts hold it, each with its op."""
        ops = [part.op for part in self.parts[name]]
        return [(op, value[self._window(op)] if len(ops) > 1 else value) for op in ops]

    def _window(self, op: Any) -> tuple[slice, ...]:
        info = self._places[op][1]
        return tuple(slice(at, at + size) for at, size in zip(info.var_offset, info.var_shape))

    def gradient(self, name: str, pieces: list[tuple[Any, Any]]) -> Entry:
        """One gradient from those of the variable's parts, each given with its part's op."""
        infos = [self._places[op][1] for op, _ in pieces]
        by_rows = not any(info and any(info.var_offset[1:]) for info in infos)
        if by_rows and all(hasattr(value, "indices") for _, value in pieces):
            starts = [info.var_offset[0] if info else 0 for info in infos]
            indices = [value.indices + start for (_, value), start in zip(pieces, starts)]
            values = [value.values for _, value in pieces]
            return rows.summed(np.concatenate(indices), np.concatenate(values))
        if infos[0] is None:
            return rows.whole(pieces[0][1])
        joined = np.zeros(self.shape(name), self.parts[name][0].dtype.base_dtype.as_numpy_dtype)
        for op, value in pieces:
            if hasattr(value, "indices"):
                np.add.at(joined[self._window(op)], value.indices, value.values)
            else:
                joined[self._window(op)] = value
        return rows.whole(joined)

    def describe(self, names: Any, project: str, sources: dict[Any, Any], fetch: Fetch) -> Entry:
        """`sources` has, by a variable's op, the tensor that was last assigned to it."""
        entries, redrawn = {}, {}
        for name in names:
            first, shape = self.parts[name][0], self.shape(name)
            source = sources.get(first.op)
            feeding = graphs.ancestors([] if source is None else [source])
            drawn = any(map(graphs.is_random, feeding))
            restored = any(op.type.startswith("Restore") for op in feeding)
            entries[name] = {
                "shape": shape,
                "dtype": first.dtype.base_dtype.name,
                "trainable": self.is_trainable(name),
                "origin": "drawn" if drawn else "restored" if restored else "fixed",
                "line": user_line(project, first.op.traceback),
                "reads": sorted({x for x in map(self.name_of, feeding) if x and x != name}),
            }
            fed = any(op.type == "Placeholder" for op in feeding)
            if drawn and not fed and tensors.needs_redrawing(int(np.prod(shape))):
                redrawn[name] = source
        for name, draws in tensors.redraw(lambda: fetch(redrawn) if redrawn else {}).items():
            entries[name]["draws"] = draws
        return entries


def order_updates(ops: set[Any], first: list[Any]) -> None:
    """Have a step compute the tensors `first` before it changes any variable.

    TF1 may run both at once, and a penalty in the loss may then see half-updated weights. This
    picks, of the orders that TF1 allows, the one that the program's author meant.
    """
    earlier = graphs.ancestors(first)
    gate = tf.group(*{graphs.op_of(tensor) for tensor in first})
    for op in ops - earlier:
        context = op._get_control_flow_context()
        in_loop = context is not None and context.GetWhileContext() is not None
        if graphs.written_variable(op) is not None and not in_loop:
            op._add_control_input(gate)
