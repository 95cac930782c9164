"""A fault of ours leaves one file alone, and a rule that gives up leaves no trace."""

import ast
import importlib
import json
from pathlib import PurePosixPath

import pytest

from tests.harness.converting import converted
from tfmigrate.base.conversion import Request
from tfmigrate.commands.convert.converter import convert
from tfmigrate.engine import pipeline
from tfmigrate.engine.registry import Pass
from tfmigrate.passes import PASSES

OLD = "# A comment.\nimport tensorflow as tf\n\ny = tf.log(2.0)\n"
FILES = {"bad.py": OLD, "good.py": OLD, "main.py": "import bad\nimport good\n\nprint(bad.y)\n"}

MODEL = """\
import tensorflow as tf

def input_fn():
    return tf.data.Dataset.from_tensors(([1.0], [3.0])).repeat().batch(4)

def model_fn(features, labels, mode):
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features, 1))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
"""
SUBCLASS = f"""{MODEL}
class Regressor(tf.estimator.Estimator):
    def __init__(self):
        super().__init__(model_fn=model_fn)
"""


def bad_tree(context):
    return context.project.modules[PurePosixPath("bad.py")].tree


def crash_at_once(context):
    for module in context.modules:
        if module.path.name == "bad.py":
            raise KeyError("planted")


def crash_when_deferred(context):
    context.editor(bad_tree(context)).defer(bad_tree(context).body[0], lambda: 1 / 0)


def write_nonsense(context):
    context.editor(bad_tree(context)).replace_statement(bad_tree(context).body[0], "def (")


def convert_with(monkeypatch, rule=None):
    monkeypatch.delenv("TFMIGRATE_DEBUG", raising=False)
    planted = Pass("planted", "", [], whole=[rule] if rule else [])
    place = [each.name for each in PASSES].index("unused_imports")
    passes = [*PASSES[:place], planted, *PASSES[place:]]
    monkeypatch.setattr("tfmigrate.commands.convert.converter.PASSES", passes)
    sources = {PurePosixPath(path): text for path, text in FILES.items()}
    result = convert(Request(sources, source_version="1.15"))
    return result, [str(each.path) for each in result.findings if each.code == "TFM102"]


@pytest.mark.parametrize("rule", [crash_at_once, crash_when_deferred, write_nonsense])
def test_a_fault_costs_one_file_and_blocks_what_imports_it(monkeypatch, rule):
    result, left = convert_with(monkeypatch, rule)
    assert left == ["bad.py"] and list(map(str, result.changed)) == ["good.py"]
    assert [(str(x.path), x.clear) for x in result.entry_points] == [("main.py", False)]


@pytest.mark.parametrize("step", ["version_clues", "tf1_files", "entry_points", "Project"])
def test_a_fault_that_points_at_no_file_leaves_the_group_whole(monkeypatch, step):
    monkeypatch.setattr(pipeline, step, lambda *_: 1 / 0)
    result, left = convert_with(monkeypatch)
    assert left == sorted(FILES) and not result.changed


def test_a_deferred_edit_may_defer_more_in_any_file(monkeypatch):
    def rule(context):
        bad, good = (module.all(ast.Constant)[0] for module in context.modules[:2])

        def in_good():
            context.editor(bad).wrap(bad, "-{}")

        context.editor(bad).defer(bad, lambda: context.editor(good).defer(good, in_good))

    result, left = convert_with(monkeypatch, rule)
    assert not left and "log(-2.0)" in result.changed[PurePosixPath("bad.py")]


@pytest.mark.parametrize("use", ["model = Regressor()", "Regressor().train(input_fn)"])
def test_a_subclass_is_made_under_the_strategy_in_another_file(use):
    main = f"from regressor import Regressor, input_fn\n\n{use}\n"
    result = converted({"main.py": main, "regressor.py": SUBCLASS})
    assert not result.errors
    assert ".scope():\n    model = Regressor()\n" in result.files["main.py"]
    assert result.files["main.py"].count(".scope()") == 1


@pytest.mark.parametrize(
    ("making", "why"),
    [
        ("e = tf.estimator.Estimator(model_fn) if input() else None", "may not run"),
        ("e = tf.estimator.Estimator(model_fn, **eval(input()))", "was not converted"),
        (
            "def make():\n    return tf.estimator.Estimator(model_fn)\n"
            "e = make()\nprint(make().train(input_fn))",
            "within one expression",
        ),
    ],
)
def test_an_estimator_that_stays_keeps_its_function_its_uses_and_its_batch(making, why):
    uses = """
e.train(input_fn, steps=2)
print(e.model_dir)
tf.estimator.train_and_evaluate(
    e, tf.estimator.TrainSpec(input_fn), tf.estimator.EvalSpec(input_fn)
)
"""
    result = converted(MODEL + making + uses)
    assert any(why in finding.message for finding in result.errors)
    for kept in ["def model_fn(", ".batch(4)", *uses.strip().splitlines()]:
        assert kept in result.text
    assert "scope()" not in result.text and "TFM502" not in result.codes


def test_another_estimator_converts_beside_one_that_stays():
    result = converted(
        f"{MODEL}a = input() and tf.estimator.Estimator(model_fn)\na.train(input_fn)\n"
        "b = tf.estimator.Estimator(model_fn)\nb.train(input_fn)\n"
    )
    assert "a.train(input_fn)" in result.text and "b.fit(" in result.text


@pytest.mark.parametrize("step", ["loading.read_source", "plan.rewrite"])
def test_a_fault_in_reading_or_checking_costs_one_file(workspace, monkeypatch, step):
    module, name = step.split(".")
    module = importlib.import_module(f"tfmigrate.project.{module}")
    real = getattr(module, name)
    monkeypatch.delenv("TFMIGRATE_DEBUG", raising=False)
    monkeypatch.setattr(module, name, lambda *x: 1 / 0 if "bad.py" in str(x[:2]) else real(*x))
    report = json.loads(workspace.write(FILES).convert("--format", "json", status=1).stdout)
    assert [(x["code"], x["path"]) for x in report["findings"]] == [("TFM102", "bad.py")]
    assert (workspace / "bad.py").read_text() == OLD != (workspace / "good.py").read_text()


def test_a_session_in_one_of_several_functions_is_never_passed_twice():
    result = converted("""
        import tensorflow as tf

        def show(y):
            with tf.Session() as sess:
                print(sess.run(y))

        def show_twice(y):
            with tf.Session() as sess:
                print(sess.run(y), sess.run(y))

        def main(name):
            y = tf.Variable(2.0) * 3
            {"once": show, "twice": show_twice}[name](y)

        main(input())
    """)
    compile(result.text, "main.py", "exec")
    assert any("one of several" in each.message for each in result.errors)


def test_an_estimator_that_stayed_converts_with_its_strategy_once_it_is_mended():
    config = "config = tf.estimator.RunConfig(train_distribute=tf.distribute.MirroredStrategy())\n"
    making = "e = input() and tf.estimator.Estimator(model_fn, config=config)\ne.train(input_fn)\n"
    first = converted(MODEL + config + making)
    lines = first.text.replace("input() and ", "").splitlines(keepends=True)
    second = converted("".join(line for line in lines if "TODO" not in line))
    assert first.errors and not second.errors
    assert 'replica_math="mirrored"' in second.text and "num_replicas_in_sync" in second.text
