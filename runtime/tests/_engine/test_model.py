"""The model base, its checkpoints and its callbacks, in one process."""

import json
import random
import shutil

import pytest

from tests.harness.record_programs import RECORDINGS

pytestmark = pytest.mark.tensorflow


@pytest.fixture
def make(tmp_path):
    import keras
    import tensorflow as tf

    from keras_support import Checkpoint, DistributedModel

    class Line(DistributedModel):
        def __init__(self):
            super().__init__()
            self.line = keras.layers.Dense(1, kernel_initializer="ones", name="fit>line")

        def call(self, features):
            return self.line(features)

        def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
            return tf.reduce_mean(tf.square(outputs - 3))

    def made(optimizer=None, eager=False, **checkpointing):
        model = Line()
        model.compile(
            optimizer=optimizer or keras.optimizers.Adam(0.1, epsilon=1e-8), run_eagerly=eager
        )
        model.attach(Checkpoint(tmp_path, **checkpointing))
        return model

    return made


def ones(value=1.0):
    import tensorflow as tf

    return tf.data.Dataset.from_tensors([[value]]).repeat()


def steps_in(folder):
    return sorted(int(path.stem.rpartition("-")[2]) for path in folder.glob("*.index"))


def test_a_resumed_run_equals_an_unbroken_one_and_an_eager_one(make, tmp_path):
    make().fit(ones(), steps_per_epoch=2)
    resumed = make()
    resumed.fit(ones(), steps_per_epoch=resumed.steps_until(5))
    shutil.rmtree(tmp_path)
    eager = make(eager=True)
    eager.fit(ones(), steps_per_epoch=5)

    assert resumed.global_step == 5
    assert resumed.get_weights()[0] == pytest.approx(eager.get_weights()[0], rel=1e-6)
    assert sorted(resumed.checkpoint.variable_names()) == [
        "beta1_power",
        "beta2_power",
        *(f"fit/line/{x}{y}" for x in ("bias", "kernel") for y in ("", "/Adam", "/Adam_1")),
        "global_step",
    ]


def test_stock_adam_takes_its_age_from_the_checkpoint_not_from_the_step(make, tmp_path):
    from keras_support import optimizers

    first = make()
    first.fit(ones(), steps_per_epoch=2)
    first.step_counter.assign(500)
    first.checkpoint.save()
    trained = []
    for optimizer in (None, optimizers.Adam(0.1)):
        model = make(optimizer)
        model.checkpoint.directory = shutil.copytree(tmp_path, f"{tmp_path}-{len(trained)}")
        model.fit(ones(), steps_per_epoch=3)
        trained.append(model.get_weights()[0])
    assert trained[0] == pytest.approx(trained[1], rel=1e-5)


def test_old_checkpoints_are_pruned_across_runs_but_never_tf1s(make, tmp_path):
    make(max_to_keep=2, every_steps=1).fit(ones(), steps_per_epoch=2)
    (tmp_path / "model.ckpt-1.keras_support").unlink()  # As if TF1 had written it.
    make(max_to_keep=2, every_steps=2).fit(ones(), steps_per_epoch=5)

    assert steps_in(tmp_path) == [1, 6, 7]
    assert json.loads((tmp_path / "model.ckpt-7.keras_support").read_text()) == {"format": 1}


def test_evaluation_follows_the_directory_or_a_named_checkpoint(make, tmp_path):
    watcher, trainer = make(), make(every_steps=1)
    trainer.fit(ones(), steps_per_epoch=3)

    def step_of(**options):
        return watcher.evaluate(ones(), steps=1, return_dict=True, **options)["global_step"]

    assert step_of() == 3
    assert step_of(checkpoint_path=f"{tmp_path}/model.ckpt-1") == 1
    assert step_of() == 3


def test_a_checkpoint_of_another_model_names_the_missing_variable(make, tmp_path):
    shutil.copytree(RECORDINGS / "sparse_linear", tmp_path, dirs_exist_ok=True)
    with pytest.raises(KeyError, match=r"fit/line/kernel, which the checkpoint .*ckpt-2 lacks"):
        make().fit(ones(), steps_per_epoch=1)


def test_a_nan_loss_stops_training_before_it_is_saved(make, tmp_path):
    with pytest.raises(FloatingPointError, match="NaN at step 1"):
        make().fit(ones(float("nan")), steps_per_epoch=50)
    assert steps_in(tmp_path) == []


def test_callbacks_are_called_on_their_exact_steps(make):
    from keras_support import StopAtStep
    from keras_support.callbacks import Periodic

    class Seen(Periodic):
        def report(self, logs):
            steps.append(self.model.global_step)

    steps, model = [], make()
    model.fit(ones(), callbacks=[Seen(every_n_steps=40), StopAtStep(last_step=97)])
    assert (steps, model.global_step) == ([1, 41, 81], 97)


def test_every_batch_counts_equally_in_the_loss(make):
    import tensorflow as tf

    rows = tf.data.Dataset.from_tensor_slices([[3.0]] * 4 + [[5.0]])
    assert make().evaluate(rows.batch(4)) == pytest.approx((0 + 4) / 2)


def test_making_a_model_leaves_pythons_random_numbers_alone(make):
    import keras

    from keras_support import DistributedModel

    class Wide(DistributedModel):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(3)

    before = random.getstate()
    Wide()
    assert random.getstate() == before


def test_summaries_reach_tensorboards_files(make, tmp_path):
    import tensorflow as tf

    from keras_support import Summaries

    model = make()
    model.attach(Summaries(every_n_steps=2))
    model.fit(ones(), steps_per_epoch=3)
    model.evaluate(ones(), steps=1, name="dev")
    for folder, count in ((tmp_path, 2), (tmp_path / "eval_dev", 1)):
        records = tf.data.TFRecordDataset([str(path) for path in folder.glob("events.*")])
        assert sum(b"loss" in record.numpy() for record in records) == count


def test_a_tensor_that_is_no_batch_goes_whole_to_each_replica():
    import tensorflow as tf

    from keras_support._distribute.batches import replica_part

    class Two(tf.distribute.ReplicaContext):
        num_replicas_in_sync = 2

    @tf.function(input_signature=[tf.TensorSpec([None]), tf.TensorSpec([4, 4])], autograph=False)
    def second_part(rows, matrix):
        with Two(tf.distribute.OneDeviceStrategy("CPU:0"), 1):
            return replica_part({"rows": rows, "matrix": matrix})

    part, share = second_part(tf.range(4.0), tf.eye(4))
    assert part["rows"].numpy().tolist() == [2, 3] and part["matrix"].shape == (4, 4)
    assert float(share) == 0.5
