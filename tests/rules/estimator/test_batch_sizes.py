import pytest

from tests.rules.estimator.programs import BODY, REPLICAS, program, squeezed

MAKE = "model = tf.estimator.Estimator(model_fn, params=PARAMS)\n"
DATASET = "tf.data.Dataset.range(99)"


def convert(inputs, main):
    result = program(inputs=inputs, main=MAKE + main)
    assert not result.errors
    return result, squeezed(result.text)


def test_only_the_training_call_is_multiplied():
    result, text = convert(
        f"def input_fn(size):\n    return {DATASET}.batch(size)",
        "model.train(lambda: input_fn(a + b))\nmodel.evaluate(lambda: input_fn(8))",
    )
    assert (
        f"input_fn((a + b) * {REPLICAS})" in text
        and "model.evaluate(input_fn(8), distributed=True)" in text
    )
    assert "TFM502" in result.codes


def test_a_branch_that_only_training_takes_is_multiplied_in_place():
    inputs = f"""
        def input_fn(training):
            if not training:
                return {DATASET}.batch(FLAGS.size)
            return {DATASET}.repeat().batch(FLAGS.size)
    """
    _, text = convert(
        inputs, "model.train(lambda: input_fn(True))\nmodel.evaluate(lambda: input_fn(False))"
    )
    assert text.count("num_replicas_in_sync") == 1
    assert ".repeat().batch(FLAGS.size * multi_worker_strategy().num_replicas_in_sync)" in text


@pytest.mark.parametrize(
    ("signature", "size", "expected"),
    [
        ("", "FLAGS.size", "with strategy.scope(): train_dataset = input_fn()"),
        ("params", 'params["size"]', f'"size": model.params["size"] * {REPLICAS}'),
    ],
)
def test_a_size_that_evaluation_shares_grows_in_training_alone(signature, size, expected):
    inputs = f"def input_fn({signature}):\n    return {DATASET}.batch({size})"
    _, text = convert(inputs, "model.train(input_fn)\nmodel.evaluate(input_fn)")
    assert expected in text


@pytest.mark.parametrize(
    "dataset",
    [
        "tf.data.Dataset.from_generator(batches, tf.float32)",
        f"{DATASET}.batch(4).batch(2)",
        f"{DATASET}.batch(4).map(lambda x: tf.transpose(x))",
        f"{DATASET}.batch(4).map(lambda x: tf.reshape(x, [4, 1]))",
    ],
)
def test_other_input_gives_each_replica_a_whole_batch(dataset):
    _, text = convert(f"def input_fn():\n    return {dataset}", "model.train(input_fn)")
    assert "model.fit(replica_batches(input_fn(), strategy))" in text
    assert "num_replicas_in_sync" not in text


def test_windows_inside_the_pipeline_keep_their_size():
    dataset = f"{DATASET}.window(5).flat_map(lambda w: w.batch(5)).batch(2)"
    _, text = convert(f"def input_fn():\n    return {dataset}", "model.train(input_fn)")
    assert "w.batch(5)).batch(2 * multi_worker_strategy()" in text


def test_the_default_size_of_an_array_input_is_written_out():
    _, text = convert("", "model.train(tf.estimator.inputs.numpy_input_fn(x, y, shuffle=False))")
    assert f"batch_size=128 * {REPLICAS}" in text


def test_input_that_shards_itself_keeps_its_batches():
    inputs = f"def input_fn():\n    return {DATASET}.shard(COUNT, INDEX).batch(4)"
    result, text = convert(inputs, "model.train(input_fn)")
    assert "model.fit(sharded(input_fn(), strategy))" in text and "TFM503" in result.codes


def test_towers_had_a_global_batch_already():
    main = """
        model = tf.estimator.Estimator(tf.contrib.estimator.replicate_model_fn(model_fn))
        model.train(lambda: input_fn(64))
    """
    assert "model.fit(input_fn(64))" in program(main=main).text


@pytest.mark.parametrize(
    ("rows", "shard", "told"),
    [("ROWS", ".shard(COUNT, INDEX)", True), ("ROWS[INDEX::COUNT]", "", False)],
)
def test_a_generator_counts_as_a_shard_only_if_it_may_take_one(rows, shard, told):
    dataset = f"tf.data.Dataset.from_generator(lambda: {rows}, tf.int32){shard}.batch(4)"
    text = program(inputs=f"def input_fn():\n    return {dataset}").text
    assert "sharded(" in text and ("generator_shards=False" in text) == told


def dividing(head, size, loss, params="{}"):
    body = BODY.replace("tf.losses.sparse_softmax_cross_entropy(labels, logits)", loss)
    inputs = f"def input_fn():\n    return {DATASET}.batch({size})"
    main = f"tf.estimator.Estimator(model_fn, params={params}).train(input_fn)"
    return squeezed(program(head=head, body=body, inputs=inputs, main=main).text)


@pytest.mark.parametrize(
    ("head", "size", "loss"),
    [
        ("", "32", "tf.reduce_sum(logits) / 32"),
        ("", "32", "tf.divide(tf.reduce_sum(logits), 32.0)"),
        ("ROWS = 32", "ROWS", "-0.3 / 32 * tf.nn.l2_loss(logits)"),
        ("ROWS = 32\nSCALE = 0.3 / ROWS", "ROWS", "SCALE * tf.reduce_sum(logits)"),
        ("NORM = 2 * FLAGS.rows", "FLAGS.rows", "tf.reduce_sum(logits) / float(NORM)"),
    ],
)
def test_a_batch_is_not_multiplied_if_a_number_that_may_be_its_size_divides(head, size, loss):
    text = dividing(head, size, loss)
    assert "fit(single_batches(input_fn(), strategy))" in text
    assert "num_replicas_in_sync" not in text


@pytest.mark.parametrize(
    ("head", "size", "loss", "marked"),
    [
        ("n = 32", "n", "tf.reduce_sum(logits) / (2 * n)", "n"),
        ("n = 32\nALIAS = n", "n", "tf.reduce_sum(logits) / float(ALIAS)", "ALIAS"),
        ("n = 32", "n", "tf.reduce_sum(logits) / params['k']", "params['k']"),
        ("", "32", "tf.reduce_mean(logits / 32) + tf.reduce_sum(logits) / 7", None),
        ("", "32", "tf.reduce_mean(tf.reduce_sum(logits, 1) / 32)", None),
    ],
)
def test_a_divisor_that_is_the_batch_size_by_any_route_is_marked(head, size, loss, marked):
    text = dividing(head, size, loss, "{'k': n}" if head else "{}")
    assert "num_replicas_in_sync" in text
    assert text.count("whole_batch_size(") == bool(marked)
    assert not marked or f"whole_batch_size({marked})" in text.replace("self.params", "params")
