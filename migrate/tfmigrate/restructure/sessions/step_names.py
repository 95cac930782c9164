"""Names a step after what it computes."""

import ast
import re

from tfmigrate.restructure.sessions.values import last_name

_TRAINS = re.compile(
    r"(^|_)(train(ing|er)?|opt|optim|optimi[sz]er?|minimize|solver|learn)(_(op|step))?s?$"
)
_UPDATES = re.compile(r"init|update|assign|reset|sync|copy|clip|zero|(^|_)ops?$")


def step_name(fetches: ast.expr) -> str:
    """Such as `train_batch`, `train_d`, `run_sync_target` or `eval_loss_and_accuracy`."""
    names = list(dict.fromkeys(filter(None, _item_names(fetches))))
    for name in names:
        if match := _TRAINS.search(name):
            return f"train_{name[: match.start()] or 'batch'}"
    updates = [name for name in names if _UPDATES.search(name) and "summar" not in name]
    if updates:
        return f"run_{updates[0]}"
    telling = [name for name in names if "summar" not in name and "step" not in name] or names
    return f"eval_{'_and_'.join(telling[:2]) or 'results'}"


def _item_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.List | ast.Tuple | ast.Dict):
        items = node.values if isinstance(node, ast.Dict) else node.elts
        return [name for item in items for name in _item_names(item)]
    if isinstance(node, ast.BinOp):
        return _item_names(node.left) + _item_names(node.right)
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", None)
        return [_plain(key)] if isinstance(key, str) else _item_names(node.value)
    if isinstance(node, ast.Attribute) and node.attr == "initializer":
        return [f"{_plain(last_name(node.value))}_initializer".lstrip("_")]
    return [_plain(last_name(node.func if isinstance(node, ast.Call) else node))]


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")
