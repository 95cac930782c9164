"""The MNIST and CSV readers of TF1's tutorials become functions of the support package."""

from tfmigrate.engine.context import Call, Unsupported
from tfmigrate.engine.registry import calls
from tfmigrate.engine.tables import equivalents, same_names, within

_DATASETS = ("tf.contrib.learn.datasets", "tf.contrib.learn.python.learn.datasets")


@calls(
    "tf.examples.tutorials.mnist.input_data.read_data_sets",
    *(f"{module}.mnist.read_data_sets" for module in _DATASETS),
    signature="train_dir, fake_data=False, one_hot=False, dtype=None, reshape=True, "
    "validation_size=5000, seed=None, source_url=None",
    any_version=True,
)
def read_mnist(call: Call) -> str:
    if call.constant("fake_data", False) is not False:
        raise Unsupported("`fake_data` has no equivalent", "Make the fake batches with NumPy.")
    return call.rewrite(call.support("data.read_mnist"), drop=["fake_data"], by_position=1)


@calls(*(f"{module}.load_dataset" for module in _DATASETS), signature="name, size, fake_data")
def load_dataset(call: Call) -> str | None:
    is_mnist = call.constant("name") == "mnist"
    return f"{call.support('data.read_mnist')}()" if is_mnist else None


_CSV_READERS = same_names("data", "load_csv_with_header load_csv_without_header")
equivalents(within(tuple(f"{module}.base" for module in _DATASETS), _CSV_READERS))
