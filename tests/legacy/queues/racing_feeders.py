"""Threads and runners that race. Each example is used once, whatever the order."""
import json
import os
import sys
import threading
import time

import numpy as np
import tensorflow as tf


def step_on(numbers):
    w = tf.get_variable("w", [1], initializer=tf.zeros_initializer())
    loss = tf.reduce_mean(tf.square(tf.cast(numbers, tf.float32)[:, None] / 50 * w - 1))
    return tf.train.GradientDescentOptimizer(0.1).minimize(loss)


def until_the_end(sess, train_op, batch):
    seen = []
    try:
        while True:
            seen.append(sess.run([train_op, batch])[1])
    except tf.errors.OutOfRangeError:
        return seen


def threads():
    tf.reset_default_graph()
    given = tf.placeholder(tf.int32, [])
    queue = tf.RandomShuffleQueue(10, 3, [tf.int32], shapes=[[]])
    put, batch = queue.enqueue(given), queue.dequeue_many(6)
    train_op, left = step_on(batch), iter(range(48))

    def feed(sess):
        for number in left:
            time.sleep(os.urandom(1)[0] / 50000)
            sess.run(put, {given: number})

    def close(sess, coord, feeders):
        coord.join(feeders)
        sess.run(queue.close())

    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        feeders = [threading.Thread(target=feed, args=(sess,)) for _ in range(3)]
        closer = threading.Thread(target=close, args=(sess, tf.train.Coordinator(), feeders))
        for thread in feeders + [closer]:
            thread.start()
        seen = np.concatenate(until_the_end(sess, train_op, batch)).tolist()
        closer.join()
    return sorted(seen), seen != sorted(seen)


def readers():
    tf.reset_default_graph()
    paths = [os.path.join(sys.argv[1], "%d.txt" % part) for part in range(3)]
    for part, path in enumerate(paths):
        with open(path, "w") as lines:
            lines.write("".join("%d\n" % (10 * part + row) for row in range(7)))
    files = tf.train.string_input_producer(paths, num_epochs=1)
    examples = [tf.decode_csv(tf.TextLineReader().read(files)[1], [[0]]) for _ in range(2)]
    batch = tf.train.shuffle_batch_join(examples, 4, 20, 5, allow_smaller_final_batch=True)
    train_op = step_on(batch)
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        tf.train.start_queue_runners(sess)
        return sorted(np.concatenate(until_the_end(sess, train_op, batch)).tolist())


def buckets():
    tf.reset_default_graph()
    length, = tf.train.slice_input_producer([[1, 5, 2, 6, 3, 4, 1, 7, 2]], 1, shuffle=False)
    lengths, (words, counts) = tf.contrib.training.bucket_by_sequence_length(
        length, [tf.range(length) + 1, length], 2, [3, 6], dynamic_pad=True)
    train_op = step_on(tf.reduce_sum(words, 1))
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        tf.train.start_queue_runners(sess)
        seen = until_the_end(sess, train_op, [lengths, words])
    return sorted([part.tolist() for part in each] for each in seen)


print("RESULT", json.dumps([threads(), readers(), buckets()]))
