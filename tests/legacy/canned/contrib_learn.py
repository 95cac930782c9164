import numpy as np
import tensorflow as tf
from tensorflow.contrib import layers, learn

random = np.random.RandomState(0)
FEATURES = {
    "x": random.normal(size=(6, 1)).astype(np.float32),
    "word": random.choice(["a", "b", "c", ""], (6, 1)),
    "weight": random.choice([0.5, 1.0, 2.5], 6).astype(np.float32),
}
BINARY, CLASSES = np.array([[0], [1], [1], [0], [1], [0]]), np.array([2, 0, 1, 1, 0, 2])
VALUES = random.uniform(size=(6, 2))

WORD, X = layers.sparse_column_with_keys("word", ["a", "b"]), layers.real_valued_column("x")
TABLE = layers.embedding_column(WORD, 2)
WIDE = [WORD, X, layers.crossed_column([WORD, layers.bucketized_column(X, [0])], 3)]


def batch(labels):
    return {key: tf.constant(FEATURES[key]) for key in FEATURES}, tf.constant(labels)


def case_combined_classifier(model_dir):
    model = learn.DNNLinearCombinedClassifier(
        model_dir,
        weight_column_name="weight",
        linear_feature_columns=WIDE,
        dnn_feature_columns=[X, TABLE],
        dnn_hidden_units=[2],
        gradient_clip_norm=0.2,
        embedding_lr_multipliers={TABLE: 3.0},
    )
    model.fit(input_fn=lambda: batch(BINARY), steps=5)
    scores = model.evaluate(input_fn=lambda: batch(BINARY), steps=1)
    chances = model.predict_proba(input_fn=lambda: batch(BINARY), as_iterable=False)
    return scores, list(model.predict(input_fn=lambda: batch(BINARY))), chances


def case_linear_classifier(model_dir):
    names = ["red", "green", "blue"]
    model = learn.LinearClassifier(WIDE, model_dir, 3, gradient_clip_norm=0.3, label_keys=names)
    model.fit(input_fn=lambda: batch(np.array(names)[CLASSES]), steps=2)
    rows = model.predict(input_fn=lambda: batch(CLASSES), outputs=["classes", "logits"])
    return model.evaluate(input_fn=lambda: batch(np.array(names)[CLASSES]), steps=2), list(rows)


def case_dnn_regressor_on_arrays(model_dir):
    columns = learn.infer_real_valued_columns_from_input(VALUES)
    model = learn.DNNRegressor([2], columns, model_dir, optimizer=tf.train.AdamOptimizer(0.1), activation_fn=tf.tanh)
    model.fit(VALUES, FEATURES["weight"], steps=2)
    wrapped = learn.SKCompat(model)
    scores = wrapped.score(VALUES, FEATURES["weight"], batch_size=4)
    return scores, list(model.predict(VALUES)), wrapped.predict(VALUES, 4)


def summing_model_fn(features, labels, mode):
    count = tf.get_variable("count", [], initializer=tf.zeros_initializer())
    # The order of the rows does not matter here, but their number and the shapes do.
    shapes = tf.cast(tf.size(features) + 10 * tf.rank(features) + 100 * tf.rank(labels), tf.float32)
    loss = count * shapes
    train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return learn.ModelFnOps(mode, predictions=features, loss=loss, train_op=train_op)


def case_each_epoch_of_arrays_ends_in_a_short_batch(model_dir):
    model = learn.Estimator(summing_model_fn, model_dir)
    model.fit(FEATURES["weight"], BINARY, batch_size=4, steps=5)
    return model.evaluate(FEATURES["weight"], BINARY), list(model.predict(FEATURES["weight"]))
