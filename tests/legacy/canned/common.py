import numpy as np
import tensorflow as tf

fc = tf.feature_column

random = np.random.RandomState(0)
FEATURES = {
    "x": random.normal(size=11).astype(np.float32),
    "word": random.choice(["a", "b", "c", ""], 11),
    "weight": random.choice([0.0, 1.0, 2.5], 11).astype(np.float32),
}
BINARY = random.randint(2, size=11)
CLASSES = random.randint(3, size=11)
NAMES = np.array(["red", "green", "blue"])[CLASSES]
VALUES = random.uniform(size=(11, 2)).astype(np.float32)
TAGS = random.randint(2, size=(11, 3))

WORD = fc.categorical_column_with_vocabulary_list("word", ["a", "b"])
WIDE = [WORD, fc.numeric_column("x")]
DEEP = [fc.embedding_column(WORD, 2), fc.numeric_column("x")]


def batches(features, labels):
    return tf.data.Dataset.from_tensor_slices((features, labels)).batch(4)


def run(estimator, labels, features=FEATURES):
    estimator.train(lambda: batches(features, labels), steps=3)
    scores = estimator.evaluate(lambda: batches(features, labels))
    predictions = list(estimator.predict(lambda: batches(features, labels)))[:2]
    return scores, [{str(key): row[key] for key in row} for row in predictions]


def case_dnn_classifier(model_dir):
    return run(tf.estimator.DNNClassifier([3, 2], DEEP, model_dir, weight_column="weight"), BINARY)


def case_linear_classifier(model_dir):
    model = tf.estimator.LinearClassifier(
        WIDE, model_dir=model_dir, n_classes=3, label_vocabulary=["red", "green", "blue"]
    )
    return run(model, NAMES)


def case_combined_regressor(model_dir):
    model = tf.estimator.DNNLinearCombinedRegressor(
        model_dir=model_dir,
        linear_feature_columns=WIDE,
        dnn_feature_columns=DEEP,
        dnn_hidden_units=[3],
        dnn_activation_fn=tf.nn.tanh,
        label_dimension=2,
        weight_column="weight",
        batch_norm=True,
    )
    return run(model, VALUES)


def case_baseline_with_more_metrics(model_dir):
    def more(labels, predictions):
        error = tf.abs(predictions["predictions"][:, 0] - labels)
        return {"error": tf.compat.v1.metrics.mean(error)}

    model = tf.estimator.BaselineRegressor(model_dir)
    model = tf.estimator.add_metrics(model, more)
    return run(model, VALUES[:, 0], {"x": FEATURES["x"]})
