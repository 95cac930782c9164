"""slim's datasets and decoders, its training loop with a step of the program's, its evaluation."""
import json
import os
import sys

import numpy as np
import tensorflow as tf
from tensorflow.contrib.slim.python.slim.learning import train_step

slim = tf.contrib.slim
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000002000000020802000000fdd49a7300000016494441"
    "54789c63e01291d330b26148a9e859b0e5040012ec0457ac00250e0000000049454e44ae426082"
)
SIDES = ["ymin", "xmin", "ymax", "xmax"]


def write(folder):
    rng = np.random.RandomState(2)
    for part in range(2):
        with tf.python_io.TFRecordWriter(os.path.join(folder, "part%d.record" % part)) as writer:
            for row in range(6):
                example = tf.train.Example()
                feature = example.features.feature
                feature["image/encoded"].bytes_list.value.append(rng.bytes(12) if row else PNG)
                if row:
                    feature["image/format"].bytes_list.value.append(b"raw")
                feature["label"].int64_list.value.append(row % 3)
                feature["tags"].int64_list.value.extend(range(row % 2 * 2))
                feature["scores"].float_list.value.extend(rng.rand(row % 2 * 2))
                for side in SIDES:
                    feature["box/" + side].float_list.value.extend(rng.rand(1 + row % 2))
                writer.write(example.SerializeToString())


def get_split(sources):
    features = {
        "image/encoded": tf.FixedLenFeature((), tf.string, default_value=""),
        "image/format": tf.FixedLenFeature((), tf.string, default_value="png"),
        "label": tf.FixedLenFeature([1], tf.int64, default_value=tf.zeros([1], tf.int64)),
        "tags": tf.VarLenFeature(tf.int64),
        "scores": tf.VarLenFeature(tf.float32),
    }
    features.update({"box/" + side: tf.VarLenFeature(tf.float32) for side in SIDES})
    decoders = slim.tfexample_decoder
    handlers = {
        "image": slim.tfexample_decoder.Image(shape=[2, 2, 3]),
        "label": decoders.Tensor("label", shape=[]),
        "boxes": decoders.BoundingBox(SIDES, "box/"),
        "twice": decoders.ItemHandlerCallback("label", lambda found: 2 * found["label"]),
        "tags": decoders.BackupHandler(decoders.Tensor("tags"), decoders.Tensor("label")),
        "scores": decoders.SparseTensor("tags", "scores", shape=[3], densify=True),
    }
    decoder = decoders.TFExampleDecoder(features, handlers)
    return slim.dataset.Dataset(
        data_sources=sources, reader=tf.TFRecordReader, decoder=decoder, num_samples=12,
        items_to_descriptions={}, num_classes=3)


def load(dataset):
    provider = slim.dataset_data_provider.DatasetDataProvider(
        dataset, shuffle=False, common_queue_capacity=8, common_queue_min=4)
    image, label = provider.get(["image", "label"])
    return tf.train.batch([tf.to_float(image) / 255, label], batch_size=4)


def network(images, classes):
    start = tf.constant_initializer(np.cos(np.arange(12 * classes)))
    return slim.fully_connected(slim.flatten(images), classes, None, weights_initializer=start)


def items(sources):
    with tf.Graph().as_default():
        provider = slim.dataset_data_provider.DatasetDataProvider(get_split(sources), shuffle=False)
        wanted = provider.get(["image", "label", "boxes", "twice", "tags", "scores"])
        with tf.train.MonitoredSession() as sess:
            return [[np.asarray(x).tolist() for x in sess.run(wanted)] for _ in range(2)]


def train(sources, folder):
    losses = []

    def step_fn(session, *args, **kwargs):
        loss, should_stop = train_step(session, *args, **kwargs)
        losses.append(float(loss))
        return [loss, should_stop]

    with tf.Graph().as_default():
        dataset = get_split(sources)
        images, labels = load(dataset)
        labels = slim.one_hot_encoding(labels, dataset.num_classes)
        queue = slim.prefetch_queue.prefetch_queue([images, labels], capacity=2)
        images, labels = queue.dequeue()
        tf.losses.softmax_cross_entropy(labels, network(images, dataset.num_classes))
        loss = tf.losses.get_total_loss()
        slim.summaries.add_scalar_summary(loss, "total", "losses")
        train_op = slim.learning.create_train_op(loss, tf.train.MomentumOptimizer(0.1, 0.9))
        last = slim.learning.train(
            train_op, folder, train_step_fn=step_fn, number_of_steps=5, log_every_n_steps=2,
            save_summaries_secs=0)
    return losses, float(last)


def evaluate(sources, folder):
    with tf.Graph().as_default():
        dataset = get_split(sources)
        images, labels = load(dataset)
        logits = network(images, dataset.num_classes)
        values, updates = slim.metrics.aggregate_metric_map({
            "accuracy": slim.metrics.streaming_accuracy(tf.argmax(logits, 1), labels),
            "size": slim.metrics.streaming_mean(tf.abs(logits)),
        })
        for name, value in values.items():
            slim.summaries.add_scalar_summary(value, name, prefix="eval", print_summary=True)
        slim.get_or_create_global_step()
        scores = slim.evaluation.evaluate_once(
            "", tf.train.latest_checkpoint(folder), folder, num_evals=dataset.num_samples // 4,
            eval_op=list(updates.values()), final_op=values)
    return {name: float(score) for name, score in scores.items()}


root = sys.argv[1]
write(root)
files = [os.path.join(root, "part0.*"), os.path.join(root, "part1.record")]
run = os.path.join(root, "run")
print("RESULT", json.dumps([items(files), train(files, run), evaluate(files, run)]))
