"""The arguments of a model as JSON, so that loading can make it again with no code written for it.

As in Keras, a file cannot have just any code imported or called. It may name the classes and
functions of the project that are imported already, and those that models are built from.
"""

import collections
import dataclasses
import enum
import functools
import importlib
import json
import os
import pathlib
import re
import sys
import sysconfig
import types
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._private import model_internals
from . import closures

_PARTS = "activations|constraints|initializers|layers|losses|metrics|optimizers|regularizers"
_HARMLESS = re.compile(
    rf"(keras\.src|keras_support)\.({_PARTS})[:.].*"
    r"|keras_support\.v1\.(canned|columns|\w*optimizers|hparams|ops|schedules|settings)[:.].*"
    r"|keras_support\.v1\.(compiled_model|outputs_model|subclassing):.*"
    r"|tensorflow\.python\.ops\.(gen_)?(nn|math)_(ops|impl):.*"
    r"|builtins:(bool|bytes|dict|float|frozenset|int|list|set|str|tuple)"
    r"|collections:(Counter|OrderedDict|defaultdict)|argparse:Namespace|types:SimpleNamespace"
)
_SPECS = {x.__name__: x for x in (tf.TensorSpec, tf.SparseTensorSpec, tf.RaggedTensorSpec)}
_PLAIN = (type(None), bool, int, float, str)


class Unsavable(ValueError):
    pass


def module_name(name: str) -> str:
    """A script has the name by which another would import it."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return pathlib.Path(file).stem if name == "__main__" and file else name


def is_module(name: str, saved_name: str) -> bool:
    """A module may be imported from another folder than when it was saved."""
    own, saved = f".{module_name(name)}", f".{saved_name}"
    return own.endswith(saved) or saved.endswith(own)


def _is_of_project(module: Any) -> bool:
    file, name = getattr(module, "__file__", None), getattr(module, "__name__", "")
    installed = tuple(sysconfig.get_path(x) + os.sep for x in ("stdlib", "purelib", "platlib"))
    is_own = file and not file.startswith(installed) and "site-packages" not in file
    return name == "__main__" or (bool(is_own) and not name.startswith("keras_support"))


def _project_modules(name: str) -> list[Any]:
    return [x for key, x in list(sys.modules.items()) if is_module(key, name) and _is_of_project(x)]


def _member(module: Any, name: str) -> Any:
    """What `module` itself defines under that name, or None."""
    found = functools.reduce(lambda x, part: getattr(x, part, None), name.split("."), module)
    return found if getattr(found, "__module__", None) == module.__name__ else None


def find(reference: str) -> Any:
    """The class or function "module:name"."""
    home, _, name = reference.partition(":")
    found = keras.saving.get_registered_object(name)
    if found is None and not _HARMLESS.fullmatch(reference):
        found = next(filter(None, (_member(x, name) for x in _project_modules(home))), None)
    if found is None and (_HARMLESS.fullmatch(reference) or not model_internals.in_safe_mode()):
        found = _member(importlib.import_module(home), name)
    if found is None:
        raise ValueError(
            f"The model needs {name} from the module {home}. Import that module before loading, or "
            f"pass custom_objects={{{name!r}: ...}}, or safe_mode=False if you trust the file."
        )
    return found


def _reference(value: Any) -> str:
    module = sys.modules.get(value.__module__)
    if module is not None and _member(module, value.__qualname__) is not value:
        raise Unsavable(f"{value.__qualname__} is not at the top level of its module")
    return f"{module_name(value.__module__)}:{value.__qualname__}"


def encoded(value: Any) -> dict[str, Any]:
    """`value`, or else why it cannot be saved, which only loading then raises."""
    try:
        return {"value": json.loads(json.dumps(_Encoder().encode(value)))}
    except (NotImplementedError, RecursionError, TypeError, ValueError) as error:
        return {"unsavable": str(error).strip()}


def decoded(config: dict[str, Any], what: str, remedy: str) -> Any:
    if "unsavable" in config:
        raise ValueError(f"The file lacks {what}, since {config['unsavable']}. {remedy}")
    return _Decoder().decode(config["value"])


class _Encoder:
    def __init__(self) -> None:
        self._objects: dict[int, tuple[int, Any]] = {}  # One that is met twice stays one.

    def encode(self, x: Any) -> Any:
        if type(x) in _PLAIN:
            return x
        if isinstance(x, list):
            return list(map(self.encode, x))
        if id(x) in self._objects:
            return {"same": self._objects[id(x)][0]}
        kind, parts = self._parts(x)
        return {kind: parts}

    def _parts(self, x: Any) -> tuple[str, Any]:
        encode = self.encode
        if isinstance(x, enum.Enum):
            return "enum", [_reference(type(x)), x.name]
        if isinstance(x, np.ndarray | np.generic | tf.Tensor):
            form = (
                "tensor" if tf.is_tensor(x) else "array" if isinstance(x, np.ndarray) else "scalar"
            )
            array = np.asarray(x)
            return "array", [form, array.dtype.str, array.shape, encode(array.tolist())]
        if isinstance(x, bytes):
            return "bytes", x.decode("latin-1")
        if isinstance(x, range):
            return "range", [x.start, x.stop, x.step]
        if isinstance(x, pathlib.PurePath):
            return "path", str(x)
        if isinstance(x, tf.DType):
            return "dtype", x.name
        if type(x) in _SPECS.values():
            shape = None if x.shape.rank is None else x.shape.as_list()
            return "spec", [type(x).__name__, shape, x.dtype.name]
        if isinstance(x, tuple | set | frozenset):
            is_named = hasattr(x, "_fields")
            kind = type(x) if is_named or not isinstance(x, tuple) else tuple
            return "items", [_reference(kind), encode(list(x))]
        if isinstance(x, functools.partial):
            return "partial", encode([x.func, list(x.args), x.keywords])
        if isinstance(x, types.FunctionType) and "<" in x.__qualname__:
            return "closure", self._closure(x)
        if isinstance(x, type | types.FunctionType):
            return "name", _reference(x)
        is_wrapped = type(x).__module__.startswith(("keras.", "tensorflow."))
        if type(x) is dict or (isinstance(x, dict) and is_wrapped):
            return "dict", encode([list(pair) for pair in x.items()])
        self._objects[id(x)] = len(self._objects), x
        if hasattr(type(x), "get_config") and hasattr(type(x), "from_config"):
            return "keras", [module_name("__main__"), keras.saving.serialize_keras_object(x)]
        state = _state_of(x)
        return "object", [_reference(type(x)), encode(state), encode(_entries_of(x))]

    def _closure(self, function: types.FunctionType) -> list[Any]:
        code, home = function.__code__, function.__globals__["__name__"]
        name, module, digest = code.co_qualname, sys.modules.get(home), closures.digest(code)
        if not (_is_of_project(module) and closures.code_in(module, name, digest)):
            raise Unsavable(f"the function {name} is in no file of the project")
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        values = self.encode([cells, [function.__defaults__, function.__kwdefaults__]])
        return [module_name(home), name, digest, values]


def _state_of(x: Any) -> dict[str, Any]:
    """Without what it has cached, such as a lookup table."""
    if isinstance(x, collections.defaultdict):
        return {"default_factory": x.default_factory}
    kind = type(x)
    is_known = _HARMLESS.fullmatch(f"{kind.__module__}:{kind.__qualname__}")
    is_own = kind.__module__ not in sys.modules or _is_of_project(sys.modules[kind.__module__])
    if not (is_known or is_own) or not (hasattr(x, "__dict__") or isinstance(x, dict)):
        raise Unsavable(f"a {kind.__module__}.{kind.__qualname__} cannot be saved")
    if is_known and dataclasses.is_dataclass(x):
        return {field.name: getattr(x, field.name) for field in dataclasses.fields(x)}
    cached = functools.cached_property
    return {k: v for k, v in vars(x).items() if not isinstance(getattr(kind, k, None), cached)}


def _entries_of(x: Any) -> Any:
    return dict(x) if isinstance(x, dict) else None


class _Decoder:
    def __init__(self) -> None:
        self._objects: list[Any] = []

    def decode(self, x: Any) -> Any:
        if isinstance(x, list):
            return list(map(self.decode, x))
        if not isinstance(x, dict):
            return x
        match next(iter(x.items())):
            case "same", int(number):
                return self._objects[number]
            case "enum", [reference, name]:
                return find(reference)[name]
            case "array", [form, dtype, shape, values]:
                array = np.array(self.decode(values), dtype).reshape(shape)
                return (
                    tf.constant(array)
                    if form == "tensor"
                    else array[... if form == "array" else ()]
                )
            case "bytes", str(text):
                return text.encode("latin-1")
            case "range", list(ends):
                return range(*ends)
            case "path", str(text):
                return pathlib.Path(text)
            case "dtype", str(name):
                return tf.as_dtype(name)
            case "spec", [kind, shape, dtype]:
                return _SPECS[kind](shape, tf.as_dtype(dtype))
            case "items", [reference, items]:
                kind = find(reference)
                if kind in (set, frozenset):
                    return kind(self.decode(items))
                return tuple.__new__(kind, self.decode(items))
            case "partial", list(parts):
                function, args, keywords = self.decode(parts)
                return functools.partial(function, *args, **keywords)
            case "name", str(reference):
                return find(reference)
            case "closure", [home, name, digest, values]:
                return _closure(home, name, digest, *self.decode(values))
            case "dict", list(pairs):
                return dict(self.decode(pairs))
            case "keras", [script, config]:
                with model_internals.building_at_once():
                    named = dict(_custom_objects(config, script))
                    self._objects.append(keras.saving.deserialize_keras_object(config, named))
                return self._objects[-1]
            case "object", [reference, state, entries]:
                return self._object(find(reference), state, entries)
        raise ValueError(f"A newer keras_support wrote {x}. Upgrade to load this file.")

    def _object(self, kind: Any, state: Any, entries: Any) -> Any:
        made = kind.__new__(kind)
        self._objects.append(made)
        state = self.decode(state)
        if isinstance(made, collections.defaultdict):
            made.default_factory = state.pop("default_factory")
        if state:
            vars(made).update(state)
        for key, value in (self.decode(entries) or {}).items():
            made[key] = value
        return made


def _closure(home: str, name: str, digest: str, cells: list[Any], defaults: list[Any]) -> Any:
    for module in _project_modules(home):
        if code := closures.code_in(module, name, digest):
            return closures.rebuilt(module, code, cells, defaults)
    raise ValueError(
        f"The model needs the function {name} of the module {home}. Import that module before "
        "loading. If the function or Python has changed, make the model and call `load_weights`."
    )


def _custom_objects(config: Any, script: str) -> list[tuple[str, Any]]:
    """What Keras would not find of all that a config of its own names."""
    if not isinstance(config, dict | list):
        return []
    inner = config.values() if isinstance(config, dict) else config
    found = [pair for each in inner for pair in _custom_objects(each, script)]
    if isinstance(config, dict) and {"module", "class_name", "registered_name"} <= config.keys():
        home, key = config["module"] or script, config["registered_name"]
        name = config["config"] if config["class_name"] == "function" else config["class_name"]
        is_custom = home.partition(".")[0] not in ("keras", "keras_hub", "builtins")
        if is_custom and keras.saving.get_registered_object(key) is None:
            found.append((key, find(f"{home}:{name}")))
    return found
