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
