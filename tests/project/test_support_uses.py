"""A copy of keras_support holds what the project can reach."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = {x.parent.name: x.read_text() for x in sorted(ROOT.glob("samples/*/train.py"))}
OPTIMIZERS = {"optimizers", "proximal", "rmsprop", "schedule"}
IMPORT = "from keras_support import optimizers\n"


def copied(workspace, files):
    workspace.write(files).convert()
    package = workspace / "keras_support"
    return {x.relative_to(package).with_suffix("").as_posix() for x in package.rglob("*.py")}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": IMPORT + "x = optimizers.Adam\n"}, {"optimizers"}),
        ({"a.py": IMPORT + "x = (optimizers\n  .Ftrl)\n"}, {"optimizers", "proximal"}),
        ({"a.py": IMPORT[:-1] + " as o\nx = o.RMSProp\n"}, {"optimizers", "rmsprop"}),
        (
            {"a.py": IMPORT, "b.py": "from a import *\nx = optimizers.Ftrl\n"},
            {"optimizers", "proximal"},
        ),
        ({"a.py": IMPORT + "x = getattr(optimizers, input())\n"}, OPTIMIZERS),
        ({"a.py": IMPORT[:-1] + " as o\nx = vars(o)\n"}, OPTIMIZERS),
        ({"a.py": IMPORT + "x = optimizers.__dict__\n"}, OPTIMIZERS),
        ({"a.py": IMPORT, "b.py": "from a import optimizers as o\nx = o.Ftrl\n"}, OPTIMIZERS),
        ({"a.py": "from keras_support.optimizers import *\nx = Ftrl\n"}, OPTIMIZERS),
    ],
)
def test_a_package_brings_the_members_that_may_be_used(workspace, files, expected):
    modules = {x.partition("optimizers/")[2] for x in copied(workspace, files)}
    assert modules - {"", "__init__", "base_optimizer", "eager_updates"} == expected


def test_a_name_that_is_used_later_is_added_by_the_next_run(workspace):
    copied(workspace, {"a.py": IMPORT + "x = optimizers.Adam\n"})
    assert "optimizers/proximal" in copied(workspace, {"a.py": IMPORT + "x = optimizers.Ftrl\n"})


UNREACHED = """
    _distribute/grouping
    callbacks/warm_start callbacks/step_callbacks callbacks/early_stopping export/ losses/distances
    metrics/class_metrics optimizers/proximal optimizers/rmsprop v1/canned v1/columns v1/graphs
    data/input_functions data/step_iterators v1/rnn v1/scoped_layer v1/slim
"""


@pytest.mark.parametrize(
    ("sample", "more"),
    [("digits_cnn", "v1/ metrics/confusion"), ("sparse_linear", "layers/ metrics/means data/")],
)
def test_a_tutorial_model_does_not_bring_what_it_cannot_reach(workspace, sample, more):
    modules = copied(workspace, {"train.py": SAMPLES[sample]})
    assert "_engine/model" in modules
    assert not [x for x in modules if x.startswith((*UNREACHED.split(), *more.split()))]
