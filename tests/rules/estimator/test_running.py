import pytest

from tests.rules.estimator.programs import BODY, program, squeezed

MAKE = "model = tf.estimator.Estimator(model_fn)\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("model.train(input_fn, steps=5)", "model.fit(input_fn(), steps_per_epoch=5)"),
        (
            "model.train(input_fn, [hook], None, 5)",
            "callbacks=[hook], steps_per_epoch=model.steps_until(5))",
        ),
        (
            "model.train(max_steps=n, input_fn=input_fn)",
            "model.fit(input_fn(), steps_per_epoch=model.steps_until(n))",
        ),
        (
            "x = model.evaluate(input_fn, 3, name='a')",
            "model.evaluate(input_fn(), steps=3, name='a', return_dict=True, distributed=True)",
        ),
        ("x = model.predict(input_fn, ['a'])", "model.predict(input_fn(), keys=['a'], stream="),
        ("x = model.predict(input_fn, checkpoint_path=p)", "checkpoint_path=p"),
        (
            "x = model.latest_checkpoint(), model.model_dir",
            "model.checkpoint.latest(), model.checkpoint.directory",
        ),
        (
            "model.train(unknown.make())",
            "dataset_from(unknown.make(), params=model.params, mode=Mode.TRAIN)",
        ),
    ],
)
def test_each_argument_finds_its_place(before, after):
    result = program(main=MAKE + before)
    assert after in squeezed(result.text)
    assert not result.errors


@pytest.mark.parametrize("call", ["model.train(**options())", "model.something_else()"])
def test_what_cannot_be_read_is_manual_work(call):
    result = program(main=MAKE + call)
    assert len(result.errors) == 1 and f"\n    {call}" in result.text
    assert "TODO(tfmigrate TFM100)" in result.text


def test_a_config_dissolves_into_callbacks():
    main = """
        config = tf.estimator.RunConfig("dir", keep_checkpoint_max=2).replace(save_summary_steps=7)
        model = tf.estimator.Estimator(model_fn, config=config)
    """
    expected = 'model.attach(Checkpoint("dir", max_to_keep=2), Summaries(every_n_steps=7))'
    assert expected in squeezed(program(main=main).text)


def test_train_and_evaluate_becomes_fit_with_a_callback():
    main = """
        train = tf.estimator.TrainSpec(input_fn, max_steps=9, hooks=[hook])
        test = tf.estimator.EvalSpec(lambda: input_fn(4), steps=None)
        tf.estimator.train_and_evaluate(model, train, test)
    """
    text = squeezed(program(main=MAKE + main.replace("        ", "")).text)
    assert "test = Evaluation(lambda: input_fn(4), steps=None)" in text
    assert "steps_per_epoch=model.steps_until(9), callbacks=[hook, test])" in text


def test_what_an_input_function_did_to_a_batch_is_mapped():
    inputs = """
        def input_fn():
            iterator = tf.data.Dataset.range(9).batch(3).make_one_shot_iterator()
            x, y = iterator.get_next()
            return {"x": x}, y
    """
    text = squeezed(program(inputs=inputs).text)
    assert 'def prepare_batch(x, y): return {"x": x}, y' in text
    assert ".map(prepare_batch)" in text and "iterator" not in text


def test_a_logged_name_is_recorded_and_an_unknown_one_reported():
    body = BODY.replace("if mode ==", "tf.identity(logits, name='out')\nif mode ==", 1)
    result = program(body=body, main=MAKE + "tf.train.LoggingTensorHook(['out', 'lost'], 1)")
    assert "record('out', logits)" in result.text.replace('"', "'")
    assert ["'lost'" in each.message for each in result.errors] == [True]


def test_a_tpu_program_keeps_its_global_batch_and_refuses_a_tpu():
    body = BODY.replace("EstimatorSpec", "tpu.TPUEstimatorSpec")
    main = """
        resolver = None
        if FLAGS.use_tpu:
            resolver = tf.contrib.cluster_resolver.TPUClusterResolver(FLAGS.name)
        config = tf.contrib.tpu.RunConfig(cluster=resolver, tpu_config=tf.contrib.tpu.TPUConfig(8))
        model = tf.contrib.tpu.TPUEstimator(
            model_fn, config=config, use_tpu=FLAGS.use_tpu, train_batch_size=32)
        model.train(lambda params: input_fn(params["batch_size"]))
    """
    result = program(body=body, main=main)
    assert "refuse_tpu(FLAGS.use_tpu)" in result.text and "resolver" not in result.text
    assert "model.batch_sizes = {Mode.TRAIN: 32}" in result.text
    assert "num_replicas_in_sync" not in result.text and not result.errors


def test_horovod_gives_way_to_the_strategy():
    body = BODY.replace(
        "tf.train.AdamOptimizer(0.1)", "hvd.DistributedOptimizer(tf.train.AdamOptimizer(0.1))"
    )
    main = """
        hvd.init()
        folder_dir = "dir" if hvd.rank() == 0 else None
        model = tf.estimator.Estimator(model_fn, folder_dir)
        model.train(input_fn, steps=80 // hvd.size(), hooks=[hvd.BroadcastGlobalVariablesHook(0)])
    """
    result = program(body=body, main=main, head="import horovod.tensorflow as hvd")
    assert "hvd" not in result.text and 'folder_dir = "dir"\n' in result.text
    assert 'replica_math="horovod"' in result.text
    assert "80 // strategy.num_replicas_in_sync" in result.text


def test_an_array_input_that_is_called_and_changed_is_mapped():
    inputs = """
        def input_fn():
            x, y = tf.estimator.inputs.numpy_input_fn(X, Y, 4, shuffle=False)()
            return x * 2, y
    """
    text = squeezed(program(inputs=inputs).text)
    assert "def prepare_batch(x, y): return x * 2, y return array_dataset(X, Y, 4 *" in text
    assert "shuffle=False).map(prepare_batch)" in text


@pytest.mark.parametrize("role", ["args.task_index == 0", "'chief' in os.environ['TF_CONFIG']"])
def test_a_program_that_knows_its_role_evaluates_alone(role):
    result = program(main=f"{MAKE}if {role}:\n    model.evaluate(input_fn)")
    assert "model.evaluate(input_fn())" in result.text


def test_a_name_that_each_branch_of_an_input_function_sets_is_its_own():
    inputs = """
        def input_fn(labelled=True):
            iterator = DATA.batch(3).make_one_shot_iterator()
            if not labelled:
                x = iterator.get_next()
                y = None
            else:
                x, y = iterator.get_next()
            return x, y
    """
    text = program(inputs=inputs).text
    assert "get_next" not in text and "nonlocal" not in text
    compile(text, "main.py", "exec")


def test_a_mapped_batch_still_reads_what_its_function_set():
    inputs = """
        def input_fn():
            scale = 2
            x, y = DATA.batch(3).make_one_shot_iterator().get_next()
            scale = scale * 3
            return x * scale, y
    """
    assert "nonlocal scale" in program(inputs=inputs).text
