"""The part of a result that may leave the machine: our own words, code locations and numbers.

A program's errors, output, data and arguments may hold secrets, and nothing can tell which do. So
nothing is searched for: a new result is built from what is known to be ours. Text is ours if it
stands word for word in this package's source, which no later note or cause can forget to declare.
"""

import ast
import builtins
import functools
import re
from collections.abc import Collection
from pathlib import Path

from tfmigrate.commands.verify.result import Difference, Failure, Result

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*(?:e[-+]\d+)?")
_SENTENCE_END = re.compile(r"(?<=\.)\s+")
_LOCATION = re.compile(r".+:\d+")
_UNNAMED = {
    "gradient": "the gradient of a variable",
    "update": "the update of a variable",
    "slot": "the update of an optimizer's slot",
    "statistics": "the update of a moving statistic",
    "variable": "the model's variable",
    "initializer": "the first value of a variable",
    "restore": "the restored value of a variable",
    "input": "the model's input",
    "output": "the model's output",
    "metric": "the value of a metric",
    "export": "the export's signature",
    "import": "the import",
    "tests": "the test",
    "printed": "the program's printed result",
}


def published(result: Result, variables: Collection[str] = ()) -> Result:
    """Of the names that the programs gave at run time, only `variables` are kept."""
    doubt = _own_sentences(result.doubt) or "The report on the terminal says why."
    return Result(
        result.tolerances,
        workers=result.workers,
        replicas=result.replicas,
        numbers=result.numbers,
        runtimes=result.runtimes,
        differences=[_difference(each, variables) for each in result.differences],
        failure=result.failure and _failure(result.failure),
        doubt=result.doubt and doubt,
        notes=list(dict.fromkeys(filter(None, map(_own_sentences, result.notes)))),
        noise_gradients=[name for name in result.noise_gradients if name in variables],
        compared=result.compared,
        largest_errors=result.largest_errors,
        losses=result.losses,
        update_errors={name: x for name, x in result.update_errors.items() if name in variables},
    )


def _difference(found: Difference, variables: Collection[str]) -> Difference:
    subject = found.subject
    if subject not in variables and not (subject.startswith("the ") and subject in _literals()):
        subject = _UNNAMED.get(found.kind, "the program")
    # The numbers in a detail are values from the data, or from what the program printed.
    plain = "fails" if found.kind in ("error", "import", "tests") else "differs"
    return Difference(
        found.kind,
        found.where if _own_words(found.where) else "a point that the terminal's report names",
        subject,
        found.detail if found.detail in _literals() else plain,
        _own_sentences(found.cause),
        found.step,
        found.error,
        _location(found.original_line),
        _location(found.converted_line),
    )


def _failure(failure: Failure) -> Failure:
    name = failure.error.partition(":")[0].strip()
    kind = getattr(builtins, name, None)
    standard = isinstance(kind, type) and issubclass(kind, BaseException)
    error = name if standard else _own_sentences(failure.error) or "an error"
    return Failure(failure.side, error, _location(failure.line))


def _location(line: str) -> str:
    return line if _LOCATION.fullmatch(line) else ""


def _own_sentences(text: str) -> str:
    sentences = _SENTENCE_END.split(text.strip())
    return " ".join(x for x in sentences if _NUMBER.sub("0", x) in _sentence_forms())


def _own_words(text: str) -> bool:
    return all(word.isdecimal() or word in _words() for word in _NUMBER.sub("0", text).split())


@functools.cache
def _sentence_forms() -> frozenset[str]:
    parts = (part for text in _literals() for part in _SENTENCE_END.split(text.strip()))
    return frozenset(_NUMBER.sub("0", x) for x in parts if x[:1].isupper() and x.endswith("."))


@functools.cache
def _words() -> frozenset[str]:
    return frozenset(word for text in _literals() for word in text.split())


@functools.cache
def _literals() -> frozenset[str]:
    files = Path(__file__).parents[1].rglob("*.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    return frozenset(_text(x) for x in nodes if isinstance(x, ast.Constant | ast.JoinedStr))


def _text(node: ast.expr) -> str:
    """In an f-string, a field with a number's format reads as 0, and any other matches nothing."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_text, node.values))
    if isinstance(node, ast.FormattedValue):
        return "0" if node.format_spec and _text(node.format_spec).endswith("g") else "\0"
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
