"""Losses that are no plain means, a hand-made update, and one input function for every mode."""
import json

import numpy as np
from tensorflow import flags, data, estimator as est
import tensorflow as tflow

flags.DEFINE_string("model_dir", None, "")
flags.DEFINE_integer("batch_size", 6, "")
flags.DEFINE_integer("max_steps", 11, "")
FLAGS = flags.FLAGS
STEPS = 5


def sentences():
    rng = np.random.RandomState(3)
    for _ in range(37):
        words = rng.randint(1, 9, size=rng.randint(1, STEPS + 1))
        yield words, words.sum() % 3


def read(epochs):
    dataset = data.Dataset.from_generator(sentences, (tflow.int32, tflow.int32), ([None], []))
    dataset = dataset.padded_batch(FLAGS.batch_size, ([STEPS], [])).repeat(epochs)
    return dataset.make_one_shot_iterator().get_next()


def input_fn(epochs=1):
    words, topic = read(epochs)
    mask = tflow.to_float(words > 0)  # Padding is id 0.
    return {"words": words, "mask": mask}, topic


def weight(shape):
    initial = tflow.truncated_normal(shape, stddev=0.5)
    return tflow.Variable(initial)


def model_fn(features, labels, mode):
    with tflow.name_scope("encoder"):
        table, projection = weight([9, 4]), weight([4, 3])
    centers = tflow.get_variable("centers", [3, 4], trainable=False)
    vectors = tflow.nn.embedding_lookup(table, features["words"])
    code = tflow.reduce_sum(vectors * features["mask"][..., None], 1)
    logits = tflow.matmul(code, projection)
    predictions = {"logits": logits, "topic": tflow.argmax(logits, 1)}
    loss = train_op = None
    if mode != est.ModeKeys.PREDICT:
        time_major = tflow.transpose(tflow.square(vectors[..., 0]) * features["mask"])
        per_word = tflow.reduce_sum(time_major) / tflow.reduce_sum(features["mask"])
        per_sentence = tflow.reduce_mean(tflow.reduce_sum(time_major, axis=0))
        xent = tflow.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
        count = tflow.to_float(tflow.shape(labels)[0])
        offsets = tflow.gather(centers, labels) - code
        spread = tflow.sqrt(tflow.reduce_mean(tflow.square(offsets)))
        terms = [per_word, 0.1 * per_sentence, tflow.reduce_sum(xent) / count, spread]
        loss = tflow.reduce_sum(terms) + 0.01 * tflow.nn.l2_loss(vectors)
        loss += 0.01 * tflow.nn.l2_loss(projection) + 0.1 * tflow.reduce_max(xent)
    if mode == est.ModeKeys.TRAIN:
        weights = tflow.trainable_variables()
        gradients = [tflow.convert_to_tensor(g) for g in tflow.gradients(loss, weights)]
        with tflow.control_dependencies(gradients + [loss]):
            updates = [w.assign_sub(0.1 * g) for w, g in zip(weights, gradients)]
            updates.append(tflow.scatter_sub(centers, labels, 0.05 * offsets))
            updates.append(tflow.train.get_global_step().assign_add(1))
        train_op = tflow.group(*updates)
    return est.EstimatorSpec(mode, predictions, loss, train_op)


def main(_):
    estimator = est.Estimator(model_fn, FLAGS.model_dir)
    estimator.train(lambda: input_fn(epochs=None), max_steps=FLAGS.max_steps)
    rows = estimator.predict(input_fn, predict_keys=["logits"])
    print("RESULT", json.dumps({
        "logits": [row["logits"].tolist() for row in rows][-3:],
        "centers": estimator.get_variable_value("centers").tolist(),
    }))


if __name__ == "__main__":
    tflow.app.run()
