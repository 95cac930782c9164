"""What the rules for training, hooks and serving write, and what they refuse."""

import textwrap

import pytest

from tests.harness.converting import converted

IMPORT = "import tensorflow as tf\n\n"


def in_model(body, spec=""):
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return converted(
        f"{IMPORT}def model_fn(features, labels, mode, params):\n"
        '    w = tf.get_variable("w", [])\n'
        "    loss = tf.square(w - labels)\n"
        f"{lines}\n"
        f"    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op{spec})\n"
    )


def hook(body):
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return converted(f"{IMPORT}class Watch(tf.train.SessionRunHook):\n{lines}\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tf.train.AdamOptimizer(0.1, beta1=0.5)", "optimizers.Adam(0.1, beta1=0.5)"),
        ("tf.contrib.tpu.CrossShardOptimizer(inner)", "inner"),
        ("tf.train.cosine_decay(r, step, 9, name='r')", "CosineDecay(r, 9)(step)"),
        ("tf.metrics.auc(y, p, curve='PR')", "metrics.measure(metrics.AUC(curve='PR'), y, p)"),
        ("tf.metrics.recall_at_k(y, p, 5, None, w)", "RecallAtK(k=5, class_id=None), y, p, w)"),
        ("tf.contrib.metrics.streaming_accuracy(p, y)", "y_pred=p, y_true=y)"),
        ("tf.scatter_add(v, i, u, name='n')", "v, i, u)"),
        ("tf.train.init_from_checkpoint(path, names)", "init_from_checkpoint(path, names)"),
        (
            "tf.estimator.experimental.stop_if_no_decrease_hook(e, 'loss', 500, min_steps=8)",
            "StopOnPlateau('loss', 500, min_steps=8, mode='min')",
        ),
        ("tf.train.CheckpointSaverHook(d, save_steps=5, scaffold=s)", "SaveEvery(d, save_steps=5)"),
        ("tf.contrib.predictor.from_saved_model(d, config=c)", "Predictor(d)"),
        ("e.export_savedmodel(d, f, strip_default_attrs=True)", "export_model(e, d, f)"),
    ],
)
def test_call(before, after):
    result = converted(f"{IMPORT}x = {before}\n")
    assert result.text.endswith(f"{after}\n")
    assert not result.errors


@pytest.mark.parametrize(
    "call",
    [
        "tf.metrics.mean(x, updates_collections=['update_ops'])",
        "tf.losses.get_losses('tower_0')",
        "tf.train.SyncReplicasOptimizer(inner, 2, variable_averages=ema)",
        "tf.estimator.export.ServingInputReceiver(f, r, {'other': f})",
        "e.export_saved_model(d, f, experimental_mode='train')",
    ],
)
def test_call_with_no_equivalent_is_left_under_a_todo(call):
    result = converted(f"{IMPORT}x = {call}\n")
    assert result.errors
    assert result.text.count("TODO") == 1


def test_wrapping_an_optimizer_in_place_leaves_no_trace():
    result = in_model("""
        optimizer = tf.train.AdamOptimizer()
        if params.shard:
            optimizer = tf.train.SyncReplicasOptimizer(optimizer, 4)
        tf.summary.scalar("rate", optimizer._lr)
        train_op = optimizer.minimize(loss)
    """)
    assert "shard" not in result.text
    assert "optimizer.learning_rate" in result.text
    assert "TFM301" in result.codes


def test_subclass_that_needs_private_parts_is_refused():
    result = converted(
        f"{IMPORT}class Lazy(tf.train.AdamOptimizer):\n"
        "    def _apply_sparse(self, grad, var):\n"
        "        return self._lr_t\n"
    )
    assert any("_apply_sparse" in finding.message for finding in result.errors)


def test_assign_of_a_data_frame_is_left_alone():
    result = in_model("train_op = w.assign_sub(params.frame.assign(a=1).a[0])")
    assert "assign_sub(w, params.frame.assign(a=1).a[0])" in result.text


def test_variable_that_sums_over_replicas_says_so():
    result = in_model("""
        total = tf.Variable(0.0, trainable=False, aggregation=tf.VariableAggregation.SUM)
        train_op = total.assign_add(loss)
    """)
    assert "summed(new_weight(0.0, trainable=False))" in result.text


def test_hook_keeps_clear_of_a_callbacks_own_names():
    result = hook("""
        def after_run(self, context, values: tf.train.SessionRunValues) -> None:  # Each step.
            super().after_run(context, values)
            logs = self.model.log
            session = context.session
            logs.append(self.rate.eval(session=session))
        rate = None
    """)
    assert "def on_train_batch_end(self, batch, step_logs=None):  # Each step." in result.text
    assert "super().on_train_batch_end(batch, step_logs)" in result.text
    assert "logs = self.model_.log\n        logs.append(self.read(self.rate, step_logs))" in (
        result.text
    )


@pytest.mark.parametrize(
    "method",
    [
        "def before_run(self, context): return tf.train.SessionRunArgs(None, {self.rate: 1})",
        "def after_run(self, context, values): context.session.run(self.op)",
        "def after_create_session(self, session, coord): self.start(session)",
        "def begin(self): self.ops.append(tf.assign(self.rate, 0))",
        "def begin(self): self.top = tf.argmax(tf.get_default_graph().get_tensor_by_name(NAME))",
    ],
)
def test_hook_that_needs_a_session_keeps_its_base(method):
    result = hook(f"{method}\ndef copy(self): return Watch()")
    assert "TFM311" in result.codes
    assert "SessionRunHook" in result.text


def test_scaffold_restores_without_a_session():
    result = in_model(
        """
        train_op = w.assign_sub(0.1)
        saver = tf.train.Saver([w], sharded=True)
        scaffold = tf.train.Scaffold(
            local_init_op=tf.group(tf.local_variables_initializer(), tf.tables_initializer()),
            init_fn=lambda _, session: saver.restore(session, params.start))
        """,
        ", scaffold=scaffold",
    )
    assert "StoredWeights([w])" in result.text
    assert "init_fn=lambda: saver.restore(params.start))" in result.text
    assert not result.errors


def test_scaffold_runs_its_assignments_only_at_the_start():
    result = in_model(
        """
        train_op = w.assign_sub(0.1)
        with tf.control_dependencies([tf.global_variables_initializer()]):
            start = tf.group([tf.assign(x, 0.0) for x in [w]])
        """,
        ", scaffold=tf.train.Scaffold(init_op=start)",
    )
    assert "Startup(init_fn=lambda: tf.group([assign(x, 0.0) for x in [w]]))" in result.text
    assert not result.errors


def test_keras_2_optimizer_with_no_equivalent_is_reported():
    result = in_model("train_op = tf.keras.optimizers.Nadam().get_updates(loss, [w])[0]")
    assert any("Keras 2 optimizer" in finding.message for finding in result.errors)


def test_function_that_returns_a_module_is_seen_through():
    result = converted(
        f"{IMPORT}def get_losses():\n    return tf.compat.v1.losses\n\n\n"
        "def hinge(y, p):\n    losses = get_losses()\n    return losses.hinge_loss(y, p)\n"
    )
    assert "get_losses" not in result.text
    assert not result.errors


def test_scaffold_that_feeds_is_refused():
    result = in_model(
        "train_op = w.assign_sub(0.1)", ", scaffold=tf.train.Scaffold(init_feed_dict={w: 1})"
    )
    assert "TFM313" in result.codes


def test_own_exporter_writes_through_export_model():
    result = converted(
        f"{IMPORT}class Mine(tf.estimator.Exporter):\n"
        "    def export(self, estimator, path, checkpoint, scores, final):\n"
        "        return estimator.export_saved_model(path, self.inputs)\n"
    )
    assert "def write(self, estimator" in result.text
    assert "return export_model(estimator, path, self.inputs)" in result.text


def test_ops_that_a_hook_builds_for_later_become_a_function():
    result = hook(
        """
        def begin(self):
            self.value = tf.placeholder(tf.float32)
            self.op = tf.assign(tf.global_variables("rate")[0], self.value)

        def after_run(self, run_context, run_values):
            run_context.session.run(self.op, {self.value: 0.1})
        """
    )
    assert "@with_weights\n    def on_built(" in result.text and "self.op = lambda: " in result.text
    assert "self.value = 0.1\n        self.op()" in result.text and not result.errors


def test_a_scaffold_feed_becomes_the_value():
    result = in_model(
        """
        start = tf.placeholder(tf.float32, [2])
        table = tf.Variable(start)
        train_op = tf.no_op()
        """,
        ", scaffold=tf.train.Scaffold(init_feed_dict={start: VECTORS})",
    )
    assert "tf.cast(np.asarray(VECTORS), tf.float32)" in result.text and not result.errors
