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


def case_optimizer_objects(model_dir):
    model = tf.estimator.DNNLinearCombinedClassifier(
        model_dir=model_dir,
        linear_feature_columns=WIDE,
        linear_optimizer=tf.train.FtrlOptimizer(0.1, l1_regularization_strength=0.01),
        dnn_feature_columns=DEEP,
        dnn_optimizer=lambda: tf.train.AdamOptimizer(
            tf.train.exponential_decay(0.1, tf.train.get_global_step(), 2, 0.5)
        ),
        dnn_hidden_units=[3],
        loss_reduction=tf.losses.Reduction.MEAN,
        weight_column="weight",
    )
    return run(model, BINARY)


def case_shared_embeddings_and_named_optimizer(model_dir):
    columns = fc.shared_embedding_columns([WORD], 2) + DEEP
    model = tf.estimator.DNNRegressor([2], columns, model_dir, optimizer="Adam")
    return run(model, VALUES[:, 0])


def case_many_heads(model_dir):
    heads = [
        tf.contrib.estimator.binary_classification_head(thresholds=[0.45], name="click"),
        tf.contrib.estimator.multi_label_head(3, classes_for_class_based_metrics=[1], name="tags"),
        tf.contrib.estimator.poisson_regression_head(label_dimension=2, name="count"),
    ]
    head = tf.contrib.estimator.multi_head(heads, [1.0, 0.5, 2.0])
    model = tf.estimator.LinearEstimator(head, WIDE, model_dir)
    return run(model, {"click": BINARY, "tags": TAGS, "count": VALUES})


def case_head_in_a_model_function(model_dir):
    def model_fn(features, labels, mode):
        logits = tf.layers.dense(fc.input_layer(features, DEEP), 3)
        head = tf.contrib.estimator.multi_class_head(3, weight_column="weight")
        return head.create_estimator_spec(
            features, mode, logits, labels, optimizer=tf.train.AdagradOptimizer(0.1)
        )

    return run(tf.estimator.Estimator(model_fn, model_dir), CLASSES)
