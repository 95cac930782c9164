"""Reads a loss as a sum of terms, each with the scaling that it has been given."""

import ast
import enum
from dataclasses import dataclass

from tfmigrate.analysis.batch_sizes import Size, Sizes
from tfmigrate.analysis.call_graph import CallGraph
from tfmigrate.analysis.node_forms import argument, last_name
from tfmigrate.analysis.project import own_nodes

_UNCHANGED = ("cast", "identity", "squeeze", "stop_gradient", "get_scaled_loss", "scale_loss")
_DIVISIONS = ("divide", "divide_no_nan", "truediv", "div_no_nan", "true_divide")
_GUARDS = ("maximum", "cast", "clip_by_value", "stop_gradient")
_DEEPEST = 24


class Form(enum.Enum):
    OTHER = "other"
    SUM = "sum"
    SCALED = "scaled"
    MEAN = "is a mean over one replica's batch, and the replicas' gradients are summed"
    PENALTY = "is added by every replica, so it counts once for each"
    LOCAL = "divides by one replica's batch size, and the replicas' gradients are summed"
    TWICE = "scales a loss that is already scaled"
    RATIO = "divides by a sum over one replica's batch"


_RIGHT = (Form.OTHER, Form.SUM, Form.SCALED)
# What a term becomes when it is divided by a size. A form that is not listed stays.
_DIVIDED = {
    Size.REPLICAS: {
        Form.MEAN: Form.SCALED,
        Form.PENALTY: Form.SCALED,
        Form.LOCAL: Form.SCALED,
        Form.SCALED: Form.TWICE,
    },
    Size.GLOBAL: {
        Form.OTHER: Form.SCALED,
        Form.SUM: Form.SCALED,
        Form.PENALTY: Form.SCALED,
        Form.MEAN: Form.TWICE,
        Form.SCALED: Form.TWICE,
    },
    Size.PER_REPLICA: {Form.OTHER: Form.LOCAL, Form.SUM: Form.LOCAL},
}


@dataclass(frozen=True)
class Term:
    form: Form
    node: ast.AST  # What gave it that form.


class LossReader:
    def __init__(self, program: CallGraph, sizes: Sizes) -> None:
        self._program, self._sizes = program, sizes
        self._read: dict[ast.AST, list[Term]] = {}

    def terms(self, node: ast.AST) -> list[Term]:
        if node not in self._read:
            self._read[node] = [Term(Form.OTHER, node)]  # Ends a cycle.
            self._read[node] = list(dict.fromkeys(self._terms(node) or self._read[node]))
        return self._read[node]

    def _terms(self, node: ast.AST) -> list[Term] | None:
        match node:
            case ast.BinOp(left=a, op=op, right=b) | ast.AugAssign(target=a, op=op, value=b):
                if isinstance(op, ast.Add | ast.Sub):
                    return self.terms(a) + self.terms(b)
                if isinstance(op, ast.Div):
                    return self._divided(a, b, node)
                return self._multiplied(a, b, node) if isinstance(op, ast.Mult) else None
            case ast.UnaryOp(operand=inner) | ast.Lambda(body=inner):
                return self.terms(inner)
            case ast.ListComp() | ast.GeneratorExp() if _is_over_weights(node):
                return [Term(Form.PENALTY, node)]
            case ast.ListComp(elt=inner) | ast.GeneratorExp(elt=inner):
                return self.terms(inner)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [term for item in items for term in self.terms(item)]
            case ast.Attribute(attr="losses") if not self._program.sources(node):
                return [Term(Form.PENALTY, node)]
            case ast.Call() if not self._program.sources(node):
                return self._call(node)
        ways = [self.terms(source) for source in self._program.sources(node)]
        # A branch that only adds a term is judged with it. Otherwise one right way is enough.
        ways = [way for way in ways if not any(set(way) < set(other) for other in ways)]
        return min(ways, key=lambda terms: sum(x.form not in _RIGHT for x in terms), default=None)

    def _call(self, call: ast.Call) -> list[Term] | None:
        name = last_name(call)
        first = argument(call, 0, "per_example_loss", "input_tensor", "x", "regularization_loss")
        if objects := [x.node for x in self._program.makers(call.func) if self._is_loss(x.node)]:
            return [Term(Form.SCALED, call)] if all(map(self._averages, objects)) else None
        if name == "compute_loss" and not self._program.callees(call.func):
            return [Term(Form.SCALED, call)]
        if first is None:
            return None
        if name in _UNCHANGED:
            return self.terms(first)
        if name in ("add", "subtract", "multiply", *_DIVISIONS) and len(call.args) == 2:
            if name in ("add", "subtract"):
                return self.terms(first) + self.terms(call.args[1])
            combine = self._multiplied if name == "multiply" else self._divided
            return combine(first, call.args[1], call)
        if name == "scale_regularization_loss":
            return _scaled(self.terms(first), Size.REPLICAS, call)
        if name == "compute_average_loss":
            given = argument(call, 2, "global_batch_size")
            size = self._sizes.of(given) if given else None
            divisor = size if size is Size.PER_REPLICA else Size.GLOBAL
            return _scaled(self.terms(first), divisor, call)
        if name == "l2_loss" and self._is_weight(first):
            return [Term(Form.PENALTY, call)]
        if name == "sqrt" and all(term.form is Form.MEAN for term in self.terms(first)):
            return self.terms(first)
        if name in ("reduce_mean", "mean", "reduce_sum", "sum", "add_n"):
            return self._reduced(call, first)
        return None

    def _reduced(self, call: ast.Call, operand: ast.expr) -> list[Term] | None:
        axis, is_mean = argument(call, 1, "axis"), last_name(call).endswith("mean")
        if axis and ast.unparse(axis) not in ("0", "[0]", "(0,)", "None"):
            return None
        inner = self.terms(operand)
        if is_mean and all(map(self._scales_each_example, inner)):
            return [Term(Form.TWICE, call)]
        if any(term.form not in (Form.OTHER, Form.SUM) for term in inner):
            return [Term(x.form, call) if x.node is operand else x for x in inner]
        if last_name(call) == "add_n" or (is_mean and self._mentions_replicas(operand)):
            return None
        squared = getattr(operand, "args", []) if last_name(operand) in ("square", "abs") else []
        if any(map(self._is_weight, squared)):
            return [Term(Form.PENALTY, call)]
        return [Term(Form.MEAN if is_mean else Form.SUM, call)]

    def _scales_each_example(self, term: Term) -> bool:
        if term.form is not Form.SCALED or not isinstance(term.node, ast.BinOp):
            return False
        is_division = isinstance(term.node.op, ast.Div)
        return is_division and all(x.form is Form.OTHER for x in self.terms(term.node.left))

    def _is_weight(self, node: ast.AST) -> bool:
        made = (last_name(maker.node) for maker in self._program.makers(node))
        return any(name in ("Variable", "add_weight", "kernel") for name in made)

    def _is_loss(self, maker: ast.AST) -> bool:
        return self._program.is_a(maker, "losses")

    def _averages(self, maker: ast.AST) -> bool:
        """Whether a Keras loss object takes a mean, which it then scales for the replicas."""
        if any("reduction" in ast.unparse(each) for each in self._program.constructors(maker)):
            return False
        spelled = map(ast.unparse, self._program.values_of(argument(maker, None, "reduction")))
        return all(x.lower().strip("'").endswith(("mean", "batch_size", "auto")) for x in spelled)

    def _mentions_replicas(self, node: ast.AST) -> bool:
        nodes = (x for origin in self._program.values_of(node) for x in own_nodes(origin))
        return any(self._sizes.of(each) is Size.REPLICAS for each in nodes)

    def _divided(self, loss: ast.expr, divisor: ast.expr, node: ast.AST) -> list[Term] | None:
        terms, size = self.terms(loss), self._sizes.of(divisor)
        forms = {term.form for term in terms}
        if size is None and forms == {Form.SUM} and self._counts_examples(divisor):
            size = Size.PER_REPLICA
        if size is None and "all_reduce" in map(last_name, self._program.values_of(divisor)):
            size = Size.GLOBAL if forms == {Form.SUM} else None
        if size:
            return _scaled(terms, size, node)
        if forms & {Form.SUM, Form.MEAN} and self._is_batch_sum(divisor):
            return [Term(Form.RATIO, node)]
        # An unknown divisor may be the number of replicas, but it mends no other fault.
        return [term for term in terms if term.form in (Form.TWICE, Form.RATIO)] or None

    def _counts_examples(self, node: ast.AST) -> bool:
        match self._program.values_of(node):
            case [ast.Call(args=[inner, *_]) as call] if last_name(call) in ("cast", "float"):
                return self._counts_examples(inner)
            case [ast.Call(args=[shape]) as call] if last_name(call) in ("reduce_prod", "prod"):
                return last_name(shape) == "shape"
            case [ast.Call() as call]:
                return self._program.called(call) in ("builtins.len", "tf.size", "keras.ops.size")
        return False

    def _is_batch_sum(self, node: ast.AST, depth: int = 0) -> bool:
        match self._program.values_of(node) if depth < _DEEPEST else []:
            case [ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right)]:
                return any(self._is_batch_sum(side, depth + 1) for side in (left, right))
            case [ast.Call(args=given) as call] if last_name(call) in _GUARDS:
                return any(self._is_batch_sum(each, depth + 1) for each in given[:2])
            case [ast.Call() as call]:
                sums = all(term.form in (Form.SUM, Form.MEAN) for term in self.terms(call))
                return sums or last_name(call) == "count_nonzero"
        return False

    def _multiplied(self, a: ast.expr, b: ast.expr, node: ast.AST) -> list[Term] | None:
        for loss, factor in ((a, b), (b, a)):
            for origin in self._program.values_of(factor):
                match origin:
                    case ast.BinOp(left=ast.Constant(), op=ast.Div(), right=divisor):
                        if self._sizes.of(divisor):
                            return self._divided(loss, divisor, node)
            if size := self._sizes.of(factor):
                is_scaled = all(term.form is Form.SCALED for term in self.terms(loss))
                return [Term(Form.LOCAL, node)] if is_scaled and size is Size.REPLICAS else None
        known = [x for x in map(self.terms, (a, b)) if any(t.form is not Form.OTHER for t in x)]
        return known[0] if len(known) == 1 else None


def _is_over_weights(comprehension: ast.ListComp | ast.GeneratorExp) -> bool:
    return last_name(comprehension.generators[0].iter).endswith(("variables", "_weights"))


def _scaled(terms: list[Term], size: Size, node: ast.AST) -> list[Term]:
    forms = _DIVIDED[size]
    return [Term(forms[term.form], node) if term.form in forms else term for term in terms]
