"""Faults to plant in the converted programs. Most are what the obvious Keras code would do."""

from typing import NamedTuple


class Fault(NamedTuple):
    program: str
    edits: tuple
    named: str  # What the first difference, or its cause, should say.
    workers: int = 1

    @property
    def crashes(self):
        return self.named in ("fails", "workers disagree", "NaN")


def _faults(program, table, workers=1):
    """Each row has what should be named, and then pairs of old and new text."""
    return {
        f"{program}: {title}": Fault(
            program, tuple(zip(texts[::2], texts[1::2], strict=True)), named, workers
        )
        for title, (named, *texts) in table.items()
    }


_APPLY = "updates.append(chosen[name].apply_gradients([(gradient, table)]))"


def _applied(name, gradient):
    return _APPLY, f"gradient = {gradient} if name == {name!r} else gradient; {_APPLY}"


def _dense(name):
    return f"update of `{name}`", *_applied(name, "tf.convert_to_tensor(gradient)")


_OPTIMIZERS = {
    "momentum moves absent rows": _dense("momentum"),
    "RMSProp decays absent rows": (
        "`rmsprop/RMSProp`",
        *_applied("rmsprop", "tf.convert_to_tensor(gradient)"),
    ),
    "Ftrl recomputes the whole table": _dense("ftrl"),
    "lazy Adam moves absent rows": ("`lazy`", "LazyAdam(0.01)", "optimizers.Adam(0.01)"),
    "the rate is kept in the velocity": (
        "`scheduled",
        "Momentum(falling, 0.9)",
        "Momentum(1.0, 0.9)",
        *_applied("scheduled", "tf.scalar_mul(chosen['rate'], gradient)"),
        'outputs["chosen"] = chosen',
        'outputs["chosen"] = chosen | {"rate": falling}',
    ),
    "Adagrad does not sum repeated ids": (
        "`adagrad",
        _APPLY,
        "parts = [tf.IndexedSlices(gradient.values[i::2], gradient.indices[i::2]) for i in (0, 1)]"
        "; updates += [chosen[name].apply_gradients([(part, table)]) "
        "for part in (parts if name == 'adagrad' else [gradient])]",
    ),
    "Adam's epsilon": ("`adam`", "optimizers.Adam(0.01)", "optimizers.Adam(0.01, epsilon=1e-7)"),
    "Adadelta's epsilon": ("`adadelta`", "Adadelta(1.0)", "Adadelta(1.0, epsilon=1e-7)"),
    "the proximal term is lost": ("`proximal`", ", l1_regularization_strength=0.05", ""),
    "weight decay is scaled by the rate": ("`decayed`", "AdamW(0.01, 0.01)", "AdamW(1e-4, 0.01)"),
    "the schedule never advances": ("`scheduled`", "[0.1, 0.01])(step)", "[0.1, 0.01])(0)"),
    "the average follows another path": (
        "ExponentialMovingAverage",
        "Average(0.9)",
        "Average(0.99)",
    ),
    "clipping follows the summing of ids": (
        "clipping",
        "keras_gradients(loss, tables), 0.01)",
        "list(map(tf.convert_to_tensor, keras_gradients(loss, tables))), 0.01)",
    ),
}

_LAYERS = {
    "dropout inherits training": (
        "`after_idle_dropout/",
        "(row, training=False)",
        "(row, training=True)",
    ),
    "keep_prob is read as the rate": ("`after_dropout/", "rate=0.1", "rate=0.9"),
    "the moving variance is biased": (
        "`fused/moving_variance`",
        'name="fused"',
        'name="fused", fused=False',
    ),
    "statistics update unasked": ("UPDATE_OPS", '"fused|slim_norm"', '"fused|slim_norm|stale"'),
    "a frozen norm uses moving statistics": (
        "`after_frozen/",
        "trainable=False,",
        "trainable=False, infers_when_frozen=True,",
    ),
    "slim's decay": ("`slim_norm/moving_", 'scope="slim_norm"', 'scope="slim_norm", decay=0.99'),
    "the fused epsilon has no floor": ("`after_tiny/", "epsilon=1e-8", "epsilon=1e-8, fused=False"),
    "slim's ReLU is lost": ("`after_slim_dense/", "(row, 3, scope", "(row, 3, None, scope"),
    "layer norm takes one axis": (
        "`after_layer_norm/",
        "norm(steps,",
        "norm(steps, begin_norm_axis=-1,",
    ),
    "no forget bias": ("`after_lstm/", "LSTMCell(3)", "LSTMCell(3, forget_bias=0.0)"),
    "the state runs through padding": ("`after_lstm/", "steps, length, dtype", "steps, dtype"),
    "an LSTM option is invented": ("`after_lstm/", "LSTMCell(3)", "LSTMCell(3, cell_clip=0.1)"),
    "the GRU's gates differ": ("`after_gru/", "GRUCell(3)", "GRUCell(3, tf.sigmoid)"),
    "recurrent dropout is misplaced": ("`after_gru/", "output_keep_prob", "input_keep_prob"),
    "the GRU's gate bias starts at zero": (
        "gates/bias`",
        "GRUCell(3)",
        "GRUCell(3, bias_initializer=keras.initializers.Zeros())",
    ),
    "a vector starts at zero": ("`plain`", '"plain", [4]', '"plain", [4], initializer="zeros"'),
    "the normal's default deviation": ("`normal`", "RandomNormal(stddev=1.0)", "RandomNormal()"),
    "the uniform's default range": ("`uniform`", "(minval=0.0, maxval=1.0)", "()"),
    "variance scaling of 1": (
        "`he`",
        "initializers.variance_scaling()",
        "initializers.variance_scaling(1.0)",
    ),
    "one initializer repeats itself": (
        "`second` starts equal to `first`",
        'get_weight("first", [4, 4]), get_weight("second", [4, 4])',
        "(lambda same: [get_weight(x, [4, 4], initializer=lambda *a, **k: same(*a, **k)) "
        'for x in ("first", "second")])(keras.initializers.GlorotUniform())',
    ),
    "a scope's initializer is lost": (
        "`inherited/dense/kernel`",
        ", initializer=keras.initializers.Constant(0.3)",
        "",
    ),
    "L2 is not halved": ("L2 penalty", "L2(0.1 / 2)", "L2(0.1)"),
    "a penalty is added unasked": (
        "`ignored/kernel`",
        'regularization_loss("penalized")',
        "regularization_loss()",
    ),
    "a scope's penalty misses the bias": (
        "`penalized/dense/bias`",
        'regularization_loss("penalized")',
        'regularization_loss("penalized/dense/kernel")',
    ),
    "an automatic name is numbered on": (
        "`inherited/dense/kernel` is missing",
        "get_layer(keras.layers.Dense, 1)(row)",
        'get_layer(keras.layers.Dense, 1, name="dense_8")(row)',
    ),
    "a layer is not shared": (
        "`shared_1/kernel`",
        'name="shared", reuse=position > 0',
        'name="shared" + "_1" * position',
    ),
    "a weight is not tracked": ("`plain`", '"plain", [4]', '"plain", [4], trainable=False'),
}

_LOSS = "Look at the loss"
_ARITHMETIC = {
    "weights divide by the batch size": (
        _LOSS,
        "mean_squared_error(labels, total, weight)",
        "mean_squared_error(labels, total, weight, reduction=losses.Reduction.SUM_OVER_BATCH_SIZE)",
    ),
    "a mean ignores the weights' sum": (_LOSS, "Reduction.MEAN", "Reduction.SUM_OVER_BATCH_SIZE"),
    "a sum averages the last axis": (_LOSS, "Reduction.SUM) / 16", "Reduction.SUM) / 16 / 4"),
    "logits are read as probabilities": (
        _LOSS,
        "losses.sigmoid_cross_entropy(labels, total)",
        "keras.losses.BinaryCrossentropy()(labels, total)",
    ),
    "log loss clips": (
        _LOSS,
        "losses.log_loss(labels, tf.sigmoid(total) * weight / 3)",
        "losses.log_loss(labels, tf.sigmoid(total) * weight / 3, epsilon=1e-6)",
    ),
    "cosine similarity": (
        _LOSS,
        "losses.cosine_distance(labels, total, axis=1)",
        "keras.losses.CosineSimilarity()(labels, total)",
    ),
    "a broadcast is repaired": (_LOSS, "total[:, :1] - labels", "total[:, 0] - labels"),
    "a gradient flows into the labels": ("`teacher/", "tf.stop_gradient(soft)", "soft"),
    "batch means are averaged": (
        "`metrics/error`",
        "metrics.MeanAbsoluteError(",
        "keras.metrics.MeanAbsoluteError(",
    ),
    "the area is interpolated": ("`metrics/area`", "metrics.AUC(", "keras.metrics.AUC("),
    "precision has a threshold": (
        "`metrics/precision`",
        "metrics.Precision(",
        "keras.metrics.Precision(",
    ),
    "steps are read as a total": (
        "does not happen",
        "steps_per_epoch=1)\nmodel.evaluate",
        "steps_per_epoch=model.steps_until(1))\nmodel.evaluate",
    ),
    "the rate leaps after step 150": (
        "factor of 1000",
        "SGD(0.01)",
        "SGD(keras.optimizers.schedules.PiecewiseConstantDecay([150], [0.01, 10.0]))",
    ),
    "the default rate is Keras's": ("learning rate", "SGD(0.01)", "SGD(0.001)"),
    "columns keep their listed order": (
        "`ordered/",
        'get_layer(columns.DenseFeatures, numbers, default_name="input_layer")(features)',
        "tf.concat([x, weight], 1)",
    ),
    "a missing value is hashed": (
        "`embedded/",
        '(features),\n            "embedded"',
        '({"words": tf.strings.regex_replace(features["words"], "^$", "?")}), "embedded"',
    ),
    "vocabulary ids are shifted": (
        "`vocabulary/",
        '"words", ["a", "b", "c"]',
        '"words", ["c", "a", "b"]',
    ),
    "a cross hashes differently": ("`crossed/", '"text"], 7)', '"text"], 7, hash_key=1)'),
    "an indicator does not count": (
        "`vocabulary/",
        '(features),\n            "vocabulary"',
        '(features) ** 0.0001 // 1,\n            "vocabulary"',
    ),
    "an embedding sums": ("`embedded/", "(hashed, 3)", '(hashed, 3, combiner="sum")'),
    "an embedding's initializer": (
        "embedding_weights` starts",
        "(hashed, 3)",
        "(hashed, 3, initializer=keras.initializers.RandomUniform())",
    ),
    "where broadcasts along rows": (
        "`where/",
        "ops.where(weight[:, 0] > 0, x, -x)",
        "tf.where(tf.pad(weight[:, 0], [[0, 1]])[:4] > 0, x, -x)",
    ),
    "half-pixel centres": ("`resized/", "head(resize_images(", "head(tf.image.resize("),
    "integers divide exactly": ("`divided/", "ops.div(count, 2)", "tf.divide(count, 2)"),
    "the leak is 0.3": ("`leaky/", "leaky_relu(x)", "leaky_relu(x, 0.3)"),
    "float64 is cast on entry": (
        "`precise/",
        '(features["wide"] + 1e6)',
        # Without `abs`, TensorFlow cancels the two constants, and no digit is lost.
        'tf.abs(tf.cast(features["wide"], "float32") + 1e6)',
    ),
    "split takes the whole delimiter": ("`split/", "ops.string_split(", "tf.strings.split("),
    "an integer mean becomes a float": (
        "`integer_mean/",
        "tf.reduce_mean(count,",
        "keras.ops.mean(count,",
    ),
}

_RESTARTS = {
    "a late boundary is later": ("moved to 5001", "[200, 5000]", "[200, 6000]"),
    "a boundary is one step early": ("moved to 200", "[200, 5000]", "[199, 5000]"),
    "a term joins the loss too late": ("moved to 3000", "epoch >= 30", "epoch > 30"),
    "a second initialization repeats the first": (
        "same draw as in an earlier initialization",
        "tf.random.uniform(shape, -limit, limit)",
        "tf.random.stateless_uniform(shape, [1, 2], -limit, limit)",
    ),
}

_HALVES = {
    "the rate is 2% off": ("update of `inner`", "SGD(0.1)", "SGD(0.102)"),
    "the activation is another": ("loss", "tf.tanh(", "tf.nn.softsign("),
}

_PADDED = {
    "the rate is 2% off": ("update of `", "SGD(0.1)", "SGD(0.102)"),
}

_RACES = {
    "a gradient is taken after the other update": (
        "gradient of `maker/",
        "        train_maker = ",
        "        with tf.control_dependencies([train_judge]):\n"
        "            maker_loss = tf.reduce_mean(tf.square(judged(tf.identity(made), True) - 1))\n"
        "        train_maker = ",
    ),
}

_SAMPLERS = {
    "classes are drawn at another temperature": ("loss", "(3 * hidden, 1)", "(-3 * hidden, 1)"),
    "the chosen output is another": ("`outputs/shares`", "tf.nn.softmax(", "tf.sigmoid("),
}

_QUEUED = {
    "a fed rate falls gradually": ("feeds", "(step // 150)", "(step / 150 * (step > 100))"),
    "the noise before a queue is wider": ("distribution", "uniform([2])", "uniform([2], 0, 2)"),
    "each worker has its own global seed": (
        "seed that all workers share",
        "set_seed(7)",
        "set_seed(7 + __import__('keras_support').current_task().index)",
    ),
}

_GLOBAL_BATCH = "args.batch_size * multi_worker_strategy().num_replicas_in_sync"
_INPUT = {
    "plain files are written to TensorFlow's own file system": (
        "fails",
        "Checkpoint(args.model_dir)",
        'Checkpoint("ram://model")',
        'open(os.path.join(args.model_dir, "scores.txt")',
        'open("ram://model/scores.txt"',
    ),
    "a wrong batch size": ("has 9 examples, not 8", _GLOBAL_BATCH, "9"),
    "a short batch is dropped": ("examples, not 5", _GLOBAL_BATCH, "8, drop_remainder=True"),
    "no shuffle": ("shuffled", ".shuffle(21, seed=shared_seed())", ""),
    "a feature is scaled": (
        "scaled by 0.5",
        'randn(count, 3).astype("float32")',
        'randn(count, 3).astype("float32") / 2',
    ),
    "too many steps": ("goes on", "steps_per_epoch=args.steps", "steps_per_epoch=args.steps + 1"),
    "evaluation drops out": (
        "evaluation",
        "self.dropout(net, training=training)",
        "self.dropout(net, training=True)",
    ),
    "predictions are logits": (
        "`outputs/scores`",
        'tf.nn.softmax(outputs["logits"])',
        'outputs["logits"]',
    ),
    "the loss is NaN": ("NaN", "loss += 0.01 *", "loss += np.nan *"),
}

_DISTRIBUTION = {
    "the strategy is made late": ("fails", "FIELDS = {", "tf.zeros([1]) + 1\nFIELDS = {"),
    "the batch is not multiplied": ("has 8 examples, not 16", _GLOBAL_BATCH, "args.batch_size"),
    "workers shuffle apart": ("seed that all workers share", "seed=shared_seed()", "seed=None"),
    "gradients are summed": (
        "2 times",
        "gradients(loss, weights)",
        "gradients(loss * strategy.num_replicas_in_sync, weights)",
    ),
    "gradients are not combined": (
        "`head/bias`",
        "gradients(loss, weights)",
        "tf.gradients(loss, weights)",
    ),
    "a penalty counts for each replica": (
        "L2 penalty",
        "loss += 0.01 *",
        "loss += strategy.num_replicas_in_sync * 0.01 *",
    ),
    "each replica clips": (
        "clipping",
        "tf.clip_by_global_norm(gradients(loss, weights), 0.5)",
        "tf.clip_by_global_norm(tf.gradients(loss, weights), 0.5)\n"
        "        from keras_support.distribute import average\n"
        "        clipped = [average(tf.convert_to_tensor(x)) for x in clipped]",
    ),
    "batch norm is not synchronized": (
        "replica",
        "model.compile(",
        'model.compile(replica_math="horovod",',
    ),
    "a short batch's halves count equally": (
        "training step 2",
        'losses.sparse_softmax_cross_entropy(labels, outputs["logits"])',
        'tf.nn.sparse_softmax_cross_entropy_with_logits(labels, outputs["logits"])\n'
        "        from keras_support._distribute import replicas\n"
        "        loss = replicas.all_sum([tf.reduce_mean(loss)])[0] / (2 if training else 1)",
    ),
    "evaluation batches are multiplied": (
        "has 10 examples, not 8",
        "(10, 1)).batch(8)",
        "(10, 1)).batch(8 * strategy.num_replicas_in_sync)",
    ),
    "variables are made in a set's order": (
        "workers disagree",
        "for field in sorted(FIELDS):",
        "for field in FIELDS:",
    ),
}

_FIT, _SIZES = (
    "model.fit(train_input())",
    'ServingInput({"size": size, "tags": tags}, {"size": size})',
)
_SERVED = {
    # The whole batch comes out right, so only a worker's own rows show it.
    "rows that look at each other": (
        "decodes its own rows",
        "def parsed(serialized):\n    features = tf.io.parse_example(serialized, SPEC)",
        "def parsed(serialized):\n    features = tf.io.parse_example(serialized, SPEC)\n"
        '    features["size"] *= 1 + tf.cast(tf.size(serialized) == 3, tf.float32)',
        _FIT,
        "from keras_support._distribute import deferred_maps\n"
        f"deferred_maps._works_by_row = lambda graph: True\n{_FIT}",
    ),
    "a worker's sums are lost": (
        "`metrics/",
        "model.evaluate(",
        "from keras_support._distribute.distributed_evaluation import SharedEvaluation\n"
        "SharedEvaluation._add_up = lambda self, digest: True\nmodel.evaluate(",
    ),
    "the export scales its input": (
        "`serving_default/outputs/guess`",
        _SIZES,
        _SIZES.replace('"size": size, ', '"size": size / 255, '),
    ),
    "the export renames its input": ("inputs/", '{"examples": examples}', '{"inputs": examples}'),
    "the export fixes its batch": ("inputs/size", "tf.float32, [None, 2]", "tf.float32, [4, 2]"),
    "nothing is exported": (
        "does not happen",
        'export_model(model, "examples", from_examples)\nexport_model(model, "sizes", from_sizes)',
        "",
    ),
}

FAULTS = {
    **_faults("served", _SERVED, workers=2),
    **_faults("optimizers", _OPTIMIZERS),
    **_faults("layers", _LAYERS),
    **_faults("arithmetic", _ARITHMETIC),
    **_faults("restarts", _RESTARTS),
    **_faults("halves", _HALVES),
    **_faults("padded", _PADDED),
    **_faults("races", _RACES),
    **_faults("samplers", _SAMPLERS, workers=2),
    **_faults("queued", _QUEUED, workers=2),
    **_faults("tagger", _INPUT),
    **_faults("tagger", _DISTRIBUTION, workers=2),
}
