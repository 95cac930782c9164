"""A step that is taken again must not read on in its input."""

import pytest

from tfmigrate.commands.verify.probes.legacy_retakes import Retakes

pytestmark = pytest.mark.tensorflow


def test_a_sparse_batch_whose_shape_grappler_looks_through():
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        rows = tf.data.Dataset.range(1, 9).batch(1).map(lambda x: tf.sparse.from_dense(x[None]))
        batch = tf.compat.v1.data.make_one_shot_iterator(rows).get_next()
        shape = tf.stack(tf.unstack(batch.dense_shape))
        result = batch.values * shape[1]
        retakes = Retakes([result], [batch.values, shape], [], {})

        first, repeated = session.run([result, retakes.repeated])
        again = session.run(result, repeated)

        assert (first, again, session.run(result)) == ([1], [1], [2])
