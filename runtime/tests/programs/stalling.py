"""A chief that is busy for longer than a step may take, and then a step that never ends."""

import json
import os
import time

import tensorflow as tf

from keras_support import multi_worker_strategy
from keras_support._core import cluster
from keras_support._distribute import dense_all_reduce

strategy = multi_worker_strategy()
is_chief = cluster.worker_index(strategy) == 0
summing = tf.function(lambda: strategy.run(lambda: dense_all_reduce.totals([tf.ones([])])[0]))
summing()
os.environ["KERAS_SUPPORT_STEP_TIMEOUT"] = "2"
time.sleep(3 * is_chief)
with cluster.in_step(strategy):
    print("RESULT", json.dumps(float(summing())), flush=True)
with cluster.in_step(strategy):
    summing() if is_chief else time.sleep(60)
