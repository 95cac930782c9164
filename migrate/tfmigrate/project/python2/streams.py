"""Python 2 had one kind of file for text and bytes. Now `pickle` needs bytes, and `csv` text."""

import ast

from tfmigrate.analysis.modules import reaching
from tfmigrate.analysis.node_forms import keyword_value, positional
from tfmigrate.analysis.tracer import bound_to
from tfmigrate.project.python2.port import Port, called_builtin
from tfmigrate.project.splicing import Splice

_PICKLES = ("pickle", "cPickle", "pkl")
_CSV = ("csv.reader", "csv.writer", "csv.DictReader", "csv.DictWriter")


def port_streams(port: Port) -> None:
    modes: dict[ast.Call, bool] = {}  # Whether each file is to be binary.
    for call in port.all(ast.Call):
        name = ast.unparse(call.func)
        module, _, function = name.partition(".")
        if module in _PICKLES and function in ("load", "dump"):
            modes |= dict.fromkeys(_openings(positional(call, function == "dump")), True)
        elif name in _CSV or name == "json.dump":
            modes |= dict.fromkeys(_openings(positional(call, name == "json.dump")), False)
        loads = module in _PICKLES and function in ("load", "loads")
        if loads and len(call.args) == 1 and not call.keywords:
            # The one encoding that takes any text and array of Python 2.
            _append(port, call, f"encoding={port.quote}latin1{port.quote}")
    for opening, binary in modes.items():
        mode = positional(opening, 1) or keyword_value(opening, "mode")
        if mode is None and binary and not opening.keywords:
            _append(port, opening, f"{port.quote}rb{port.quote}")
        elif isinstance(mode, ast.Constant) and isinstance(mode.value, str):
            new = mode.value.replace("b", "").replace("t", "") + "b" * binary
            if ("b" in mode.value) != binary:
                port.replace(mode, f"{port.quote}{new}{port.quote}")


def _append(port: Port, call: ast.Call, argument: str) -> None:
    end = port.span(call)[1] - 1
    has_comma = "," in port.text[port.span(call.args[-1])[1] : end]
    port.edits.append(Splice(end, end, f"{'' if has_comma else ','} {argument}"))


def _openings(stream: ast.expr | None) -> list[ast.Call]:
    bindings = reaching(stream) if isinstance(stream, ast.Name) else []
    given = (each.node for each in map(bound_to, bindings) if each and not each.steps)
    calls = (each for each in (stream, *given) if isinstance(each, ast.Call) and each.args)
    return [call for call in calls if called_builtin(call) in ("open", "file")]
