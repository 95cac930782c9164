"""Losses that are not scaled so that the replicas' summed gradients are the global batch's."""

import ast
import enum
from collections.abc import Iterator
from dataclasses import dataclass

from tfmigrate.analysis.modules import function_of, module_of, statement_of
from tfmigrate.analysis.project import own_nodes
from tfmigrate.checks.origins import argument, last_name, origins, receiver, sources
from tfmigrate.checks.program import Fault, Program, code_of, keras_name
from tfmigrate.checks.sizes import Size, Sizes
from tfmigrate.findings import Code, Severity, quoted

_AVERAGE = "loss = tf.nn.compute_average_loss(losses, global_batch_size=global_batch)"
LOCAL_DIVISOR = Code(
    "TFM910",
    Severity.WARNING,
    "A loss is divided by the per-replica batch size",
    "The replicas' gradients are summed, so N replicas take a step N times too large.",
    "Divide by the global batch size.",
    before="loss = tf.reduce_sum(losses) / per_replica_batch",
    after=_AVERAGE,
)
UNSCALED = Code(
    "TFM911",
    Severity.WARNING,
    "A loss is not scaled by the number of replicas",
    "The replicas' gradients are summed, so a mean or a regularizer counts once per replica.",
    "Use `tf.nn.compute_average_loss`, or `tf.nn.scale_regularization_loss` for a regularizer.",
    before="loss = tf.reduce_mean(losses)",
    after=_AVERAGE,
)
SCALED_TWICE = Code(
    "TFM912",
    Severity.WARNING,
    "A loss is scaled twice",
    "`compute_average_loss`, a division by the global batch size and a Keras 3 loss object that "
    "averages each account for the replicas already, so a second scaling shrinks the step.",
    "Remove the second scaling.",
    before=f"{_AVERAGE} / strategy.num_replicas_in_sync",
    after=_AVERAGE,
)
RATIO_OF_SUMS = Code(
    "TFM913",
    Severity.WARNING,
    "A loss is a ratio of batch sums",
    "Each replica divides by its own sum, so the result depends on how the batch is split.",
    "Sum the denominator over the replicas before dividing.",
    before="loss = tf.reduce_sum(losses * mask) / tf.reduce_sum(mask)",
    after='total = tf.distribute.get_replica_context().all_reduce("sum", tf.reduce_sum(mask))\n'
    "loss = tf.reduce_sum(losses * mask) / total",
)

_UNCHANGED = ("cast", "identity", "squeeze", "stop_gradient", "get_scaled_loss", "scale_loss")
_DIVISIONS = ("divide", "divide_no_nan", "truediv")
_GUARDS = ("maximum", "cast")
_DEEPEST = 24


class _Form(enum.Enum):
    OTHER = "other"
    SUM = "sum"
    SCALED = "scaled"
    MEAN = "is a mean over one replica's batch, and the replicas' gradients are summed"
    PENALTY = "is added by every replica, so it counts once for each"
    LOCAL = "divides by one replica's batch size, and the replicas' gradients are summed"
    TWICE = "scales a loss that is already scaled"
    RATIO = "divides by a sum over one replica's batch"


_CODES = {
    _Form.MEAN: UNSCALED,
    _Form.PENALTY: UNSCALED,
    _Form.LOCAL: LOCAL_DIVISOR,
    _Form.TWICE: SCALED_TWICE,
    _Form.RATIO: RATIO_OF_SUMS,
}
# What a term becomes when it is divided by a size. A form that is not listed stays.
_DIVIDED = {
    Size.REPLICAS: {
        _Form.MEAN: _Form.SCALED,
        _Form.PENALTY: _Form.SCALED,
        _Form.LOCAL: _Form.SCALED,
        _Form.SCALED: _Form.TWICE,
    },
    Size.GLOBAL: {
        _Form.OTHER: _Form.SCALED,
        _Form.SUM: _Form.SCALED,
        _Form.PENALTY: _Form.SCALED,
        _Form.MEAN: _Form.TWICE,
        _Form.SCALED: _Form.TWICE,
    },
    Size.PER_REPLICA: {_Form.OTHER: _Form.LOCAL, _Form.SUM: _Form.LOCAL},
}


@dataclass(frozen=True)
class _Term:
    form: _Form
    node: ast.AST  # What gave it that form.


def badly_scaled(program: Program) -> Iterator[Fault]:
    reader = _Reader(program)
    for node in code_of(program.replica_functions):
        if (
            isinstance(node, ast.Call)
            and receiver(node)
            and last_name(node) in ("gradient", "minimize")
        ):
            loss = argument(node, 0, "target", "loss")
            for term in reader.terms(loss) if loss and not reader.rescales(node) else ():
                if code := _CODES.get(term.form):
                    yield Fault(code, term.node, f"{quoted(term.node)} {term.form.value}.")


class _Reader:
    """Reads a loss as a sum of terms, each with the scaling that it has been given."""

    def __init__(self, program: Program) -> None:
        self._program, self._project, self._sizes = program, program.project, Sizes(program)
        self._read: dict[ast.AST, list[_Term]] = {}

    def rescales(self, gradient: ast.Call) -> bool:
        """Whether the gradients are averaged over the replicas, which makes a plain mean right."""
        carriers = _assigned(statement_of(gradient))
        for node in code_of([function_of(gradient)]):
            if not isinstance(node, ast.Assign | ast.Expr | ast.For):
                continue
            parts = list(own_nodes(node.iter if isinstance(node, ast.For) else node.value))
            if any(isinstance(part, ast.Name) and part.id in carriers for part in parts):
                carriers |= _assigned(node.target if isinstance(node, ast.For) else node)
                if any(map(self._averages, parts)):
                    return True
        return False

    def _averages(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call) and last_name(node) == "all_reduce":
            return "mean" in ast.unparse(argument(node, 0, "reduce_op") or node).lower()
        if last_name(node) in ("assign", "assign_add", "assign_sub"):
            return "VariableAggregation.MEAN" in module_of(node).text
        return self._sizes.of(node) is Size.REPLICAS

    def terms(self, node: ast.AST) -> list[_Term]:
        if node not in self._read:
            self._read[node] = [_Term(_Form.OTHER, node)]  # Ends a cycle.
            self._read[node] = list(dict.fromkeys(self._terms(node) or self._read[node]))
        return self._read[node]

    def _terms(self, node: ast.AST) -> list[_Term] | None:
        match node:
            case ast.BinOp(left=a, op=op, right=b) | ast.AugAssign(target=a, op=op, value=b):
                if isinstance(op, ast.Add | ast.Sub):
                    return self.terms(a) + self.terms(b)
                if isinstance(op, ast.Div):
                    return self._divided(a, b, node)
                return self._multiplied(a, b, node) if isinstance(op, ast.Mult) else None
            case ast.UnaryOp(operand=inner) | ast.Lambda(body=inner):
                return self.terms(inner)
            case ast.Call() if not sources(self._project, node):
                return self._call(node)
        # Of several ways to the value, one that is right gives the benefit of the doubt.
        ways = map(self.terms, sources(self._project, node))
        return min(ways, key=lambda terms: sum(x.form in _CODES for x in terms), default=None)

    def _call(self, call: ast.Call) -> list[_Term] | None:
        name, first = last_name(call), argument(call, 0, "per_example_loss", "input_tensor")
        for made in self._project.made(call.func):
            if keras_name(made.name).startswith("keras.losses."):
                reduction = argument(made.node, None, "reduction")
                spelled = ast.unparse(reduction).lower().strip("'\"") if reduction else "mean"
                averages = spelled.endswith(("mean", "batch_size", "auto"))
                return [_Term(_Form.SCALED, call)] if averages else None
        if first is None:
            return None
        if name in _UNCHANGED:
            return self.terms(first)
        if name in _DIVISIONS and len(call.args) == 2:
            return self._divided(first, call.args[1], call)
        if name == "scale_regularization_loss":
            return _scaled(self.terms(first), Size.REPLICAS, call)
        if name == "compute_average_loss":
            given = argument(call, 2, "global_batch_size")
            size = self._sizes.of(given) if given else None
            return _scaled(
                self.terms(first), size if size is Size.PER_REPLICA else Size.GLOBAL, call
            )
        if (
            name in ("add_n", "sum", "reduce_sum")
            and last_name(first) == "losses"
            and isinstance(first, ast.Attribute)
        ):
            return [_Term(_Form.PENALTY, call)]
        if name in ("reduce_mean", "mean", "reduce_sum", "sum"):
            axis = argument(call, 1, "axis")
            if axis and ast.unparse(axis) not in ("0", "None"):
                return None
            inner = self.terms(first)
            if any(term.form not in (_Form.OTHER, _Form.SUM) for term in inner):
                return inner
            if name.endswith("mean") and self._mentions_replicas(first):
                return None
            return [_Term(_Form.MEAN if name.endswith("mean") else _Form.SUM, call)]
        return None

    def _mentions_replicas(self, node: ast.AST) -> bool:
        nodes = (x for origin in origins(self._project, node) for x in own_nodes(origin))
        return any(self._sizes.of(each) is Size.REPLICAS for each in nodes)

    def _divided(self, loss: ast.expr, divisor: ast.expr, node: ast.AST) -> list[_Term] | None:
        terms = self.terms(loss)
        if size := self._sizes.of(divisor):
            return _scaled(terms, size, node)
        if all(term.form is _Form.SUM for term in terms) and self._is_batch_sum(divisor):
            return [_Term(_Form.RATIO, node)]
        # An unknown divisor may be the number of replicas, but it mends no other fault.
        return [term for term in terms if term.form in (_Form.TWICE, _Form.RATIO)] or None

    def _is_batch_sum(self, node: ast.AST, depth: int = 0) -> bool:
        match origins(self._project, node) if depth < _DEEPEST else []:
            case [ast.BinOp(left=inner, op=ast.Add())]:
                return self._is_batch_sum(inner, depth + 1)
            case [ast.Call(args=[inner, *_]) as call] if last_name(call) in _GUARDS:
                return self._is_batch_sum(inner, depth + 1)
            case [ast.Call() as call]:
                counts = last_name(call) == "count_nonzero"
                return counts or all(term.form is _Form.SUM for term in self.terms(call))
        return False

    def _multiplied(self, a: ast.expr, b: ast.expr, node: ast.AST) -> list[_Term] | None:
        for loss, factor in ((a, b), (b, a)):
            if self._sizes.of(factor):
                return None
            for origin in origins(self._project, factor):
                match origin:
                    case ast.BinOp(left=ast.Constant(), op=ast.Div(), right=divisor):
                        if self._sizes.of(divisor):
                            return self._divided(loss, divisor, node)
        known = [x for x in map(self.terms, (a, b)) if any(t.form is not _Form.OTHER for t in x)]
        return known[0] if len(known) == 1 else None


def _assigned(node: ast.AST) -> set[str]:
    names = (each for each in own_nodes(node) if isinstance(each, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _scaled(terms: list[_Term], size: Size, node: ast.AST) -> list[_Term]:
    forms = _DIVIDED[size]
    return [_Term(forms[term.form], node) if term.form in forms else term for term in terms]
