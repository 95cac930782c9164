"""Two workers whose feeders differ, and that end while feeders are still at work."""

import itertools
import threading

import tensorflow as tf

from keras_support import get_weight, multi_worker_strategy, optimizers
from keras_support.distribute import current_task
from keras_support.v1 import Coordinator, FedModel, FIFOQueue, model_input

strategy, worker = multi_worker_strategy(), current_task().worker_index


class Fed(FedModel):
    def __init__(self, **options):
        super().__init__()
        self.number = model_input(tf.float32, [])
        queue = FIFOQueue(2, tf.float32, [[]], **options)
        self.put, self.close = queue.enqueue(self.number), queue.close()
        loss = tf.reduce_mean(queue.dequeue_many(2) * get_weight("w", []))
        self.update = optimizers.SGD(0.1).minimize(loss)


def started(numbers, threads=1, daemon=True, closes=False, **options):
    def feed():
        try:
            for number in numbers:
                model.take_step(model.put, {model.number: number})
            model.take_step(model.close if closes else [], None)
        except tf.errors.CancelledError:
            print("the last feeder was cancelled")

    with strategy.scope():
        model = Fed(**options)
    for _ in range(threads):
        threading.Thread(target=feed, daemon=daemon).start()
    return model


for name, model in {
    "one thread": started(itertools.count(10 * worker)),
    "shards": started(itertools.count(10 * worker), threads=2, may_be_sharded=True),
    "shorter": started(range(2 + 2 * worker), closes=True),
}.items():
    try:
        for _ in range(2):
            model.take_step(model.update, None)
    except RuntimeError as error:
        print(f"{name}: {error}")

model, coordinator, steps = started(itertools.count(), daemon=False), Coordinator(), 0
while not coordinator.should_stop():
    model.take_step(model.update, None)
    steps += 1
    if worker == 1 and steps == 3:
        coordinator.request_stop()
print(f"asked to stop: {steps}")
