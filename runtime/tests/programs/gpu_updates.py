"""Every optimizer and change of rows, on a GPU and on the host: which of them differ."""

import re

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import kernels

import keras_support as support
from keras_support import optimizers, v1
from keras_support._core.update_kernels import has_gpu_kernel, run_op
from keras_support._distribute import updates
from keras_support.v1 import keras2_optimizers as keras2

PENALTIES = {"l1_regularization_strength": 0.01, "l2_regularization_strength": 0.1}
OPTIMIZERS = {
    "SGD": lambda: optimizers.SGD(0.1),
    "Momentum": lambda: optimizers.Momentum(0.1, 0.9),
    "Nesterov": lambda: optimizers.Momentum(0.1, 0.9, use_nesterov=True),
    "Adagrad": lambda: optimizers.Adagrad(0.1),
    "Adam": lambda: optimizers.Adam(0.1),
    "Adadelta": lambda: optimizers.Adadelta(1.0, epsilon=0.01),
    "RMSProp": lambda: optimizers.RMSProp(0.1, momentum=0.5),
    "CenteredRMSProp": lambda: optimizers.RMSProp(0.1, centered=True),
    "Ftrl": lambda: optimizers.Ftrl(0.1, **PENALTIES),
    "FtrlV2": lambda: optimizers.Ftrl(0.1, l2_shrinkage_regularization_strength=0.1),
    "ProximalSGD": lambda: optimizers.ProximalSGD(0.1, **PENALTIES),
    "ProximalAdagrad": lambda: optimizers.ProximalAdagrad(0.1, **PENALTIES),
    "AdagradDA": lambda: optimizers.AdagradDA(0.1, support.get_global_step(), **PENALTIES),
    "AdaMax": lambda: v1.AdaMax(0.1),
    "AdamW": lambda: v1.AdamW(0.01, 0.1),
    "LARS": lambda: v1.LARS(0.1),
    "LazyAdam": lambda: v1.LazyAdam(0.1),
    "MomentumW": lambda: v1.MomentumW(0.01, 0.1, 0.9),
    "Nadam": lambda: v1.Nadam(0.1),
    "keras2.SGD": lambda: keras2.SGD(0.1, momentum=0.9),
    "keras2.Adagrad": lambda: keras2.Adagrad(0.1),
    "keras2.Adam": lambda: keras2.Adam(0.1),
    "keras2.AMSGrad": lambda: keras2.Adam(0.1, amsgrad=True),
    "keras2.Adamax": lambda: keras2.Adamax(0.1),
    "keras2.Adadelta": lambda: keras2.Adadelta(1.0),
    "keras2.RMSprop": lambda: keras2.RMSprop(0.1),
    "keras2.RMSpropMomentum": lambda: keras2.RMSprop(0.1, momentum=0.5, centered=True),
    "keras2.Ftrl": lambda: keras2.Ftrl(0.1),
}
FIRST, ROWS = np.linspace(0.5, 2, 8).reshape(4, 2), [3, 0, 3]
CHANGES = {}


def _optimizing(make, sparse):
    def change(weight):
        gradient = tf.IndexedSlices(tf.gather(weight, ROWS) / 2, tf.constant(ROWS), [4, 2])
        make().apply_gradients([(gradient if sparse else weight / 2, weight)])

    return change


def _scattering(operation):
    indices = [[3], [0]] if operation.startswith("nd_") else [3, 0]
    return lambda x: updates.scatter(
        operation, x, indices, tf.cast([[1, 3], [int(x.dtype != tf.bool), 2]], x.dtype)
    )


def _repeating_rows(weight):
    """A program's own optimizer may give a kernel the same row twice."""
    rows = {"grad": tf.ones([3, 2]), "indices": ROWS, "alpha": 0.1, "l1": 0.0, "l2": 0.5}
    run_op("ResourceSparseApplyProximalGradientDescent", weight, var=weight.handle, **rows)


for _name, _make in OPTIMIZERS.items():
    for _kind in ("dense", "sparse"):
        CHANGES[f"{_name}.{_kind}"] = "float32", _optimizing(_make, _kind == "sparse")
for _dtype in ("bfloat16", "float16", "float64"):
    for _kind in ("dense", "sparse"):
        CHANGES[f"{_dtype}.{_kind}"] = (
            _dtype,
            _optimizing(OPTIMIZERS["Momentum"], _kind == "sparse"),
        )
for _dtype, _operations in {
    "float32": "update add sub mul div min max nd_update nd_add nd_sub",
    "int32": "update add nd_add",
    "int64": "update add nd_add",
    "bool": "update nd_update",
    "complex64": "update add",
}.items():
    CHANGES |= {f"{_dtype}.{x}": (_dtype, _scattering(x)) for x in _operations.split()}
CHANGES["repeated_rows"] = "float32", _repeating_rows


def _changed_on(device):
    model, weights = support.ScopedModel(), {}

    @tf.function(autograph=False)
    def step():
        with model.stepping("train"):
            for name, (dtype, change) in CHANGES.items():
                with tf.device(device):
                    first = FIRST.astype(tf.as_dtype(dtype).as_numpy_dtype)
                    weights[name] = support.get_weight(name, initializer=first, dtype=dtype)
                change(weights[name])

    run = step.get_concrete_function()
    run(), run()
    return model.store.saved, weights


def _wrongly_trusted():
    """The ops and dtypes for which the registry lacks the GPU kernel that is counted on."""
    dtypes = "bfloat16 float16 float32 float64 int8 uint8 int64 bool complex64".split()
    for op in filter(re.compile("Resource(Apply|SparseApply|Scatter)").match, dir(tf.raw_ops)):
        found = [
            x for x in kernels.get_registered_kernels_for_op(op).kernel if x.device_type != "CPU"
        ]
        limits = (x for kernel in found for x in kernel.constraint if x.name in ("T", "dtype"))
        served = {tf.as_dtype(x).name for limit in limits for x in limit.allowed_values.list.type}
        yield from (
            f"{op} {x}" for x in dtypes if has_gpu_kernel(op, tf.as_dtype(x)) and x not in served
        )


def updates_on_a_gpu():
    (on_host, _), (on_gpu, weights) = _changed_on("CPU:0"), _changed_on("GPU:0")

    def values(variable):
        return variable.numpy().astype("complex128")

    return {
        "no kernel": list(_wrongly_trusted()),
        "differ": [x for x in on_gpu if not np.allclose(values(on_gpu[x]), values(on_host[x]))],
        "unchanged": [x for x in weights if np.allclose(values(weights[x]), FIRST)],
        "left the GPU": [x for x in weights if "GPU" not in weights[x].device],
        "left the host": [x for x, v in on_host.items() if v.shape.rank and "CPU" not in v.device],
    }
