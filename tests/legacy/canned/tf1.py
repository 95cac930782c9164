# Continues common.py, on TensorFlow 1.15.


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
