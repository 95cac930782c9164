"""A correct custom training loop on two replicas. The tests put one fault at a time into it."""

import tempfile

import keras
import numpy as np
import tensorflow as tf

strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())
BATCH = 2
TOTAL = BATCH * strategy.num_replicas_in_sync

features = np.arange(20, dtype="float32").reshape(10, 2) / 10
labels = features.sum(axis=1)
ids = tf.ragged.constant([[0], [1], [2], [], [1], [0], [2], [1], [0], [1]], tf.int64).to_sparse()
dataset = tf.data.Dataset.from_tensor_slices((features, labels, ids)).batch(TOTAL)
batches = strategy.experimental_distribute_dataset(dataset)


class Regression(keras.Model):
    def __init__(self):
        super().__init__()
        self.slope = self.add_weight(shape=(2,), initializer="ones")
        self.table = self.add_weight(shape=(3, 1), initializer="ones")

    def call(self, x, sparse):
        offsets = tf.nn.safe_embedding_lookup_sparse(self.table.value, sparse)
        return tf.reduce_sum(tf.concat([x * self.slope, offsets], axis=1), axis=1) / 2


with strategy.scope():
    model = Regression()
    optimizer = keras.optimizers.SGD(0.1, momentum=0.5)
    optimizer.build(model.trainable_variables)
    steps = tf.Variable(0, aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA)


def step(x, y, sparse):
    with tf.GradientTape() as tape:
        losses = tf.square(model.call(x, sparse) - y)
        loss = tf.nn.compute_average_loss(losses, global_batch_size=TOTAL)
    gradients = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
    steps.assign_add(1)


@tf.function
def train(batch):
    strategy.run(step, args=batch)


for batch in batches:
    train(batch)


@tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
def skip(count):
    return steps.assign_add(1) + count


exported = tf.Module()
exported.steps = steps
with tempfile.TemporaryDirectory() as folder:
    tf.saved_model.save(exported, folder, signatures=skip)

result = model.slope.numpy().tolist()
