"""What a saver writes into a .meta file, and what importing one refuses."""

import pytest

pytestmark = pytest.mark.tensorflow


def saved(path, **options):
    import numpy as np
    import tensorflow as tf

    from keras_support import new_weight
    from keras_support.v1 import FedModel, WeightSaver, model_input

    model = FedModel()
    with model.tracing():
        x = model_input(tf.float32, [None], "x")
        new_weight(np.ones([500, 100], "float32"), "table")
        tf.identity(x * new_weight(2.0, "gain") + 1 + 2, "y")
        tf.identity(tf.numpy_function(np.abs, [x], tf.float32), "size")
    return WeightSaver(model).save(model, path, **options)


def imported(path, times=1):
    from keras_support.v1 import FedModel, import_meta_graph

    model = FedModel()
    with model.tracing():
        savers = [import_meta_graph(f"{path}.meta") for _ in range(times)]
    return model, savers[-1]


def test_a_graph_is_small_and_leaves_its_checkpoint_ours(tmp_path):
    paths = {saved(tmp_path / "model", global_step=1) for _ in range(2)}
    assert paths == {str(tmp_path / "model-1")}
    assert (tmp_path / "model-1.meta").stat().st_size < 10_000


def test_an_import_finds_given_names_and_no_doubtful_ones(tmp_path):
    import tensorflow as tf

    path = saved(tmp_path / "model")
    model, saver = imported(path, times=2)
    saver.restore(model, path)
    assert model.take_step(model.find("y:0"), {"x:0": [1]}) == [5]
    assert list(model.listed_variables) == ["table", "gain"]
    with pytest.raises(KeyError, match="nothing named 'add_1:0'"):
        model.find("add_1:0")
    with pytest.raises(tf.errors.InvalidArgumentError, match="needs the input 'PyFunc'"):
        model.take_step(model.find("size:0"), {"x:0": [1]})


def test_a_file_without_a_graph_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"model\.meta holds no graph"):
        imported(saved(tmp_path / "model", write_meta_graph=False))
    with pytest.raises(OSError, match=r"other\.meta does not exist"):
        imported(tmp_path / "other")
    (tmp_path / "other.meta").write_bytes(b"\xff no graph")
    with pytest.raises(OSError, match="is no meta graph"):
        imported(tmp_path / "other")
