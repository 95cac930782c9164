import json

import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
with tf.device(lambda op: "/cpu:0"):
    w = tf.get_variable("w", initializer=[1.0, 2.0])
    loss = tf.reduce_mean(tf.square(x * w))
step = tf.train.get_or_create_global_step()
update = tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
first = tf.summary.scalar("loss", loss)
tf.summary.scalar("twice", 2 * loss)
found = [w.op.name]
for boss in (tf.train.Supervisor(), tf.train.Supervisor(summary_op=first)):
    with boss.managed_session() as sess:
        _, summary = sess.run([update, boss.summary_op], {x: [[1.0, 1.0], [2.0, 0.0]]})
        found.append({v.tag: v.simple_value for v in tf.Summary.FromString(summary).value})
print("RESULT", json.dumps(found))
