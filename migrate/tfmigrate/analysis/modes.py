"""Decides tests of the Estimator's mode without running them."""

import ast

from tfmigrate.analysis.modules import bindings_of, followed
from tfmigrate.analysis.project import Project

TRAIN, EVAL, PREDICT = "train", "eval", "infer"
Modes = frozenset[str]
ALL_MODES: Modes = frozenset((TRAIN, EVAL, PREDICT))
MODE_NAMES = {TRAIN: "TRAIN", EVAL: "EVAL", PREDICT: "PREDICT"}
_BY_NAME = {name: mode for mode, name in MODE_NAMES.items()}


def mode_constant(project: Project, node: ast.expr) -> str | None:
    node = followed(node)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    owner, _, member = project.name_of(node).rpartition(".")
    return _BY_NAME.get(member) if owner.endswith((".Mode", ".ModeKeys")) else None


class ModeTests:
    """For one function, whose parameter `parameter` is the mode."""

    def __init__(self, project: Project, parameter: ast.arg | None) -> None:
        self.project, self.parameter = project, parameter

    def is_mode(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and bindings_of(node) == [self.parameter]

    def truth(self, node: ast.expr, mode: str) -> bool | None:
        """Whether `node` is true in `mode`; None if more than the mode decides."""
        node = followed(node)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = self.truth(node.operand, mode)
            return None if inner is None else not inner
        if isinstance(node, ast.BoolOp):
            truths = [self.truth(value, mode) for value in node.values]
            decisive = isinstance(node.op, ast.Or)
            return decisive if decisive in truths else None if None in truths else not decisive
        if isinstance(node, ast.IfExp):
            test = self.truth(node.test, mode)
            chosen = node.body if test else node.orelse
            fixed = chosen.value if isinstance(chosen, ast.Constant) else None
            return fixed if test is not None and isinstance(fixed, bool) else None
        if isinstance(node, ast.Compare) and len(node.ops) == 1:
            return self._compared(node.left, node.ops[0], node.comparators[0], mode)
        return None

    def _compared(self, left: ast.expr, op: ast.cmpop, right: ast.expr, mode: str) -> bool | None:
        if self.is_mode(right):
            left, right = right, left
        if not self.is_mode(left) or isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            return None
        listed = getattr(followed(right), "elts", None)
        options = listed if isinstance(op, ast.In | ast.NotIn) else [right]
        modes = [mode_constant(self.project, option) for option in options or []]
        if not modes or None in modes:
            return None
        return (mode in modes) != isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn)

    def true_in(self, node: ast.expr, modes: Modes) -> Modes | None:
        """Those of `modes` in which `node` is true, if the mode alone decides in all of them."""
        truths = {mode: self.truth(node, mode) for mode in modes}
        return None if None in truths.values() else frozenset(m for m in modes if truths[m])
