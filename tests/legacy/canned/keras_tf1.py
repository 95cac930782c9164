import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
X = random.normal(size=(11, 3))
CLASSES = random.randint(3, size=11)
VALUES = random.uniform(size=(11, 1)).astype(np.float32)


def batches(features, labels):
    return tf.data.Dataset.from_tensor_slices((features, labels)).batch(4)


def run(estimator, features, labels):
    estimator.train(lambda: batches(features, labels), steps=3)
    scores = estimator.evaluate(lambda: batches(features, labels))
    return scores, list(estimator.predict(lambda: batches(features, labels)))[:2]


def case_sequential(model_dir):
    model = tf.keras.Sequential()
    model.add(tf.keras.layers.Dense(2, activation="tanh", input_shape=(3,), name="hidden"))
    model.add(tf.keras.layers.BatchNormalization(name="norm"))
    model.add(tf.keras.layers.Dense(3, activation="softmax", name="classes"))
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    estimator = tf.keras.estimator.model_to_estimator(model, model_dir=model_dir)
    return run(estimator, {"hidden_input": X.astype(np.float32)}, CLASSES)


def case_functional(model_dir):
    inputs = tf.keras.Input((3,), name="x")
    penalty = tf.keras.regularizers.l2(0.1)
    outputs = tf.keras.layers.Dense(1, kernel_regularizer=penalty, name="value")(inputs)
    model = tf.keras.Model(inputs, outputs)
    model.compile(optimizer=tf.train.RMSPropOptimizer(0.01), loss="mse", metrics=["mae"])
    estimator = tf.keras.estimator.model_to_estimator(keras_model=model, model_dir=model_dir)
    return run(estimator, X.astype(np.float32), VALUES)


def case_forwarded_features(model_dir):
    estimator = tf.estimator.LinearRegressor([tf.feature_column.numeric_column("x", 3)], model_dir)
    estimator = tf.contrib.estimator.forward_features(estimator, "key")
    return run(estimator, {"x": X, "key": CLASSES}, VALUES)
