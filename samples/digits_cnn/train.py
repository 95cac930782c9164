"""A tutorial-style convolutional classifier on drawn digits. Written for TensorFlow 1.15."""
import json

import numpy as np
import tensorflow as tf

tf.app.flags.DEFINE_string("model_dir", None, "Where checkpoints go.")
tf.app.flags.DEFINE_integer("batch_size", 16, "Images per training step.")
tf.app.flags.DEFINE_integer("max_steps", 12, "The step at which training ends.")
FLAGS = tf.app.flags.FLAGS


def draw_digits(count, seed):
  """Noisy copies of three 6x6 patterns, in NumPy's default float64."""
  patterns = np.random.RandomState(0).normal(size=(3, 6, 6, 1))
  rng = np.random.RandomState(seed)
  labels = rng.randint(3, size=count)
  return patterns[labels] + rng.normal(scale=1.5, size=(count, 6, 6, 1)), labels


def cnn_model_fn(features, labels, mode):
  is_training = mode == tf.estimator.ModeKeys.TRAIN

  conv = tf.layers.conv2d(features["image"], filters=4, kernel_size=3, activation=tf.nn.relu)
  net = tf.layers.flatten(tf.layers.max_pooling2d(conv, pool_size=2, strides=2))
  for units in [12, 8]:
    net = tf.layers.dense(net, units, activation=tf.nn.tanh, use_bias=False)
    net = tf.layers.batch_normalization(net, momentum=0.8, training=is_training)
  logits = tf.layers.dense(net, 3)
  classes = tf.argmax(logits, axis=1)

  if mode == tf.estimator.ModeKeys.PREDICT:
    return tf.estimator.EstimatorSpec(mode, predictions=tf.nn.softmax(logits))

  loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
  rate = tf.train.exponential_decay(0.02, tf.train.get_global_step(), 5, 0.7)
  optimizer = tf.train.AdamOptimizer(rate)
  with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = optimizer.minimize(loss, global_step=tf.train.get_global_step())

  return tf.estimator.EstimatorSpec(
      mode, loss=loss, train_op=train_op,
      eval_metric_ops={"accuracy": tf.metrics.accuracy(labels, classes)})


def main(_):
  images, labels = draw_digits(200, seed=1)
  test_images, test_labels = draw_digits(50, seed=2)

  classifier = tf.estimator.Estimator(cnn_model_fn, model_dir=FLAGS.model_dir)
  train_input_fn = tf.estimator.inputs.numpy_input_fn(
      {"image": images}, labels, batch_size=FLAGS.batch_size, num_epochs=None, shuffle=False)
  classifier.train(train_input_fn, max_steps=FLAGS.max_steps)

  test_input_fn = tf.estimator.inputs.numpy_input_fn(
      {"image": test_images}, test_labels, batch_size=20, shuffle=False)
  result = {name: float(value) for name, value in classifier.evaluate(test_input_fn).items()}
  result["first"] = next(classifier.predict(test_input_fn)).tolist()
  print("RESULT", json.dumps(result))


if __name__ == "__main__":
  tf.app.run()
