"""Keras 2 layers in a graph that the program runs itself, through the backend's session.

That session becomes the model like any other, if Keras neither trains nor has inputs of its own.
"""

import ast
import functools
import re

from tfmigrate.analysis.modules import parent, statement_of, uses_of
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.openings import has_todo
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import node_rule, project_rule

_KERAS = r"(tf\.(contrib\.|python\.)?)?keras\."
_OWN_GRAPH = re.compile(
    rf"{_KERAS}(.*\.)?(Input|InputLayer|load_model|model_from_\w+|clone_model|applications\..*"
    r"|function|clear_session|set_learning_phase|model_to_estimator)"
)
_TRAINING = ("compile", "fit", "fit_generator", "train_on_batch", "load_weights", "save_weights")
_AT_ONCE = ("get_weights", "set_weights")
_PREDICTING = ("predict", "predict_on_batch")
_MEMBERS = {
    *(*_AT_ONCE, *_PREDICTING, "add", "build", "layers", "name", "summary", "trainable", "updates"),
    *("variables", "weights", "trainable_variables", "trainable_weights", "kernel", "bias"),
}
# These test their mode in Python, which a fed one cannot pass.
_FIXED_MODE = re.compile(rf"{_KERAS}layers\.(\w+Dropout\w*|Gaussian\w+|\w*(LSTM|GRU|RNN)\w*)")
_FED_MODE = re.compile(rf"{_KERAS}layers\.(Dropout|BatchNormalization)")


def _backend_calls(project: Project, function: str) -> list[ast.Call]:
    pattern = re.compile(rf"{_KERAS}backend\.(tensorflow_backend\.)?{function}")
    return project.calls_of(*filter(pattern.fullmatch, project.called_names()))


def _is_keras_object(project: Project, node: ast.expr) -> bool:
    pattern = rf"{_KERAS}(layers\.|(models\.)?(Sequential|Model)$)"
    return any(re.match(pattern, each.name) for each in project.made(node))


@functools.lru_cache(maxsize=1)
def _only_lends_layers(project: Project) -> bool:
    """Whether the program feeds a graph of its own, in which Keras only makes layers."""
    if not project.calls_of("tf.placeholder") or any(map(_OWN_GRAPH.match, project.called_names())):
        return False
    if any(not project.called(x).startswith("re.") for x, _ in project.method_calls(*_TRAINING)):
        return False
    others = (each for each in project.all(ast.Attribute) if each.attr not in _MEMBERS)
    return not any(_is_keras_object(project, each.value) for each in others)


def _can_feed_mode(project: Project) -> bool:
    names = project.called_names()
    bases = (base for each in project.all(ast.ClassDef) for base in project.outside_bases(each))
    is_fixed = any(map(_FIXED_MODE.fullmatch, names)) or any(re.match(_KERAS, x) for x in bases)
    return any(map(_FED_MODE.fullmatch, names)) and not is_fixed


def _is_in_use(handing: ast.Call, is_asked_back: bool) -> bool:
    """Whether the session that Keras is given is kept, and did more than configure it."""
    session = handing.args[0] if handing.args else None
    if isinstance(session, ast.Name):
        return is_asked_back or len(uses_of(session, session.id)) > 1
    return isinstance(session, ast.Attribute)


@project_rule
def backend_session(context: Context) -> None:
    project = context.project
    if not project.calls_any(("et_session", ".learning_phase")) or not _only_lends_layers(project):
        return
    asked, given = _backend_calls(project, "get_session"), _backend_calls(project, "set_session")
    opened = project.calls_of(*tf1_names.OPENERS)
    # Keras had a session of its own, with other weights, unless it was given the program's.
    is_unclear = len(opened) > 1 or (asked and opened and not given)
    is_handed = all(isinstance(parent(each), ast.Expr) for each in given)
    if is_unclear or not is_handed or any(map(has_todo, [*asked, *opened])):
        return
    if not all(_is_in_use(each, bool(asked)) for each in given):
        return
    for call in given:
        context.editor(call).remove(statement_of(call))
    for call in asked:
        function = "tf.compat.v1.get_default_session" if opened else "tf.compat.v1.Session"
        context.editor(call).replace(call, f"{context.spell(call, function)}()")
    for call in _backend_calls(project, "learning_phase") if _can_feed_mode(project) else ():
        above = parent(call)
        if call in getattr(above, "keys", ()) or call is getattr(above, "slice", None):
            context.editor(call).replace(call, context.literal(call, tf1_names.LEARNING_PHASE))


@node_rule(ast.Call, members=[*_AT_ONCE, *_PREDICTING])
def method_with_values(site: Site) -> str | None:
    """Keras ran these in the session at once. In a trace they would only add ops."""
    call, method = site.node, site.node.func
    if not _is_keras_object(site.project, method.value) or not _only_lends_layers(site.project):
        return None
    first = site.text(method) if method.attr in _AT_ONCE else site.text(method.value)
    function = "v1.at_once" if method.attr in _AT_ONCE else "v1.predictions_of"
    signature = "weights=None" if method.attr in _AT_ONCE else "x, batch_size=None, verbose=0"
    return site.context.call(call, signature).rewrite(
        site.support(function), drop=["verbose"], first=[first]
    )
