"""Findings about what a program asks of the things that replace TensorFlow 1's."""

import ast
from typing import NamedTuple

from tfmigrate.findings import Code, Severity

NO_MEMBER = Code(
    "TFM170",
    Severity.ERROR,
    "The replacement lacks a member",
    "The object is now one of Keras 3 or keras_support, which has no such member, or does not let "
    "it be set or called.",
    "Reach the same end through the members that the new class has, then remove the TODO.",
    before="supervisor.loop(60, report)",
)
NO_PARAMETER = Code(
    "TFM171",
    Severity.ERROR,
    "The replacement does not take these arguments",
    "The function is now one of Keras 3 or keras_support, and this call would raise a TypeError.",
    "Pass what the new function takes, then remove the TODO.",
    before="model.fit(x, y, workers=4)",
)
OTHER_MEANING = Code(
    "TFM172",
    Severity.ERROR,
    "A member does not mean what it did",
    "The new object has a member of this name that gives something else, or is not known to give "
    "the same. Or a subclass relies on a part of its old base that the new one does not use.",
    "Check the line against the new class and rewrite it if need be, then remove the TODO.",
    before="shape = variable.op.get_attr('shape')",
)


class Fault(NamedTuple):
    code: Code
    node: ast.AST
    message: str
    remedy: str = ""
