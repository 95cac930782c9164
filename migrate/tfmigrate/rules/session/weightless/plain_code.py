"""Which code computes the same whether its ops are put in a graph or run at once."""

import ast
import functools
import re
from collections.abc import Iterable

from tfmigrate.analysis import catalog
from tfmigrate.analysis.modules import (
    bindings_of,
    followed,
    function_of,
    is_called,
    parent,
    taker_of,
    uses_of,
)
from tfmigrate.analysis.names import is_common_library
from tfmigrate.analysis.node_forms import (
    all_arguments,
    argument,
    assigned_name,
    has_starred,
    is_store,
    last_name,
    method_name,
    receiver,
)
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import cached
from tfmigrate.analysis.sessions import tf1_names
from tfmigrate.analysis.sessions.program import Program
from tfmigrate.analysis.sessions.values import CONTAINER_METHODS
from tfmigrate.analysis.signatures import is_none
from tfmigrate.analysis.statements import MUTATORS
from tfmigrate.analysis.values import Class

PLACEHOLDER = "tf.placeholder"
INITIALIZERS = (*tf1_names.ALL_WEIGHTS, *tf1_names.ALL_METRICS)
# A function that drives a session may use these, in the ways that `Driver` knows.
OF_DRIVERS = (
    *tf1_names.PLAIN_SESSIONS,
    *INITIALIZERS,
    PLACEHOLDER,
    tf1_names.GRAPH,
    tf1_names.RESET,
)
WEIGHTS = "it has weights"

_HAS_WEIGHTS = re.compile(
    r"keras\.|tf\.(?:Variable|get_variable|keras\.(?!datasets)|layers|contrib\.(?:slim|layers|rnn)"
    r"|feature_column|nn\.rnn_cell|import_graph_def|saved_model"
    r"|train\.(?:Saver|\w*Optimizer|import))"
)
_OP_MODULES = (
    "bitwise debugging dtypes image io linalg manip math nn signal sparse spectral strings"
)
_OP = re.compile(rf"tf\.(?:(?:{_OP_MODULES.replace(' ', '|')})\.)?([a-z]\w*)")
_OF_DTYPE = re.compile(r"tf\.(?:u?int|b?float)\d+\.\w+")
# These keep state, belong to a graph, give ragged results, or now leave Python values as they are.
_NO_PLAIN_OP = re.compile(
    r"variable|assign|^scatter_(?!nd$)|batch_scatter|count_up_to|initializ|partition(?:er|ed)"
    r"|collection|placeholder|_graph|graph_|session|_seed|^random|gradient(?!s$)|^gradients|hessians"
    r"|grad_pass|recompute|rnn|sampler|^sampled_|nce_loss|embedding|^fractional|regulariz|template"
    r"|^(?:group|no_op|tuple|case|switch_case|while_loop|scan|fold.|vectorized_map|print|timestamp"
    r"|write_file|container|init_scope|op_scope|executing_eagerly|add_check_numerics_ops)$"
    r"|function|py_func|^load_|^match|^compute_average|^bytes_split|^ngrams|^unicode_(?:decode|split)"
)
_HARMLESS = """
    app flags logging get_logger gfile io.gfile compat python_io io.TFRecordWriter errors test nest
    examples keras.datasets Assert debugging.Assert ConfigProto GPUOptions DType Tensor TensorShape
    SparseTensor sparse.SparseTensor image.ResizeMethod FixedLenFeature io.FixedLenFeature
    train.Example train.Feature train.Features train.BytesList train.FloatList train.Int64List
""".split()
_OTHER_LIBRARIES = "IPython PIL cv2 imageio matplotlib pylab pytest requests skimage tqdm".split()
# The ops that draw, each with the place of its seed.
_SEED_AT = {
    **dict.fromkeys(("uniform", "normal", "truncated_normal", "gamma"), 4),
    **dict.fromkeys(("poisson", "categorical", "contrast", "saturation", "dropout"), 3),
    **dict.fromkeys(("crop", "multinomial", "brightness", "hue"), 2),
    **dict.fromkeys(("shuffle", "flip_left_right", "flip_up_down"), 1),
    "jpeg_quality": 3,
    "sample_distorted_bounding_box": 2,
}
_DRAW = re.compile(
    r"tf\.(?:random[._]|image\.random_|(?:nn\.|image\.)?(?=trunc|multin|dropout|sample_d))(\w+)"
)
_SUMMARIES = tuple(f"tf.summary.{kind}" for kind in ("scalar", "histogram", "image"))
_READS = ("tf.read_file", "tf.io.read_file")
_TENSOR_METHODS = {"get_shape", "as_list", "set_shape", "is_compatible_with", "with_rank"}
_OF_GRAPH_TENSORS = ("op", "graph", "name", "consumers", "value_index")
_PURE = ("tf.", "builtins.", "math.", "numpy.", "keras_support.python2.")
_IMPURE = (
    *("numpy.random", "numpy.load", "numpy.save", "tf.logging", "tf.gfile", "tf.io.gfile"),
    *(f"builtins.{name}" for name in ("print", "open", "input", "next", "setattr")),
)


class Obstacle(Exception):
    """Why a session keeps a model."""

    def __init__(self, node: ast.AST, cause: str) -> None:
        super().__init__(cause)
        self.node, self.cause = node, cause


def _seed_place(name: str) -> int | None:
    match = _DRAW.fullmatch(name)
    return _SEED_AT.get(match[1]) if match else None


def is_varying(name: str) -> bool:
    """Whether the op may give something else in each run."""
    return name in _READS or _seed_place(name) is not None


@functools.cache
def _is_plain(name: str) -> bool:
    root = name.partition(".")[0]
    if root == "keras_support":  # What the passes for Python and NumPy have written.
        return "." not in name.removeprefix("keras_support.v1.") or ".python2." in name
    if root != "tf":
        is_known = is_common_library(root) or root in _OTHER_LIBRARIES
        return is_known and root not in ("horovod", "threading", "multiprocessing")
    if is_varying(name) or catalog.within(name[3:], *_HARMLESS) or name.startswith("tf.disable_"):
        return True
    op = _OP.fullmatch(name)
    is_op = op and name != "tf.strings.split" and not _NO_PLAIN_OP.search(op[1])
    return bool(is_op or _OF_DTYPE.fullmatch(name))


class PlainCode:
    def __init__(self, program: Program) -> None:
        self.program, self.project = program, program.project
        self._is_piece = program.values.is_graph_piece

    def check(self, roots: list[ast.AST]) -> None:
        """Raise the first `Obstacle` in what `roots` may run. Weights go before all others."""
        for find in (self._weights, self._obstacle):
            for node in self.project.code_reached(roots, find):
                raise Obstacle(node, find(node))

    def _weights(self, node: ast.AST) -> str:
        is_name = type(node) is ast.Attribute or type(node) is ast.Name
        return WEIGHTS if is_name and _HAS_WEIGHTS.match(self.project.name_of(node)) else ""

    def _obstacle(self, node: ast.AST) -> str:
        match node:
            case ast.Name() | ast.Attribute() if name := self.project.name_of(node):
                is_whole = type(parent(node)) is not ast.Attribute and not is_store(node)
                return self._of_name(node, name) if is_whole else ""
            case ast.Attribute(owner, member) if member in _OF_GRAPH_TENSORS:
                return f"it asks a tensor for its `{member}`" if self._is_piece(owner) else ""
            case ast.Call() if "raises" in last_name(node).lower():
                return "it expects an error, which would now come at another time"
            case ast.Try(body, [_, *_]):
                if any(self.program.builds(x) or self.program.drives(x) for x in body):
                    return "it catches errors, which would now come at another time"
            case ast.Call() if not self.project.called(node):
                return self._of_call(node)
            case ast.Dict(keys) if not self._is_feed(node):
                return "tensors are the keys of a dict" if any(map(self._is_key, keys)) else ""
        return ""

    def _is_key(self, key: ast.expr | None) -> bool:
        return key is not None and self._is_piece(key)

    def _is_feed(self, node: ast.Dict) -> bool:
        target = assigned_name(parent(node))
        uses: list[ast.AST] = [*uses_of(target, target.id)] if target else [node]
        return all(self.program.is_run(taker_of(each)) for each in uses)

    def _of_name(self, node: ast.AST, name: str) -> str:
        if name in OF_DRIVERS and is_called(node) and function_of(node) in self.program.drivers:
            return ""
        # In an Estimator's model it becomes `summarize`, which does nothing outside a step.
        is_summary = name in _SUMMARIES and isinstance(parent(parent(node)), ast.Expr)
        if is_summary and self.program.values.estimator_side.role_of(node):
            return ""
        if not _is_plain(name):
            return f"it uses {name}"
        if (place := _seed_place(name)) is None:
            return ""
        call = parent(node)
        if not is_called(node) or has_starred(call.args) or any(not x.arg for x in call.keywords):
            return f"{name} may have a seed"
        seed = argument(call, place, "seed")
        seeded = seed is not None and not all(map(is_none, self.project.values_of(seed) or [seed]))
        return f"{name} has a seed, from which each session began again" if seeded else ""

    def _of_call(self, call: ast.Call) -> str:
        """For one that calls nothing with a known name from outside."""
        if values := self.project.flow.values(call.func):
            classes = (each.node for each in values if isinstance(each, Class))
            bases = (base for each in classes for base in self.project.outside_bases(each))
            return next((f"it uses {base}" for base in bases if not _is_plain(base)), "")
        method = method_name(call)
        if method in _TENSOR_METHODS | CONTAINER_METHODS or method.startswith("assert"):
            return ""
        if self.project.called(followed(call.func)) == "collections.namedtuple":
            return ""
        if self.program.is_run(call) or self.program.values.makes_session(call):
            return ""
        doubtful = not method or method == "eval"
        if doubtful or any(map(self._is_piece, [call.func, *all_arguments(call)])):
            return f"what `{last_name(call) or 'a call'}` does with tensors is not known"
        return ""


@cached
def varies(project: Project, node: ast.AST) -> bool:
    """Whether `node` names a varying op, or a function that may make one."""
    if name := project.name_of(node):
        return is_varying(name)
    reached = project.code_reached(project.reach([node]))
    return any(is_varying(project.called(each)) for each in reached)


def first_effect(project: Project, code: Iterable[ast.AST]) -> ast.AST | None:
    """A node that does more than compute values and ops, so that its time matters."""
    return next((node for node in code if _has_effect(project, node)), None)


def _has_effect(project: Project, node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript) and is_store(node):
        return not _is_own_container(node.value)
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.Global | ast.Nonlocal | ast.Yield | ast.NamedExpr)
    if name := project.called(node):
        return not name.startswith(_PURE) or name.startswith(_IMPURE)
    if method_name(node) in MUTATORS:
        return not _is_own_container(receiver(node))
    known = method_name(node) in _TENSOR_METHODS | {"format", "get", "items", "keys", "values"}
    return not known and not project.functions(node.func)


def _is_own_container(node: ast.AST | None) -> bool:
    """Whether it is a list or a dict that its own function writes out."""
    if not isinstance(node, ast.Name) or isinstance(function := function_of(node), ast.Module):
        return False
    return all(
        function_of(each) is function
        and isinstance(getattr(parent(each), "value", None), ast.List | ast.Dict | ast.ListComp)
        for each in bindings_of(node)
    )
