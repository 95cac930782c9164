"""Model code that reads the batch size from a setting needs that of the batch that it is given."""

import ast
import re
from collections.abc import Collection, Iterator

from tfmigrate.analysis.batch_sizes import batch_site
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import ancestors, function_of, is_called, module_of, parent
from tfmigrate.analysis.node_forms import positional
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.strategies import had_horovod, had_synchronous_strategy
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule
from tfmigrate.rules.estimator.batch_sizes import GLOBAL_BATCH
from tfmigrate.rules.estimator.size_divisors import size_divisors

_SIZE = re.compile(r"batch_?(size|sz)|^(bs|bsz|n_?batch)$", re.IGNORECASE)
_OTHER_SIZE = re.compile(r"eval|test|val|dev_|pred|infer|global|total", re.IGNORECASE)
_MODELS = ("DistributedModel", "ScopedModel", "OutputsModel")
_STEP_METHODS = ("call", "compute_loss", "minimize")
# A weight keeps its shape, and a message needs no change.
_LEFT_ALONE = re.compile(
    r"keras_support\..*(_weight|whole_batch_size)$|tf\.Variable$|builtins\.print$"
    r"|(absl\.)?logging\.|tf\.get_logger"
)


@project_rule
def size_settings(context: Context) -> None:
    project, found = context.project, estimators(context.project)
    kept = [
        had_synchronous_strategy(project, x)
        or had_horovod(project, x)
        or "TPU" in project.called(x)
        or module_of(x).path in context.run.towered
        for x in found.sites
    ]
    roots = [*([] if kept and all(kept) else found.model_functions), *_converted_steps(project)]
    if not roots:
        return
    functions = project.reach(roots)
    batchings = (batch_site(project, x) for x in project.code_reached(found.input_code))
    written = [site.size for site in batchings if site and site.size]
    sizes = set(map(_name, written)) - {"", "size", "n"}
    keys = {*sizes, *_keys_of_sizes(project, sizes)}
    marked = [
        node
        for node in project.code_reached(roots)
        if isinstance(node, ast.expr)
        and _is_size(node, keys if isinstance(node, ast.Subscript | ast.Call) else sizes)
        and _is_setting(project, node, functions)
    ]
    for node, is_read in size_divisors(project, roots, written):  # By any name.
        if is_read and not any(x in marked for x in project.trail(node)):
            marked.append(node)
    for node in marked:
        whole = context.support(node, "distribute.whole_batch_size")
        context.editor(node).wrap(node, f"{whole}({{}})")
        context.report(GLOBAL_BATCH, node, "in training, this is now the global batch's size")


def _converted_steps(project: Project) -> list[ast.AST]:
    """The model code of an earlier conversion, which may not have marked its sizes."""
    if project.keywords("replica_math") or project.attributes("batch_sizes"):
        return []
    methods = [
        method
        for kind in project.all(ast.ClassDef)
        if any(_is_support(project.name_of(base), _MODELS) for base in kind.bases)
        for method in kind.body
        if isinstance(method, ast.FunctionDef) and method.name in _STEP_METHODS
    ]
    calls = (x for x in project.all(ast.Call) if _is_support(project.called(x), ["FunctionModel"]))
    given = map(positional, calls)
    return [*methods, *(function.node for each in given for function in project.functions(each))]


def _is_support(name: str, among: Collection[str]) -> bool:
    return name.startswith("keras_support.") and name.rpartition(".")[2] in among


def _name(node: ast.AST) -> str:
    """What a variable, an attribute or an entry that is being read is called."""
    match node:
        case ast.Name(name, ast.Load()) | ast.Attribute(_, name, ast.Load()):
            return name
        case ast.Subscript(_, ast.Constant(str() as key), ast.Load()):
            return key
        case ast.Call(ast.Attribute(_, "get"), [ast.Constant(str() as key), *_]):
            return key
    return ""


def _is_size(node: ast.AST, sizes: Collection[str]) -> bool:
    name = _name(node)
    return bool(name in sizes or _SIZE.search(name)) and not _OTHER_SIZE.search(name)


def _keys_of_sizes(project: Project, sizes: Collection[str]) -> Iterator[str]:
    """Those under which a batch size is put in a dict, such as `params`."""
    for module in project.modules.values():
        for table in module.all(ast.Dict):
            pairs = zip(table.keys, table.values, strict=True)
            keys = (key for key, value in pairs if _is_size(value, sizes))
            yield from (str(key.value) for key in keys if isinstance(key, ast.Constant))
    for call in project.calls_of("builtins.dict"):
        yield from (x.arg for x in call.keywords if x.arg and _is_size(x.value, sizes))


def _is_setting(project: Project, node: ast.AST, model_code: Collection[ast.AST]) -> bool:
    """Whether the value may enter the model's code here, and is used for more than a message."""
    if is_called(node) or isinstance(parent(node), ast.Attribute):
        return False
    for outer in ancestors(node):
        is_left = _LEFT_ALONE.match(project.called(outer))
        if is_left or isinstance(outer, ast.JoinedStr | ast.arguments):
            return False
    sources = project.sources(node)
    if not sources and isinstance(node, ast.Name):  # It is computed, as by unpacking a shape.
        stores = (x for x in project.bindings(node) if not isinstance(x, ast.arg))
        return not any(function_of(x) in model_code for x in stores)
    return not sources or any(_is_from_outside(x, model_code) for x in sources)


def _is_from_outside(source: ast.AST, model_code: Collection[ast.AST]) -> bool:
    if isinstance(source, ast.Constant):
        return source.value is not None
    renamed = _name(source) and not _SIZE.search(_name(source))
    return bool(renamed) or function_of(source) not in model_code
