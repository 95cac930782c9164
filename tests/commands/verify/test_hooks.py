"""The probes reach keras_support through its hooks and its public names alone."""

import ast
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.commands.verify import programs
from tfmigrate.commands.verify import probes
from tfmigrate.commands.verify.probes import converted
from tfmigrate.commands.verify.result import Verdict

PROBES = {path.name: path.read_text() for path in Path(probes.__file__).parent.glob("*.py")}
SUPPORT = Path(__file__).parents[3] / "runtime" / "keras_support"
HOOKS = ast.parse((SUPPORT / "_core" / "hooks.py").read_text())


def declared(name):
    (value,) = (x.value for x in HOOKS.body if ast.unparse(x).startswith(f"{name} = "))
    return ast.literal_eval(value)


def test_the_probe_listens_to_each_hook_and_the_runtime_calls_each():
    (observer,) = (x for x in HOOKS.body if isinstance(x, ast.ClassDef))
    sources = "".join(path.read_text() for path in SUPPORT.rglob("*.py"))
    called = set(re.findall(r"hooks\.observer\.(\w+)\(", sources))
    listened = set(converted.Probe(SimpleNamespace(), print).hooks)
    assert {method.name for method in observer.body} == called == listened
    assert declared("VERSION") == converted.HOOKS_VERSION


def test_no_probe_names_another_module_of_the_runtime():
    text = "".join(PROBES.values())
    assert set(re.findall(r"keras_support(\.\w[\w.]*)", text)) == {"._core.hooks"}
    assert not re.findall(r"\b_(?:engine|distribute|private)\b", text)
    assert set(re.findall(r"self\.hooks\.(\w+)", text)) <= set(declared("__all__"))


@pytest.mark.parametrize("name", sorted(x for x in PROBES if x.startswith("converted")))
def test_no_probe_touches_a_private_member_or_patches_the_runtime(name):
    of_tensorflow = {"_id", "_update_input", "_batch", "_unbatch"}
    for node in ast.walk(ast.parse(PROBES[name])):
        if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
            assert ast.unparse(node.value) == "self" or node.attr in of_tensorflow, node.attr
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "wrap":
            assert ast.unparse(node.args[0]).startswith("keras.")


def test_a_pointer_to_the_copy_is_not_taken_for_an_older_release(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras_support", SimpleNamespace(__version__="0.2.0"))
    probe, refused = converted.Probe(SimpleNamespace(), print), []
    monkeypatch.setattr(probe, "_refuse", refused.append)
    probe.check_release(SimpleNamespace(__name__="keras_support"))
    assert not refused


@pytest.mark.tensorflow
def test_an_older_copy_is_named_with_the_remedy(tmp_path, monkeypatch, warm):
    def add_old_support(folder):
        (folder / "keras_support").mkdir()
        (folder / "keras_support" / "__init__.py").write_text('"""Of the first release."""\n')

    monkeypatch.setattr(programs, "add_support", add_old_support)
    result = programs.follow(tmp_path, "halves")
    assert result.verdict not in (Verdict.PARITY, Verdict.DIFFERENT)
    assert "in keras_support, is of release 0.1.0" in result.doubt
    assert "`tfmigrate convert` again" in result.doubt
