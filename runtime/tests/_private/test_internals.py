"""Fails when Keras or TensorFlow moves a private name that the support package relies on."""

import random

import pytest

pytestmark = pytest.mark.tensorflow


def test_layers_are_numbered_and_found_through_keras_state():
    import collections

    import keras

    from keras_support._private import internals

    with internals.isolated_keras(collections.defaultdict(int, dense=4), random.Random(0)):
        layer = keras.layers.Dense(1)
    assert layer.name == "dense_4"
    assert layer.kernel_initializer.seed == random.Random(0).randint(1, 10**9)
    with keras.name_scope("outer"), keras.name_scope("inner"):
        assert internals.layer_path() == ["outer", "inner"]


def test_optimizers_have_the_hooks():
    import keras

    from keras_support._private import internals

    schedule = keras.optimizers.schedules.ExponentialDecay(1.0, 1, 0.5)
    optimizer = keras.optimizers.SGD(schedule)
    assert internals.schedule_of(optimizer) is schedule
    assert callable(optimizer._all_reduce_sum_gradients)
    rates = []
    internals.replace_update(optimizer, lambda gradients, weights, rate: rates.append(float(rate)))
    optimizer.apply([keras.ops.ones([])], [keras.Variable(1.0)])
    assert rates == [1.0]


def test_a_traced_tensor_is_computed_by_itself_unless_it_needs_an_input():
    import tensorflow as tf

    from keras_support._private import internals

    found, variable = [], tf.Variable(2.0)

    def trace(given):
        found.extend(internals.detached([value]) for value in (variable * 3, given * 3))

    tf.function(trace, autograph=False).get_concrete_function(tf.TensorSpec([]))
    variable.assign(5.0)
    assert float(found[0]()[0]) == 15 and found[1] is None


def test_rows_are_read_from_a_table_in_place_unless_it_has_changed():
    import tensorflow as tf

    from keras_support._private import internals

    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        table = internals.behave_as_in_graph(tf.Variable(tf.zeros([5, 2])))
    kinds = []

    @tf.function(autograph=False)
    def trace():
        before = tf.convert_to_tensor(table)
        kinds.append(tf.nn.embedding_lookup(table, [1]).op.inputs[0].op.type)
        tf.raw_ops.AssignVariableOp(resource=table.handle, value=tf.ones([5, 2]))
        return tf.gather(before, [1])

    assert trace().numpy().tolist() == [[0, 0]]
    assert kinds == ["ResourceGather"]


def test_the_initializer_of_a_keras_variable_is_found():
    import keras
    import tensorflow as tf

    from keras_support._private import internals

    found, initializer = [], keras.initializers.Ones()

    def look(create, **options):
        found.append(internals.initializer_behind(options["initial_value"]))
        return create(**options)

    with tf.variable_creator_scope(look):
        keras.Variable(initializer, [2])
        tf.Variable(lambda: initializer([2]))
    assert found == [initializer, None]


def test_scratch_variables_are_apart():
    import tensorflow as tf

    from keras_support._private import internals

    @tf.function(autograph=False)
    def fill_two():
        handles = [internals.scratch_handle(tf.int32) for _ in range(2)]
        for value, handle in enumerate(handles):
            tf.raw_ops.AssignVariableOp(resource=handle, value=value)
        return [tf.raw_ops.ReadVariableOp(resource=x, dtype=tf.int32) for x in handles]

    assert list(map(int, fill_two())) == [0, 1]
