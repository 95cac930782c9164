"""Queues that threads fill, that the loop fills, and that runners fill."""
import json
import threading

import numpy as np
import tensorflow as tf


def fit(features, targets):
    w = tf.get_variable("w", [2], initializer=tf.constant_initializer([0.5, -0.5]))
    loss = tf.reduce_mean(tf.square(tf.reduce_sum(features * w, -1) - targets))
    return loss, tf.train.GradientDescentOptimizer(0.05).minimize(loss)


class Feeder(threading.Thread):
    """It is no daemon, and still waits for room when the session ends."""

    def __init__(self, coord):
        super(Feeder, self).__init__()
        self.coord, self.ending = coord, None
        self.places = [tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None])]
        queue = tf.FIFOQueue(2, [tf.float32, tf.float32], name="batches")
        self.enqueue = queue.enqueue(self.places)
        self.features, self.targets = queue.dequeue()
        self.features.set_shape([None, 2])
        self.targets.set_shape([None])

    def start_in(self, session):
        self.session = session
        self.start()

    def run(self):
        rng = np.random.RandomState(1)
        try:
            while True:
                batch = rng.randn(4, 2), rng.randn(4)
                self.session.run(self.enqueue, feed_dict=dict(zip(self.places, batch)))
        except (tf.errors.CancelledError, RuntimeError):
            self.ending = "cancelled"


def whole_batches():
    tf.reset_default_graph()
    coord = tf.train.Coordinator()
    feeder = Feeder(coord)
    loss, train_op = fit(feeder.features, feeder.targets)
    losses = []
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        feeder.start_in(sess)
        while not coord.should_stop():
            losses.append(float(sess.run([loss, train_op])[0]))
            if len(losses) == 4:
                coord.request_stop()
    feeder.join()
    return losses, feeder.ending


def padded_pairs():
    """A batch is larger than the queues, which one thread fills by turns and then closes."""
    tf.reset_default_graph()
    wave, speaker = tf.placeholder(tf.float32), tf.placeholder(tf.int32, ())
    waves = tf.PaddingFIFOQueue(2, ["float32"], shapes=[(None, 2)])
    speakers = tf.PaddingFIFOQueue(2, ["int32"], shapes=[()])
    put_wave, put_speaker = waves.enqueue([wave]), speakers.enqueue([speaker])
    batch, ids = waves.dequeue_up_to(4), speakers.dequeue_up_to(4)
    loss, train_op = fit(batch, tf.cast(ids, tf.float32)[:, None])
    waiting, closing = waves.size(), [waves.close(), speakers.close()]

    def feed(sess):
        for number in range(11):
            sess.run(put_wave, {wave: np.ones([1 + number % 5, 2]) * [0.1 * number, 1]})
            sess.run(put_speaker, {speaker: number % 3})
        sess.run(closing)

    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    thread = threading.Thread(target=feed, args=(sess,))
    thread.daemon = True
    thread.start()
    seen = []
    try:
        while True:
            _, value, rows, _ = sess.run([train_op, loss, batch, waiting])
            seen.append([float(value), list(rows.shape)])
    except tf.errors.OutOfRangeError:
        thread.join()
    sess.close()
    return seen


def without_threads():
    tf.reset_default_graph()
    queue = tf.FIFOQueue(3, [tf.int32, tf.string], names=["number", "word"])
    first = queue.enqueue_many({"number": [0, 10], "word": ["a", "b"]})
    front = queue.dequeue()
    again = queue.enqueue({"number": front["number"] + 1, "word": front["word"] + "!"})
    with tf.Session() as sess:
        first.run()
        seen = [sess.run([front, again])[0] for _ in range(3)]
        size = sess.run(queue.size())
        sess.run(queue.close())
        try:
            sess.run(first)
        except tf.errors.CancelledError:
            size = -size
    return [[int(x["number"]), x["word"].decode()] for x in seen], int(size)


def epochs_of_paths():
    """The loop enqueues each epoch, and feeds the size of each batch."""
    tf.reset_default_graph()
    order = tf.train.range_input_producer(7, shuffle=False).dequeue_many(6)
    given, size = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int32)
    numbers = tf.FIFOQueue(100, [tf.int32], shapes=[()])
    put = numbers.enqueue_many([given])
    number = tf.cast(numbers.dequeue(), tf.float32)
    example = [tf.stack([number / 7, 1.0]), number]
    features, targets = tf.train.batch_join([example], size, allow_smaller_final_batch=True)
    loss, train_op = fit(features, targets)
    losses = []
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    for _ in range(2):
        sess.run(put, {given: sess.run(order)})
        losses += [float(sess.run([loss, train_op], {size: rows})[0]) for rows in (4, 2)]
    return losses


def runners():
    tf.reset_default_graph()
    number, = tf.train.slice_input_producer([tf.range(14)], num_epochs=1, shuffle=False)
    queue = tf.FIFOQueue(4, tf.int32, shapes=[])
    tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(number)]))
    taken = queue.dequeue()
    row = tf.cast(tf.stack([taken, 1]), tf.float32) / 10
    features, targets = tf.train.maybe_batch([row, row[0]], tf.not_equal(taken % 4, 0), 3)
    loss, train_op = fit(features, targets)
    losses = []
    with tf.train.MonitoredTrainingSession() as sess:
        while not sess.should_stop():
            losses.append(float(sess.run([loss, train_op])[0]))
    return losses


def two_sessions():
    tf.reset_default_graph()
    number = tf.data.Dataset.range(5).make_one_shot_iterator().get_next()
    seen = []
    for _ in range(2):
        with tf.Session() as sess:
            seen += [int(sess.run(number)) for _ in range(2)]
        with tf.train.MonitoredSession() as sess:
            seen.append(int(sess.run(number)))
    return seen


results = [whole_batches(), padded_pairs(), without_threads(), epochs_of_paths(), runners()]
results.append(two_sessions())
print("RESULT", json.dumps(results))
