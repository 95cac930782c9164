"""How many axes a value may have, if NumPy or TensorFlow computed it."""

import ast
import functools
import re

from tfmigrate.analysis.constants import UNKNOWN, constant
from tfmigrate.analysis.library_objects import FRAME, SERIES, classes_of
from tfmigrate.analysis.modules import followed
from tfmigrate.analysis.node_forms import all_arguments, keyword_value, method_name
from tfmigrate.analysis.origins import origins
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.recursion import recursive
from tfmigrate.analysis.tracer import Route, Step

ANY = 99  # More than any index takes away.
_MOST_DEPTH = 30

_REDUCTIONS = re.compile(
    r"reduce_\w+|(nan|a)?(sum|mean|max|min|std|var|prod|median|argmax|argmin)|average|all|any"
    r"|count_nonzero|norm|ptp|percentile"
)
_ELEMENTWISE = {
    *"""
    Print Variable abs absolute add add_n around array asarray assign assign_add astype cast ceil
    check_numerics clip clip_by_value constant convert_to_tensor cos div div_no_nan divide equal exp
    fabs float32 float64 floor greater identity int32 int64 isnan less log log10 log1p log2 maximum
    minimum mod multiply nan_to_num negative pow power relu rint round scalar_mul sigmoid sign sin
    softplus sqrt square squared_difference stop_gradient subtract tanh to_double to_float to_int32
    to_int64 true_divide truediv
    """.split()
}
_GIVE_NUMBERS = re.compile(
    r"tf\.(__version__|VERSION|version|python\.framework)\..*"
    r"|tf\.(.*\.)?(losses|metrics|train|summary|flags|app|gfile|logging|compat|test)\..*"
    r"|.*\.(l2_loss|global_norm|size|rank|trace|det|get_collection\w*|\w*global_step|create_train_op|learning\.train"
    r"|\w*_regularizer|apply_regularization|optimize_loss|sequence_loss|no_op|group|asscalar|ndim"
    r"|iinfo|finfo|TensorShape|Dimension|dimension_value|HParams|get_total_loss)|numpy\.shape"
)
# The place of the argument that gives the shape, where no argument means one number.
_SHAPED = {
    **dict.fromkeys(("zeros", "ones", "empty", "full", "random", "random_sample"), 0),
    **dict.fromkeys(("random_normal", "random_uniform", "truncated_normal"), 0),
    **dict.fromkeys(("reshape", "placeholder", "get_variable", "choice", "poisson"), 1),
    **dict.fromkeys(
        ("randint", "uniform", "normal", "binomial", "beta", "placeholder_with_default"), 2
    ),
}
_COUNT = re.compile(r"(n|nb|num)(_\w+)?|\w+_(count|len)|batch_size", re.IGNORECASE)
_VECTORS = {
    *"""
    arange bincount flatten frombuffer fromiter fromstring linspace permutation ravel shape unique
    """.split()
}


def most_axes(project: Project, node: ast.AST) -> int:
    """0 for a number, and for all that is not seen to come from an array or a tensor."""
    return _ranks(project).of(node)


def written_rank(shape: ast.expr | None) -> int:
    match followed(shape) if shape else None:
        case None | ast.Constant(None):
            return 0
        case ast.Tuple(sizes) | ast.List(sizes) if ast.Starred not in map(type, sizes):
            return len(sizes)
        case ast.Constant() | ast.UnaryOp() | ast.Call(func=ast.Name("len" | "int")):
            return 1
        case ast.Name(name) | ast.Attribute(_, name) if _COUNT.fullmatch(name):
            return 1
    return ANY


def axes_taken(step: Step) -> int:
    parts = step.elts if isinstance(step, ast.Tuple) else [step]
    keeping = ast.Slice | ast.Compare | ast.List
    return sum(not isinstance(each, keeping) for each in parts)


@functools.lru_cache(maxsize=1)
def _ranks(project: Project) -> "_Ranks":
    return _Ranks(project)


class _Ranks:
    def __init__(self, project: Project) -> None:
        self.project, self.depth = project, 0

    def of(self, node: ast.AST | None) -> int:
        return 0 if node is None or self.depth > _MOST_DEPTH else self._deeper(node)

    @recursive(0)
    def _deeper(self, node: ast.AST) -> int:
        self.depth += 1
        rank = max(map(self._taken, origins(self.project, node)), default=0)
        self.depth -= 1
        return rank

    def _taken(self, origin: Route) -> int:
        if self._is_of_indices(origin.node) and origin.steps:
            return max(2 - len(origin.steps), 0)
        rank = self._made(origin.node)
        for step in origin.steps if rank else ():
            rank += self.of(step) if isinstance(step, ast.expr) else 0
            rank -= axes_taken(step)
        return max(rank, 0)

    def _is_of_indices(self, node: ast.AST) -> bool:
        """A tuple of vectors."""
        name = self.project.called(node)
        return name in ("numpy.where", "numpy.nonzero") and len(all_arguments(node)) == 1

    def _made(self, node: ast.AST) -> int:
        match node:
            case ast.BinOp(ast.Constant(str()) | ast.List()) | ast.Compare(
                _, [ast.Is() | ast.IsNot()]
            ):
                return 0
            case ast.BinOp(a, _, b) | ast.AugAssign(a, _, b) | ast.Compare(a, _, [b]):
                return max(self.of(a), self.of(b))
            case ast.UnaryOp(_, operand) | ast.Attribute(operand, "T"):
                return self.of(operand)
            case ast.Attribute(owner, "values"):
                classes = classes_of(self.project, owner)
                return 2 if FRAME in classes else int(SERIES in classes)
            case ast.Call():
                return self._called(node)
        return 0

    def _called(self, call: ast.Call) -> int:
        name, method = self.project.called(call), method_name(call)
        arguments, last = list(call.args), name.rpartition(".")[2] or method
        if name in ("builtins.sum", "builtins.max", "builtins.min") and len(arguments) == 1:
            elements = origins(self.project, arguments[0], (None,))
            return max(map(self._taken, elements), default=0)
        if name in ("builtins.abs", "builtins.max", "builtins.min"):
            return max(map(self.of, arguments), default=0)
        if not name and isinstance(call.func, ast.Attribute):
            if method.startswith("predict"):
                return ANY
            if method == "reshape" or self.of(call.func.value):
                return self._op(call, method, [call.func.value, *arguments], 0)
        if name.startswith("scipy.") and not _REDUCTIONS.fullmatch(last):
            return ANY if ".linalg." in name else max(map(self.of, arguments), default=0)
        if not name.startswith(("numpy.", "tf.", "scipy.")) or _GIVE_NUMBERS.fullmatch(name):
            return ANY if "NONE" in ast.dump(keyword_value(call, "reduction") or ast.Pass()) else 0
        is_class = last[:1].isupper() and last not in _ELEMENTWISE
        return 0 if is_class else self._op(call, last, arguments or all_arguments(call)[:1], ANY)

    def _op(self, call: ast.Call, op: str, arguments: list[ast.expr], otherwise: int) -> int:
        first, in_graph = next(iter(arguments), None), self.project.called(call).startswith("tf.")
        if _REDUCTIONS.fullmatch(op):
            return self._reduced(call, op, arguments)
        if op in ("array", "asarray", "constant", "Variable") and first is not None:
            by_place = arguments[2:3] if op == "constant" else []
            if shape := keyword_value(call, "shape") or next(iter(by_place), None):
                return written_rank(shape)
            return self._nesting(first) or (
                0 if constant(first) is not UNKNOWN or in_graph else ANY
            )
        if op in _ELEMENTWISE or op == "where":
            return max(map(self.of, arguments), default=0)
        if op in ("rand", "randn"):
            return len(arguments)
        if op == "reshape" and not otherwise and len(arguments) > 2:
            return len(arguments) - 1
        if op in _SHAPED:
            place = 0 if in_graph and op in ("uniform", "normal") else _SHAPED[op]
            named = keyword_value(call, "size") or keyword_value(call, "shape")
            return written_rank(named or next(iter(arguments[place:]), None))
        if op == "squeeze" and len(all_arguments(call)) == bool(otherwise):
            return 0  # One element is then left with no axis.
        return 1 if op in _VECTORS else ANY if op in ("dot", "argsort") else otherwise

    def _nesting(self, node: ast.expr) -> int:
        match followed(node):
            case ast.List(items) | ast.Tuple(items) if items:
                return 1 + self._nesting(items[0])
            case ast.ListComp(item):
                return 1 + self._nesting(item)
        return self.of(node)

    def _reduced(self, call: ast.Call, op: str, arguments: list[ast.expr]) -> int:
        keywords = {each.arg for each in call.keywords}
        place = 2 if op in ("norm", "percentile") else 1
        has_axis = bool(arguments[place:]) or bool(keywords & {"axis", "reduction_indices"})
        has_axis |= op.startswith("arg") and self.project.called(call).startswith("tf.")
        if keywords & {"keepdims", "keep_dims"}:
            return ANY
        return max((self.of(next(iter(arguments), None)) or ANY) - 1, 0) if has_axis else 0
