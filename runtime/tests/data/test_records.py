import pytest

pytestmark = pytest.mark.tensorflow


def test_records_are_read_in_order_even_while_tracing(tmp_path):
    import tensorflow as tf

    from keras_support.data import read_records

    path, options = tmp_path / "data.gz", tf.io.TFRecordOptions("GZIP")
    with tf.io.TFRecordWriter(str(path), options) as writer:
        writer.write(b"a\0")
        writer.write(b"")
    assert list(read_records(path, options)) == [b"a\0", b""]
    count = tf.function(lambda: len(list(read_records(path, options))), autograph=False)
    assert count() == 2


def test_a_table_may_be_made_inside_a_mapped_function():
    import tensorflow as tf

    from keras_support.v1 import index_table_from_tensor

    def ids(word):
        return index_table_from_tensor(tf.constant(["a", "b"])).lookup(word)

    words = tf.data.Dataset.from_tensor_slices(["b", "x"])
    assert list(words.map(ids).as_numpy_iterator()) == [1, -1]
