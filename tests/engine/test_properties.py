"""Seeded programs in many spellings and layouts convert to the same thing, and lose nothing."""

import ast
import io
import random
import re
import tokenize

import pytest

from tests.harness.converting import converted
from tests.rules.estimator.programs import source

SPELLINGS = [
    ("import tensorflow as tf", "tf."),
    ("import tensorflow.compat.v1 as tf", "tf."),
    ("from tensorflow.compat import v1 as old", "old."),
    ("import tensorflow as tf", "tf.compat.v1."),
    ("import tensorflow as tf\ntf = tf.compat.v1", "tf."),
    ("import tensorflow", "tensorflow."),
]
LAYERS = [
    "net = tf.layers.dense(net, {n}, activation=tf.nn.relu)",
    "net = tf.layers.dense(\n    inputs=net,\n    units={n},\n    name='named{i}')",
    "net = tf.nn.dropout(tf.layers.dense(net, {n}), 1 - params['rate'])",
    "net = tf.layers.dropout(net, 0.5, training=mode == tf.estimator.ModeKeys.TRAIN)",
    "with tf.variable_scope('block{i}'):\n    net = tf.layers.dense(net, {n})",
    "for size in [{n}, 2]:\n    net = tf.layers.dense(net, size)",
    "if params['wide']: net = tf.layers.dense(net, {n})",
    "scale{i} = tf.get_variable('scale{i}', [1]); net = net * scale{i}",
    "if mode == tf.estimator.ModeKeys.TRAIN:\n    net = net + tf.random_normal([{n}])",
    "tf.summary.histogram('net{i}', net)",
    "note{i} = '''two\n  lines, caf\\u00e9 é'''",
]
ENDINGS = [
    """if mode == tf.estimator.ModeKeys.PREDICT:
    return tf.estimator.EstimatorSpec(mode, predictions={'net': net})
loss = tf.reduce_sum(tf.squared_difference(net, labels))
op = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss, tf.train.get_global_step())
return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=op)""",
    """loss = op = scores = None
if mode in (tf.estimator.ModeKeys.TRAIN, tf.estimator.ModeKeys.EVAL):
    loss = tf.losses.mean_squared_error(labels, net)
    scores = {'mae': tf.metrics.mean_absolute_error(labels, net)}
    if mode == tf.estimator.ModeKeys.TRAIN:
        optimizer = tf.train.AdamOptimizer()
        op = optimizer.minimize(loss, global_step=tf.train.get_or_create_global_step())
spec = tf.estimator.EstimatorSpec(mode, net, loss, op, scores)
return spec""",
]
BYSTANDER = "def  odd ( a,b ):\n    return {  'k' :a ,\n      'é':b }  # Left alone."
FIRST_IMPORT = r"#.*\nimport keras_support\.same_data.*\n"  # Comes with comments of its own.


def generated(seed):
    rng = random.Random(seed)
    layers = [x.format(n=rng.randint(1, 9), i=i) for i, x in enumerate(rng.choices(LAYERS, k=5))]
    return source(body="\n".join(["net = features", *layers, rng.choice(ENDINGS)]), head=BYSTANDER)


def respelled(text, spelling):
    imports, prefix = spelling
    return re.sub(r"\btf\.", prefix, text).replace("import tensorflow as tf", imports, 1)


def commented(text, rng):
    """Numbered comments above and behind lines, wherever Python allows one."""
    ends = [
        x for x in _tokens(text) if x.type in (tokenize.NEWLINE, tokenize.NL) and x.line.strip()
    ]
    lines = text.split("\n")
    for number, token in reversed(list(enumerate(ends))):
        row, choice = token.start[0] - 1, rng.random()
        if choice < 0.2 and "#" not in lines[row]:
            lines[row] += f"  # behind {number}"
        elif choice < 0.4 and "'''" not in lines[row]:
            lines.insert(row, re.match(" *", lines[row])[0] + f"# above {number}")
    return "\n".join(lines)


def _tokens(text):
    return list(tokenize.generate_tokens(io.StringIO(text).readline))


def comments(text):
    return sorted(x.string.strip() for x in _tokens(text) if x.type == tokenize.COMMENT)


def definitions(text):
    kinds = ast.FunctionDef | ast.ClassDef
    dumped = [ast.unparse(node) for node in ast.parse(text).body if isinstance(node, kinds)]
    return re.sub(r"\b(old|tensorflow)\.", "tf.", "\n".join(dumped))


@pytest.mark.parametrize("seed", range(18))
def test_every_spelling_converts_alike_and_keeps_its_comments(seed):
    plain = commented(generated(seed), random.Random(seed))
    varied = respelled(plain, SPELLINGS[seed % len(SPELLINGS)])

    expected, result = converted(plain), converted(varied)

    assert not result.errors
    assert definitions(result.text) == definitions(expected.text)
    assert comments(re.sub(FIRST_IMPORT, "", result.text)) == comments(varied)
    assert plain[plain.index("def  odd") : plain.index("# Left alone.")] in result.text
    assert not re.search(r"compat\.v1|\.estimator\b|\.layers\.dense", definitions(result.text))


@pytest.mark.parametrize("unit", ["  ", "\t"])
@pytest.mark.parametrize("seed", range(3))
def test_new_code_follows_the_files_indentation(seed, unit):
    def reindented(text):
        return re.sub(r"^(?:    )+", lambda x: unit * (len(x[0]) // 4), text, flags=re.M)

    result = converted(reindented(generated(seed)))

    assert f"\n{unit}def call(self" in result.text and f"\n{unit * 2}net = features" in result.text
    assert not result.errors


def test_a_string_keeps_its_value_when_its_statement_moves():
    text = source(body="note = '''two\n  lines'''\nprint(note)\nnet = features\n" + ENDINGS[0])
    values = [
        x.value for x in ast.walk(ast.parse(converted(text).text)) if isinstance(x, ast.Constant)
    ]
    assert "two\n      lines" in values


def test_a_name_that_only_looks_like_tensorflows_is_left_alone():
    text = "import mine as tf\n\n\ndef f(x):\n    return tf.layers.dense(tf.to_float(x), 1)\n"
    assert converted(text).text == text
