"""Names a step after what it computes."""

import ast
import itertools
import re
from collections.abc import Iterator

from tfmigrate.analysis.graph_building import TRACING
from tfmigrate.analysis.modules import followed, function_of, module_of, parent
from tfmigrate.analysis.node_forms import identifier, positional, receiver

_TRAINS = re.compile(
    r"(^|_)(train(ing|er)?|opt|optim|optimi[sz]er?|minimize|solver|learn)(_(op|step))?s?$"
)
_UPDATES = re.compile(r"(?<![a-z])(init(?!ial_)|update|assign|reset|sync|copy|clip|zero|replace)")
_MINIMIZERS = ("minimize", "apply_gradients", "optimize_loss", "train_on")
_TRAINING = re.compile(r"^(train|opt)_|(^|_)(op|ops|step|update|updates|apply)$")
_NOISE = re.compile(r"_(ops?|tensor)$")


def step_names(fetches: ast.expr, run: ast.AST, inputs: list[str]) -> Iterator[str]:
    """Such as `train_batch`, `train_d`, `sync_target` or `eval_loss`, then ever longer ones."""
    items = _items(fetches)
    names = list(dict.fromkeys(filter(None, map(_name, items))))
    name, told = _first_name(items, names, run)
    yield name
    rest = [_NOISE.sub("", x) or x for x in names if x not in told]
    for each in reversed(rest):
        yield f"{name}_with_{each}"
    if len(rest) > 1:
        yield f"{name}_with_{'_and_'.join(rest)}"
    owners = (_plain(identifier(x.value)) for x in items if isinstance(x, ast.Attribute))
    yield from (f"{name}_of_{x}" for x in owners if x not in ("", "self"))
    yield from (f"{name}_as_{x}" for x in _result_names(run) if x not in name)
    yield from (f"{name}_from_{_plain(each)}" for each in inputs[::-1])
    if around := _plain(getattr(function_of(run), "name", "")):
        yield f"{name}_in_{around}"
    yield from (f"{name}_{number}" for number in itertools.count(2))


def _first_name(items: list[ast.expr], names: list[str], run: ast.AST) -> tuple[str, list[str]]:
    """The name, and those of `names` that it tells of."""
    trained = [x for x in names if _TRAINS.search(x)]
    trained = trained or [_name(each) for each in items if minimizes(each)]
    trained = trained or [x for x in names if _TRAINS.search(x.rstrip("_0123456789"))]
    if trained:
        parts = (_TRAINING.sub("", _TRAINS.sub("", each)).strip("_") for each in trained[:2])
        return f"train_{'_and_'.join(filter(None, parts)) or 'batch'}", trained[:2]
    updates = [name for name in names if _UPDATES.search(name) and "summar" not in name]
    if updates:
        name = _NOISE.sub("", updates[0])
        return name if _UPDATES.match(name) and "_" in name else f"run_{name}", updates[:1]
    if all(isinstance(item, ast.Call) or not _name(item) for item in items) or _computes(run):
        names = _result_names(run) or names
    telling = [name for name in names if "summar" not in name and "step" not in name] or names
    plain = [_NOISE.sub("", name) or name for name in telling[:2]]
    if isinstance(parent(run), ast.Expr):
        return f"run_{'_and_'.join(plain) or 'updates'}", telling[:2]
    return f"eval_{'_and_'.join(plain) or 'results'}", telling[:2]


def _computes(run: ast.AST) -> bool:
    return any(identifier(x) == TRACING for x in ast.walk(getattr(run, "func", run)))


def is_update(item: ast.expr) -> bool:
    """Whether it looks like one. That decides only how a step reads."""
    name = _name(item)
    return bool(_TRAINS.search(name) or _UPDATES.search(name) or minimizes(item))


def _result_names(run: ast.AST) -> list[str]:
    statement = parent(run)
    targets = _items(statement.targets[0]) if isinstance(statement, ast.Assign) else []
    return list(filter(None, map(_name, targets)))


def minimizes(item: ast.expr) -> bool:
    """Whether an optimizer made `item`, as far as its own file tells."""
    values = [followed(item)]
    if isinstance(item, ast.Attribute):
        stores = module_of(item).all(ast.Assign)
        values = [x.value for x in stores if getattr(x.targets[0], "attr", "") == item.attr]
    return any(isinstance(x, ast.Call) and identifier(x.func) in _MINIMIZERS for x in values)


def _items(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.List | ast.Tuple | ast.Dict):
        inner = node.values if isinstance(node, ast.Dict) else node.elts
        return [item for each in inner for item in _items(each)]
    if isinstance(node, ast.BinOp):
        return _items(node.left) + _items(node.right)
    if isinstance(node, ast.Call) and identifier(node.func) == "find" and node.args:
        return _items(node.args[0])
    return [node]


def _name(node: ast.expr) -> str:
    if isinstance(node, ast.Subscript | ast.Starred):
        key = getattr(getattr(node, "slice", None), "value", None)
        return _plain(key) if isinstance(key, str) else _name(node.value)
    if isinstance(node, ast.ListComp):
        return _name(node.elt)
    if isinstance(node, ast.Constant):
        return _plain(re.sub(r".*/|:\d+$", "", node.value)) if isinstance(node.value, str) else ""
    if isinstance(node, ast.Attribute) and node.attr == "name":
        return _name(node.value)
    if isinstance(node, ast.Attribute) and node.attr == "initializer":
        return f"{_plain(identifier(node.value))}_initializer".lstrip("_")
    if isinstance(node, ast.Call) and identifier(node.func).startswith("assign"):
        changed = receiver(node) or positional(node) or node.func
        return f"assign_{_name(changed)}".rstrip("_")
    return _plain(identifier(node.func if isinstance(node, ast.Call) else node))


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower()).strip("_")
