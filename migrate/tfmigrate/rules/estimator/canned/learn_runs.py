"""The methods of contrib.learn's models become `train`, `evaluate` and `predict`."""

import ast
import re

from tfmigrate.analysis.call_graph import calls_in
from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import method_name, receiver
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import UNKNOWN, Call, Site, Unsupported
from tfmigrate.engine.registry import calls, node_rule
from tfmigrate.rules.estimator.canned.learn_names import CANNED_MODELS, ESTIMATORS, WRAPPERS
from tfmigrate.rules.estimator.inputs import FULL_SHUFFLE

_INPUT = "x, input_fn, batch_size"
_METHODS = {
    "fit": "x, y, input_fn, steps, batch_size, monitors, max_steps",
    "partial_fit": "x, y, input_fn, steps, batch_size, monitors",
    "evaluate": "x, y, input_fn, feed_fn, batch_size, steps, metrics, name, checkpoint_path, "
    "hooks, log_progress",
    "predict": f"{_INPUT}, outputs, as_iterable, iterate_batches",
    **{f"predict_{x}": f"{_INPUT}, as_iterable" for x in ("classes", "proba", "scores")},
}
# `SKCompat` took only arrays, 128 rows at a time.
_WRAPPED = {
    "fit": "x, y, batch_size, steps, max_steps, monitors",
    "score": "x, y, batch_size, steps, metrics, name",
    "predict": "x, batch_size, outputs",
}
_KEYS = {"predict_classes": "classes", "predict_proba": "probabilities", "predict_scores": "scores"}
_QUEUES = re.compile(
    r"tf\..*(_input_fn|_producer|\.(shuffle_)?batch(_join)?|\.read_\w*(batch|keyed).*)"
)
_MODELS = (*ESTIMATORS, *CANNED_MODELS, *WRAPPERS)


@calls(*WRAPPERS, signature="estimator")
def wrapper(call: Call) -> str:
    return call.operand("estimator")


@node_rule(ast.Call, members=[*_METHODS, "score"])
def run(site: Site) -> str | None:
    method, model, project = method_name(site.node), _model_of(site.node), site.project
    if not project.calls_of(*_MODELS) or not project.is_made_by(model, *_MODELS):
        return None
    is_wrapped = project.is_made_by(model, *WRAPPERS)
    signature = (_WRAPPED if is_wrapped else _METHODS).get(method)
    if signature is None:
        return None
    call = site.context.call(site.node, signature, method)
    call.refuse("feed_fn")
    added = {} if call.given("input_fn") else {"input_fn": _arrays(call, is_wrapped)}
    if method.startswith("predict"):
        return _predictions(call, added, is_wrapped)
    if call.given("metrics"):
        added["hooks"] = with_metrics(call, "metrics", "hooks")
    if method == "partial_fit" and not call.given("steps"):
        added["steps"] = "1"
    return _rewritten(call, "train" if method.endswith("fit") else "evaluate", added)


def _model_of(call: ast.Call) -> ast.expr:
    """`fit` returned its model."""
    model = receiver(call) or call.func
    made = followed(model)
    return _model_of(made) if isinstance(made, ast.Call) and method_name(made) == "fit" else model


def _rewritten(call: Call, method: str, added: dict[str, str]) -> str:
    dropped = "x y batch_size feed_fn metrics log_progress as_iterable iterate_batches"
    return call.rewrite(
        f"{call.text(call.node.func.value)}.{method}",
        drop=[*dropped.split(), *added],
        rename={"monitors": "hooks", "outputs": "predict_keys"},
        by_position=0,
        add=added,
    )


def _predictions(call: Call, added: dict[str, str], is_wrapped: bool) -> str:
    """They came row by row, or as arrays. A canned model gave one entry, unless asked for more."""
    lazy, batched = call.constant("as_iterable", not is_wrapped), call.constant("iterate_batches")
    if UNKNOWN in (lazy, batched):
        raise Unsupported("the form of the predictions is chosen at run time", "Choose one.")
    key = "" if is_wrapped else _key(call)
    entry = f"[{call.literal(key)}]" if key else ""
    added = added | ({"predict_keys": entry} if key else {})
    if lazy and not batched and _reads_to_end(call):
        rows, row = _rewritten(call, "predict", added), free_name(call.node, "row")
        return f"({row}{entry} for {row} in {rows})" if key else rows
    batches = _rewritten(call, "predict", added | {"yield_single_examples": "False"})
    if is_wrapped:
        joined = f"lambda *parts: {call.spell('numpy.concatenate')}(parts)"
        return f"{call.spell('tf.nest.map_structure')}({joined}, *{batches})"
    first = f"next({batches}){entry}"
    if not lazy:
        return first
    if batched:
        return batches if _reads_to_end(call) else f"iter([{first}])"
    return f"iter({first})" if key else f"{call.support('data.rows_of')}({first})"


def _key(call: Call) -> str:
    if call.name != "predict" or call.given("outputs"):
        return _KEYS.get(call.name, "")
    keys = {
        "classes" if kind.endswith("Classifier") else "scores" if kind else ""
        for kind in (CANNED_MODELS.get(x.name, "") for x in call.project.made(_model_of(call.node)))
    }
    if len(keys) > 1:
        raise Unsupported(
            "this model may be of kinds that predict different things",
            "Call `predict_classes` or `predict_scores`, and convert again.",
        )
    return keys.pop()


def _reads_to_end(call: Call) -> bool:
    """Prediction stopped after one batch, unless arrays or queues fed it."""
    if not call.given("input_fn"):
        return True
    project, given = call.project, call.arguments["input_fn"]
    functions = [each.node for each in project.functions(given)]
    names = [each.name for each in project.made(given)]
    if not functions and not names:
        raise Unsupported(
            "the input function was not found, and it decided how many batches were predicted",
            "Pass the function itself, and convert again.",
        )
    names += map(project.called, calls_in(project.reach(functions)))
    return any(map(_QUEUES.fullmatch, names))


def _arrays(call: Call, is_wrapped: bool) -> str:
    given = [call["x"], *([call["y"]] if call.given("y") else [])]
    if call.given("batch_size"):
        given.append(f"batch_size={call['batch_size']}")
    elif is_wrapped and "batch_size" not in call.arguments:
        given.append("batch_size=128")
    if call.name.endswith("fit"):
        if given[-1].startswith("batch_size="):
            call.report(FULL_SHUFFLE, "shuffled arrays come in another random order")
        given.append("training=True")
    return f"{call.support('data.learn_dataset')}({', '.join(given)})"


def with_metrics(call: Call, metrics: str, hooks: str) -> str:
    others = f", *({call.operand(hooks)} or [])" if call.given(hooks) else ""
    return f"[{call.support('v1.ExtraMetrics')}({call[metrics]}){others}]"
