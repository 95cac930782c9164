"""Names a step after what it computes."""

import ast
import re

from tfmigrate.analysis.modules import followed, module_of, parent
from tfmigrate.analysis.node_forms import identifier

_TRAINS = re.compile(
    r"(^|_)(train(ing|er)?|opt|optim|optimi[sz]er?|minimize|solver|learn)(_(op|step))?s?$"
)
_UPDATES = re.compile(r"init|update|assign|reset|sync|copy|clip|zero|(^|_)ops?$")
_MINIMIZERS = ("minimize", "apply_gradients", "optimize_loss", "train_on")
_VAGUE = re.compile(r"_?(op|ops|step|update|updates|apply)$")


def step_name(fetches: ast.expr, run: ast.AST) -> str:
    """Such as `train_batch`, `train_d`, `run_sync_target` or `eval_loss_and_accuracy`."""
    items = _items(fetches)
    names = list(dict.fromkeys(filter(None, map(_name, items))))
    for name in names:
        if match := _TRAINS.search(name):
            return f"train_{name[: match.start()] or 'batch'}"
    for item in filter(_minimizes, items):
        return f"train_{_VAGUE.sub('', _name(item)) or 'batch'}"
    updates = [name for name in names if _UPDATES.search(name) and "summar" not in name]
    if updates:
        return f"run_{updates[0]}"
    if all(isinstance(item, ast.Call) or not _name(item) for item in items):
        names = _result_names(run) or names
    telling = [name for name in names if "summar" not in name and "step" not in name] or names
    return f"eval_{'_and_'.join(telling[:2]) or 'results'}"


def _result_names(run: ast.AST) -> list[str]:
    statement = parent(run)
    targets = _items(statement.targets[0]) if isinstance(statement, ast.Assign) else []
    return list(filter(None, map(_name, targets)))


def _minimizes(item: ast.expr) -> bool:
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
    if isinstance(node, ast.Constant):
        return _plain(re.sub(r".*/|:\d+$", "", node.value)) if isinstance(node.value, str) else ""
    if isinstance(node, ast.Attribute) and node.attr == "name":
        return _name(node.value)
    if isinstance(node, ast.Attribute) and node.attr == "initializer":
        return f"{_plain(identifier(node.value))}_initializer".lstrip("_")
    if isinstance(node, ast.Call) and identifier(node.func).startswith("assign"):
        changed = node.args[0] if isinstance(node.func, ast.Name) and node.args else node.func
        return f"assign_{_name(getattr(changed, 'value', changed))}".rstrip("_")
    return _plain(identifier(node.func if isinstance(node, ast.Call) else node))


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
