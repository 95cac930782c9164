import pytest

from tests.harness.converting import converted
from tests.harness.processes import add_support, results
from tests.harness.record_programs import RECORDINGS
from tests.rules.estimator.programs import BODY, MAIN, program, source, squeezed
from tfmigrate.rules.distribution.first_ops import may_run_an_op

LOOP = "for name in {}:\n    tf.get_variable(name, [1])"


@pytest.mark.parametrize(
    ("head", "iterated", "expected"),
    [
        ("NAMES = {'a', 'b'}", "NAMES", "for name in sorted(NAMES)"),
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
    assert expected in result.text.replace("self.params", "params") and "TFM507" in result.codes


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
    "loss",
    [
        "tf.reduce_sum(logits * labels) / tf.reduce_sum(labels)",
        "tf.reduce_sum(logits) / tf.cast(tf.shape(logits)[0], tf.float32)",
        "tf.reduce_max(tf.matmul(logits, labels, transpose_b=True))",
    ],
)
def test_a_loss_stays_as_it_was_written(loss):
    body = BODY.replace("tf.losses.sparse_softmax_cross_entropy(labels, logits)", loss)
    assert loss in squeezed(program(body=body).text)


@pytest.mark.parametrize(
    ("head", "lines", "marked"),
    [
        ("", "size = params['batch_size']", ["params['batch_size']"]),
        (
            "",
            "batch_size = params.get('batch_size', 8)\nsize = batch_size",
            ["params.get('batch_size', 8)"],
        ),
        ("BATCH_SIZE = 8", "size = BATCH_SIZE * 2\nprint(BATCH_SIZE)", ["BATCH_SIZE"]),
        (
            "import config",
            "size = config.batch_size + config.eval_batch_size",
            ["config.batch_size"],
        ),
        ("", "batch_size = tf.shape(labels)[0]\nsize = batch_size", []),
        ("", "batch_size, _ = labels.shape\nsize = batch_size", []),
        ("BATCH_SIZE = 8", "size = tf.get_variable('state', [BATCH_SIZE])", []),
    ],
)
def test_a_setting_of_the_batch_size_is_that_of_the_global_batch(head, lines, marked):
    loss = "tf.reduce_sum(logits) / size"
    body = BODY.replace("tf.losses.sparse_softmax_cross_entropy(labels, logits)", loss)
    text = program(head=head, body=f"{lines}{body}").text.replace("self.params", "params")
    assert text.count("whole_batch_size(") == len(marked)
    assert all(f"whole_batch_size({each})" in text for each in marked)


def test_a_batch_size_is_found_under_another_key():
    body = BODY.replace(
        "tf.losses.sparse_softmax_cross_entropy(labels, logits)", "logits / params['n']"
    )
    main = "tf.estimator.Estimator(model_fn, params={'n': BATCH_SIZE}).train(input_fn)"
    text = program(head="BATCH_SIZE = 8", body=body, main=main).text
    assert "whole_batch_size(" in text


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


@pytest.mark.parametrize(
    "head",
    ["class Settings:\n    one = tf.constant(1)", "def scaled(x, by=tf.ones([])):\n    pass"],
)
def test_an_op_in_a_definition_gets_the_strategy_before_it(head):
    assert f"multi_worker_strategy()\n{head}" in program(head=head).text.replace("\n\n", "\n")


def test_a_regularizer_outside_the_model_runs_no_op():
    text = program(head="PENALTY = tf.contrib.layers.l1_regularizer(0.1)").text
    assert "regularizers.L1" not in text and "multi_worker_strategy()\nPENALTY" not in text


def test_settings_that_come_after_an_imported_op_are_manual_work():
    main = source(main="os.environ['TF_CONFIG'] = config()" + MAIN, head="import os\nimport shapes")
    result = converted({"main.py": main, "shapes.py": "import tensorflow as tf\nONE = tf.ones([])"})
    assert [(each.code, "shapes.py" in each.message) for each in result.errors] == [
        ("TFM510", True)
    ]


BEFORE_THE_STRATEGY = """
tf.get_logger() tf.io.gfile.exists('x') tf.io.TFRecordWriter('x').close() tf.TensorSpec([1])
tf.config.list_physical_devices() tf.compat.as_str('x') tf.io.FixedLenFeature([],tf.int64)
tf.random.set_seed(1) tf.train.Example() tf.train.Int64List() tf.train.ClusterSpec({})
tf.train.Coordinator() tf.train.latest_checkpoint('.') tf.train.load_variable(SAVED,'global_step')
keras.utils.to_categorical([1]) keras.utils.pad_sequences([[1]]) keras.utils.set_random_seed(1)
keras.initializers.Constant([1.0]) keras.initializers.HeNormal(1) keras.regularizers.L2(0.1)
keras_support.v1.columns.numeric_column('x') keras_support.distribute.list_local_devices()
keras_support.v1.columns.categorical_column_with_vocabulary_list('x',['a'])
keras_support.regularizers.l1_regularizer(0.1) keras_support.v1.RunSettings()
keras_support.v1.HParams(a=1) keras_support.export.parsing_serving_input({})
keras_support.distribute.set_communication('RING') tf.distribute.NcclAllReduce()
tf.distribute.experimental.CommunicationOptions() tf.distribute.HierarchicalCopyAllReduce()
tf.distribute.ReductionToOneDevice()
""".split()


@pytest.mark.tensorflow
def test_what_may_precede_the_strategy_leaves_the_runtime_unstarted(tmp_path):
    assert not [x for x in BEFORE_THE_STRATEGY if may_run_an_op(x.partition("(")[0])]
    assert may_run_an_op("keras.regularizers.L1")
    assert may_run_an_op("tf.config.list_logical_devices")
    add_support(tmp_path)
    lines = [
        "import keras, keras_support, tensorflow as tf",
        f"SAVED = {str(RECORDINGS / 'steered')!r}",
        *BEFORE_THE_STRATEGY,
        "tf.config.threading.set_inter_op_parallelism_threads(3)  # Refused once it has started.",
        "print('RESULT 1')",
    ]
    (tmp_path / "main.py").write_text("\n".join(lines))
    assert results(tmp_path, ["main.py"]) == [1]


def test_a_column_that_only_keeps_a_function_may_come_before_the_cluster():
    head = "import os\nPENALTY = tf.contrib.layers.sum_regularizer([])"
    columns = "tf.feature_column.numeric_column('x', normalizer_fn=lambda x: tf.log(x))\n"
    main = f"{columns}os.environ['TF_CONFIG'] = config(){MAIN}"
    assert not program(main=main, head=head).errors


def test_a_server_for_the_programs_own_cluster_may_come_after_the_model():
    main = f"os.environ['TF_CONFIG'] = config(){MAIN}start()"
    server = "import tensorflow as tf\ndef start():\n    tf.train.Server(cluster(), 'ps', 0).join()"
    files = {"main.py": source(main=main, head="import os\nfrom ps import start"), "ps.py": server}
    assert not converted(files).errors


def test_a_late_setting_in_a_shared_function_is_work_only_where_it_is_late():
    files = {
        "cluster.py": "import os\ndef name():\n    os.environ['TF_CONFIG'] = config()",
        "early.py": source(main=f"cluster.name(){MAIN}", head="import cluster"),
        "late.py": source(main=f"tf.ones([])\ncluster.name(){MAIN}", head="import cluster"),
    }
    assert [str(each.path) for each in converted(files).errors] == ["late.py"]
