import pytest

from tests.restructure.programs import BODY, MAIN, method, program, squeezed

LOOP = "for name in {}:\n    tf.get_variable(name, [1])"


@pytest.mark.parametrize(
    ("head", "iterated", "expected"),
    [
        ("NAMES = {'a', 'b'}", "NAMES", "for name in sorted(NAMES):"),
        ("NAMES = set(load())", "NAMES", "for name in in_fixed_order(NAMES):"),
        ("NAMES = list({'a', 'b'})", "NAMES", "NAMES = list(sorted({'a', 'b'}))"),
        ("SIZES = {n: 1 for n in {'a', 'b'}}", "SIZES.keys()", "for n in sorted({'a', 'b'})}"),
        (
            "import os\nP = dict(names=os.listdir('.'))",
            "params['names']",
            "sorted(params['names'])",
        ),
    ],
)
def test_an_unordered_source_of_variables_is_sorted(head, iterated, expected):
    result = program(body=LOOP.format(iterated) + BODY, head=head)
    assert expected in result.text and "TFM507" in result.codes


@pytest.mark.parametrize(
    "head", ["NAMES = {'b': 1, 'a': 2}", "NAMES = ['b', 'a']", "NAMES = {8, 1}"]
)
def test_an_order_that_is_part_of_the_model_is_kept(head):
    assert "sorted" not in program(body=LOOP.format("NAMES") + BODY, head=head).text


@pytest.mark.parametrize(
    ("shuffle", "expected"),
    [
        ("shuffle(9)", "shuffle(9, seed=shared_seed())"),
        ("shuffle(9, seed=FLAGS.seed)", "shuffle(9, seed=shared_seed(FLAGS.seed))"),
        ("shuffle(9, 3)", "shuffle(9, 3)"),
    ],
)
def test_workers_shuffle_alike(shuffle, expected):
    inputs = f"def input_fn():\n    return tf.data.Dataset.range(9).{shuffle}.batch(2)"
    assert expected in squeezed(program(inputs=inputs).text)


@pytest.mark.parametrize(
    ("loss", "wrapped"),
    [
        ("tf.reduce_mean(logits) * 2", 0),
        ("tf.reduce_mean(tf.reduce_sum(logits, axis=1))", 0),
        ("tf.nn.l2_loss(tf.get_variable('w', [1]))", 0),
        ("tf.reduce_sum(logits)", 1),
        ("tf.sqrt(tf.reduce_mean(logits))", 1),
        ("tf.reduce_sum(logits * labels) / tf.reduce_sum(labels)", 2),
    ],
)
def test_what_is_not_a_plain_mean_spans_the_replicas(loss, wrapped):
    body = BODY.replace("tf.losses.sparse_softmax_cross_entropy(labels, logits)", loss)
    assert method(program(body=body), "compute_loss").count("over_replicas(") == wrapped


def test_in_batch_negatives_are_reported():
    loss = "tf.losses.softmax_cross_entropy(tf.eye(8), tf.matmul(logits, labels, transpose_b=True))"
    body = BODY.replace("tf.losses.sparse_softmax_cross_entropy(labels, logits)", loss)
    assert "TFM509" in program(body=body).codes


def test_the_strategy_follows_tf_config_and_precedes_ops():
    main = "os.environ['TF_CONFIG'] = config()\nscale = tf.constant(1)" + MAIN
    text = squeezed(program(main=main, head="import os").text)
    assert "config() strategy = multi_worker_strategy() scale = tf.constant(1)" in text


def test_a_module_level_op_gets_the_strategy_before_it():
    assert (
        "multi_worker_strategy()\nONE = tf.constant(1)" in program(head="ONE = tf.constant(1)").text
    )


def test_settings_that_come_after_an_op_are_manual_work():
    main = "scale = tf.constant(1)\nos.environ['TF_CONFIG'] = config()" + MAIN
    assert [each.code for each in program(main=main, head="import os").errors] == ["TFM510"]


def test_the_programs_own_writes_are_reported():
    assert "TFM506" in program(main=MAIN + "open('out.txt', 'w').write('x')").codes


def test_a_cluster_that_the_estimator_never_saw_is_only_reported():
    result = program(main=MAIN + "os.environ['TF_CONFIG'] = config()", head="import os")
    assert "TFM511" in result.codes and not result.errors
