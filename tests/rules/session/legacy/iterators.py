"""Three kinds of iterator, batch norm behind a switch, and metrics that are reset."""
import json

import numpy as np
import tensorflow as tf

from same_start import same_start

rng = np.random.RandomState(1)
images = rng.randn(21, 4, 4, 1).astype("float32")
labels = rng.randint(3, size=21)

x_all = tf.placeholder(tf.float32, [None, 4, 4, 1])
y_all = tf.placeholder(tf.int64, [None])
train_data = tf.data.Dataset.from_tensor_slices((x_all, y_all)).map(lambda a, b: (a * 2, b)).batch(5)
test_data = tf.data.Dataset.from_tensor_slices((images[16:], labels[16:])).batch(3)
iterator = tf.data.Iterator.from_structure(train_data.output_types, train_data.output_shapes)
train_init = iterator.make_initializer(train_data)
test_init = iterator.make_initializer(test_data)
x, y = iterator.get_next()

is_training = tf.placeholder_with_default(False, [])
net = tf.layers.conv2d(x, 3, 2, use_bias=False)
net = tf.nn.relu(tf.layers.batch_normalization(net, momentum=0.5, training=is_training))
net = tf.layers.dropout(tf.layers.flatten(net), 0.0, training=is_training)
logits = tf.layers.dense(net, 3)
loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = tf.train.MomentumOptimizer(0.05, 0.9).minimize(loss)
with tf.variable_scope("scores"):
    accuracy, count = tf.metrics.accuracy(y, tf.argmax(logits, 1))
    mean_loss, add_loss = tf.metrics.mean(loss, name="cost")
reset = tf.variables_initializer(tf.get_collection(tf.GraphKeys.LOCAL_VARIABLES, "scores/cost"))

handle = tf.placeholder(tf.string, [])
chosen = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
evens = tf.data.Dataset.range(0, 99, 2).make_one_shot_iterator()
odds = tf.data.Dataset.range(1, 99, 2).make_initializable_iterator()

history = []
with tf.Session() as sess:
    same_start(sess)
    for epoch in range(2):
        sess.run([train_init, reset], {x_all: images[:16], y_all: labels[:16]})
        while True:
            try:
                sess.run([train_op, add_loss], {is_training: True})
            except tf.errors.OutOfRangeError:
                break
        history.append(float(mean_loss.eval()))
        sess.run(tf.local_variables_initializer())
        test_init.run()
        try:
            while True:
                sess.run([count, add_loss])
        except tf.errors.OutOfRangeError:
            history.append([float(v) for v in sess.run([accuracy, mean_loss])])
    first, second = sess.run([evens.string_handle(), odds.string_handle()])
    sess.run(odds.initializer)
    numbers = [int(sess.run(chosen, {handle: each})) for each in (first, second, first, second)]
    direct = sess.run(logits, {x: images[:2]})
print("RESULT", json.dumps({"history": history, "numbers": numbers, "direct": direct.tolist()}))
