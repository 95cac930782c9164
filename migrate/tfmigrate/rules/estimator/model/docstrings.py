"""Rewords the docstring of a model function or its factory for the class that it becomes."""

import ast
import re

from tfmigrate.base.findings import Code, Severity
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context

OUTDATED_WORDS = Code(
    "TFM405",
    Severity.NOTE,
    "A docstring or a comment spoke of the Estimator",
    "A model function is now a class, which takes no mode and returns no spec. Its docstring "
    "lost what it said of those. Comments are never changed.",
    "Read it, and reword what no longer holds.",
)

_SPEC = re.compile(r"Estimator ?Spec|estimator spec|ModelFnOps")
_LITERAL = re.compile(r"""([rRuU]?("{3}|'{3}|"|'))(.*)\2""", re.DOTALL)
_RESULT = re.compile(r"\s*([:@](returns?|rtype)\b|Returns?\s*(:|$))")
_MODE = re.compile(r"\s*([:@](param|type) )?mode\s*(\(.*\)\s*)?:")
_HEADING = re.compile(r"\s*([:@]\w|[A-Z][\w ]*:\s*$)")
_ENTRY = re.compile(r"\s*([:@]\w|[\w *]+(\(.*\)\s*)?:)")
_WORDING = (
    (r"^(\s*)Returns? (?:an? |the )?(?=.*model[_ ]f)", r"\1The "),
    (r" (?:for|of|to be used (?:by|with)) (?:an? |the )?`?[\w.]*Estimator\b`?(?=\.|\s*$)", ""),
    (r"`?(?<![\w.])_?model_fn\b`?(?: closure| function)?", "model"),
    (r"\b([mM]odel) [fF]unction\b", r"\1"),
)
_BOILERPLATE = re.compile(r"(\W|\b(an?|the|builds?|creates?|defines?|model|\w*estimator)\b)*", re.I)


def docstring_for_class(context: Context, function: ast.FunctionDef) -> str:
    """The literal, or "" if nothing of it is left. Its lines keep their indentation."""
    if ast.get_docstring(function) is None:
        return ""
    literal = context.text(function.body[0])
    parts = _LITERAL.fullmatch(literal)
    if parts is None or parts[2] in parts[3]:
        return literal
    lines = parts[3].split(texts.STRING_NEWLINE)
    closing = [lines.pop()] if len(lines) > 1 and not lines[-1].strip() else []
    kept = _without_entries(lines)
    summary = next((row for row, line in enumerate(kept) if line.strip()), None)
    if summary is not None:
        kept[summary] = _reworded(kept[summary])
    if kept == lines:
        return literal
    context.report(OUTDATED_WORDS, function.body[0], "the docstring was reworded for the class")
    while kept and not kept[-1].strip():
        kept.pop()
    if _BOILERPLATE.fullmatch(" ".join(kept)):
        return ""
    ending = closing if len(kept) > 1 else []
    text = texts.STRING_NEWLINE.join([*kept, *ending])
    return parts[1] + text + " " * text.endswith(("\\", parts[2][0])) + parts[2]


def _reworded(summary: str) -> str:
    for pattern, new in _WORDING:
        summary = re.sub(pattern, new, summary)
    return summary


def _without_entries(lines: list[str]) -> list[str]:
    """All but the section on the result, and the entry for `mode`."""
    kept: list[str] = []
    depth, is_section = None, False  # Of what is being left out.
    for row, line in enumerate(lines):
        if depth is not None:
            deeper = len(texts.leading_space(line)) > depth
            starts = _HEADING if is_section else _ENTRY
            runs_on = lines[row - 1].strip() and not starts.match(line)
            if (deeper or runs_on) if line.strip() else is_section:
                continue
        is_section = bool(row and _RESULT.match(line))
        depth = len(texts.leading_space(line)) if is_section or _MODE.match(line) else None
        kept += [line] if depth is None else []
    return kept


def report_mentions(context: Context, function: ast.FunctionDef, code: str) -> None:
    """`code` is the class that `function` became."""
    said = [comment for _, comment in texts.comments(code)] + re.findall(r'""".*?"""', code)
    if mentions := [text for text in said if _SPEC.search(text)]:
        count = "a comment or docstring speaks" if len(mentions) == 1 else "comments speak"
        context.report(OUTDATED_WORDS, function, f"in {function.name}, {count} of a spec")
