"""A program of TF1's eager mode, which names no variable for its gradients."""
import os

import tensorflow as tf

tfe = tf.contrib.eager
tf.enable_eager_execution()


def main(folder):
    slope, offset = tfe.Variable(0.5), tf.Variable(0.0)
    optimizer = tf.train.AdamOptimizer(0.1)
    gradients = tfe.implicit_gradients(lambda x: tf.reduce_mean(tf.square(slope * x + offset - 3.0)))
    writer = tf.contrib.summary.create_file_writer(folder)
    with writer.as_default(), tf.contrib.summary.always_record_summaries():
        for step in range(3):
            optimizer.apply_gradients(gradients(tf.constant([1.0, 2.0])))
            tf.contrib.summary.scalar("slope", slope, step=step)
    writer.close()
    table, steps = tf.Variable([[1.0], [2.0]]), tf.Variable(0)
    for other in (tf.train.MomentumOptimizer(0.1, 0.9), tf.train.RMSPropOptimizer(0.1), tf.train.AdagradOptimizer(0.1)):
        for _ in range(2):
            other.minimize(lambda: tf.reduce_sum(tf.gather(table, [1, 1]) * slope), steps)
    events = tf.train.summary_iterator(tf.gfile.Glob(os.path.join(folder, "events*"))[0])
    written = [[x.tag, event.step, x.simple_value] for event in events for x in event.summary.value]
    return [float(slope.numpy()), float(offset.numpy()), written, table.numpy().tolist(), int(steps.numpy())]
