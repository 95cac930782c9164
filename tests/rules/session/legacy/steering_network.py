"""A graph that is built as its module is imported."""
import tensorflow as tf

x = tf.placeholder(tf.int32, [None, 2])
y_ = tf.placeholder(tf.float32, [None, 1])
table = tf.Variable(tf.zeros([6, 3]), name="table")
y = tf.layers.dense(tf.reduce_sum(tf.nn.embedding_lookup(table, x), 1), 1)
