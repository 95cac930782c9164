import pytest


@pytest.fixture(autouse=True)
def _unseeded_afterwards():
    """Other tests in this process expect TensorFlow to have no seed."""
    yield
    import tensorflow as tf

    tf.random.set_seed(None)
