"""A library's name counts as such when another module of the project supplies it."""

from tests.harness.converting import converted


def test_names_from_a_star_import_are_converted_or_reported():
    main = """
    import tensorflow as tf
    from outer import *

    print(np.mat([1]), np.zeros(2).tostring(), np.who())
    """
    result = converted(
        {"main.py": main, "outer.py": "from inner import *\n", "inner.py": "import numpy as np\n"}
    )
    assert "print(np.asmatrix([1]), np.zeros(2).tobytes(), np.who())" in result.text
    assert [each.message for each in result.errors] == ["numpy.who no longer exists"]


CELLS = """
    from tensorflow.python.ops.rnn_cell import *

    class Gated(RNNCell):
        def call(self, inputs, state):
            return array_ops.identity(inputs), state
"""


def test_a_star_import_from_tensorflow_leaves_the_programs_own_classes_alone():
    result = converted(
        {
            "main.py": "from helpers import *\nfrom cells import *\nprint(Batcher(), GRUCell)",
            "cells.py": CELLS,
            "helpers.py": "class Batcher:\n    pass\n",
        }
    )
    assert not result.errors and "tensorflow.python" not in result.text
    assert "print(Batcher(), rnn.GRUCell)" in result.text and "tf.identity" in result.text


def test_a_star_import_from_contrib_goes_with_its_last_use():
    result = converted("from tensorflow.contrib.rnn import *\n\nprint(GRUCell)\n")
    assert not result.errors and "contrib" not in result.text


def test_a_star_import_stays_while_an_unknown_name_may_come_from_it():
    result = converted(CELLS + "\n    print(hidden_helper)\n")
    assert "import *" in result.text and any("hidden_helper" in x.message for x in result.errors)


def test_a_private_import_gives_way_to_the_programs_own_copy():
    result = converted("""
        class _Own:
            pass

        try:
            from tensorflow.python.ops.rnn_cell_impl import _Linear
        except:
            _Linear = _Own
        print(_Linear)
    """)
    assert not result.errors and "\n_Linear = _Own\n" in result.text


def test_a_star_import_of_a_public_module_claims_no_unknown_name():
    result = converted(
        "from tensorflow import *\nfrom cv2 import *\n\nprint(imread, to_float(1))\n"
    )
    assert not result.errors and "print(imread, tf.cast(1, tf.float32))" in result.text


def test_a_star_import_does_not_stay_for_an_unused_import_of_the_same_module():
    main = "from tensorflow.python.ops.rnn_cell import GRUCell\nimport cells\n"
    result = converted({"main.py": main, "cells.py": CELLS})
    assert not result.errors and "tensorflow.python" not in result.text
