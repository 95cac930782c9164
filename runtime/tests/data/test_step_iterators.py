"""An input function's iterators become one dataset when the program runs."""

import pytest

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def tf():
    import tensorflow

    return tensorflow


def elements(function):
    from keras_support import dataset_from

    return list(dataset_from(function).as_numpy_iterator())


def read(dataset):
    from keras_support.data import StepIterator

    return StepIterator(dataset).get_next()


def test_the_function_runs_once_and_the_shortest_needed_input_ends_it(tf):
    calls = []

    def input_fn():
        calls.append(1)
        with tf.name_scope("input"), tf.device("CPU:0"):
            x = read(tf.data.Dataset.range(3))
        read(tf.data.Dataset.range(1))
        spec = tf.TensorSpec([], tf.int64)
        y = read(tf.data.Dataset.from_generator(lambda: range(10, 20), output_signature=spec))
        return [{"x": tf.cond(x > 0, lambda: x * 2, lambda: x - 1)}, y]

    assert elements(input_fn) == [({"x": -1}, 10), ({"x": 2}, 11), ({"x": 4}, 12)]
    assert calls == [1] and tf.executing_eagerly()


def test_an_iterator_that_is_read_twice_gives_consecutive_batches(tf):
    from keras_support.data import StepIterator

    def input_fn():
        iterator = StepIterator(tf.data.Dataset.range(5).map(lambda x: (x, {"y": -x})))
        return iterator.get_next()[0], iterator.get_next()[1]["y"]

    assert elements(input_fn) == [(0, -1), (2, -3)]


def test_tables_sparse_batches_shapes_and_missing_labels_come_through(tf):
    from keras_support import dataset_from
    from keras_support.v1 import get_table

    def input_fn():
        words = read(
            tf.data.Dataset.from_tensors(["a b"]).map(lambda x: tf.strings.split(x).to_sparse())
        )
        pairs = lambda: tf.lookup.KeyValueTensorInitializer(["a", "b"], [4, 5])  # noqa: E731
        table = get_table(lambda: tf.lookup.StaticHashTable(pairs(), -1))
        ids = read(tf.data.Dataset.from_tensors(["b"]).shuffle(2).map(table.lookup))
        doubled = tf.numpy_function(lambda x: x * 2, [ids], tf.int32)
        doubled.set_shape([1])
        return {"words": table.lookup(words), "doubled": doubled}, None

    dataset = dataset_from(input_fn)
    ((features, labels),) = dataset
    assert dataset.element_spec[0]["doubled"].shape == [1] and labels is None
    assert features["doubled"].numpy() == [10] and list(features["words"].values) == [4, 5]


def test_misuse_is_explained(tf):
    with pytest.raises(RuntimeError, match="dataset_from"):
        read(tf.data.Dataset.range(3))
    with pytest.raises(ValueError, match="another's batch"):
        elements(lambda: read(tf.data.Dataset.range(read(tf.data.Dataset.range(3)))))
    assert tf.executing_eagerly()
