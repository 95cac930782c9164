"""Reports each name and import that is left and would not run, or would run as legacy code."""

import ast
import functools
import re

from tfmigrate.analysis import catalog
from tfmigrate.analysis.catalog.remedies import NEEDS_TF1, STILL_SOUND, TF1_MODULES, remedy_for
from tfmigrate.analysis.modules import ancestors
from tfmigrate.analysis.names import canonical
from tfmigrate.analysis.outside_names import is_legacy, outside_names
from tfmigrate.analysis.statements import in_body
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.codes import OLD_ERROR
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.finish.old_errors import may_be_dead, never_existed

LEFTOVER = Code(
    "TFM120",
    Severity.ERROR,
    "A legacy name is left",
    "Current TensorFlow lacks the name, or keeps it only for graphs and Estimators, and no rule "
    "could carry its behaviour over.",
    "Write it with the TF1 names that docs/rules.md lists as converted, and convert again.",
    before="trees = tf.estimator.BoostedTreesClassifier(columns, 1)",
)
KEPT_AS_V1 = Code(
    "TFM121",
    Severity.NOTE,
    "A rare op stays under compat.v1",
    "It keeps no state and works inside `tf.function`, and nothing current computes the same.",
    "Nothing, as long as TensorFlow ships `compat.v1`.",
    before="tf.clip_by_average_norm(x, 1.0)",
    after="tf.compat.v1.clip_by_average_norm(x, 1.0)",
)
OLD_DEPENDENCY = Code(
    "TFM122",
    Severity.ERROR,
    "A dependency needs an old TensorFlow",
    "The package, or this part of it, cannot be used with current TensorFlow and Keras 3.",
    "Move to the package's successor, or copy its source into the project and convert that too.",
    before="import tensorflow_addons as tfa",
)
CUSTOM_OP = Code(
    "TFM123",
    Severity.ERROR,
    "A library of custom ops must be rebuilt",
    "A compiled op library loads only into the TensorFlow that it was built against. Where the "
    "program catches that failure and goes on without the library, this is only a warning.",
    "Rebuild it with the flags of `tf.sysconfig`, then put `# tfmigrate: ignore[TFM123]` in the "
    "TODO's place. An op that keeps state must also be safe to run on every worker.",
    before='ops = tf.load_op_library("libops.so")',
)

_OLD_PACKAGES = NEEDS_TF1 | TF1_MODULES
_MARKS = ("tensorflow", "keras", "tf", *{name.partition(".")[0] for name in _OLD_PACKAGES})


@project_rule
def leftovers(context: Context) -> None:
    reported = {(x.path, x.line) for x in context.run.findings if x.severity is Severity.ERROR}
    for module in context.modules:
        if not any(mark in module.text for mark in _MARKS):
            continue
        for node, written in outside_names(context.project, module):
            code, message, remedy = _judge(written, isinstance(node, ast.alias))
            if code is None:
                continue
            place = module.path, module.origin(node)
            if code is CUSTOM_OP and (isinstance(node, ast.alias) or _may_fail(node)):
                context.run.findings.append(code.at(*place, message).as_severe(Severity.WARNING))
                continue
            if code is LEFTOVER and never_existed(context.project, name := canonical(written)[0]):
                message, remedy = (
                    f"{name} did not exist in TensorFlow 1.15 either",
                    OLD_ERROR.remedy,
                )
                code = OLD_ERROR if may_be_dead(context.project, node) else code
            if code.severity is Severity.ERROR:
                context.run.leftovers.append((code.at(*place, message, remedy), node))
            if place not in reported:
                context.report(code, node, message, remedy)
                reported |= {place} if code.severity is Severity.ERROR else set()


def _may_fail(load: ast.AST) -> bool:
    tries = (x for x in ancestors(load) if isinstance(x, ast.Try))
    handlers = (y for x in tries if in_body(x, load) for y in x.handlers)
    return any(
        re.search(r"^$|Exception|NotFoundError|OpError", ast.unparse(x.type) if x.type else "")
        and not isinstance(x.body[-1], ast.Raise)
        for x in handlers
    )


@functools.lru_cache(maxsize=2**14)
def _judge(written: str, imported: bool) -> tuple[Code | None, str, str]:
    name, flavor = canonical(written)
    if name in ("tf.load_op_library", "tf.load_library"):
        return CUSTOM_OP, "this op library was built for another TensorFlow", ""
    package = next((each for each in _OLD_PACKAGES if catalog.within(name, each)), None)
    if package is not None and (imported or ("." in package and package in NEEDS_TF1)):
        return OLD_DEPENDENCY, f"{package} needs an old TensorFlow or Keras", _OLD_PACKAGES[package]
    if not is_legacy(written):
        return None, "", ""
    if flavor == "v1" and name in STILL_SOUND:
        return KEPT_AS_V1, f"{name} has no current equivalent, and stays under compat.v1", ""
    if catalog.within(name, "tf.python"):
        why = "is private to TensorFlow, and has no public equivalent"
    elif flavor == "v1" or catalog.within(name, "tf.feature_column", "tf_keras"):
        why = "is legacy API, and was not converted"
    else:
        why = "does not exist in current TensorFlow or Keras"
    return LEFTOVER, f"{'tf.compat.v1' if name == 'tf' else name} {why}", remedy_for(name)
