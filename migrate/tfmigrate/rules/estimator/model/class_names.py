"""Names a model's class after its function, its factory, its variable or its file."""

import ast
import re
from collections.abc import Iterator

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.flow import is_method
from tfmigrate.analysis.modules import function_of, module_of, parent
from tfmigrate.analysis.node_forms import assigned_name
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Context

# Words of a factory's or a file's name that say nothing about the model.
_EMPTY_WORDS = frozenset(
    """
    and another app build builder create custom demo estimator eval evaluate example experiment
    factory fn func function gen generate get init lib main make model models my net other run
    runner sample script simple single task tensorflow test tf tpu train trainer training util utils
    with worker wrapper
    """.split()
)
_STANDALONE = ("Classifier", "Regressor", "er")


def class_name(context: Context, function: ast.FunctionDef) -> str:
    """A name that is free in every file that may come to write it."""
    project, module = context.project, module_of(function)
    if is_method(function):
        name = f"{_capitalized([parent(function).name.strip('_')]).removesuffix('Model')}Model"
    else:
        stem = _capitalized(next(filter(None, _descriptions(project, function)), []))
        name = stem if stem.endswith(_STANDALONE) else f"{stem.removesuffix('Model')}Model"
    words = (function.name, getattr(function_of(function), "name", function.name))
    users = [x for word in words for x in project.mentioning(word) if module in project.near(x)]
    generated = context.run.generated_names
    taken = [x.identifiers | generated.get(x.path, set()) for x in [module, *users]]
    options = (name, f"Keras{name}", *(f"{name}{number}" for number in range(2, 99)))
    name = next(option for option in options if not any(option in names for names in taken))
    generated.setdefault(module.path, set()).add(name)
    return name


def _descriptions(project: Project, function: ast.FunctionDef) -> Iterator[list[str]]:
    """The words of each name that may say what the model is, the most telling first."""
    own = re.sub(r"_?(model_?)?(fn|func|function)\b|_?model\b", "", function.name.lower())
    yield [word for word in own.split("_") if word]
    in_file = _telling(module_of(function).path.stem)
    factory = getattr(function_of(function), "name", "")
    if re.search("model|estimator", factory, re.IGNORECASE):
        words = _telling(re.sub(r"Estimator$", "", factory))
        yield in_file + words if re.fullmatch(r"v\d+", "".join(words)) else words
    yield _variable_name(project, function)
    yield in_file if len(in_file) < 3 else []


def _telling(name: str) -> list[str]:
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", name)
    return [word for word in words if word.lower() not in _EMPTY_WORDS and len(word) > 1]


def _capitalized(words: list[str]) -> str:
    return "".join(x[:1].upper() + x[1:] for word in words for x in word.split("_"))


def _variable_name(project: Project, function: ast.FunctionDef) -> list[str]:
    """What the program calls the Estimator, if that says more than "estimator"."""
    found = estimators(project)
    for site in found.sites:
        functions = project.functions(found.model_function_of(site))
        target = assigned_name(parent(site))
        if target and any(x.node is function for x in functions):
            name = re.sub(r"_?(estimator|model)", "", target.id.lower())
            return [name] if len(name) > 3 and _telling(name) else []
    return []
