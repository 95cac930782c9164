"""How much of converted code has the forms of Keras: attributes, methods and plain models.

`coverage.py` reports this for the files that it converts. Run by itself, this counts folders that
are converted already.
"""

import argparse
import ast
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tfmigrate.analysis.call_graph import CallGraph
from tfmigrate.analysis.modules import (
    Comprehension,
    Module,
    ancestors,
    function_of,
    is_decorated,
    module_of,
    parameters,
    parent,
    uses_of,
)
from tfmigrate.analysis.node_forms import last_name, method_name, positional, receiver
from tfmigrate.analysis.values import Instance
from tfmigrate.project import loading
from tfmigrate.project.roots import Target
from tfmigrate.project.settings import Settings

_LAYER = (
    r"Dense|EinsumDense|(?:Separable|Depthwise)?Conv\w*|\w+Normalization(?:5D)?|Embedding|PReLU"
    r"|(?:CuDNN)?(?:LSTM|GRU)(?:Cell)?|SimpleRNN(?:Cell)?|(?:MultiHead|Additive)Attention"
    r"|Weight|scoped\.Variable|FullyConnected|BiasAdd|EmbedSequence|(?:Batch|Group|Instance|Layer)Norm|Repeat|Stack"
)
_FUNCTION = (
    r"dense|fully_connected|linear|relu6?|(?:separable_)?conv(?!ert)\w*|bias_add|embed_sequence"
    r"|(?:batch|group|instance|layer)_norm\w*|(?:model_)?variable"
)
_CELL = r"\w*(?:LSTM|GRU|BasicRNN|NAS)\w*Cell\w*|Cudnn\w+|Linear|linear"
_CELL += r"|(?:AttentionCell|Highway|\w+Projection)Wrapper"
_COLUMNS = r"(?:sequence_)?input_layer|linear_model|(?:Dense|Linear|Sequence)Features"
_OURS = r"keras_support\.(?:\w+\.)*"
# The first that fits a call's full name is its kind.
_KINDS = {
    "get_layer": rf"{_OURS}get_layer",
    "get_weight": rf"{_OURS}get_weight",
    "new_weight": rf"{_OURS}new_weight",
    "slim and contrib": rf"keras_support\.v1\.(?:slim|layers)\.(?:{_FUNCTION})",
    "cells": rf"keras_support\.v1\.rnn\.(?:{_CELL})",
    "feature columns": rf"{_OURS}(?:{_COLUMNS})",
    "Keras layers": rf"(?:(?:tf\.)?keras\.layers\.|{_OURS})(?:{_LAYER})",
    "Variable": r"(?:tf|keras)\.Variable",
    "not converted": rf"tf\.(?:get_variable|(?:layers|contrib\.(?:layers|slim))\.(?:{_FUNCTION})"
    rf"|(?:nn\.rnn_cell|contrib\.rnn)\.(?:{_CELL}))",
}
_KIND = re.compile("|".join(f"({pattern})" for pattern in _KINDS.values()))
_LAYER_BASE = re.compile(rf"(?:tf\.)?keras\.(?:layers\.\w+|(?:models\.)?\w+)|{_OURS}[A-Z]\w*")
_ESTIMATOR_BASE = re.compile(rf"{_OURS}(Distributed|Scoped|Outputs|Function)Model")
_HOLDERS = ast.List | ast.Tuple | ast.Dict | ast.IfExp | ast.keyword | Comprehension
_STORES = ("append", "extend", "insert", "setdefault", "update", "add")
HEADINGS = ["repository", "places that make weights", "attributes", "in the original"]
HEADINGS += ["Session models", "no tracing() or parts", "lifted", "Estimator models", "plain Keras"]


@dataclass
class Forms:
    name: str
    places: Counter[str] = field(default_factory=Counter)  # By kind.
    attributes: Counter[str] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)
    attributes_before: int | None = None
    general: list[str] = field(default_factory=list)  # Where each thing is that falls short.

    def row(self) -> list[object]:
        places, models = self.places.total(), self.models
        before = "-" if self.attributes_before is None else self.attributes_before
        sessions, estimators = models["session"], models["estimator"]
        return [
            *(self.name, places, _part(self.attributes.total(), places), before),
            *(sessions, _part(models["untraced"], sessions), _part(models["lifted"], sessions)),
            *(estimators, _part(models["plain"], estimators)),
        ]

    def note(self, node: ast.expr | ast.stmt, what: str) -> None:
        self.general.append(f"{self.name}/{module_of(node).path}:{node.lineno}: {what}")


def _part(count: int, whole: int) -> str:
    return f"{count:d} ({count / whole:.0%})" if whole else "-"


def count_forms(name: str, texts: Mapping[PurePosixPath, str]) -> Forms:
    project = CallGraph({path: Module(path, text) for path, text in texts.items()}, name)
    forms = Forms(name)
    for call in project.all(ast.Call):
        if kind := _kind_of(project, call):
            is_attribute = _is_attribute(project, call)
            if kind == "Keras layers" and not is_attribute and _is_stock_keras(project, call):
                continue
            forms.places[kind] += 1
            forms.attributes[kind] += is_attribute
            if not is_attribute:
                forms.note(call, kind)
        elif _makes_own_layer(project, call):
            forms.models.update(objects=1, kept=_is_attribute(project, call))
    _count_models(project, forms)
    return forms


def _kind_of(project: CallGraph, call: ast.Call) -> str:
    name = project.called(call)
    if method_name(call) in ("add_weight", "add_variable"):
        return "add_weight"
    if name.endswith((".slim.repeat", ".slim.stack")):
        name = next(filter(None, map(project.name_of, call.args[1:3])), "")
    match = _KIND.fullmatch(name)
    kind = list(_KINDS)[match.lastindex - 1] if match and match.lastindex else ""
    made = project.name_of(positional(call)) if kind == "get_layer" else ""
    return "" if made and not _KIND.fullmatch(made) else kind


def _makes_own_layer(project: CallGraph, call: ast.Call) -> bool:
    bases = (base for each in project.classes(call) for base in project.outside_bases(each))
    return any(base.endswith((".Layer", ".Network")) for base in bases)


def _layer_around(project: CallGraph, node: ast.AST) -> ast.ClassDef | None:
    owner = next((each for each in ancestors(node) if isinstance(each, ast.ClassDef)), None)
    is_layer = owner and any(map(_LAYER_BASE.fullmatch, project.outside_bases(owner)))
    return owner if is_layer else None


def _is_stock_keras(project: CallGraph, call: ast.Call) -> bool:
    """A layer of a Sequential or functional model, which needs no attribute."""
    kept = any(last_name(x) == "keep_layer" for x in ancestors(call) if isinstance(x, ast.Call))
    is_scoped = project.called(call).startswith("keras_support.v1.")
    return not kept and not is_scoped and _layer_around(project, call) is None


def _is_attribute(project: CallGraph, call: ast.Call) -> bool:
    """What a step looks up by scope and name is none, even if it puts the result on `self`."""
    if _layer_around(project, call) is None:
        return False
    is_made_once = getattr(function_of(call), "name", "") in ("__init__", "build")
    if method_name(call) in ("add_weight", "add_variable"):
        return is_made_once or _reaches_self(call, set())
    is_weight = last_name(call) in ("get_weight", "new_weight", "get_layer") and is_made_once
    return (is_weight or last_name(call)[:1].isupper()) and _reaches_self(call, set())


def _reaches_self(value: ast.AST, seen: set[ast.AST]) -> bool:
    """Whether the object ends on `self`: as it is, in a container, or in a wrapper."""
    above = parent(value)
    if value in seen or getattr(above, "func", None) is value:
        return False
    seen.add(value)
    if isinstance(above, ast.Assign):
        return any(_holds_for_self(target, seen) for target in above.targets)
    if isinstance(above, ast.Call) and method_name(above) in _STORES:
        return _holds_for_self(receiver(above), seen)
    name = last_name(above) if isinstance(above, ast.Call) else ""
    wraps = name[:1].isupper() or name in ("keep_layer", "dict", "list", "tuple")
    return (wraps or isinstance(above, _HOLDERS)) and _reaches_self(above, seen)


def _holds_for_self(target: ast.AST | None, seen: set[ast.AST]) -> bool:
    while isinstance(target, ast.Subscript | ast.Tuple):
        target = target.value if isinstance(target, ast.Subscript) else target.elts[0]
    if isinstance(target, ast.Name):
        return any(_reaches_self(use, seen) for use in uses_of(target, target.id))
    if not isinstance(target, ast.Attribute) or isinstance(x := function_of(target), ast.Module):
        return False
    return [ast.unparse(target.value)] == [each.arg for each in parameters(x)[:1]]


def _models(project: CallGraph) -> Iterator[tuple[ast.ClassDef | ast.Call, str]]:
    """Each class whose base is a model of keras_support, and each object of such a base itself."""
    for node in project.all(ast.ClassDef):
        yield from ((node, project.name_of(base)) for base in node.bases[:1])
    yield from ((call, project.called(call)) for call in project.all(ast.Call))


def _count_models(project: CallGraph, forms: Forms) -> None:
    sessions = []
    for node, base in _models(project):
        body = getattr(node, "body", ())
        has_steps = any(is_decorated(each, "compiled_step") for each in body)
        if base.startswith("keras_support.") and (
            has_steps or base.endswith((".FedModel", ".StepModel"))
        ):
            sessions.append(node)
        elif match := _ESTIMATOR_BASE.fullmatch(base):
            forms.models.update(estimator=1, plain=match[1] == "Distributed")
            if match[1] != "Distributed":
                forms.note(node, f"{match[1]}Model")
    traced = set(_traced_models(project, sessions))
    for node in sessions:
        untraced = node not in traced and isinstance(node, ast.ClassDef)
        lifted = untraced and "StepModel" in map(last_name, getattr(node, "bases", ()))
        forms.models.update(session=1, untraced=untraced, lifted=lifted)
        if not lifted:
            forms.note(node, "the traced form" if untraced else "tracing() or parts")


def _traced_models(project: CallGraph, models: list[ast.ClassDef | ast.Call]) -> Iterator[ast.AST]:
    """A use whose model cannot be told counts against every model of its file."""
    for use in (*project.attributes("tracing"), *project.attributes("parts")):
        values = project.flow.values(use.value)
        kinds = [each.node for each in values if isinstance(each, Instance)]
        known = [base for each in kinds for base in project.lineage(each)]
        known += [each.node for each in project.made(use.value)]  # type: ignore[misc]
        yield from known or (each for each in models if module_of(each) is module_of(use))


def total(results: list[Forms]) -> Forms:
    whole = Forms("all")
    for each in results:
        whole.places += each.places
        whole.attributes += each.attributes
        whole.models += each.models
    if all(each.attributes_before is not None for each in results):
        whole.attributes_before = sum(each.attributes_before or 0 for each in results)
    return whole


def print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _shares(results: list[Forms], part: str, whole: str) -> list[float]:
    return [each.models[part] / each.models[whole] for each in results if each.models[whole]]


def print_forms(results: list[Forms], listed: bool) -> None:
    whole = total(results)
    for row in (HEADINGS, ["---"] * len(HEADINGS), *(each.row() for each in [*results, whole])):
        print_row(row)
    shares = {
        "attributes": [x.attributes.total() / x.places.total() for x in results if x.places],
        "no tracing() or parts": _shares(results, "untraced", "session"),
        "plain Keras": _shares(results, "plain", "estimator"),
    }
    medians = (f"{name} {statistics.median(each):.0%}" for name, each in shares.items() if each)
    print(f"\nIn the median repository: {', '.join(medians) or 'nothing to count'}")
    objects = whole.models["objects"]
    kept = _part(whole.models["kept"], objects)
    print(f"Places that make a layer of the project's own: {objects}, of them attributes: {kept}\n")
    if whole.places:
        print_row(["kind of place", "places", "attributes"])
        print_row(["---"] * 3)
        for kind, count in whole.places.most_common():
            print_row([kind, count, whole.attributes[kind]])
    if listed:
        print("\nIn the general form", *(f"- {x}" for y in results for x in y.general), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each holds converted code")
    parser.add_argument("--list", action="store_true", help="say where the general form is left")
    options = parser.parse_args()
    results = []
    for folder in options.folders:
        sources = loading.load_project(Target(folder.resolve()), Settings()).sources
        results.append(count_forms(folder.name, {path: x.text for path, x in sources.items()}))
    print_forms(results, options.list)


if __name__ == "__main__":
    main()
