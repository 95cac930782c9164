"""What `convert` believes of the runtime, which it never imports, is what the runtime has."""

import importlib
import inspect
import json
import runpy

import pytest

from tests.harness.processes import ROOT
from tfmigrate.analysis.catalog import runtime
from tfmigrate.analysis.signatures import parse_signature
from tfmigrate.rules.finish.members import arguments

pytestmark = pytest.mark.tensorflow
SOURCES = ROOT / "runtime/keras_support"


def definitions():
    """Each public name of the support package: the real thing, and what was read of it."""
    for file in sorted(SOURCES.rglob("*.py")):
        parts = file.relative_to(SOURCES).with_suffix("").parts
        name = ".".join(["keras_support", *parts]).removesuffix(".__init__")
        for member, real in vars(importlib.import_module(name)).items():
            if "." in name and not member.startswith("_"):
                yield f"{name}.{member}", real, runtime.look_up(f"{name}.{member}")


@pytest.mark.sweep
def test_the_table_of_keras_is_current():
    made = runpy.run_path(str(ROOT / "scripts/catalog/derive_members.py"))["keras_table"]()
    stored = json.loads(
        (ROOT / "migrate/tfmigrate/analysis/catalog/keras_members.json").read_text()
    )
    for key in ("names", "classes"):
        assert made[key] == stored[key], "Run scripts/catalog/derive_members.py."


def test_every_name_and_member_is_known():
    unknown = []
    for name, real, read in definitions():
        if isinstance(read, runtime.Missing):
            unknown.append(name)
        elif isinstance(read, runtime.Kind):
            lineage = runtime.lineage_of(read)
            public = (x for x in dir(real) if not x.startswith(("__", "_abc", "_api", "_is_")))
            if not runtime.takes_any_name(lineage):
                unknown += [f"{name}.{x}" for x in public if not runtime.find(lineage, x)]
    assert not unknown


def test_parameters_are_those_of_the_real_functions_and_classes():
    compared = 0
    for name, real, read in definitions():
        callee = arguments._callee(read) if isinstance(read, runtime.Kind | runtime.Found) else None
        if callee and callee.found.member.parameters:
            signature = parse_signature(callee.found.member.parameters)
            is_made = inspect.isclass(real) and not issubclass(real, tuple)
            given = inspect.signature(real.__init__ if is_made else real).parameters.values()
            places = [x.name for x in given if x.kind <= x.POSITIONAL_OR_KEYWORD]
            keywords = {x.name for x in given if x.kind is x.KEYWORD_ONLY}
            assert places[is_made:] == list(signature.positional[callee.bound :]), name
            assert keywords <= set(signature.keyword_only), name
            compared += 1
    assert compared > 500
