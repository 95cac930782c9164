"""Before the first step, one variable is copied from a drawn one, and another moves towards it."""
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 3])
online = tf.Variable(tf.random_normal([3, 4]), name="online")
target = tf.Variable(tf.zeros([3, 4]), name="target")
slow = tf.Variable(tf.zeros([3, 4]), name="slow")
follow = [tf.assign(target, online), tf.assign(slow, 0.9 * slow + 0.1 * online)]
loss = tf.reduce_mean(tf.square(tf.matmul(x, online + slow - 0.5 * target)))
train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=[online])

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(follow)
        print(sess.run([train_op, loss], {x: np.ones([2, 3])})[1])
