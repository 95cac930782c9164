"""Queue runners, hooks of a monitored session, an export by a builder, and tutorial data."""
import gzip
import json
import os
import struct
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib import learn
from tensorflow.examples.tutorials.mnist import input_data

folder = os.path.join(sys.argv[1], str(os.getpid()))
os.makedirs(folder)
rng = np.random.RandomState(6)
with open(os.path.join(folder, "rows.csv"), "w") as rows:
    rows.write("a,b,y\n" + "".join("%f,%f,%f\n" % tuple(rng.randn(3)) for _ in range(7)))
for stem in ("train", "t10k"):
    with gzip.open(os.path.join(folder, stem + "-images-idx3-ubyte.gz"), "wb") as f:
        f.write(struct.pack(">4I", 2051, 6, 2, 2) + rng.bytes(24))
    with gzip.open(os.path.join(folder, stem + "-labels-idx1-ubyte.gz"), "wb") as f:
        f.write(struct.pack(">2I", 2049, 6) + bytes(range(6)))


class History(tf.train.SessionRunHook):
    def __init__(self, loss):
        self.loss, self.values = loss, []

    def before_run(self, run_context):
        return tf.train.SessionRunArgs(self.loss)

    def after_run(self, run_context, run_values):
        self.values.append(float(run_values.results))


def train():
    with tf.Graph().as_default():
        files = tf.train.string_input_producer([os.path.join(folder, "rows.csv")], num_epochs=2)
        _, line = tf.TextLineReader(skip_header_lines=1).read(files)
        a, b, y = tf.decode_csv(line, [[0.0]] * 3)
        x, y = tf.train.batch([tf.stack([a, b]), y], batch_size=4)
        w = tf.Variable([[0.5], [-0.5]], name="w")
        loss = tf.reduce_mean(tf.square(tf.matmul(x, w)[:, 0] - y))
        tf.summary.scalar("loss", loss)
        step = tf.train.get_or_create_global_step()
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, global_step=step)
        history = History(loss)
        with tf.train.MonitoredTrainingSession(hooks=[
                history, tf.train.NanTensorHook(loss), tf.train.StepCounterHook(2),
                tf.train.LoggingTensorHook({"loss": loss}, every_n_iter=2),
                tf.train.CheckpointSaverHook(sys.argv[1], save_steps=2)]) as sess:
            while not sess.should_stop():
                sess.run(train_op)
    return history.values


def predict():
    tf.reset_default_graph()
    row, = tf.train.slice_input_producer([tf.eye(2)], shuffle=False)
    x = tf.placeholder_with_default(tf.train.batch([row], 3), [None, 2])
    scores = tf.matmul(x, tf.get_variable("w", [2, 1]))
    with tf.Session() as sess:
        tf.train.Saver().restore(sess, tf.train.latest_checkpoint(sys.argv[1]))
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        found = [scores.eval().tolist() for _ in range(2)]
        coord.request_stop()
        coord.join(threads)
        builder = tf.saved_model.builder.SavedModelBuilder(sys.argv[1] + "/export")
        signature = tf.saved_model.signature_def_utils.predict_signature_def({"x": x}, {"s": scores})
        builder.add_meta_graph_and_variables(
            sess, [tf.saved_model.tag_constants.SERVING], signature_def_map={"score": signature})
        builder.save()
    return found


digits = input_data.read_data_sets(folder, one_hot=True, validation_size=1, seed=3)
batches = [[part.tolist() for part in digits.train.next_batch(3)] for _ in range(2)]
texts = ["the cat's hat", "NASAProbe sees the well-known cat", "a hat, the hat"]
ids = [[row.tolist() for row in learn.preprocessing.VocabularyProcessor(4, n).fit_transform(texts)]
       for n in (0, 1)]
results = [train(), predict(), batches, ids]
saved = sorted(name for name in os.listdir(sys.argv[1]) if name.endswith(".index"))
print("RESULT", json.dumps(results + [saved]))
