"""What a checkpoint's files tell a program, and which checkpoints a model refuses."""

import pytest

pytestmark = pytest.mark.tensorflow


def fit(folder, code, steps=1, **saving):
    import tensorflow as tf

    from keras_support import Checkpoint, ScopedModel, optimizers

    class Model(ScopedModel):
        def call(self, features, training=False):
            return code(features)

        def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
            return tf.reduce_mean(y_pred)

    model = Model()
    model.compile(optimizer=optimizers.SGD(0.0))
    model.attach(Checkpoint(folder, **saving))
    model.fit(tf.data.Dataset.from_tensors([1]).repeat(), steps_per_epoch=steps)
    return model


def table(shards):
    from keras_support import get_weight
    from keras_support.v1 import embedding_lookup, fixed_size_partitioner

    return lambda ids: embedding_lookup(
        get_weight("table", [6], partitioner=fixed_size_partitioner(shards)), ids
    )


def save(folder, names, slices, values):
    import tensorflow as tf

    prefix = str(folder / "old")
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=names, shape_and_slices=slices, tensors=values)
    (folder / "checkpoint").write_text('model_checkpoint_path: "old"\n')
    return prefix


def in_three_shards(folder):
    import tensorflow as tf

    others = [f"other/{'long' * 9}/{index}" for index in range(8000)]  # Fill several blocks.
    names = ["global_step", "table", "table", "table", *others]
    slices = ["", "6 0,2", "6 2,2", "6 4,2", *[""] * len(others)]
    shards = [tf.constant(0, tf.int64), [0.0, 3.0], [1.0, 4.0], [2.0, 5.0]]
    return save(folder, names, slices, [*shards, *[tf.constant(0.0)] * len(others)])


def test_each_checkpoint_has_a_meta_file_that_goes_with_it(tmp_path):
    import tensorflow as tf

    fit(tmp_path, table(1), steps=3, every_steps=1, max_to_keep=2)
    found = sorted(tmp_path.glob("*.meta"))
    assert [path.name for path in found] == ["model.ckpt-2.meta", "model.ckpt-3.meta"]
    with tf.Graph().as_default(), pytest.raises(tf.errors.NotFoundError, match="HoldsNoGraph"):
        tf.compat.v1.train.import_meta_graph(str(found[0]))


def test_a_checkpoint_that_tf1_saved_over_ours_stays(tmp_path):
    fit(tmp_path, table(1), max_to_keep=1)
    (tmp_path / "model.ckpt-1.meta").write_bytes(b"a graph")
    fit(tmp_path, table(1), max_to_keep=1)
    assert len(list(tmp_path.glob("*.index"))) == 2


def test_a_table_must_keep_the_number_of_its_shards(tmp_path):
    in_three_shards(tmp_path)
    with pytest.raises(ValueError, match="holds table in 3 shards, but the model has 1"):
        fit(tmp_path, table(1))
    assert fit(tmp_path, table(3)).history.history["loss"] == [1.0]


def test_a_checkpoint_by_objects_is_refused_and_kept(tmp_path):
    import tensorflow as tf

    step = tf.Variable(3, dtype=tf.int64)
    tf.train.Checkpoint(global_step=step, table=tf.Variable([0.0] * 6)).save(tmp_path / "model")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(KeyError, match="Use another model directory"):
        fit(tmp_path, table(1))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_training_refuses_a_saver_that_swaps_names(tmp_path):
    from keras_support import add_callbacks, get_weight
    from keras_support.callbacks import Startup, StoredWeights

    def code(ids):
        raw, mean = get_weight("raw", []), get_weight("mean", [])
        add_callbacks([Startup(saver=StoredWeights({"raw": mean, "mean": raw}))])
        return raw + mean

    with pytest.raises(ValueError, match="would store mean as raw"):
        fit(tmp_path, code)


def test_a_saver_refuses_a_table_with_other_shards(tmp_path):
    from keras_support.v1 import FedModel, WeightSaver

    model = FedModel()
    with model.tracing():
        table(2)([1])
        saver = WeightSaver()
    with pytest.raises(ValueError, match="in 3 shards, but the model has 2"):
        saver.restore(model, in_three_shards(tmp_path))


def test_a_hook_names_the_checkpoints_and_its_listener_comes_first(tmp_path):
    from keras_support import add_callbacks
    from keras_support.callbacks import SaveEvery, SaveListener

    seen = []

    class Listener(SaveListener):
        def before_save(self, step):
            seen.append([path.name for path in tmp_path.glob("*.index")])

        after_save = before_save

    def code(ids):
        add_callbacks([SaveEvery(tmp_path, listeners=[Listener()], checkpoint_basename="net")])
        return table(1)(ids)

    fit(tmp_path, code)
    assert seen == [[], ["net-1.index"]]


@pytest.mark.parametrize("way", ["path", "settings", "before", "after"])
def test_a_warm_start_must_keep_the_number_of_shards(tmp_path, way):
    from keras_support import get_weight
    from keras_support.callbacks import WarmStart, init_from_checkpoint
    from keras_support.v1 import embedding_lookup, fixed_size_partitioner

    in_three_shards(tmp_path)
    warm = {"path": tmp_path, "settings": WarmStart(str(tmp_path), "tab")}.get(way)

    def loss(shards):
        def code(ids):
            rows = get_weight("table", [6], partitioner=fixed_size_partitioner(shards))
            if way == "before":
                init_from_checkpoint(str(tmp_path), {"table": rows})
            found = embedding_lookup(rows, ids)
            if way == "after":
                init_from_checkpoint(str(tmp_path), {"table": rows})
            return found

        return fit(tmp_path / str(shards), code, warm_start_from=warm).history.history["loss"]

    with pytest.raises(ValueError, match="holds table in 3 shards, but the model has 2"):
        loss(2)
    assert loss(3) == [1.0]


def test_an_export_has_its_variables_under_their_names(tmp_path):
    import tensorflow as tf

    from keras_support.export import Predictor, export_model, raw_serving_input

    in_three_shards(tmp_path)
    model = fit(tmp_path, lambda x: table(3)(x["ids"] if isinstance(x, dict) else x))
    serving = raw_serving_input({"ids": tf.TensorSpec([None], tf.int32)})
    export = export_model(model, tmp_path / "export", serving).decode()
    assert "table" in dict(tf.train.list_variables(f"{export}/variables/variables"))
    assert list(Predictor(export)({"ids": [4]}).values()) == [4.0]
    warm = fit(tmp_path / "next", table(3), warm_start_from=export)
    assert warm.history.history["loss"] == [1.0]
