import os
import tempfile

import tensorflow as tf

fc = tf.feature_column


def sparse(rows):
    indices = [[i, j] for i, row in enumerate(rows) for j in range(len(row))]
    shape = [len(rows), max(map(len, rows))]
    return tf.SparseTensor(indices, [value for row in rows for value in row], shape)


def features():
    return {
        "word": tf.constant(["b", "", "unknown", "a"]),
        "words": sparse([["a", "b", "a"], [], ["x"], ["c", "y"]]),
        "scores": sparse([[0.5, 2.0, 1.5], [], [3.0], [-1.0, 0.25]]),
        "id": tf.constant([2, -1, 0, 3]),
        "ids": tf.constant([[1, 1, 2], [-1, -1, -1], [7, 0, -1], [30, 40, 3]], tf.int64),
        "x": tf.constant([0.0, 1.0, float("nan"), 2.5]),
        "age": tf.constant([10, 20, 30, 40]),
        "pair": tf.constant([[0.1, 2.0], [1.0, -3.0], [5.0, 0.5], [0.7, 0.7]], tf.float64),
    }


def each(*columns):
    return {str(i): fc.input_layer(features(), column) for i, column in enumerate(columns)}


def indicators(*columns):
    return each(*[fc.indicator_column(column) for column in columns])


def vocabulary_file(name, text):
    path = os.path.join(tempfile.gettempdir(), "columns-%d-%s.txt" % (os.getpid(), name))
    with open(path, "w") as file:
        file.write(text)
    return path


def case_order_is_by_generated_name(training):
    keys = ["b", "a_b", "a2", "a10", "Z"]
    given = {key: tf.constant([float(i)]) for i, key in enumerate(keys)}
    given["a"] = tf.constant(["y"])
    columns = [fc.indicator_column(fc.categorical_column_with_vocabulary_list("a", ["x", "y"]))]
    return {"dense": fc.input_layer(given, columns + [fc.numeric_column(key) for key in keys])}


def case_numeric_and_bucketized(training):
    pair = fc.numeric_column("pair", shape=2)
    return each(
        pair,
        fc.numeric_column("age", normalizer_fn=lambda x: x // 7),
        fc.bucketized_column(fc.numeric_column("x"), [0, 1, 2]),
        fc.bucketized_column(pair, (0.5, 1.0)),
    )


def case_hash_buckets(training):
    return indicators(
        fc.categorical_column_with_hash_bucket("word", 7),
        fc.categorical_column_with_hash_bucket("words", 7),
        fc.categorical_column_with_hash_bucket("ids", 7, dtype=tf.int64),
    )


def case_vocabularies(training):
    words, numbers = vocabulary_file("words", "c\na\nb\n"), vocabulary_file("ids", "7\n1\n3")
    return indicators(
        fc.categorical_column_with_vocabulary_list("word", ["a", "b"]),
        fc.categorical_column_with_vocabulary_list("word", ["a", "b"], default_value=0),
        fc.categorical_column_with_vocabulary_list("words", ["b", "a"], num_oov_buckets=3),
        fc.categorical_column_with_vocabulary_list("ids", [7, 1], num_oov_buckets=4),
        fc.categorical_column_with_vocabulary_list("id", [3, 2], tf.int32),
        fc.categorical_column_with_vocabulary_file("words", words),
        fc.categorical_column_with_vocabulary_file("words", words, 2, 3),
        fc.categorical_column_with_vocabulary_file("word", words, default_value=0),
        fc.categorical_column_with_vocabulary_file("ids", numbers, dtype=tf.int64),
        fc.categorical_column_with_vocabulary_file("ids", numbers, None, 3, dtype=tf.int64),
    )


def case_identity_and_weights(training):
    words = fc.categorical_column_with_vocabulary_list("words", ["a", "b", "c"])
    return indicators(
        fc.categorical_column_with_identity("id", 4),
        fc.categorical_column_with_identity("ids", 4, default_value=3),
        fc.weighted_categorical_column(words, "scores"),
    )


def case_crosses(training):
    word = fc.categorical_column_with_vocabulary_list("word", ["a", "b"])
    age = fc.bucketized_column(fc.numeric_column("age"), [15, 35])
    return indicators(
        fc.crossed_column(["word", "age"], 11),
        fc.crossed_column(["word", "words"], 11, hash_key=5),
        fc.crossed_column(["ids", word, age], 11),
        fc.crossed_column([fc.crossed_column([age, "words"], 3), word], 11),
    )


def case_embeddings(training):
    words = fc.categorical_column_with_vocabulary_list("words", ["a", "b", "c"])
    scored = fc.weighted_categorical_column(words, "scores")
    return each(
        fc.embedding_column(words, 2),
        fc.embedding_column(words, 2, "sqrtn", max_norm=0.3),
        fc.embedding_column(scored, 2),
        fc.embedding_column(scored, 2, combiner="sum"),
        fc.embedding_column(words, 2, initializer=tf.ones_initializer(), trainable=False),
    )


def case_shared_embeddings(training):
    given = [fc.categorical_column_with_hash_bucket(key, 5) for key in ("words", "word")]
    many, one = fc.shared_embedding_columns(given, 2)
    named = fc.shared_embedding_columns(given, 3, "sum", shared_embedding_collection_name="table")
    with tf.variable_scope("first"):
        first = fc.input_layer(features(), [many])
    both = fc.input_layer(features(), [many, one])
    return {"first": first, "both": both, "named": fc.input_layer(features(), named)}


def case_scopes_and_reuse(training):
    column = fc.embedding_column(fc.categorical_column_with_identity("id", 4), 2)
    found, tensors, variables = {}, {}, {}
    for name in ("first", "again"):
        with tf.variable_scope("tower", reuse=tf.AUTO_REUSE):
            found[name] = fc.input_layer(features(), [column])
    fc.input_layer(features(), [column], cols_to_vars=variables, cols_to_output_tensors=tensors)
    return dict(found, tensor=tensors[column], table=tf.identity(variables[column][0]))


def case_linear_model(training):
    words = fc.categorical_column_with_hash_bucket("words", 5)
    pair = fc.numeric_column("pair", shape=(2,))
    columns = [
        words,
        fc.weighted_categorical_column(words, "scores"),
        pair,
        fc.bucketized_column(pair, [0.5, 1.0]),
        fc.embedding_column(words, 2),
        fc.indicator_column(words),
    ]
    variables = {}
    first = fc.linear_model(features(), columns, 2, cols_to_vars=variables)
    with tf.variable_scope("wide"):
        second = fc.linear_model(features(), columns[:2], sparse_combiner="mean")
    third = fc.linear_model(features(), [words])
    return {"sums": [first, second, third], "bias": tf.identity(variables["bias"][0])}


def case_dense_features(training):
    word = fc.categorical_column_with_vocabulary_list("word", ["a", "b"])
    columns = [fc.embedding_column(word, 2), fc.numeric_column("age"), fc.indicator_column(word)]
    first = tf.keras.layers.DenseFeatures(columns)(features())
    with tf.variable_scope("deep"):
        second = tf.keras.layers.DenseFeatures(columns)(features())
        third = tf.keras.layers.DenseFeatures(columns, name="inputs")(features())
    return {"dense": [first, second, third]}


def case_sequences(training):
    words = fc.sequence_categorical_column_with_vocabulary_list("words", ["a", "b", "c"])
    hashed = fc.sequence_categorical_column_with_hash_bucket("words", 4)
    ids = fc.sequence_categorical_column_with_identity("ids", 4, default_value=0)
    columns = [fc.embedding_column(words, 2), fc.indicator_column(hashed)]
    scores = fc.sequence_numeric_column("scores", default_value=9.0)
    return {
        "layer": tf.keras.experimental.SequenceFeatures(columns + [scores])(features()),
        "function": tf.contrib.feature_column.sequence_input_layer(features(), columns),
        "shared": tf.contrib.feature_column.sequence_input_layer(
            features(), fc.shared_embedding_columns([ids], 2)
        ),
    }


def case_parsing(training):
    words = fc.categorical_column_with_hash_bucket("words", 5)
    columns = [
        fc.bucketized_column(fc.numeric_column("pair", (2,), default_value=1.5), [1]),
        fc.embedding_column(fc.weighted_categorical_column(words, "scores"), 2),
        fc.crossed_column(["raw", fc.categorical_column_with_identity("id", 4)], 5),
        fc.categorical_column_with_vocabulary_list("number", [3, 4]),
    ]
    specs = [
        fc.make_parse_example_spec(columns),
        tf.estimator.classifier_parse_example_spec(columns, "label", label_default=1),
        tf.estimator.regressor_parse_example_spec(
            columns,
            "label",
            label_default=[1.0, 2.0],
            label_dimension=2,
            weight_column=fc.numeric_column("weight", default_value=3),
        ),
    ]
    parsed = [tf.io.parse_example([b""], spec) for spec in specs]
    types = tf.constant([parsed[0][key].dtype.name for key in sorted(parsed[0])])
    return {"parsed": parsed, "types": types}
