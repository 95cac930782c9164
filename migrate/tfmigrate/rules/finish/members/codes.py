"""Findings about what a program asks of the things that replace TensorFlow 1's."""

import ast
from typing import NamedTuple

from tfmigrate.base.findings import Code, Severity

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


class Fault(NamedTuple):
    code: Code
    node: ast.AST
    message: str
    remedy: str = ""
