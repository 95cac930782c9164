"""Model functions that are made inside functions, or given values, become top-level classes."""

import textwrap

import pytest

from tests.harness.converting import converted
from tests.rules.estimator.programs import BODY, INPUT, method, squeezed

SIZED = BODY.replace("features, 3", "features, size")
FACTORY = "def build_model_fn({parameters}):\n{before}{function}\n    return model_fn\n"


def model_function(body=SIZED, parameters="features, labels, mode", depth=1):
    text = f"def model_fn({parameters}):\n" + textwrap.indent(body.strip("\n"), "    ")
    return textwrap.indent(text, "    " * depth) + "\n"


def factory(parameters="size", before="", **function):
    return FACTORY.format(parameters=parameters, before=before, function=model_function(**function))


def script(definitions, main):
    main = textwrap.indent(textwrap.dedent(main).strip("\n"), "    ")
    head = "import functools\nimport tensorflow as tf\n"
    return f"{head}{INPUT}\n\n{definitions}\n\ndef main(n):\n{main}\n    model.train(input_fn)\n"


def made(definitions, main, name="main.py"):
    result = converted({name: script(definitions, main)})
    assert not result.errors
    return result


def test_a_factory_s_parameters_become_the_constructor_s():
    main = "model = tf.estimator.Estimator(build_model_fn(n + 1), params={'a': 1})"
    result = made(factory("size, rate=0.5"), main, "run_tagger.py")
    assert "\nclass Tagger(DistributedModel):" in result.text
    assert "self, size, rate=0.5, **kwargs): super().__init__(**kwargs) self.size = size" in (
        method(result, "__init__")
    )
    assert "model = Tagger(n + 1, params={'a': 1})" in result.text
    assert "model_fn" not in result.text and "model_class" not in result.text


def test_a_factory_of_another_file_is_imported_as_its_class():
    main = "model_fn = build_model_fn(size=n)\nprint(1)\nmodel = tf.estimator.Estimator(model_fn)"
    files = {
        "ranking.py": f"import tensorflow as tf\n{factory()}",
        "main.py": script("from ranking import build_model_fn", main),
    }
    text = converted(files).files["main.py"]
    assert "from ranking import RankingModel" in text and "model = RankingModel(size=n)" in text


@pytest.mark.parametrize(
    ("given", "between"),
    [("n", "n += 1"), ("len(n)", "grow(n)"), ("draw()", "draw()"), ("n.size", "n.size = 2")],
)
def test_arguments_that_may_change_are_evaluated_where_they_were(given, between):
    main = f"made = build_model_fn({given})\n{between}\nmodel = tf.estimator.Estimator(made)"
    result = made(factory(), main)
    assert f"made = functools.partial(Model, {given})" in result.text
    assert "model = made()" in result.text


def test_each_call_of_a_factory_makes_its_own_model_and_no_comment_strays():
    main = "old = tf.estimator.Estimator(build_model_fn(1))\n"
    main += "model = tf.estimator.Estimator(build_model_fn(2))"
    result = made(factory(before="    # one\n\n").replace("n model_fn", "n model_fn  # two"), main)
    assert "old = Model(1)" in result.text and "model = Model(2)" in result.text
    assert "# one\n# two\nclass Model(" in result.text


def test_a_class_that_was_alone_in_its_block_leaves_valid_code():
    main = f"size = n\nif n:\n{model_function()}model = tf.estimator.Estimator(model_fn)"
    assert "model = Model(size)" in made("", main).text


def test_an_outer_variable_called_params_is_not_hidden_in_the_constructor():
    function = model_function(BODY.replace("features, 3", "features, params['n']"), depth=0)
    result = made(f"params = {{'n': 2}}\n{function}", "model = tf.estimator.Estimator(model_fn)")
    assert method(result, "__init__").startswith("self, *args, **kwargs):")
    assert "Dense(params['n']" in method(result, "__init__")


def test_a_factory_that_does_more_stays_and_passes_its_variables():
    main = "model = tf.estimator.Estimator(build_model_fn(n))"
    result = made(factory("half", "    size = 2 * half\n"), main)
    assert "\nclass Model(" in result.text
    assert "size = 2 * half return functools.partial(Model, size)" in squeezed(result.text)


def test_a_model_function_inside_main_takes_its_variables_as_arguments():
    main = f"{model_function(depth=0)}size = n * 2\nmodel = tf.estimator.Estimator(model_fn)"
    result = made("", main)
    assert "\nclass Model(" in result.text and "model = Model(size)" in result.text


@pytest.mark.parametrize(
    ("before", "after"),
    [("size = 1", "size = 2"), ("if n:\n    size = 1", ""), ("from sizes import size", "")],
)
def test_a_variable_that_is_not_settled_keeps_the_class_in_its_function(before, after):
    function = model_function(depth=0)
    result = made("", f"{before}\n{function}model = tf.estimator.Estimator(model_fn)\n{after}")
    assert "\n    class Model(" in result.text
    assert any(x.code == "TFM406" and "`size`" in x.message for x in result.findings)


def test_a_setting_does_not_take_a_name_that_keras_uses():
    body = BODY.replace("features, 3", "features, layers[0] * loss_scale, name=name + optimizer")
    main = "model = tf.estimator.Estimator(build_model_fn(n, 1, 'a', 'b'))"
    result = made(factory("layers, loss_scale, name, optimizer", body=body), main)
    for stored in ("layers_ = layers", "name_ = name", "optimizer_ = optimizer", "loss_scale ="):
        assert f"self.{stored}" in result.text


def test_a_network_that_is_passed_in_may_number_layers():
    body = "features = network(features)" + BODY
    main = "model = tf.estimator.Estimator(build_model_fn(n))"
    result = made(factory("network", body=body), main)
    assert "self.logits = scoped.Dense(3)" in result.text


@pytest.mark.parametrize(
    "given",
    [
        "functools.partial(model_fn, size=n)",
        "lambda features, labels, mode: model_fn(features, labels, mode, n)",
    ],
)
def test_what_a_wrapper_passes_goes_to_the_constructor(given):
    function = model_function(parameters="features, labels, mode, size", depth=0)
    result = made(function, f"model = tf.estimator.Estimator({given})")
    assert "model = Model(size=n)" in result.text and "Dense(self.size" in result.text


def test_a_lambda_that_reads_a_later_value_stays():
    function = model_function(parameters="features, labels, mode, size", depth=0)
    given = "lambda features, labels, mode: model_fn(features, labels, mode, n)"
    result = made(function, f"model = tf.estimator.Estimator({given})\nn += 1")
    assert any(x.code == "TFM401" and "it is a lambda" in x.message for x in result.findings)


def test_a_method_becomes_a_class_that_is_given_its_object():
    body = BODY.replace("features, 3", "features, self.size")
    owner = "class Net:\n    size = 2\n\n" + model_function(body, "self, features, labels, mode")
    result = made(owner, "net = Net()\nmodel = tf.estimator.Estimator(net.model_fn)")
    assert "model = NetModel(net)" in result.text and "model_fn" not in result.text
    assert "self.owner.size" in method(result, "call")


def test_a_docstring_loses_what_is_no_longer_true():
    docstring = '''
"""The model function of the ranker.

Args:
    features: Rows of clicks.
    mode: One of the
        ModeKeys.

Returns:
    An EstimatorSpec.
"""'''
    main = "model = tf.estimator.Estimator(build_model_fn(n))"
    before = '    """Returns a `model_fn` for TPUEstimator."""\n'
    result = made(factory(before=before, body=docstring + SIZED), main)
    wanted = '"""The model of the ranker.\n\n    Args:\n        features: Rows of clicks.\n    """'
    assert wanted in result.text and result.text.count('"""') == 2
    assert "TFM405" in result.codes
