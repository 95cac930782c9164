"""Brings a subclass of Estimator into the form that converts: no member that Keras also has."""

import ast

from tfmigrate.analysis.estimators import ESTIMATOR, SIGNATURES, TRAIN_AND_EVALUATE
from tfmigrate.analysis.flow import Class, Instance
from tfmigrate.analysis.modules import (
    ancestors,
    function_of,
    module_of,
    parameters,
    parent,
    scope_of,
    uses_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import all_arguments, method_name, receiver
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import parse_signature
from tfmigrate.engine.codes import NOT_CONVERTED
from tfmigrate.engine.context import Context, Site
from tfmigrate.engine.registry import node_rule, project_rule

_RUNS = {"train": "run_training", "evaluate": "run_evaluation", "predict": "run_prediction"}
# The members of a Keras model, and of the model base, that a program might use as its own.
_KERAS = """
    attach build built call checkpoint compile compute_loss compute_metrics dtype export fit
    function get_config get_layer get_weights global_step history input layers load_weights loss
    losses make_optimizer metrics minimize name optimizer output predict_step run_settings save
    save_weights set_weights store strategy summary tables test_step train_step trainable
    trainable_variables variables weights _forward _layers _losses _metrics _outputs _state
"""
_RENAMED = {name: f"{name}_" for name in _KERAS.split()}
_RENAMED |= _RUNS


def estimator_base(project: Project, node: ast.ClassDef) -> str:
    """The kind of Estimator that a class descends from, or ""."""
    kinds = ("Estimator", "Classifier", "Regressor")
    bases = (x for x in project.outside_bases(node) if x.startswith("tf.estimator."))
    return next((base for base in bases if base.endswith(kinds)), "")


def inherited_call(project: Project, call: ast.Call) -> ast.ClassDef | None:
    """The class in which `call` is a `super().method(...)` that reaches the Estimator's own."""
    if project.called(receiver(call) or call) != "builtins.super" or not method_name(call):
        return None
    owner = next((each for each in ancestors(call) if isinstance(each, ast.ClassDef)), None)
    if owner is None or not estimator_base(project, owner):
        return None
    above = [module_of(each).scopes[each] for each in project.lineage(owner)[1:]]
    return None if any(method_name(call) in scope.bindings for scope in above) else owner


@node_rule(ast.Call)
def call_through_base(site: Site) -> None:
    """`Estimator.__init__(self, ...)` becomes `super().__init__(...)`."""
    call, base = site.node, receiver(site.node)
    if base is None or not call.args or not site.project.name_of(base).startswith("tf.estimator."):
        return
    owner = parent(function_of(call))
    if site.project.name_of(base) in map(site.project.name_of, getattr(owner, "bases", [])[:1]):
        module, rest = module_of(call), [*call.args[1:], *call.keywords]
        end = min((module.span(each)[0] for each in rest), default=module.span(call)[1] - 1)
        site.editor.replace_between(module.span(call.args[0])[0], end, "")
        site.editor.replace(base, "super()")


@project_rule
def subclass_members(context: Context) -> None:
    project = context.project
    for root in context.all(ast.ClassDef):
        is_direct = any(project.name_of(base).startswith("tf.estimator.") for base in root.bases)
        if not is_direct or not estimator_base(project, root):
            continue
        if estimator_base(project, root) != ESTIMATOR:
            _make_factory(context, root)
            continue
        family = [node for node in context.all(ast.ClassDef) if root in project.lineage(node)]
        _rename_members(context, family)
        if "__init__" not in module_of(root).scopes[root].bindings:
            _add_constructor(context, root)


def _rename_members(context: Context, family: list[ast.ClassDef]) -> None:
    project = context.project

    def is_ours(node: ast.expr) -> bool:
        if project.called(node) == "builtins.super":
            return any(each in family for each in ancestors(node))
        values = project.flow.values(node)
        return any(isinstance(x, Instance | Class) and x.node in family for x in values)

    attributes = [x for x in context.all(ast.Attribute) if x.attr in _RENAMED and is_ours(x.value)]
    members = [
        (name, binding)
        for owner in family
        for name, bindings in module_of(owner).scopes[owner].bindings.items()
        for binding in bindings
        if name in _RENAMED
    ]
    defined = {name for name, _ in members}
    defined |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    for name, binding in members:
        module = module_of(binding)
        start = module.offset(binding.lineno, binding.col_offset)  # type: ignore[attr-defined]
        start = module.text.index(name, start + 3 * isinstance(binding, ast.FunctionDef))
        context.editor(binding).replace_between(start, start + len(name), _RENAMED[name])
    for node in attributes:
        call = parent(node)
        if node.attr in _RUNS and isinstance(call, ast.Call) and inherited_call(project, call):
            own = parameters(function_of(node))[0].arg  # type: ignore[arg-type]
            context.editor(node).replace(node.value, own)
        elif node.attr in defined and (node.attr not in _RUNS or project.functions(node)):
            context.editor(node).rename(node, _RENAMED[node.attr])
    for call in project.calls_of(TRAIN_AND_EVALUATE):
        skipped = sorted(defined & {"train", "evaluate"})
        if skipped and any(map(is_ours, all_arguments(call))):
            context.report(
                NOT_CONVERTED,
                call,
                f"train_and_evaluate called the Estimator's own `{skipped[0]}`, and `fit` does not",
                f"Move what `{_RENAMED[skipped[0]]}` adds into a callback, or call it yourself.",
            )


def _add_constructor(context: Context, node: ast.ClassDef) -> None:
    signature, unit = SIGNATURES[ESTIMATOR], module_of(node).indent_unit
    passed = ", ".join(parse_signature(signature).positional)
    code = f"def __init__(self, {signature}):\n{unit}super().__init__({passed})\n"
    body = node.body[ast.get_docstring(node) is not None :]
    if body:
        context.editor(node).insert_before(body[0], code)
    else:
        context.editor(node).insert_after(node.body[0], code)


def _make_factory(context: Context, node: ast.ClassDef) -> None:
    """A subclass that only chooses a canned Estimator's arguments becomes a function."""
    project, editor, module = context.project, context.editor(node), module_of(node)
    body = node.body[ast.get_docstring(node) is not None :]
    if len(body) != 1 or len(node.bases) > 1 or getattr(body[0], "name", "") != "__init__":
        return
    constructor = body[0]
    assert isinstance(constructor, ast.FunctionDef)
    last, (own, *_) = constructor.body[-1], parameters(constructor)
    call = last.value if isinstance(last, ast.Expr) else None
    if not isinstance(call, ast.Call) or not inherited_call(project, call) or node.decorator_list:
        return
    references = project.references(Variable(scope_of(node), node.name))
    others = [x for x in [*references, *uses_of(own, own.arg)] if call.func not in ancestors(x)]
    if any(isinstance(parent(x), ast.ClassDef) or getattr(x, "id", "") == own.arg for x in others):
        return
    if any(project.called(parent(x)) == "builtins.isinstance" for x in others):
        return
    editor.replace_between(*module.span(call.func), f"return {editor.text(node.bases[0])}")
    rest = editor.text_between(module.span(own)[1], module.span(constructor)[1]).lstrip(", \n")
    code = editor.at_margin(f"def {node.name}({rest}", constructor)
    if body[0] is not node.body[0]:  # The class's docstring stays, as a comment.
        lines = (ast.get_docstring(node) or "").splitlines()
        code = "".join(f"# {line}".rstrip() + "\n" for line in lines) + code
    editor.replace_statement(node, code)
