"""Two real workers stop if they read different data, and only then. Shards are read to the end."""

import functools
import shutil
from pathlib import Path

import pytest

from tests.harness.processes import add_support, assert_close, launch, results

pytestmark = pytest.mark.tensorflow
EACH_ROW_ONCE = [8, [0.25] * 32]  # The steps, and each row's share of its batch.
STOPPED = {
    "another order": "step 1 of this run: they differ in batch[0], batch[1].",
    "another order, augmented": "differ in batch[1]",
    "another order, through Python": "differ in the arrays or the seeds",
    "another order, in whole batches": "differ in batch[0], batch[1].",
    "other ids from a map": "differ in batch[1].",
    "another length": "differ in the number of batches.",
    "parting later": "differ in batch[0], batch[1].",
    "one other row": "differ in an earlier batch[0], an earlier batch[1].",
    "one other row, undecoded": "by training step 78 of this run: they differ in an earlier",
    "one other float": "differ in an earlier batch[0].",
    "one other row, in whole batches": "differ in an earlier batch[0], an earlier batch[1].",
    "fed apart later": "step 7 of this run: they differ in the input 'rows'.",
    "counted apart": "step 1 of this run: they differ in the input 'rows'.",
    "read in another order": "step 1 of this run",
}
TRAINED = {
    **dict.fromkeys(("augmented", "augmented and padded", "augmented in Python"), EACH_ROW_ONCE),
    **dict.fromkeys(("augmented in a generator", "after one worker drew"), EACH_ROW_ONCE),
    **dict.fromkeys(
        ("rounded otherwise", "copies of the files", "stored otherwise"), EACH_ROW_ONCE
    ),
    **dict.fromkeys(("shards of a generator", "a generator that takes no shard"), EACH_ROW_ONCE),
    **dict.fromkeys(("copies that take no shard", "an empty shard"), EACH_ROW_ONCE),
    "uneven shards": [7, ([1 / 8] * 4 + [1 / 6] * 2) * 2 + [1 / 6] * 2 + [1 / 4] * 16 + [0.5] * 2],
    "no shard has rows": [0, [0.0] * 32],
    **dict.fromkeys(("fed alike", "read with noise", "made up"), "trained"),
    "read in turns": [7, [0.0] * 4 + [0.25] * 28],
    "read with one shard": EACH_ROW_ONCE,
}
QUICK = (
    *("other ids from a map", "fed apart later", "augmented", "read in turns", "uneven shards"),
    *("a generator that takes no shard", "one other row, undecoded", "counted apart"),
)


def each_of(scenes):
    marked = [pytest.param(x, marks=[] if x in QUICK else pytest.mark.sweep) for x in scenes]
    return pytest.mark.parametrize("scene", marked)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    @functools.cache
    def run(quick):
        folder = tmp_path_factory.mktemp("inputs")
        shutil.copy(Path(__file__).parents[1] / "programs/inputs.py", folder)
        add_support(folder)
        left_out = [scene for scene in STOPPED | TRAINED if (scene in QUICK) != quick]
        chief, worker = results(folder, ["inputs.py", *left_out], workers=2)
        assert chief == worker
        return chief

    return lambda scene: run(scene in QUICK)[scene]


@each_of(STOPPED)
def test_different_data_stops_all_workers(seen, scene):
    assert STOPPED[scene] in seen(scene) and "Likely cause: They hash strings" in seen(scene)


@each_of(TRAINED)
def test_each_row_is_trained_on_once_with_no_false_alarm(seen, scene):
    assert_close(seen(scene), TRAINED[scene])


ENDS_EARLY = """
import keras, tensorflow as tf
from keras_support import ScopedModel, current_task, get_weight, multi_worker_strategy

class Line(ScopedModel):
    def call(self, features):
        return features * get_weight("slope", [])

    def compute_loss(self, features, labels, outputs, sample_weight=None, training=True):
        return tf.reduce_mean(outputs)

with multi_worker_strategy().scope():
    model = Line()
    model.compile(optimizer=keras.optimizers.SGD(0.1))
end = 24 if current_task().worker_index == {short} else 40
rows = tf.data.Dataset.range(40).filter(lambda x: x < end)
model.fit(rows.map(lambda x: (tf.cast(x, tf.float32), x)).batch(4))
"""


@pytest.mark.parametrize("short", [1, pytest.param(0, marks=pytest.mark.sweep)])
def test_an_input_that_ends_early_on_one_worker_stops_all(tmp_path, short):
    add_support(tmp_path)
    (tmp_path / "main.py").write_text(ENDS_EARLY.format(short=short))
    for status, output in launch(tmp_path, ["main.py"], workers=2, timeout=120):
        assert status not in (0, -9), output
        assert f"the input of worker {short} ended after 6 batches" in output


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), 1e30])
def test_a_value_that_is_no_plain_number_hides_no_other_row(odd):
    import tensorflow as tf

    from keras_support._distribute import checksums
    from keras_support._distribute.running_sums import RunningSums

    def sums(last):
        batch = tf.constant([[odd, 1.0], [2.0, last]])
        latest, running = checksums.of_tensors({"batch": batch}, [0]), RunningSums(["batch"])
        tf.function(lambda: running.add([batch]))()
        return latest["batch"], running.taken(latest)["batch"]

    for one, alike, other in zip(sums(3.0), sums(3.000001), sums(4.0), strict=True):
        assert one.matches(alike) and not one.matches(other)
