# Continues common.py, on TensorFlow 2.15.


def case_optimizer_objects(model_dir):
    model = tf.estimator.DNNLinearCombinedClassifier(
        model_dir=model_dir,
        linear_feature_columns=WIDE,
        linear_optimizer="SGD",
        dnn_feature_columns=DEEP,
        dnn_optimizer=lambda: tf.keras.optimizers.legacy.Adam(0.1),
        dnn_hidden_units=[3],
        loss_reduction=tf.keras.losses.Reduction.SUM,
    )
    return run(model, BINARY)


def case_shared_embeddings_and_named_optimizer(model_dir):
    with tf.Graph().as_default():
        columns = fc.shared_embeddings([WORD], 2) + DEEP
    model = tf.estimator.DNNRegressor([2], columns, model_dir, optimizer="RMSProp")
    return run(model, VALUES[:, 0])


def case_many_heads(model_dir):
    heads = [
        tf.estimator.BinaryClassHead(thresholds=[0.45], name="click"),
        tf.estimator.MultiLabelHead(3, classes_for_class_based_metrics=[1], name="tags"),
        tf.estimator.LogisticRegressionHead(name="share"),
    ]
    model = tf.estimator.DNNEstimator(tf.estimator.MultiHead(heads), [2], DEEP, model_dir)
    return run(model, {"click": BINARY, "tags": TAGS, "share": VALUES[:, :1]})


def case_v1_namespace(model_dir):
    return run(tf.compat.v1.estimator.DNNClassifier([2], DEEP, model_dir), BINARY)
