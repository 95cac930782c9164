"""Programs that were written for GPUs, and several replicas in one process."""

import json
import subprocess
import sys
import types
from pathlib import Path

import pytest

from tests.commands.verify import programs
from tfmigrate.commands.verify.devices import Placement
from tfmigrate.commands.verify.probes import channels_first
from tfmigrate.commands.verify.reports import formats, publishing
from tfmigrate.commands.verify.result import Failure, Result, Tolerances, Verdict
from tfmigrate.commands.verify.verification import Attempt


@pytest.mark.tensorflow
def test_channels_first_cudnn_and_a_skipped_step_on_two_replicas(tmp_path, warm):
    result = programs.follow(tmp_path, "for_gpus", replicas=2)

    text = formats.as_text(result)
    assert result.verdict is Verdict.PARITY, text
    assert result.compared["training steps"] == 5 and "on 2 replicas" in text
    shared = " ".join(publishing.published(result).notes)
    assert all(words in shared for words in ("cuDNN", "overflowed", "told of none"))


@pytest.mark.tensorflow
@pytest.mark.sweep
@pytest.mark.parametrize(
    ("edit", "subject"),
    [
        (("2, 2.0**60", "2, 2.0**59"), "current_loss_scale"),
        (("[1, 1, 2, 2], [1, 1, 2, 2]", "[1, 1, 2, 1], [1, 1, 2, 2]"), "the loss"),
        (("Adam(0.01)", "Adam(0.0101)"), "cudnn_gru/opaque_kernel"),
    ],
)
def test_faults_in_such_a_program_are_caught(tmp_path, warm, edit, subject):
    result = programs.follow(tmp_path, "for_gpus", [edit], replicas=2)

    assert result.verdict is Verdict.DIFFERENT
    assert subject in {each.subject for each in result.differences}, formats.as_text(result)


_REFUSAL = """
from tensorflow.python.framework import config
if config.is_op_determinism_enabled():
    raise tf.errors.UnimplementedError(None, None, "A deterministic GPU implementation is lacking.")
with strategy.scope():
    model ="""


@pytest.mark.tensorflow
def test_an_op_that_determinism_refuses_runs_without(tmp_path, warm):
    edit = "\nwith strategy.scope():\n    model =", _REFUSAL

    result = programs.follow(tmp_path, "halves", [edit], placement=Placement(("-1",)))

    assert not (result.failure or result.differences), formats.as_text(result)
    assert result.compared["training steps"] and not result.runtimes["converted"]["deterministic"]
    assert any("determinism" in note for note in publishing.published(result).notes)


def test_an_original_that_needs_the_gpus_it_hears_of_is_told_of_none():
    def after(failure, asked):
        result = Result(Tolerances.of(gpu=True), failure=failure, doubt="It fails." * bool(failure))
        recording = types.SimpleNamespace(runs=[1], last=lambda x: asked and "GPUs" in x)
        return Attempt(told_gpus=2).after(result, types.SimpleNamespace(recording=recording))

    assert after(Failure("original", "No NCCL."), asked=True) == Attempt(told_gpus=0)
    assert after(Failure("original", "No data."), asked=False) is None
    assert after(None, asked=True) is None


_QUESTIONS = """
import json
import tensorflow as tf
from tensorflow.python.client import device_lib

for gpu in tf.config.list_physical_devices("GPU"):
    tf.config.experimental.set_memory_growth(gpu, True)
config = tf.config
lists = config.list_physical_devices, config.list_logical_devices, config.get_visible_devices
counts = [len(ask("GPU")) for ask in lists] + [len(ask()) - len(ask("CPU")) for ask in lists]
counts.append(sum(each.device_type == "GPU" for each in device_lib.list_local_devices()))
flags = [tf.test.is_built_with_cuda(), tf.test.is_gpu_available(cuda_only=True)]
with tf.Graph().as_default(), tf.device(tf.test.gpu_device_name()):
    total = tf.compat.v1.Session().run(tf.random.uniform([], 1, 2) * 0 + 3)
print(json.dumps([counts, flags, tf.test.gpu_device_name(), float(total)]))
"""


@pytest.mark.tensorflow
def test_the_original_hears_of_the_converted_programs_gpus(tmp_path):
    from tfmigrate.analysis import varying_seeds
    from tfmigrate.analysis.catalog import support
    from tfmigrate.commands.verify.probes.job import Job

    (tmp_path / "ask.py").write_text(_QUESTIONS)
    shared = {"set_order": str(support.sources() / "_core/set_order.py")}
    job = Job(*[str(tmp_path)] * 2, told_gpus=2, varying_seeds=varying_seeds.__file__, **shared)
    job.save(tmp_path / "job.json")
    launcher = Path(channels_first.__file__).with_name("launch.py")

    command = [sys.executable, launcher, "program", "job.json", "ask.py"]
    printed = subprocess.check_output(command, cwd=tmp_path, timeout=120)

    assert json.loads(printed) == [[2] * 7, [True, True], "/device:GPU:0", 3]


def _ops(tf):
    """Each takes an image, the layout, and a function that puts a list by axis in that layout."""
    raw, kernel = tf.raw_ops, tf.random.stateless_normal([2, 3, 4, 4], [1, 2])
    vector = tf.range(1.0, 5.0)

    def window(f, by):
        return {"strides": by([1, 2, 1, 1]), "padding": "SAME", "data_format": f}

    def padded(x, f, by):
        pads = tf.nest.flatten(by([[0, 0], [1, 2], [0, 1], [0, 0]]))
        options = {"padding": "EXPLICIT", "explicit_paddings": pads, "data_format": f}
        return {"input": x, "filter": kernel, "strides": [1] * 4, **options}

    def transposed(x, f, by):
        sizes = tf.constant(by([2, 8, 6, 4]))
        return {"input_sizes": sizes, "filter": kernel, "out_backprop": x, **window(f, by)}

    def normalized(x, f, by):
        statistics = {"scale": vector, "offset": -vector, "mean": [], "variance": []}
        return {"x": x, **statistics, "data_format": f}

    return [
        (raw.Conv2D, padded),
        (raw.Conv2DBackpropInput, transposed),
        (raw.FusedBatchNormV3, normalized),
        (raw.DepthwiseConv2dNative, padded),
        (raw.MaxPool, lambda x, f, by: {"input": x, "ksize": by([1, 3, 2, 1]), **window(f, by)}),
        (raw.AvgPool, lambda x, f, by: {"value": x, "ksize": by([1, 3, 2, 1]), **window(f, by)}),
        (raw.BiasAdd, lambda x, f, by: {"value": x, "bias": vector, "data_format": f}),
        (raw.DepthToSpace, lambda x, f, by: {"input": x, "block_size": 2, "data_format": f}),
        (raw.SpaceToDepth, lambda x, f, by: {"input": x, "block_size": 2, "data_format": f}),
    ]


@pytest.mark.tensorflow
def test_ops_with_channels_first_and_their_gradients_run_through_transposes():
    import numpy as np
    import tensorflow as tf

    def first(values):
        return [values[axis] for axis in (0, 3, 1, 2)]

    image = tf.random.stateless_normal([2, 4, 6, 4], [3, 4])
    for op, arguments in _ops(tf):
        module = types.SimpleNamespace(op=op)
        channels_first.patch(module)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(image)
            wanted = tf.nest.flatten(op(**arguments(image, "NHWC", list)))[0]
            found = module.op(**arguments(tf.transpose(image, [0, 3, 1, 2]), "NCHW", first))
            found = tf.transpose(tf.nest.flatten(found)[0], [0, 2, 3, 1])
            sums = [tf.reduce_sum(tf.sin(x)) for x in (wanted, found)]
        np.testing.assert_array_equal(found, wanted)
        np.testing.assert_array_equal(*(tape.gradient(x, image) for x in sums))
